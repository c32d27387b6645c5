"""EnvPool's tasks: games rewritten in C++, whose copies step in one call."""

import warnings
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from operator import itemgetter
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from pydantic import ConfigDict, Field

from benchmark_core import Environment, InputError, Lanes, Params, Step

_OURS = {"num_envs", "batch_size", "num_threads", "thread_affinity_offset", "seed", "env_seed", "render_mode"}
_NO_LIMIT = 2**31 - 1
_REFUSED = {
    "episodic_life": "it would record each life as an episode",
    "reward_clip": "recorded returns would not be raw; use ClipReward under train_wrappers",
}


class EnvPoolParams(Params):
    """Any further key goes to `envpool.make`."""

    model_config = ConfigDict(extra="allow")

    id: str = Field(description="One of `envpool.list_all_envs()`, such as CartPole-v1.")


class EnvPool(Environment):
    """Any task of EnvPool's that has one player. It is not the same environment as Gymnasium's of that name."""

    name = "envpool"
    Params = EnvPoolParams
    opaque = True
    check_params: ClassVar = {"id": "CartPole-v1"}

    def make(self) -> gym.Env:
        return self.make_lanes(1).as_env(self.render_mode)

    def make_lanes(self, count: int) -> Lanes:
        spec = self._spec
        import envpool

        new_pool = partial(envpool.make_gymnasium, self.params.id, num_threads=1, **self.params.model_extra)
        return PoolLanes(count, spec, new_pool)

    @property
    def max_episode_steps(self) -> int | None:  # type: ignore[override]
        limit = self._spec.config.max_episode_steps
        return limit if 0 < limit < _NO_LIMIT else None

    @cached_property
    def _spec(self) -> Any:
        try:
            import envpool
        except ImportError as error:
            raise InputError('EnvPool is not installed; in Stepmark\'s folder, run pip install ".[envpool]"') from error
        warnings.filterwarnings("ignore", ".*precision lowered")  # Gymnasium, about the bounds of each new pool
        task, arguments = self.params.id, self.params.model_extra
        if task not in envpool.list_all_envs():
            raise InputError(f"EnvPool has no task {task}; envpool.list_all_envs() lists those that it has")
        if ours := _OURS & arguments.keys():
            raise InputError(f"Stepmark sets {min(ours)} itself; remove it")
        try:
            spec = envpool.make_spec(task, **arguments)
        except ImportError as error:  # a system library that this family of tasks needs
            raise InputError(str(error)) from error
        except (TypeError, ValueError) as error:
            raise InputError(f"{task} refused its arguments: {error}; check the keys in params") from error
        if spec.config.max_num_players > 1:
            raise InputError(f"{task} has several players, and a run trains one; choose another task")
        for key, why in _REFUSED.items():
            if getattr(spec.config, key, False):
                raise InputError(f"{key} must be false, or {why}")
        return spec


class PoolLanes(Lanes):
    """A pool is seeded only as it is made, so lanes that are reset with seeds move to a new pool.

    A pool would reset an ended copy in place of its next step. The harness resets it first, so none does.
    """

    def __init__(self, count: int, spec: Any, new_pool: Callable[..., Any]) -> None:
        self.count, self._new_pool = count, new_pool
        self.observation_space, self.action_space = spec.gymnasium_observation_space, spec.gymnasium_action_space
        self._pools: list[Any] = [None] * count
        self._places = np.zeros(count, np.int32)
        """Of each lane in its pool."""
        self._only_pool: Any = None

    def reset(self, lanes: np.ndarray, seeds: Sequence[int] | None = None) -> Any:
        if seeds is not None:
            self._move(lanes.tolist(), seeds)
        elif new := [lane for lane in lanes.tolist() if self._pools[lane] is None]:
            self._move(new, new)
        return self._in_pools(lanes, lambda pool, places, _: pool.reset(places)[0])

    def step(self, lanes: np.ndarray, actions: Any) -> Step:
        def step(pool: Any, places: np.ndarray, actions: Any) -> tuple:
            *result, info = pool.step(actions, places)
            return *result, info.get("is_success")

        return Step(*self._in_pools(lanes, step, actions))

    def close(self) -> None:
        self._pools, self._only_pool = [None] * self.count, None  # a pool's threads end when it is freed

    def _move(self, lanes: list[int], seeds: Sequence[int]) -> None:
        pool = self._new_pool(num_envs=len(lanes), env_seed=[seed % 2**31 for seed in seeds])
        for place, lane in enumerate(lanes):
            self._pools[lane], self._places[lane] = pool, place
        self._only_pool = pool if len(lanes) == self.count else None

    def _in_pools(self, lanes: np.ndarray, call: Callable[..., Any], actions: Any = None) -> Any:
        """Call each pool for its own lanes, and join the results in the lanes' order."""
        if self._only_pool is not None:
            return call(self._only_pool, self._places[lanes], actions)
        from optree import tree_map

        rows: dict[int, list[int]] = {}
        for row, lane in enumerate(lanes.tolist()):
            rows.setdefault(id(self._pools[lane]), []).append(row)
        results = [
            call(self._pools[lanes[own[0]]], self._places[lanes[own]], tree_map(itemgetter(own), actions))
            for own in rows.values()
        ]
        order = np.argsort(np.concatenate(list(rows.values())))
        return tree_map(lambda *parts: np.concatenate(parts)[order], *results)
