"""The checks of an environment: the trial that `run` gives it, and some stricter ones."""

import copy
import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import check_env

from ..errors import EnvironmentMistake, InputError
from ..planning.probe import DEFAULT_CAP, Refused, probe
from ..planning.trial import Unseedable, try_environment
from ..plugin.environment import Environment
from ..plugin.lanes import EnvLanes, Lanes, Step
from ..plugin.spaces import sample_allowed, shown, take
from ..suite.keys import EnvironmentEntry
from ..training.copies import Copies
from ..training.episodes import REFUSED, Player
from .result import CheckResult, Finding, Skip, attempt, explain, result_of

WATCHED_STEPS = 2000


def check_environment(plugin: type[Environment], params: Any) -> Iterator[CheckResult]:
    """Every check, on each observation that the environment offers."""
    for observation in plugin.observations or [None]:  # type: ignore[list-item]
        case = f"{observation} observations" if observation else ""
        try:
            exam = _Exam(plugin(params, observation))
        except Refused as refusal:
            raise InputError(f"{plugin.name}: {refusal}") from None
        except (Exception, SystemExit) as error:
            yield result_of(plugin.name, case, "runs", explain(error))
            continue
        checks: dict[str, Callable[[], Finding]] = {
            "runs": exam.runs,
            "gymnasium": exam.gymnasium,
            "seeding": lambda: None,
            "observation-space": exam.observation_space,
            "aliasing": exam.aliasing,
            "rewards": lambda: None,
            "episodes-end": exam.episodes_end,
            "batched": exam.batched,
        }
        for name, check in checks.items():
            finding = exam.finding(name, check)
            yield result_of(plugin.name, case, name, finding)
            if name == "runs" and isinstance(finding, str):
                break


class _Exam:
    """The checks on one observation."""

    def __init__(self, environment: Environment) -> None:
        self.environment, self.copies = environment, Copies(environment)
        self.probe = probe(environment, EnvironmentEntry())
        self.mistake: EnvironmentMistake | None = None
        self.crash: str | None = None
        try:
            passed = try_environment(self.copies, "start" if environment.external else environment.seeding)
            self.copies = replace(self.copies, handling=passed.handling)
            _ = self.watches
        except EnvironmentMistake as mistake:
            self.mistake = mistake

    def finding(self, name: str, check: Callable[[], Finding]) -> Finding:
        """A mistake cuts the trial short, so it leaves the other checks undecided."""
        if self.mistake and self.mistake.check == name:
            other = ' If that cannot be, declare seeding = "start" or "none".' * isinstance(self.mistake, Unseedable)
            return f"it {self.mistake.message}.{other}"
        if self.mistake and name != "runs":
            return Skip(f"it must first pass {self.mistake.check}")
        return attempt(check)

    @cached_property
    def watches(self) -> list["_Watch"]:
        """Of random play in an ordinary copy, and in the batched form."""
        watches = [_Watch(""), _Watch(" (from make_lanes)")]
        forms: list[Callable[[], Lanes]] = [lambda: EnvLanes([_Watched(self.copies.one(), watches[0])])]
        forms += [lambda: _WatchedLanes(self.environment.make_lanes(1), watches[1])] * self.copies.are_batched
        for make in forms:
            with closing(make()) as lanes:
                player, seed = Player(lanes), 0
                while player.steps < WATCHED_STEPS and seed < 8:
                    episode = player.record(None if self.environment.external and seed else seed, steps=1000)
                    if REFUSED in episode.moments[-1] and player.error:
                        self.crash = explain(player.error)
                    seed += 1
        return watches

    def runs(self) -> Finding:
        return self.crash

    def batched(self) -> Finding:
        return None if self.copies.are_batched else Skip("it has no make_lanes of its own")

    def gymnasium(self) -> Finding:
        if self.environment.seeding != "episode":
            return Skip("it declares that a seed does not decide an episode")
        with self.copies.one() as env, warnings.catch_warnings(action="ignore"):
            try:  # the parts left out remake it from its spec, which most wrappers do not allow and no run does
                check_env(_Lawful(env) if self.probe.masked else env, skip_render_check=True, skip_close_check=True)
            except (AssertionError, gym.error.Error) as error:
                return f"Gymnasium's checker says: {error}\nMend that in the environment that make returns."
        return None

    def observation_space(self) -> Finding:
        cure = "Widen the space, or clip the observation and give it the space's shape and dtype."
        fault = next((watch.outside for watch in self.watches if watch.outside), None)
        return fault and f"it gave {fault}, which is not in {self.probe.observation_space}. {cure}"

    def aliasing(self) -> Finding:
        fault = next((watch.aliased for watch in self.watches if watch.aliased), None)
        return fault and f"{fault}, which would corrupt a replay buffer. Return a new array each time, or a copy."

    def episodes_end(self) -> Finding:
        if self.probe.max_episode_steps != DEFAULT_CAP:  # it has a limit
            return None
        with closing(EnvLanes([self.copies.one()])) as lanes:
            if all(len(Player(lanes).record(seed, steps=DEFAULT_CAP).actions) < DEFAULT_CAP for seed in range(2)):
                return None
        return (
            f"random play had not ended an episode after {DEFAULT_CAP:,} steps, so every evaluation could take as "
            "long. Return truncated after some steps, or wrap it in gymnasium.wrappers.TimeLimit."
        )


class _Lawful(gym.ActionWrapper):
    """Gymnasium's checker knows no masks, and an environment may refuse an action that its mask forbids."""

    def action(self, action: Any) -> Any:
        (space := copy.deepcopy(self.action_space)).seed(0)  # the checker repeats a step, and expects the same outcome
        return sample_allowed(space, np.array(self.get_wrapper_attr("action_masks")(), bool))


class _Watch:
    """Looks at observations as the plugin gives them, before the harness has copied or converted them."""

    def __init__(self, source: str) -> None:
        self._source = source
        self.outside = self.aliased = ""
        self._given, self._copy = None, pickle.dumps(None)

    def see(self, given: Any, space: gym.Space, one: Any) -> None:
        if not self.outside and not space.contains(one):
            self.outside = f"{shown(one)}{f' of {one.dtype}' if isinstance(one, np.ndarray) else ''}{self._source}"
        if pickle.dumps(self._given) != self._copy:
            self.aliased = f"an observation changed after it had been returned{self._source}"
        self._given, self._copy = given, pickle.dumps(given)


class _Watched(gym.ObservationWrapper):
    def __init__(self, env: gym.Env, watch: _Watch) -> None:
        super().__init__(env)
        self._watch = watch

    def observation(self, observation: Any) -> Any:
        self._watch.see(observation, self.observation_space, observation)
        return observation


class _WatchedLanes(Lanes):
    def __init__(self, lanes: Lanes, watch: _Watch) -> None:
        self.count, self.observation_space, self.action_space = lanes.count, lanes.observation_space, lanes.action_space
        self._lanes, self._watch = lanes, watch
        self.action_masks, self.close = lanes.action_masks, lanes.close  # type: ignore[method-assign]

    def reset(self, lanes: np.ndarray, seeds: Sequence[int] | None = None) -> Any:
        self._watch.see(batch := self._lanes.reset(lanes, seeds), self.observation_space, take(batch, 0))
        return batch

    def step(self, lanes: np.ndarray, actions: Any) -> Step:
        step = self._lanes.step(lanes, actions)
        self._watch.see(step.observations, self.observation_space, take(step.observations, 0))
        return step
