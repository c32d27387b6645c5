"""The checks of an environment."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import check_env

from ..discovery.registry import Registry
from ..errors import InputError
from ..planning.probe import DEFAULT_CAP, Probe, Refused, probe
from ..plugin.algorithm import BaseAlgorithm, Batch, Run
from ..plugin.environment import Environment
from ..records.settings import Evaluation, Settings
from ..suite.keys import EnvironmentEntry
from ..training.evaluation import Evaluator
from ..training.learner_envs import seeded_copy
from ..training.normalizer import Normalizer
from .result import CheckResult, Finding, Skip, attempt, explain, result_of
from .tape import Tape, Taped

EPISODES = 8
TAPED_STEPS = 1000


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
            "runs": lambda: None,
            "gymnasium": exam.gymnasium,
            "seeding": exam.seeding,
            "observation-space": exam.observation_space,
            "aliasing": exam.aliasing,
            "rewards": exam.rewards,
            "episodes-end": exam.episodes_end,
            "batched": exam.batched,
        }
        for name, check in checks.items():
            yield result_of(plugin.name, case, name, attempt(check))


class _Exam:
    """The checks on one observation. They share their plays, by the `random` algorithm through the evaluator."""

    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self.probe: Probe = probe(environment, EnvironmentEntry())
        self.first, self.again = self._tapes(times=2)
        self.has_lanes = type(environment).make_lanes is not Environment.make_lanes

    @cached_property
    def in_lanes(self) -> Tape:
        return self._tapes(batched=True)[0]

    def gymnasium(self) -> Finding:
        with self.environment.make() as env, warnings.catch_warnings(action="ignore"):
            lawful = _Lawful(env, self._random()) if self.probe.masked else env
            try:  # the parts left out remake it from its spec, which most wrappers do not allow and no run does
                check_env(lawful, skip_render_check=True, skip_close_check=True)
            except (AssertionError, gym.error.Error) as error:
                return f"Gymnasium's checker says: {error}\nMend that in the environment that make returns."
        return None

    def seeding(self) -> Finding:
        if where := self.first.difference(self._tapes()[0]):
            return (
                f"two copies with one seed and the same actions differed in {where}. Call super().reset(seed=seed), "
                "and draw only from self.np_random: not in __init__, and not from random or np.random."
            )
        if where := self.first.difference(self.again):
            return (
                f"a copy that had played before differed from a new one in {where}, given the same seed and actions. "
                "reset must set everything that an episode changes."
            )
        return None

    def observation_space(self) -> Finding:
        cure = "Widen the space, or clip the observation and give it the space's shape and dtype."
        fault = self._fault("outside")
        return fault and f"it gave {fault}, which is not in {self.probe.observation_space}. {cure}"

    def aliasing(self) -> Finding:
        fault = self._fault("aliased")
        return fault and f"{fault}, which would corrupt a replay buffer. Return a new array each time, or a copy."

    def rewards(self) -> Finding:
        fault = self._fault("reward")
        return fault and f"it gave a reward of {fault}, so the return is no number. Make every reward finite."

    def episodes_end(self) -> Finding:
        if self.probe.max_episode_steps != DEFAULT_CAP:  # it has a limit
            return None
        with self._evaluator(self.environment, 2, DEFAULT_CAP) as evaluator:
            if not evaluator.score(self._random())[0].capped.any():
                return None
        return (
            f"random play had not ended an episode after {DEFAULT_CAP:,} steps, so every evaluation could take as "
            "long. Return truncated after some steps, or wrap it in gymnasium.wrappers.TimeLimit."
        )

    def batched(self) -> Finding:
        if not self.has_lanes:
            return Skip("it has no make_lanes of its own")
        if where := self.first.difference(self.in_lanes):
            return (
                f"make_lanes and make differed in {where}, given the same seeds and actions. Give each lane its own "
                "np.random.default_rng(seed), draw from it in make's order, and leave lanes that are not named alone."
            )
        return None

    def _fault(self, kind: str) -> str | None:
        if fault := self.first.faults.get(kind):
            return fault
        fault = self.in_lanes.faults.get(kind) if self.has_lanes else None
        return fault and f"{fault} (from make_lanes)"

    def _tapes(self, times: int = 1, batched: bool = False) -> list[Tape]:
        """The same episodes, so many times over on one set of copies."""
        taped, tapes = Taped(self.environment, batched), []
        with self._evaluator(taped, EPISODES, min(TAPED_STEPS, self.probe.max_episode_steps)) as evaluator:
            for _ in range(times):
                tapes.append(taped.rewind())
                evaluator.score(self._random())
                if not taped.external:
                    taped.lanes.reset(np.arange(EPISODES))  # without a seed, as training does after an episode
        return tapes

    def _evaluator(self, environment: Environment, episodes: int, cap: int) -> closing[Evaluator]:
        settings = Settings(
            algorithm="random",
            params={},
            environment=self.environment.name,
            environment_params={},
            observation="",
            budget=1,
            evaluation=Evaluation(every=1, episodes=episodes, deterministic=True, max_episode_steps=cap),
        )
        return closing(Evaluator(settings, environment, Normalizer(self.probe.observation_space, ()), [0]))

    def _random(self) -> BaseAlgorithm:
        plugin, found = Registry().algorithms["random"], self.probe
        actions = seeded_copy(found.action_space, 0, "check")
        return plugin(plugin.Params(), Run(found.observation_space, actions, 1, found.masked, 0, "cpu", print, print))


class _Lawful(gym.ActionWrapper):
    """Gymnasium's checker knows no masks, and an environment may refuse an action that its mask forbids."""

    def __init__(self, env: gym.Env, random: BaseAlgorithm) -> None:
        super().__init__(env)
        self._random = random

    def action(self, action: Any) -> Any:
        self._random.run.action_space.seed(0)  # the checker repeats a step, and expects the same outcome
        masks = np.array([self.get_wrapper_attr("action_masks")()], bool)
        return self._random.act(Batch(None, masks, np.ones(1, bool), True, []))[0]
