from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from benchmark_core.policies.restore import find_run, restore
from benchmark_core.store.folder import ResultsFolder
from benchmark_core.training.evaluation import Evaluator
from benchmark_core.training.normalizer import Normalizer

GAMES = Path(__file__).parents[1] / "plugins" / "algorithms" / "common" / "games.py"
ROLLOUTS = {"n_envs": 4, "n_steps": 16, "learning_rate": 3e-3}
REPLAY = {"n_envs": 4, "learning_starts": 32, "batch_size": 16, "train_freq": 1, "learning_rate": 3e-3}


@pytest.fixture
def trained(lab):
    """Trains one run briefly, on the echo game unless told otherwise, and gives its run_id."""

    def train(name, game=None, params=None, steps=128, environment=None, algorithm=None, plugins=(), **keys):
        brisk = ROLLOUTS if "ppo" in name or "a2c" in name else REPLAY
        brisk = {} if name.startswith(("q-learning", "mlagents")) else brisk
        environment = {"use": "echo", "params": {"length": 4, "strict": False, **(game or {})}, **(environment or {})}
        algorithm = {
            "use": name,
            "params": (brisk if params is not False else {}) | (params or {}),
            **(algorithm or {}),
        }
        suite = {"environments": {"game": environment}, "algorithms": {"learner": algorithm}, "steps": steps}
        keys = {"evaluation": {"every": steps, "episodes": 10}, "plugins": [str(GAMES), *plugins]} | keys
        lab.train(suite | keys)
        return lab.value("SELECT run_id FROM runs WHERE seed = (SELECT max(seed) FROM runs)")

    return train


@pytest.fixture
def follows(lab):
    """Asserts that a function of raw batches takes the scored policy's actions in all its evaluation episodes."""

    def follows(run_id, act, plugins=(), tolerance=1e-4):
        stored, pairs = find_run(ResultsFolder(lab.results), run_id), []
        with restore(stored, (GAMES, *plugins)) as (trainer, place, _):

            def both(batch):
                seen = replace(
                    batch, observations=trainer.normalizer.observations(batch.observations), deterministic=True
                )
                pairs.append((act(batch), trainer.algorithm.act(seen)))
                return pairs[-1][0]

            job, raw = trainer.job, Normalizer(trainer.normalizer.space, ())
            with closing(Evaluator(job.settings, trainer.environment, raw, job.seeds, pytest.fail)) as evaluator:
                score = evaluator.score(SimpleNamespace(act=both, fixed_rows=True))[place]
            space = trainer.algorithm.run.action_space
        ours, theirs = map(np.concatenate, zip(*pairs, strict=True))
        assert (ours.dtype, ours.shape[1:]) == (space.dtype, space.shape)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance)
        if job.settings.evaluation.deterministic:
            assert score.returns.mean() == pytest.approx(stored.record.final_return, abs=10 * tolerance)
        return ours

    return follows


@pytest.fixture
def games():
    return GAMES


@pytest.fixture
def for_sb3(lab):
    """An environment's keys that give the echo game the spaces that SB3 takes: from 0, and not nested."""
    pytest.importorskip("sb3_contrib")
    source = """
        import gymnasium as gym
        from gymnasium import spaces

        def from_zero(space):
            if isinstance(space, spaces.Discrete):
                return spaces.Discrete(space.n)
            return spaces.MultiDiscrete(space.nvec) if isinstance(space, spaces.MultiDiscrete) else space

        class Plain(gym.ObservationWrapper):
            def __init__(self, env):
                super().__init__(env)
                self.action_space, self.observation_space = map(from_zero, (env.action_space, env.observation_space))
                if isinstance(space := env.observation_space, spaces.Dict):
                    self.observation_space = spaces.Dict(camera=space["camera"], rest=spaces.Box(0, 1, (1,)))

            def observation(self, seen):
                if isinstance(seen, dict):
                    return {"camera": seen["camera"], "rest": seen["rest"][0].astype("float32")}
                return seen - self.env.observation_space.start if hasattr(self.observation_space, "start") else seen

            def step(self, action):
                return super().step(action + getattr(self.env.action_space, "start", 0))
    """
    lab.write("plain.py", source)
    return {"wrappers": ["plain.Plain"]}
