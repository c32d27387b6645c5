import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from benchmark_plugins.algorithms.states import numbering


def table(lab):
    return np.load(lab.results / lab.value("SELECT record FROM runs") / "policy" / "table.npz")["table"]


def test_with_default_settings_it_solves_the_papers_games(lab):
    environments = {"basic": {"steps": 100_000}, "gridworld": {"steps": 600_000}}
    lab.train(
        {"evaluation": {"every": "1m", "episodes": 200}, "environments": environments, "algorithms": ["q-learning"]}
    )
    basic, gridworld = lab.column("SELECT final_return FROM runs")
    assert basic == pytest.approx(0.96)
    assert gridworld >= 0.9


@pytest.mark.parametrize(("truncates", "low", "high"), [(True, 9.9, 10), (False, 2, 5)])
def test_a_time_limit_is_not_a_terminal_state(lab, truncates, low, high):
    clock = {"params": {"blind": True, "truncates": truncates}}
    algorithms = {"q-learning": {"params": {"bins": 1, "gamma": 0.9, "learning_rate": 0.1}}}
    lab.train({"steps": 3000, "environments": {"clock": clock}, "algorithms": algorithms})
    assert low < table(lab).max() <= high


def test_one_update_is_the_papers(lab):
    params = {"learning_rate": 0.25, "gamma": 0.5, "initial_low": 2, "initial_high": 2}
    lab.train({"steps": 1, "environments": ["basic"], "algorithms": {"q-learning": {"params": params}}})
    values = table(lab)
    assert (values != 2).sum() == 1
    assert values[4].min() == 2 + 0.25 * (-0.01 + 0.5 * 2 - 2)


@pytest.mark.parametrize("algorithm", ["q-learning", "random"])
def test_masked_actions_are_never_taken(lab, monkeypatch, algorithm):
    from benchmark_plugins.environments.game import GameEnv

    step, allowed = GameEnv.step, []
    monkeypatch.setattr(GameEnv, "step", lambda env, a: allowed.append(env.action_masks()[a]) or step(env, a))
    gridworld = {"params": {"action_mask": True, "size": 3}, "evaluation": {"episodes": 1, "deterministic": False}}
    lab.train({"steps": 500, "environments": {"gridworld": gridworld}, "algorithms": [algorithm]})
    assert len(allowed) > 500
    assert all(allowed)


def test_it_takes_a_tuple_of_discrete_parts(lab):
    blackjack = {"use": "gymnasium", "params": {"id": "Blackjack-v1"}, "evaluation": {"episodes": 1000, "every": "1m"}}
    algorithms = {"random": None, "q-learning": {"params": {"learning_rate": 0.05, "gamma": 1}}}
    lab.train({"steps": 20_000, "environments": {"blackjack": blackjack}, "algorithms": algorithms})
    random, learnt = lab.column("SELECT final_return FROM runs")
    assert learnt > random + 0.2


FINITE = st.recursive(
    st.builds(spaces.Discrete, st.integers(1, 4), start=st.integers(-2, 2))
    | st.builds(spaces.MultiDiscrete, st.lists(st.integers(1, 3), min_size=1, max_size=2))
    | st.builds(spaces.MultiBinary, st.integers(1, 3))
    | st.just(spaces.Box(-1, 1, (2,), np.int8)),
    lambda inner: (
        st.lists(inner, min_size=1, max_size=2).map(spaces.Tuple)
        | st.dictionaries(st.sampled_from("ab"), inner, min_size=1).map(spaces.Dict)
    ),
    max_leaves=3,
)


@given(FINITE)
def test_distinct_observations_get_distinct_rows(space):
    space.seed(0)
    states, number = numbering(space, None, None)
    rows = {repr(sample): number(sample) for sample in (space.sample() for _ in range(50))}
    assert len(set(rows.values())) == len(rows)
    assert all(0 <= row < states for row in rows.values())


def test_bins_are_equal_and_the_outer_ones_take_what_lies_beyond():
    _, number = numbering(spaces.Box(-np.inf, np.inf, (1,)), 4, [(0, 2)])
    assert [number(np.array([x])) for x in (-9, 0.49, 0.5, 1.2, 2, 99)] == [0, 0, 1, 2, 3, 3]
