"""Random play of an environment, taped so that two plays can be compared."""

import copy
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from ..plugin.environment import Environment
from ..plugin.lanes import Lanes, Step
from ..plugin.spaces import map_arrays, take
from ..training.seeding import seed_globals

_RESETS = count()


@dataclass
class Tape:
    entries: list[dict[str, Any]] = field(default_factory=list)
    """What each reset and step gave."""
    faults: dict[str, str] = field(default_factory=dict)
    """The first of each kind: outside, aliased, reward."""

    def add(self, **parts: Any) -> None:
        self.entries.append({name: map_arrays(_comparable, part) for name, part in parts.items()})

    def difference(self, other: "Tape") -> str | None:
        """Where two tapes first part, if they do."""
        for step, (ours, theirs) in enumerate(zip(self.entries, other.entries, strict=False)):
            for name in ours:
                if not data_equivalence(ours[name], theirs.get(name)):
                    return f"the {name} at {f'step {step}' if 'rewards' in ours else 'a reset'}"
        return None


def _comparable(array: Any) -> Any:
    """Without its type, in which a batched form may differ. Pictures are too large to keep."""
    array = np.asarray(array)
    if array.dtype == np.uint8 and array.ndim > 2:
        return zlib.crc32(array.tobytes())
    return repr(array) if array.dtype == object else np.nan_to_num(array.astype(float))


class Taped(Environment):
    """An environment whose lanes write to `tape`. They are the plugin's own if `batched`, else copies from `make`."""

    def __init__(self, environment: Environment, batched: bool) -> None:
        super().__init__(environment.params, environment.observation)
        self.tape = Tape()
        # Bound methods: evaluation reseeds the generators that it finds in attributes, which would hide a fault.
        self._make, self._launch = environment.make, environment.launch
        self._make_lanes = environment.make_lanes if batched else super().make_lanes
        self.external = environment.external  # type: ignore[misc]

    def rewind(self) -> Tape:
        """Start a new tape."""
        self.tape = Tape()
        return self.tape

    def make(self) -> gym.Env:
        return _Watched(self._make(), _Watch(self))

    def make_lanes(self, count: int) -> Lanes:
        self.lanes = _TapedLanes(self._make_lanes(count), self)
        return self.lanes

    def launch(self, *arguments: Any) -> Lanes:
        return _TapedLanes(self._launch(*arguments), self)


class _Watch:
    """Looks at observations as the plugin gives them, before the harness has copied or converted them."""

    def __init__(self, owner: Taped) -> None:
        self._owner = owner
        self._given = self._copy = None

    def see(self, given: Any, space: gym.Space, rows: Sequence[Any]) -> None:
        faults = self._owner.tape.faults
        for row in rows:
            if "outside" not in faults and not space.contains(row):
                with np.printoptions(threshold=20, linewidth=1000):
                    faults["outside"] = f"{row!r}{f' of {row.dtype}' if isinstance(row, np.ndarray) else ''}"
        if not data_equivalence(*(map_arrays(_comparable, each) for each in (self._given, self._copy))):
            faults["aliased"] = "an observation changed after it had been returned"
        self._given, self._copy = given, copy.deepcopy(given)


class _Watched(gym.ObservationWrapper):
    def __init__(self, env: gym.Env, watch: _Watch) -> None:
        super().__init__(env)
        self._watch = watch

    def observation(self, observation: Any) -> Any:
        self._watch.see(observation, self.observation_space, [observation])
        return observation


class _TapedLanes(Lanes):
    def __init__(self, lanes: Lanes, owner: Taped) -> None:
        self.count, self.observation_space, self.action_space = lanes.count, lanes.observation_space, lanes.action_space
        self._lanes, self._owner, self._watch = lanes, owner, _Watch(owner)

    def reset(self, lanes: np.ndarray, seeds: Sequence[int] | None = None) -> Any:
        seed_globals(next(_RESETS), "check")  # in a run, the algorithm's draws move them on
        observations = self._lanes.reset(lanes, seeds)
        self._note(lanes, observations)
        return observations

    def step(self, lanes: np.ndarray, actions: Any) -> Step:
        step = self._lanes.step(lanes, actions)
        if not np.isfinite(step.rewards).all():
            self._owner.tape.faults["reward"] = str(step.rewards[~np.isfinite(step.rewards)][0])
        wins = np.logical_and(step.terminated | step.truncated, False if step.won is None else step.won)
        ends = step.terminated, step.truncated
        self._note(lanes, step.observations, rewards=step.rewards, ends=ends, wins=wins)
        return step

    def action_masks(self) -> np.ndarray | None:
        return self._lanes.action_masks()

    def close(self) -> None:
        self._lanes.close()

    def _note(self, lanes: np.ndarray, observations: Any, **more: Any) -> None:
        self._watch.see(observations, self.observation_space, [take(observations, i) for i in range(len(lanes))])
        masks = self.action_masks()
        self._owner.tape.add(observations=observations, masks=None if masks is None else masks[lanes], **more)
