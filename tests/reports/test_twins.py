"""Labels that share their trainings are one sample, and a run that lost episodes on resuming is flagged."""

import numpy as np

import benchmark_core as stepmark


def sample(name, mean):
    returns = np.random.default_rng(list(name.encode())).normal(mean, 1, 5)
    return [{"final_return": value, "training_id": f"{name}-{seed}"} for seed, value in enumerate(returns)]


def verdicts(report):
    return {(c.environments, v.algorithm, v.other): v for c in report.comparisons for v in c.verdicts}


def test_a_twin_of_an_algorithm_or_an_environment_changes_no_verdict_and_no_aggregate(database):
    cells = {(a, e): sample(a + e, mean) for a, mean in (("a", 0), ("b", 2)) for e in "xy"}
    twins = {("twin", e): cells["a", e] for e in "xy"}
    twins |= {(a, "again"): runs for (a, e), runs in (cells | twins).items() if e == "x"}
    plain, doubled = (stepmark.report(None, database(each)) for each in (cells, cells | twins))
    assert verdicts(plain).items() <= verdicts(doubled).items()
    assert [row.iqm for row in doubled.aggregates[:2]] == [row.iqm for row in plain.aggregates]
    assert verdicts(doubled)[("x",), "a", "twin"].p_value == 1
    assert any("a on y = twin on y" in note for note in doubled.notes)
    assert any(note.endswith("repeating another environment's runs: again.") for note in doubled.notes)
