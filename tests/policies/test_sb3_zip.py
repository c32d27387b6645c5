"""SB3's own `load` opens an exported zip, without Stepmark."""

import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import stable_baselines3
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import benchmark_core as stepmark

pytestmark = pytest.mark.usefixtures("here")
slow = pytest.mark.slow

NORMALIZED = {"normalize": ["observations", "rewards"]}
DECAYING = {"learning_rate": {"start": 3e-3, "end": 0}}
NETS = """
    from torch import nn

    class Wide(nn.Sequential):
        features_dim = 16

        def __init__(self, space):
            super().__init__(nn.Linear(3, 16), nn.Tanh())
"""


def predictor(model, normalizer=None):
    memory = None

    def act(batch):
        nonlocal memory
        seen = normalizer.normalize_obs(batch.observations) if normalizer else batch.observations
        masks = {"action_masks": batch.action_masks} if type(model).__name__ == "MaskablePPO" else {}
        actions, memory = model.predict(seen, memory, batch.episode_starts, deterministic=True, **masks)
        return actions.astype(model.action_space.dtype)

    return act


def test_with_its_vec_normalize_it_acts_as_the_run_did_and_can_train_on(lab, trained, follows):
    game = {"use": "gymnasium", "params": {"id": "Pendulum-v1", "max_episode_steps": 10}}
    run = trained("sb3-ppo", params=DECAYING | {"layer_norm": True}, steps=64, environment=game, algorithm=NORMALIZED)
    exported = stepmark.export(run, lab.results, output="policy.zip")
    assert [file.name for file in exported.files] == ["policy.zip", "policy.vecnormalize.pkl"]
    env = VecNormalize.load("policy.vecnormalize.pkl", make_vec_env("Pendulum-v1"))
    follows(run, predictor(model := stable_baselines3.PPO.load("policy.zip", env), env))
    model.learn(16)


def test_a_policy_saved_by_release_0_1_0(lab, follows):
    shutil.copytree(Path(__file__).parents[1] / "store" / "format-1" / "folder", lab.results)
    zipped, statistics = stepmark.export("a9ebd3862533", lab.results, output="old.zip").files
    follows("a9ebd3862533", predictor(stable_baselines3.PPO.load(zipped), pickle.loads(statistics.read_bytes())))


def test_another_algorithm_is_refused(lab, trained):
    with pytest.raises(stepmark.InputError, match="q-learning is no stable-baselines3 model; use"):
        stepmark.export(trained("q-learning", {"sight": "discrete"}), lab.results, output="policy.zip")
    assert not list(lab.folder.glob("*.zip"))


@slow
@pytest.mark.parametrize(
    ("name", "model", "sight", "answer", "params"),
    [
        ("sb3-ppo", "PPO", "dict", "continuous", {"layer_norm": True}),
        ("sb3-a2c", "A2C", "vector", "branches", {"features_extractor_class": "nets.Wide"}),
        ("sb3-dqn", "DQN", "channels-last", "discrete", {"layer_norm": True}),
        ("sb3-sac", "SAC", "channels-first", "far", {"layer_norm": True, "use_sde": True}),
        ("sb3-td3", "TD3", "vector", "continuous", {"noise_type": "normal"}),
        ("sb3-qrdqn", "QRDQN", "discrete", "discrete", {}),
        ("sb3-maskable-ppo", "MaskablePPO", "vector", "branches", {}),
        ("sb3-recurrent-ppo", "RecurrentPPO", "vector", "continuous", {"policy_kwargs": {"lstm_hidden_size": 8}}),
    ],
)
def test_each_opens_in_a_python_without_stepmark(lab, trained, follows, for_sb3, name, model, sight, answer, params):
    lab.write("nets.py", NETS)
    game = {"sight": sight, "answer": answer, "masked": "mask" in name}
    run = trained(name, game, DECAYING | params, 64, for_sb3, NORMALIZED)
    _, *statistics = stepmark.export(run, lab.results, output="policy", format="sb3").files
    library = stable_baselines3 if hasattr(stable_baselines3, model) else pytest.importorskip("sb3_contrib")
    normalizer = pickle.loads(statistics[0].read_bytes()) if statistics else None
    follows(run, predictor(getattr(library, model).load("policy"), normalizer))
    script = f"""if True:
        import pickle, sys
        sys.modules.update(dict.fromkeys(["benchmark_core", "benchmark_plugins", "nets", "plain"]))
        from {library.__name__} import {model}
        model = {model}.load("policy")
        model.predict(model.observation_space.sample())
        [pickle.load(open(file, "rb")) for file in sys.argv[1:]]
    """
    subprocess.run([sys.executable, "-W", "error::UserWarning", "-c", script, *statistics], check=True)
