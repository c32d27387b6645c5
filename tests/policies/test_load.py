"""`load_policy` gives the policy that was scored, and leaves the caller's process alone."""

import random
import shutil
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch

import benchmark_core as stepmark
from benchmark_core.policies.restore import find_run
from benchmark_core.records.record import read_summary, write_summary
from benchmark_core.store.folder import ResultsFolder

CART_POLE = {"use": "gymnasium", "params": {"id": "CartPole-v1"}}


def acting(policy):
    return lambda batch: policy(batch.observations, batch.action_masks, episode_starts=batch.episode_starts)


@pytest.mark.parametrize(
    ("name", "game", "keys"),
    [
        ("ppo", {"sight": "dict", "answer": "branches", "masked": True}, {"params": {"features_dim": 8}}),
        pytest.param(
            "sac", {"answer": "far"}, {"algorithm": {"normalize": ["observations"]}, "seeds": 2}, marks=pytest.mark.slow
        ),
        ("q-learning", {"sight": "discrete", "masked": True}, {}),
    ],
)
def test_it_takes_the_actions_that_were_scored(lab, here, trained, follows, name, game, keys):
    run = trained(name, game, steps=64, **keys)
    follows(run, acting(stepmark.load_policy(run, lab.results)))


def test_a_recurrent_policy_keeps_its_memory_until_an_episode_starts(lab, here, trained, follows):
    pytest.importorskip("sb3_contrib")
    run = trained("sb3-recurrent-ppo", {"answer": "continuous"}, {"policy_kwargs": {"lstm_hidden_size": 8}}, 64)
    policy, seen = stepmark.load_policy(run, lab.results), np.eye(3)[:2]
    first, second = policy(seen), policy(seen)
    assert not np.allclose(first, second)
    third = policy(seen, episode_starts=[True, False])
    assert np.allclose(third[0], first[0])
    assert not np.allclose(third[1], first[1])
    follows(run, acting(policy))


def test_it_leaves_generators_and_the_path_as_they_were_and_makes_no_game(lab, trained, monkeypatch):
    run = trained("sb3-ppo", steps=8, environment=CART_POLE)
    monkeypatch.setattr(gym, "make", lambda *_, **__: pytest.fail("it made the game"))
    monkeypatch.setattr("benchmark_core.policies.load.apart", lambda *_: pytest.fail("it opened the game elsewhere"))

    def state():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist(), sys.path.copy()

    random.random(), torch.rand(1)
    before = state()
    assert stepmark.load_policy(run, lab.results)(np.zeros((5, 4))).shape == (5,)
    assert state() == before


def test_bad_input_names_the_cure(lab, here, trained):
    stacked = {"wrappers": [{"FrameStackObservation": {"stack_size": 2}}]}
    policy = stepmark.load_policy(trained("dqn", {"masked": True}, steps=8, algorithm=stacked), lab.results)
    seen, masks = np.zeros((2, 3)), [[False, True, False]]
    assert policy([seen], masks).tolist() == [0]
    for wrong in (seen, np.zeros((1, 3)), [], [seen * np.nan], "text"):
        with pytest.raises(stepmark.InputError, match=r"pass \[observation\].*stack_size=2.*policy.wrap"):
            policy(wrong, masks)
    for wrong in (None, [[True]]):
        with pytest.raises(stepmark.InputError, match="trained with action masks; pass action_masks"):
            policy([seen], wrong)
    assert policy.wrap(gym.make("CartPole-v1")).observation_space.shape == (2, 4)


def test_a_class_from_a_script_loads_if_it_is_given_and_has_load(lab, here):
    class Forgetful(stepmark.Algorithm):
        name = "forgetful"

        def learn(self, env):
            pass

        def act(self, batch):
            return [1] * len(batch)

    class Fixed(Forgetful):
        name = "fixed"

        def load(self, folder):
            pass

    stepmark.run({"seeds": 1, "steps": 1, "environments": ["basic"], "algorithms": [Forgetful, Fixed]}, lab.results)
    fixed, forgetful = lab.column("SELECT run_id FROM runs ORDER BY algorithm")
    policy = stepmark.load_policy(fixed, lab.results, plugins=[Fixed])
    assert policy([policy.observation_space.sample()]).tolist() == [1]
    with pytest.raises(stepmark.InputError, match=r"unknown algorithm 'fixed'.*in plugins"):
        stepmark.load_policy(fixed, lab.results)
    with pytest.raises(stepmark.InputError, match="cannot be loaded: forgetful has no load method"):
        stepmark.load_policy(forgetful, lab.results, plugins=[Forgetful])


def test_a_policy_from_a_gpu_loads_on_the_cpu(lab, here, trained, follows):
    stored = find_run(ResultsFolder(lab.results), run := trained("dqn", steps=8))
    write_summary(stored.folder, read_summary(stored.folder).model_copy(update={"device": "cuda"}))
    follows(run, acting(policy := stepmark.load_policy(run, lab.results)))
    assert policy.algorithm.run.device == "cpu"


def test_a_deleted_policy_is_named(lab, here, trained):
    run = trained("q-learning", {"sight": "discrete"})
    shutil.rmtree(find_run(ResultsFolder(lab.results), run).folder / "policy")
    with pytest.raises(stepmark.InputError, match=r"table.npz is missing"):
        stepmark.load_policy(run, lab.results)


def test_no_file_that_came_with_other_peoples_results_is_imported(lab, here, trained, monkeypatch):
    source = "import gymnasium, pathlib\npathlib.Path('ran').touch()\nclass Theirs(gymnasium.Wrapper): pass"
    lab.write("theirs.py", source)
    run = trained("random", params=False, steps=4, environment=CART_POLE | {"wrappers": ["theirs.Theirs"]})
    for name, value in lab.home("another user").items():
        monkeypatch.setenv(name, value)
    Path("ran").unlink()
    monkeypatch.delitem(sys.modules, "theirs")
    assert str(lab.folder) in sys.path
    with pytest.raises(stepmark.InputError, match="cannot import theirs"):
        stepmark.load_policy(run, lab.results)
    with pytest.raises(stepmark.InputError, match="cannot import theirs"):
        stepmark.export(run, lab.results, output="policy.zip")
    assert not Path("ran").exists()


def test_policies_saved_by_release_0_1_0_take_the_actions_that_were_scored(lab, here, follows, games):
    shutil.unpack_archive(games.with_name("release-0.1.0.zip"), lab.results)
    shutil.copytree(Path(__file__).parents[1] / "store" / "format-1" / "folder", lab.results, dirs_exist_ok=True)
    runs = lab.column("SELECT run_id FROM runs WHERE status = 'completed' AND plugin != 'random'")
    assert len(runs) > 7
    for run in runs:
        with pytest.warns(UserWarning, match="code has changed"):
            policy = stepmark.load_policy(run, lab.results, plugins=[games])
        follows(run, acting(policy))
