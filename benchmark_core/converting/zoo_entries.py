"""One entry of RL Zoo's, as the entries of an environment and of an `sb3-*` algorithm. It follows rl_zoo3 2.9."""

import re
from dataclasses import dataclass, field
from typing import Any

from gymnasium import spaces

from ..errors import InputError
from ..plugin.spaces import is_image, parts_of
from ..training.normalizer import CLIP, EPSILON
from .draft import Heading, filled
from .expressions import Name, parse

ATARI = r"NoFrameskip-v|^ALE/"
_PACKAGES = {
    ATARI: "ale_py",
    r"^(MiniGrid|BabyAI)-": "minigrid",
    r"Bullet\w*Env-v": "pybullet_envs_gymnasium",
    r"^Panda": "panda_gym",
    r"^(highway|parking)-": "highway_env",
    r"^donkey-": "gym_donkeycar",
    r"NoVel-v": "rl_zoo3.import_envs",
}
"""The modules that register these ids. The Zoo imports them all, where a suite names each in its id."""
_NAMES = {
    r"((th|torch)\.)?nn\.": "",
    r"th\.": "torch.",
    r"(?=HerReplayBuffer$)": "stable_baselines3.",
    r"(?=RMSpropTFLike$)": "stable_baselines3.common.sb2_compat.rmsprop_tf_like.",
}
"""From the start of a name that the Zoo's expressions can use, to what a suite writes."""
_ATARI_WRAPPERS = "stable_baselines3.common.atari_wrappers"
_FRAME_STACK = "benchmark_plugins.environments.frames.FrameStack"
_NO_COUNTERPART = {"callback": "runs no callbacks", "vec_env_wrapper": "wraps single environments only"}
_IDLE = {"optimize_memory_usage": "it only saves memory", "monitor_kwargs": "Stepmark records episodes itself"}


@dataclass
class Entry:
    environment: dict[str, Any] = field(default_factory=dict)
    algorithm: dict[str, Any] = field(default_factory=dict)
    policy: str = ""
    notes: list[tuple[Heading, str, str]] = field(default_factory=list)
    """Each with its key."""


def read_entry(id: str, given: Any) -> Entry:
    """Raises `InputError` with the reason to leave it out. A key that is not named here is a parameter."""
    if not isinstance(given, dict) or not given.get("n_timesteps"):
        raise InputError("it has no n_timesteps; give it a budget")
    keys = {key: _converted(key, value) for key, value in given.items()}
    for key, reason in _NO_COUNTERPART.items():
        if keys.pop(key, None):
            raise InputError(f"{key}: Stepmark {reason}")
    entry = Entry(policy=str(keys.pop("policy", "")))
    entry.notes += [(Heading.IDLE, key, reason) for key, reason in _IDLE.items() if keys.pop(key, None)]
    module = next((f"{module}:" for pattern, module in _PACKAGES.items() if re.search(pattern, id)), "")
    normalize = _normalize(keys.pop("normalize", False))
    environment = {
        "use": "gymnasium",
        "params": filled({"id": id if ":" in id else module + id, "kwargs": keys.pop("env_kwargs", None)}),
        "steps": keys.pop("n_timesteps"),
        "evaluation": {"deterministic": False} if module in ("ale_py:", "minigrid:") else None,  # as the Zoo's
        **_wrappers(entry, keys.pop("env_wrapper", None), keys.pop("frame_stack", None), "observations" in normalize),
    }
    entry.environment = filled(environment)
    entry.algorithm = filled({"normalize": normalize}) | {"params": keys | _network(keys)}
    if not entry.algorithm["params"]["policy_kwargs"]:
        del entry.algorithm["params"]["policy_kwargs"]
    return entry


def check_policy(entry: Entry, space: spaces.Space) -> None:
    """Stepmark chooses the policy by the observation, and must choose the entry's."""
    kind = "MultiInput" if isinstance(space, spaces.Dict) else "Cnn" if fits_cnn(space) else "Mlp"
    if not re.fullmatch(f"({kind}(Lstm)?Policy)?", entry.policy):
        raise InputError(f"policy: for these observations Stepmark builds a {kind}Policy, and no {entry.policy}")
    has_pictures = any(map(is_image, parts_of(space).values() or [space]))
    if has_pictures and "observations" in entry.algorithm.get("normalize", ()):
        raise InputError("normalize: Stepmark does not standardise pictures")


def fits_cnn(space: spaces.Space) -> bool:
    return is_image(space) and sorted(space.shape or ())[1] >= 36


def _converted(key: str, value: Any) -> Any:
    match key, value:
        case "n_timesteps", float() if value.is_integer():
            return int(value)
        case "learning_rate" | "clip_range" | "clip_range_vf", str() if value.startswith("lin_"):
            return {"start": _read(key, value.removeprefix("lin_")), "end": 0}
        case "policy_kwargs" | "replay_buffer_class" | "replay_buffer_kwargs" | "normalize", str():
            return _read(key, value)
        case "train_freq", [steps, "step"]:
            return steps
        case "train_freq", [_, "episode"]:
            raise InputError("train_freq: Stepmark updates by steps, and not by episodes")
    return value


def _read(key: str, text: str) -> Any:
    try:
        return _resolved(parse(text))
    except InputError as error:
        raise InputError(f"{key}: {error}") from None


def _resolved(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _resolved(part) for key, part in value.items()}
    if isinstance(value, list):
        return [_resolved(part) for part in value]
    if isinstance(value, Name):
        found = ((start, match) for pattern, start in _NAMES.items() if (match := re.match(pattern, value)))
        return next((start + value[match.end() :] for start, match in found), str(value))
    return value


def _normalize(given: Any) -> list[str]:
    if not isinstance(given, dict | bool | None):
        raise InputError(f"normalize: expected true, false or VecNormalize's arguments, but found {given!r}")
    options = given if isinstance(given, dict) else {"norm_obs": given, "norm_reward": given}
    fixed = {"clip_obs": CLIP, "clip_reward": CLIP, "epsilon": EPSILON, "training": True}
    for name, value in options.items():
        if name not in ("norm_obs", "norm_reward") and fixed.get(name, ...) != value:
            raise InputError(f"normalize: Stepmark cannot set its {name} to {value!r}")
    return [what for what, name in (("observations", "norm_obs"), ("rewards", "norm_reward")) if options.get(name, 1)]


def _network(keys: dict[str, Any]) -> dict[str, Any]:
    """Some of `policy_kwargs` are parameters of their own here."""
    options = keys.get("policy_kwargs") or {}
    if not isinstance(options, dict):
        raise InputError(f"policy_kwargs: expected dict(…), but found {options!r}")
    own = {name: options[name] for name in options if name == "net_arch" or str(name).startswith("features_extractor")}
    match own.get("net_arch"):
        case [dict(sides)]:  # an older form, which SB3 still reads
            own["net_arch"] = sides
    return own | {"policy_kwargs": {name: value for name, value in options.items() if name not in own}}


def _wrappers(entry: Entry, given: Any, frames: Any, normalized: bool) -> dict[str, Any]:
    """The Zoo scores a game from inside its wrappers. So those that change rewards or ends are for training alone."""
    wrappers, for_training = [], []
    for wrapper in given if isinstance(given, list) else [given] * bool(given):
        path, arguments = next(iter(wrapper.items())) if isinstance(wrapper, dict) and wrapper else (wrapper, {})
        if path == f"{_ATARI_WRAPPERS}.AtariWrapper" and isinstance(arguments, dict):
            parts = {"terminal_on_life_loss": "EpisodicLifeEnv", "clip_reward": "ClipRewardEnv"}
            for_training += [f"{_ATARI_WRAPPERS}.{part}" for name, part in parts.items() if arguments.get(name, True)]
            wrapper = {path: arguments | dict.fromkeys(parts, False)}
            if arguments.get("terminal_on_life_loss", True):
                text = "after a lost life, the Zoo presses FIRE and clears the stacked frames, and Stepmark does not"
                entry.notes.append((Heading.DIFFERS, "env_wrapper", text))
        else:
            text = "the Zoo records returns from inside these wrappers, and Stepmark from outside them"
            entry.notes.append((Heading.DIFFERS, "env_wrapper", text))
        wrappers.append(wrapper)
    if frames is not None:
        wrappers.append({_FRAME_STACK: {"count": frames}})
        if normalized:
            text = "the Zoo stacks normalised observations, and Stepmark normalises the stack"
            entry.notes.append((Heading.DIFFERS, "frame_stack", text))
    return {"wrappers": wrappers, "train_wrappers": for_training}
