"""Records are whole or known to be damaged, and a bad one costs only itself."""

import json
import zipfile

import pytest

import benchmark_core as stepmark
from benchmark_core.records.record import read_summary, write_summary
from benchmark_core.records.tables import PIECE

SUITE = {"seeds": 2, "steps": 10, "environments": ["lottery"], "algorithms": ["q-learning"]}


def record(lab):
    return lab.results / lab.value("SELECT record FROM runs WHERE seed = 1")


def test_a_changed_number_in_a_summary_is_damage(lab):
    lab.train(SUITE)
    file = record(lab) / "run.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"final_return": 99}))
    assert lab.train(SUITE).trained == 1


def test_a_changed_policy_is_never_played_and_is_trained_again_but_its_scores_stay_readable(lab):
    lab.train(SUITE)
    numbers, folder = lab.numbers(), record(lab)
    with (folder / "policy" / "table.npz").open("ab") as stream:
        stream.write(b"\0")
    (lab.results / "results.duckdb").unlink()
    assert lab.numbers() == numbers
    with pytest.raises(stepmark.InputError, match="policy is damaged"):
        lab.replay(folder.name)
    assert lab.train(SUITE).trained == 1


def test_a_record_that_cannot_be_loaded_leaves_every_other_readable(lab):
    lab.train(SUITE)
    lab.train(SUITE | {"name": "other", "steps": 11})
    folder = lab.results / lab.value("SELECT record FROM runs WHERE seed = 1 AND suite = 'suite'")
    summary = read_summary(folder)
    with zipfile.ZipFile(folder / "tables.npz", "a") as archive:
        archive.writestr("metrics.99.npy", "nonsense")
    write_summary(folder, summary)
    (lab.results / "results.duckdb").unlink()
    with pytest.warns(UserWarning, match="cannot be loaded"):
        assert lab.column("SELECT n_completed FROM summary") == [2, 1]


def test_long_tables_come_back_whole_from_a_compact_record(lab):
    logs = "self.run.log('a rather long name \\udc80', self.seen); self.run.log('nan', float('nan')); self.seen += 1"
    source = lab.toys.read_text().replace("self.seen += 1", logs)
    suite = {
        "plugins": [str(lab.write("loud.py", source))],
        "steps": (steps := PIECE + 1000),
        "algorithms": ["constant"],
    }
    lab.train(suite | {"environments": {"clock": {"params": {"lengths": [1]}}}})
    assert lab.column("SELECT (count(*), sum(step)) FROM episodes") == [(steps, sum(range(steps + 1)))]
    counted = "SELECT count(*) FROM metrics WHERE (name LIKE 'a rather%' AND value = step - 1) OR isnan(value)"
    assert lab.value(counted) == 2 * steps
    assert next(lab.results.glob("records/*/*/tables.npz")).stat().st_size < 20 * steps
