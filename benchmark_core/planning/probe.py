"""Making an environment once, before anything trains, to learn its spaces and catch what cannot work."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium as gym

from ..discovery.lookup import wrapper_class
from ..errors import EnvironmentMistake, InputError, Mistake
from ..identity.data import named_files
from ..identity.fingerprint import GENERAL, Dependency
from ..identity.live_code import LiveCode
from ..plugin.environment import Environment
from ..plugin.lanes import EnvLanes
from ..records.settings import Wrapper
from ..suite.keys import EnvironmentEntry
from ..training.copies import Copies
from ..training.episodes import Player
from ..training.wrapping import layers_of, with_view, wrap

DEFAULT_CAP = 30_000
_ENGINES = {"gymnasium.envs.mujoco": "mujoco", "gymnasium.envs.box2d": "Box2D"}
_FOR_LEARNERS = {"ClipReward", "ClipRewardEnv", "EpisodicLifeEnv", "NormalizeObservation", "NormalizeReward"}
_MOVE = "so recorded returns would not be raw; move it to train_wrappers"


@dataclass(frozen=True)
class Probe:
    observation_space: gym.Space
    action_space: gym.Space
    masked: bool
    max_episode_steps: int
    time_limit: int | None
    """The one that the game itself keeps."""
    wrapped_time_limit: int | None
    dependencies: tuple[Dependency, ...]
    named_files: tuple[Path, ...]
    views: dict[str, gym.Space | str]
    """For each algorithm's own wrappers, by their `repr`: the observation space that they give, or why they cannot."""


class Refused(Exception):
    """A key of the environment's entry is at fault."""

    def __init__(self, key: tuple[str | int, ...], message: str) -> None:
        super().__init__(message)
        self.key = key


def probe(environment: Environment, entry: EnvironmentEntry, views: Sequence[Sequence[Wrapper]] = ()) -> Probe:
    try:
        env = Copies(environment).one()
    except InputError as error:
        raise Refused(("params",), str(error)) from error
    if not isinstance(env, gym.Env):
        raise TypeError(f"{type(environment).__name__}.make must return a gymnasium.Env, not {type(env).__name__}")
    with closing(env):
        _check_own_wrappers(env)
        (dependencies, arguments), own_limit = _made_from(env), _time_limit(env)
        env = _wrapped(env, "wrappers", entry.wrappers)
        trained = _wrapped(env, "train_wrappers", entry.train_wrappers)
        if (trained.observation_space, trained.action_space) != (env.observation_space, env.action_space):
            raise Refused(
                ("train_wrappers",), "they change the spaces, which evaluation must share; move them to wrappers"
            )
        if masked := env.has_wrapper_attr("action_masks"):
            env.reset(seed=None if environment.external else 0)  # a seed would take another launch
            masked = EnvLanes([env]).action_masks() is not None
        seen = {repr(list(wrappers)): _viewed(env, wrappers) for wrappers in views}
        cap = _time_limit(env) or environment.max_episode_steps or DEFAULT_CAP
        return Probe(
            env.observation_space,
            env.action_space,
            masked,
            cap,
            own_limit,
            _time_limit(env),
            dependencies,
            tuple(named_files(arguments, environment.folder, folders=True)),
            seen,
        )


def _time_limit(env: gym.Env) -> int | None:
    return min(filter(None, (vars(layer).get("_max_episode_steps") for layer in layers_of(env))), default=None)


def _viewed(env: gym.Env, wrappers: Sequence[Wrapper]) -> gym.Space | str:
    try:
        _wrapped(env, "wrappers", wrappers)
        view = with_view(env, wrappers)
        Player(EnvLanes([view])).record(0, steps=10)
    except EnvironmentMistake:  # its trial or its runs will say so
        pass
    except (Refused, Mistake) as error:
        return str(error)
    except Exception as error:
        return f"they cannot wrap it ({type(error).__name__}: {error}); check their order and arguments"
    return view.observation_space


def _made_from(env: gym.Env) -> tuple[tuple[Dependency, ...], dict[str, Any]]:
    """What no import statement shows: the code behind a registered id. Also gives its registered arguments."""
    module, made = type(env.unwrapped).__module__, env.unwrapped.spec
    modules = {module, *(engine for prefix, engine in _ENGINES.items() if module.startswith(prefix))}
    if not (spec := made and gym.registry.get(made.id)):  # as registered, since a game may change its own arguments
        return tuple(sorted(modules)), {}
    wrappers = [(wrapper.entry_point, wrapper.kwargs) for wrapper in spec.additional_wrappers]
    live = LiveCode([spec.entry_point, spec.kwargs, spec.max_episode_steps, wrappers])
    others = live.imports | {type(layer).__module__ for layer in layers_of(env)}
    others |= {spec.entry_point.partition(":")[0]} if isinstance(spec.entry_point, str) else set()
    modules |= {name for name in others if name.partition(".")[0] not in GENERAL}
    return (*sorted(modules), {"registered": live.description}), spec.kwargs


def _check_own_wrappers(env: gym.Env) -> None:
    """A plugin may shape its game's rewards, but not with the wrappers that are meant for a learner."""
    while isinstance(env, gym.Wrapper):
        if names := {cls.__name__ for cls in type(env).__mro__} & _FOR_LEARNERS:
            cure = "remove it from make, and use the suite's normalize or train_wrappers"
            raise Refused((), f"its plugin wraps the game in {min(names)}, which would falsify the scores; {cure}")
        env = env.env


def _wrapped(env: gym.Env, key: str, wrappers: Sequence[Wrapper]) -> gym.Env:
    for i, wrapper in enumerate(wrappers):
        try:
            names = {cls.__name__ for cls in wrapper_class(wrapper.path).__mro__}
            if reason := _unfair(names, wrapper, everywhere=key == "wrappers"):
                raise InputError(f"{wrapper.path} {reason}")
            env = wrap(env, [wrapper])
        except InputError as error:
            raise Refused((key, i), str(error)) from error
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise Refused((key, i), f"{wrapper.path} cannot wrap it ({cause}); check its arguments") from error
    return env


def _unfair(names: set[str], wrapper: Wrapper, everywhere: bool) -> str | None:
    if "NormalizeObservation" in names:
        return "keeps statistics that evaluation would not share; give the algorithm normalize: [observations] instead"
    if "Autoreset" in names:
        return "hides the ends of episodes from the meter; remove it"
    if not everywhere:
        return None
    if names & {"ClipReward", "ClipRewardEnv", "NormalizeReward", "TransformReward"}:
        return f"changes rewards, {_MOVE}"
    if "EpisodicLifeEnv" in names:
        return f"ends episodes early, {_MOVE}"
    bundled = {
        "AtariWrapper": ("clip_reward", "terminal_on_life_loss"),
        "AtariPreprocessing": ("terminal_on_life_loss",),
    }
    for name in names & bundled.keys():
        if on := [option for option in bundled[name] if wrapper.arguments.get(option, name == "AtariWrapper")]:
            cure = "and put ClipRewardEnv or EpisodicLifeEnv under train_wrappers"
            return f"would change the recorded returns; set {' and '.join(on)} to false, {cure}"
    return None
