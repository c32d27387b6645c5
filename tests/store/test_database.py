"""The DuckDB file, and the records behind it."""

import json
import shutil
import subprocess
import sys
from contextlib import contextmanager

import duckdb
import pytest

import benchmark_core as stepmark

SUITE = {"steps": 10, "environments": ["lottery"], "algorithms": ["constant"]}
COMPLETED = "SELECT count(*) AS n FROM runs WHERE status = 'completed'"
PUBLIC = {
    "runs": "run_id suite algorithm environment observation seed status budget steps final_return final_win_rate "
    "steps_to_threshold train_seconds eval_seconds finished_at device params environment_params plugin fingerprint "
    "threshold reference_low reference_high provenance error",
    "episodes": "run_id suite algorithm environment seed step episode_return length won truncated",
    "evaluations": "run_id suite algorithm environment seed step seconds mean_return win_rate returns",
    "metrics": "run_id suite algorithm environment seed step name value",
    "summary": "suite algorithm environment n_planned n_completed n_reached mean_return",
}


@contextmanager
def notebook(lab, where):
    """Holds the database open, as `duckdb.connect` in a notebook does."""
    file = lab.results / "results.duckdb"
    if where == "this process":
        with duckdb.connect(file, read_only=True):
            yield
        return
    code = (
        f"import duckdb; c = duckdb.connect({str(file)!r}, read_only={where == 'reader'}); print(flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield
        process.communicate(b"\n")


def test_the_file_alone_has_the_public_tables_and_a_comment_on_everything(lab):
    lab.train(SUITE)
    shutil.move(lab.results / "results.duckdb", "mailed [1].duckdb")
    shutil.rmtree(lab.results)
    before = (lab.folder / "mailed [1].duckdb").read_bytes()
    with duckdb.connect("mailed [1].duckdb", read_only=True) as connection:
        for table, columns in PUBLIC.items():
            assert connection.table(table).columns[: len(columns.split())] == columns.split()
            assert connection.table(table).fetchall()
        for kind in ("tables", "views", "columns"):
            assert connection.sql(f"FROM duckdb_{kind}() WHERE NOT internal AND comment IS NULL").fetchall() == []
    assert stepmark.sql(COMPLETED, "mailed [1].duckdb") == [{"n": 1}]
    assert (lab.folder / "mailed [1].duckdb").read_bytes() == before
    assert int.from_bytes(before[12:20], "little") <= 65  # the storage version of DuckDB 1.2


def test_a_run_records_its_provenance(lab):
    lab.train(SUITE)
    provenance = lab.value("SELECT provenance FROM runs")
    assert provenance["suite_text"] == (lab.folder / "suite.yaml").read_text()
    assert {"stepmark", "numpy", "gymnasium", "torch"} <= provenance["packages"].keys()
    assert (provenance["threads"], provenance["git_commit"]) == (1, None)


@pytest.mark.parametrize("where", ["writer", "reader", "this process"])
@pytest.mark.ci
def test_a_notebook_that_holds_the_file_loses_nothing(lab, capsys, where):
    lab.train(SUITE)
    with notebook(lab, where):
        assert lab.run(SUITE | {"seeds": 3}).completed == 3
        assert "is open in another program" in capsys.readouterr().err
        assert lab.value(COMPLETED) == 3
        assert "3/3" in lab.command("report", "--format", "table").stdout
    assert lab.value(COMPLETED) == 3
    assert stepmark.sql(COMPLETED, lab.results / "results.duckdb") == [{"n": 3}]


@pytest.mark.parametrize("damage", ["deleted", "emptied", "garbage", "cut", "overwritten"])
def test_a_lost_database_is_rebuilt_and_a_damaged_one_kept(lab, damage):
    lab.train(SUITE)
    numbers, file = lab.numbers(), lab.results / "results.duckdb"
    whole = file.read_bytes()
    last = whole.rindex(lab.value("SELECT fingerprint FROM runs").encode())
    contents = {
        "emptied": b"",
        "garbage": b"not a database" * 999,
        "cut": whole[: len(whole) // 2],
        "overwritten": whole[:last] + b"?" * 12 + whole[last + 12 :],
    }
    file.unlink() if damage == "deleted" else file.write_bytes(contents[damage])
    assert lab.numbers() == numbers
    assert lab.value("SELECT fingerprint FROM runs").isalnum()
    assert lab.train(SUITE).trained == 0
    kept = [old.read_bytes() for old in lab.results.glob("damaged-*.duckdb")]
    assert kept == ([] if damage == "deleted" else [contents[damage]])


@pytest.mark.parametrize("file", ["run.json", "tables.npz"])
def test_a_damaged_record_is_named_and_trained_again(lab, capsys, file):
    lab.train(SUITE | {"seeds": 2})
    numbers, record = lab.numbers(), lab.results / lab.value("SELECT record FROM runs WHERE seed = 1")
    (record / file).write_bytes((record / file).read_bytes()[:100])
    assert lab.train(SUITE | {"seeds": 2}).trained == 1
    assert f"{record} is damaged" in capsys.readouterr().err
    assert lab.numbers() == numbers


@pytest.mark.parametrize("part", ["record", "plan", "database"])
def test_a_newer_format_is_refused_untouched(lab, part):
    lab.train(SUITE)
    if part == "database":
        with duckdb.connect(lab.results / "results.duckdb") as connection:
            connection.execute("UPDATE stored_data.format SET version = 99")
    else:
        file = next(lab.results.glob("records/*/*/run.json" if part == "record" else "plans/*.json"))
        file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 99}))

    def files():
        return {file: file.read_bytes() for file in lab.results.rglob("*.*") if file.suffix != ".lock"}

    before = files()
    with pytest.raises(stepmark.InputError, match=r"format 99.*upgrade Stepmark"):
        lab.run(SUITE | {"seeds": 2})
    assert files() == before


def test_queries_cannot_change_the_results_or_fetch_extensions(lab):
    lab.train(SUITE)
    with pytest.raises(stepmark.InputError, match="read-only"):
        lab.sql("DELETE FROM stored_data.episodes")
    assert lab.value("SELECT current_setting('autoinstall_known_extensions')") is False


def test_users_text_stays_text(lab):
    label = '\'); DROP TABLE x; -- "é" \\ [1]*'
    lab.results = lab.folder / ("it's [a] folder" + "*" * (sys.platform != "win32"))
    lab.train(SUITE | {"name": label, "algorithms": {label: {"use": "constant"}}})
    assert lab.sql("SELECT DISTINCT suite, algorithm FROM episodes") == [{"suite": label, "algorithm": label}]


def test_a_damaged_plan_is_named(lab):
    lab.train(SUITE)
    lab.train(SUITE | {"steps": 20})
    max(lab.results.glob("plans/*")).write_text("{")
    (lab.results / "results.duckdb").unlink()
    assert ".json is damaged, so an older plan may show" in lab.command("sql", "FROM runs").stderr
