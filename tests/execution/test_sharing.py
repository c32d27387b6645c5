"""A training belongs to the results folder: whoever needs the same settings, seed and code uses it."""

import random

import pytest

import benchmark_core as stepmark

pytestmark = pytest.mark.usefixtures("here")

SUITE = {"seeds": 2, "steps": 10, "environments": ["lottery"], "algorithms": ["constant", "random"]}


def statuses(lab, suite, **options):
    return [(s.done, s.shared, s.to_train, s.why) for s in stepmark.dry_run(lab.suite(suite), **options)]


def test_a_copy_more_seeds_or_another_algorithm_train_only_what_is_new(lab, capsys):
    lab.train(SUITE)
    assert stepmark.run(lab.suite(SUITE, "copy.yaml")).trained == 0
    assert "4 runs shared with suite" in capsys.readouterr().err
    assert statuses(lab, SUITE, overrides={"seeds": 3}) == [(2, 2, 1, "new seed")] * 2
    assert lab.train(SUITE, overrides={"seeds": 3}).trained == 2
    assert lab.train(SUITE | {"name": "mine", "algorithms": ["constant", "random", "q-learning"]}).trained == 2
    assert lab.value("SELECT (count(*), count(DISTINCT run_id), count(DISTINCT training_id)) FROM runs") == (20, 20, 8)
    for run in lab.sql("FROM runs WHERE algorithm = 'q-learning' OR suite = 'copy' AND algorithm = 'random'"):
        assert lab.replay(run["run_id"][:8]).mean_return == lab.replay(run["training_id"]).mean_return


def test_any_series_of_suites_trains_each_setting_once_and_no_join_doubles_a_row(lab):
    draw, seen = random.Random(0), set()
    for _ in range(4):
        actions, seeds = draw.choices(range(3), k=3), draw.sample(range(3), 2)
        algorithms = {f"a{i}": {"use": "constant", "params": {"action": action}} for i, action in enumerate(actions)}
        suite = SUITE | {"name": draw.choice("xyz"), "seeds": seeds, "algorithms": algorithms}
        new = {(action, seed) for action in actions for seed in seeds} - seen
        assert sum(lab.train(suite, shard=f"{shard}/2").trained for shard in (1, 2)) == len(new)
        seen |= new
    assert lab.value("SELECT bool_and(floor(final_return) = params.action::INTEGER) FROM all_runs")
    for runs, rows, each in (
        ("runs", "episodes", 10),
        ("runs", "evaluations", 11),
        ("all_runs", "all_evaluations", 11),
    ):
        counts = lab.column(f"SELECT count(step) FROM {runs} LEFT JOIN {rows} USING (run_id) GROUP BY run_id")
        assert counts == [each] * lab.value(f"SELECT count(*) FROM {runs}")


def test_the_plan_says_why_each_pair_must_train(lab):
    lab.run_here(SUITE | {"algorithms": ["constant", "saboteur"]})
    algorithms = {"constant": {"params": {"action": 1}}, "saboteur": None, "random": None}
    reasons = [why for *_, why in statuses(lab, SUITE | {"algorithms": algorithms})]
    assert reasons == ["params.action is 1, not 0", "failed before", "new"]
    assert statuses(lab, SUITE | {"steps": 40})[0] == (0, 0, 2, "steps is 40, not 10")


def test_twins_are_pointed_out_and_train_once_whichever_is_asked_for(lab, capsys):
    suite = SUITE | {"algorithms": {"constant": None, "twin": {"use": "constant", "params": {"action": 0}}}}
    completion = lab.train(suite, only="twin")
    assert (completion.trained, completion.completed) == (2, 4)
    assert "twin on lottery: it has the very settings of constant on lottery" in capsys.readouterr().err


def test_a_failure_is_named_by_the_suites_run_and_mended_for_every_suite(lab):
    suite = SUITE | {"algorithms": ["saboteur"]}
    assert list(lab.run_here(suite).errors) == lab.column("SELECT run_id FROM runs WHERE status = 'failed'")
    lab.write("mended", "")
    assert lab.train(suite | {"name": "other"}).trained == 1
    assert lab.column("SELECT n_completed FROM summary") == [2, 2]


def test_keep_stale_borrows_for_a_new_suite_but_never_swaps_a_suites_code_for_anothers(lab):
    def project(name, pay, seeds):
        source = lab.toys.read_text().replace("float(self.params.reward)", str(pay))
        keys = {"name": name, "seeds": seeds, "plugins": [str(lab.write(f"{name}/toys.py", source))]}
        return SUITE | keys | {"environments": ["clock"], "algorithms": ["constant"]}

    lab.train(project("hard", 1.0, 1))
    lab.train(project("easy", 2.0, 2))
    assert lab.train(project("hard", 3.0, 2), keep_stale=True).trained == 1
    assert lab.column("SELECT (final_return, stale) FROM runs WHERE suite = 'hard'") == [(5, True), (15, False)]
    assert lab.train(project("copy", 4.0, 2), keep_stale=True).trained == 0


def test_keep_stale_keeps_a_run_whose_defaults_changed_but_none_whose_suite_did(lab, capsys):
    def suite(default, **params):
        source = lab.toys.read_text().replace("action: int = 0", f"action: int = {default}")
        algorithms = {label: {"use": "constant", "params": given} for label, given in params.items()}
        return SUITE | {"seeds": 1, "plugins": [str(lab.write("mine.py", source))], "algorithms": algorithms}

    lab.train(suite(0, plain={}, short={"action": 0, "stop_after": 5}))
    edited = suite(1, plain={}, pinned={"action": 0}, stated={"action": 1}, short={"stop_after": 5})
    assert lab.train(edited, keep_stale=True).trained == 2
    assert "plain on lottery has other defaults: action" in capsys.readouterr().err
    runs = (
        "SELECT (algorithm, stale, params.action::INTEGER) FROM runs WHERE floor(final_return) = params.action::INTEGER"
    )
    assert lab.column(runs) == [("plain", True, 0), ("pinned", False, 0), ("stated", False, 1), ("short", False, 1)]


def test_a_dict_that_leaves_out_a_key_of_its_default_is_another_setting(lab):
    source = lab.toys.read_text().replace("action: int = 0", "action: int = 0\n        extras: dict = {'bonus': 1}")
    suite = SUITE | {"seeds": 1, "plugins": [str(lab.write("mine.py", source))]}
    lab.train(suite | {"algorithms": {"constant": {"params": {"extras": {}}}}})
    assert statuses(lab, suite | {"algorithms": ["constant"]}) == [(0, 0, 1, 'params.extras is {"bonus": 1}, not {}')]


def test_a_suite_that_asks_for_another_device_is_told_where_its_shared_runs_trained(lab, capsys, monkeypatch):
    lab.train(SUITE)
    monkeypatch.setattr("benchmark_core.hardware.Hardware.lacks", lambda self, device: None)
    monkeypatch.setattr("benchmark_core.hardware.Hardware.gpu_memory", lambda self, device: 10**10)
    assert statuses(lab, SUITE | {"name": "gpu"}, device="cuda")[0] == (2, 2, 0, "")
    assert "trained on cpu; to train them on cuda, give another --results" in capsys.readouterr().err


def test_tunings_share_their_trials_and_keep_their_curves(lab):
    pytest.importorskip("optuna")
    suite = SUITE | {"algorithms": {"constant": {"search": {"action": [0, 1]}}}, "tune": {"trials": 4}}
    assert [stepmark.tune(lab.suite(suite, name), jobs=1).trained for name in ("a.yaml", "b.yaml")] == [2, 0]
    assert lab.column("SELECT count(*) FROM trials JOIN all_evaluations USING (run_id) GROUP BY run_id") == [6] * 8
