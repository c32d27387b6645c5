"""The `sb3` format: stable-baselines3's own zip, and beside it the `VecNormalize` that `normalize` calls for."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cloudpickle
import gymnasium as gym
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from ..errors import InputError
from ..training.normalizer import CLIP, EPSILON
from .decisions import Decider, Decision
from .export import statistics_beside
from .policy import Policy, arrays_in


def write(model: Any, policy: Policy, example: Decision, file: Path) -> tuple[Decider, list[str]]:
    statistics = statistics_beside(file)
    own = [name for name in sys.modules if name in policy.code.modules]
    with ExitStack() as saving:
        for name in own:  # such as a features extractor beside the suite, which the file's reader will lack
            cloudpickle.register_pickle_by_value(sys.modules[name])
            saving.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        model.save(saving.enter_context(file.open("wb")))  # given a path, SB3 would add a suffix
    opening = f"{type(model).__module__.partition('.')[0]}.{type(model).__name__}.load({file.name!r})"
    notes, normalizer = [f"Open it with {opening}."], _vec_normalize(policy, example)
    if normalizer:
        normalizer.save(str(statistics))
        normalizer = VecNormalize.load(str(statistics), normalizer.venv)
        notes.append(
            f"It reads normalised observations: wrap your VecEnv in VecNormalize.load({statistics.name!r}, env)."
        )
    absent = [name for name in sys.modules if name in own or name.startswith(("benchmark_core", "benchmark_plugins"))]
    with patch.dict(sys.modules, dict.fromkeys(absent)), file.open("rb") as stream:
        try:
            loaded = type(model).load(stream, model.get_env(), device="cpu")
        except ImportError as error:
            raise InputError(f"it would open only where {error.name} is installed; use the onnx format") from None
    memory = None

    def decide(decision: Decision) -> Any:
        nonlocal memory
        observations = normalizer.normalize_obs(decision.observations) if normalizer else decision.observations
        masks = {} if decision.masks is None else {"action_masks": decision.masks}
        actions, memory = loaded.predict(observations, memory, decision.episode_starts, deterministic=True, **masks)
        return actions

    return decide, notes


def _vec_normalize(policy: Policy, example: Decision) -> VecNormalize | None:
    """Frozen, and with rewards left raw, as in an evaluation."""
    paths = arrays_in(example.observations)
    moments = {path: each for path in paths if (each := policy.normalizer.moments_at(path))}
    if not moments:
        return None
    stand_in = gym.Env[Any, Any]()
    stand_in.observation_space, stand_in.action_space = policy.normalizer.space, policy.action_space
    keys = [path[0] for path in moments if path] or None
    normalizer: Any = VecNormalize(
        DummyVecEnv([lambda: stand_in]), False, norm_reward=False, clip_obs=CLIP, epsilon=EPSILON, norm_obs_keys=keys
    )
    for path, each in moments.items():
        running = normalizer.obs_rms[path[0]] if path else normalizer.obs_rms
        running.mean, running.var, running.count = each.mean[0, 0], each.variance[0, 0], policy.settings.budget
    return normalizer
