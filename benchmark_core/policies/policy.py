"""A trained algorithm and its normalizer, as one callable."""

from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np

from ..errors import EnvironmentMistake, InputError, Mistake
from ..identity.fingerprint import Code
from ..plugin import conform
from ..plugin.algorithm import BaseAlgorithm, Batch
from ..plugin.spaces import shown
from ..records.settings import Settings, Wrapper
from ..training.actions import Actions
from ..training.normalizer import Normalizer
from ..training.wrapping import wrap


@dataclass(eq=False, repr=False)
class Policy:
    """A batch of raw observations in, the best actions out."""

    algorithm: BaseAlgorithm
    normalizer: Normalizer
    settings: Settings
    observation_space: gym.Space
    """Of one observation, inside all of the run's wrappers."""
    action_space: gym.Space
    code: Code
    """What the plugins are now."""
    code_changed: bool
    _rows: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        self._rng = np.random.default_rng(self.algorithm.run.seed)
        self._actions = Actions(self.action_space)
        self._read_list = conform.observation_reader(self.observation_space)
        self._read_batch = conform.observation_reader(self.observation_space, batched=True)

    @property
    def masked(self) -> bool:
        """Whether it needs action masks."""
        return self.settings.masked and self.algorithm.uses_masks

    @property
    def wrappers(self) -> tuple[Wrapper, ...]:
        """The environment's, and then the algorithm's own. They are no part of the policy."""
        return self.settings.wrappers + self.settings.algorithm_wrappers

    @property
    def wrapper_names(self) -> str:
        return ", ".join(
            f"{each.path}({', '.join(f'{name}={value!r}' for name, value in each.arguments.items())})"
            for each in self.wrappers
        )

    def wrap(self, env: gym.Env) -> gym.Env:
        """A bare environment, made to give what the policy reads."""
        return wrap(env, self.wrappers)

    def __call__(
        self, observations: Any, action_masks: Any = None, *, episode_starts: Any = None, deterministic: bool = True
    ) -> Any:
        """`observations` are a list, or arrays with the batch first.

        A policy with a memory keeps one for each row, and clears it where `episode_starts` is true. By default that
        is only at the first call, and whenever the number of rows changes.
        """
        observations, rows = self._observations(observations)
        starts = np.full(rows, rows != self._rows) if episode_starts is None else np.asarray(episode_starts, bool)
        if starts.shape != (rows,):
            raise InputError(f"episode_starts has the shape {starts.shape}; give a flag for each of the {rows} rows")
        masks, self._rows = self._masks(action_masks, rows), rows
        batch = Batch(self.normalizer.observations(observations), masks, starts, deterministic, [self._rng])
        chosen = self._actions.shaped(self.algorithm.act(batch), rows, "act must return one action for each row")
        return self._actions.within(chosen, _refuse)

    def __repr__(self) -> str:
        return f"<Policy of {self.settings.algorithm}: {shown(self.observation_space)} to {shown(self.action_space)}>"

    def _observations(self, given: Any) -> tuple[Any, int]:
        try:
            batch = (self._read_list if isinstance(given, list) else self._read_batch)(given)
            (rows,) = {len(array) for array in arrays_in(batch).values()}
            if rows:
                return batch, rows
        except (EnvironmentMistake, LookupError, TypeError, ValueError):
            pass
        what = f"an array of shape {given.shape}" if isinstance(given, np.ndarray) else shown(given)
        cure = "for one observation, pass [observation]"
        if self.wrappers:
            cure += f". It saw them through {self.wrapper_names}, which policy.wrap(env) adds"
        space = shown(self.observation_space)
        raise InputError(f"the policy takes a batch of finite observations from {space}, not {what}; {cure}")

    def _masks(self, given: Any, rows: int) -> np.ndarray | None:
        if given is None and not self.masked:
            return None
        if not self.settings.masked:
            raise InputError("the policy was trained without action masks, and would ignore them; leave them out")
        try:
            return conform.masks([None] if given is None else given, rows, self.action_space)
        except (EnvironmentMistake, LookupError, TypeError):
            raise InputError(
                "the policy was trained with action masks; pass action_masks, with a row for each observation and a "
                f"value for each choice of {self.action_space}, True where it is allowed"
            ) from None


def arrays_in(batch: Any, path: tuple[Any, ...] = ()) -> dict[tuple[Any, ...], Any]:
    """By the keys that lead to them through any dicts and tuples, in the order in which `map_arrays` meets them."""
    if not isinstance(batch, dict | tuple):
        return {path: batch}
    parts = batch.items() if isinstance(batch, dict) else enumerate(batch)
    return {keys: array for key, part in parts for keys, array in arrays_in(part, (*path, key)).items()}


def _refuse(row: int, why: str) -> None:
    raise Mistake(why)
