"""Results stored by a release open, whole, in every later one. Never regenerate a fixture: add one for each format."""

import json
import re
import shutil
from pathlib import Path

import duckdb
import pytest

import benchmark_core as stepmark

FIXTURES = sorted(Path(__file__).parent.glob("format-*"))


@pytest.fixture(params=FIXTURES, ids=lambda folder: folder.name)
def stored(request, lab):
    """A copy of a results folder, and the rows that its tables had when it was written."""
    shutil.copytree(request.param / "folder", lab.results)
    shutil.unpack_archive(request.param / "database.zip", lab.results)
    return json.loads((request.param / "tables.json").read_text(encoding="utf-8"), parse_constant=str)


def rows(results, like):
    found = {}
    for table, expected in like.items():
        columns = ", ".join(f'"{column}"' for column in expected[0])
        found[table] = stepmark.sql(f"SELECT {columns} FROM {table} ORDER BY ALL", results)
    return json.loads(json.dumps(found, default=str), parse_constant=str)


def test_there_is_a_fixture_for_the_current_format():
    from benchmark_core.records.format import FORMAT_VERSION

    assert f"format-{FORMAT_VERSION}" in [folder.name for folder in FIXTURES]


def test_its_database_opens_alone(lab, stored):
    before = (lab.results / "results.duckdb").read_bytes()
    assert rows(lab.results / "results.duckdb", stored) == stored
    assert stepmark.report("kept", lab.results / "results.duckdb").outcomes
    assert (lab.results / "results.duckdb").read_bytes() == before


def test_its_records_rebuild_the_same_tables_and_merge(lab, stored):
    (lab.results / "results.duckdb").unlink()
    assert rows(lab.results, stored) == stored
    finished = {
        run.get("training_id", run["run_id"])
        for run in stored["all_runs"] + stored["trials"]
        if run["status"] != "pending"
    }
    assert stepmark.merge([lab.results], "joined").added == len(finished)


def test_its_policies_give_their_stored_scores(lab, stored):
    for run in [run for run in stored["runs"] if run["status"] == "completed"]:
        assert lab.replay(run["run_id"]).mean_return == pytest.approx(run["final_return"])


def test_its_database_gains_this_formats_views_and_keeps_its_owners_tables(lab, stored):
    with duckdb.connect(lab.results / "results.duckdb") as connection:
        connection.execute("CREATE TABLE mine AS SELECT 7 AS lucky")
    assert lab.value("FROM mine") == 7
    assert lab.column("SELECT numbers['gamma'] IS NOT NULL FROM trials") == [True] * len(stored["trials"])
    assert lab.column("SELECT DISTINCT resumes + dropped_episodes FROM runs WHERE status = 'completed'") == [0]
    assert lab.value("SELECT count(*) FROM all_evaluations") > len(stored["evaluations"])


@pytest.mark.parametrize("stored", FIXTURES[:1], indirect=True)
def test_keep_stale_trains_no_run_of_the_first_release_again_for_its_suite_or_a_copy(lab, here, stored):
    text = re.sub(r"name: kept\n|  endless: .*\n", "", stored["suites"][0]["suite_text"])  # its runs had failed
    for name in ("kept", "copy"):
        assert stepmark.run(lab.write(f"{name}.yaml", text), keep_stale=True).trained == 0
    completed = {
        (run["run_id"], run["record"], str(run["params"])) for run in stored["runs"] if run["status"] == "completed"
    }
    assert completed <= {(run["run_id"], run["record"], str(run["params"])) for run in lab.sql("FROM runs")}
