"""Trying an environment before it is trusted: random play is recorded, and replayed under other circumstances.

What differs tells the kind of mistake. Where the harness can mend one, the trial finds the `Handling` that does.
`run` and `check` share it.
"""

import inspect
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from ..errors import EnvironmentMistake
from ..plugin import conform
from ..plugin.environment import Seeding
from ..plugin.lanes import EnvLanes
from ..records.settings import Handling, Wrapper
from ..training.copies import Copies, namespaces_of
from ..training.episodes import REFUSED, Episode, Player
from ..training.seeding import (
    PrivateGenerators,
    derive,
    generators_in,
    global_states,
    isolated,
    reseed,
    seed_globals,
    state_of,
)
from ..training.wrapping import layers_of, wrap

EPISODES, STEPS, SECONDS = 16, 600, 0.5
"""After two episodes, a recording ends at the first of these. Only a slow game meets the last."""
_SLOW_TO_SEED = "ale_py"
"""Its games load themselves again for each seed, and their unseeded resets are known to be sound."""
_KEEPS_ITS_WORLD = "gymnasium.envs.box2d"
"""Its games are sound, but the physics engine orders its sums by all the bodies that it has ever had."""
_SHARED = (
    "Keep all that an episode changes in attributes that __init__ or reset creates, "
    "and none of it in the class, the module or the plugin"
)

Script = list[Episode]


class Passed(NamedTuple):
    handling: Handling
    script: Script
    repeats: bool = True
    """Whether a new copy plays the script again. It need not under `seeding: none`."""

    @property
    def time_limit(self) -> int | None:
        """The one length at which the game has cut episodes, if it did so twice and none was longer."""
        cut = [len(each.actions) for each in self.script if "end" in each.moments[-1] and each.moments[-1]["end"][1]]
        return cut[0] if cut[1:] and min(cut) == max(len(each.actions) for each in self.script) else None


class Unseedable(EnvironmentMistake):
    """A mistake that a weaker `seeding` may excuse."""


def try_environment(copies: Copies, seeding: Seeding, train_wrappers: Sequence[Wrapper] = ()) -> Passed:
    """Finds the least help with which the environment keeps what `seeding` promises, or raises its mistake."""
    _check_basics(copies)
    passed = None
    if seeding == "episode" and not (handling := _for_unseeded_generators(copies)).private_generators:
        seed_globals(0, "trial")
        before = global_states()
        with suppress(Unseedable):
            passed = _try(replace(copies, handling=handling), seeding)
        passed = passed if global_states() == before else None
    passed = passed or _try(replace(copies, handling=Handling(private_generators=True)), seeding)
    if train_wrappers and passed.repeats:
        copies = replace(copies, handling=passed.handling.model_copy(update={"seed_every_reset": False}))
        with _playing(copies, train_wrappers) as training, _playing(copies) as player:
            if where := _replay(player, passed.script, training.meddle):
                cause = f"has copies that share state: train_wrappers on one changed {where} in another"
                raise EnvironmentMistake("seeding", f"{cause}. {_SHARED}")
    return passed


def _for_unseeded_generators(copies: Copies) -> Handling:
    """A generator that no seed reaches may be drawn from only where random play never gets."""
    with closing(copies.one()) as env:
        env.reset(seed=1)
        before = set(map(state_of, generators_in(namespaces_of(env, named_only=True))))
        env.reset(seed=2)
        unseeded = [each for each in generators_in(namespaces_of(env, named_only=True)) if state_of(each) in before]
        if unseeded == [env.unwrapped.np_random]:
            return Handling(seed_np_random=True)
        return Handling(private_generators=bool(unseeded))


def confirm(copies: Copies, passed: Passed) -> None:
    """Call in another process, as another job would be."""
    _check_basics(copies)
    with _playing(replace(copies, handling=passed.handling.model_copy(update={"seed_every_reset": False}))) as player:
        where = _replay(player, passed.script)
    if where and passed.repeats:
        cure = "Give a fixed seed to whatever it draws as its module is imported or its plugin is made"
        raise EnvironmentMistake("seeding", f"is another game in each process: two differed in {where}. {cure}")
    if not where and not passed.repeats:
        cause = "a process's first copy always plays alike, and its second does not"
        raise EnvironmentMistake("seeding", f"has copies that share state: {cause}. {_SHARED}")


def _try(copies: Copies, seeding: Seeding) -> Passed:
    with _playing(copies) as first:
        script = _record(first, seeding)
        game = first.lanes.envs[0].unwrapped  # type: ignore[attr-defined]
        drifts = _is_from(game, _KEEPS_ITS_WORLD)
        in_used_copy = None if drifts else _replay(first, script[::-1] if seeding == "episode" else script)
        with _playing(copies) as second:
            in_new_copy = _replay(second, script)
        if in_new_copy and not in_used_copy:
            raise Unseedable(
                "seeding",
                f"is another game in each copy: given the same seeds and actions, two differed in {in_new_copy}. "
                "Fix its level or map in the parameters, or draw it in reset from self.np_random",
            )
        if in_new_copy and seeding == "none":
            _check_separate_by_length(copies, first, script)
            return Passed(copies.handling, script, repeats=False)
        if where := in_new_copy or (seeding == "episode" and in_used_copy):
            raise Unseedable(
                "seeding",
                "does not let a seed decide the episode: given the same seeds and actions, a "
                f"{'new' if in_new_copy else 'used'} copy differed in {where}. reset must set everything that an "
                "episode changes, and draw only from self.np_random",
            )
        with _playing(copies) as third:
            if where := _replay(third, script, first.meddle):
                raise Unseedable(
                    "seeding", f"has copies that share state: playing one changed {where} in another. {_SHARED}"
                )
        if seeding != "episode":
            return Passed(copies.handling, script)
        if copies.are_batched:
            _check_batched(copies, script)
        private = copies.handling.private_generators
        is_slow = copies.environment.opaque or _is_from(game, _SLOW_TO_SEED)
        every = not (drifts or is_slow) and (private or _needs_every_seed(first, game, script))
        if every:
            _check_no_rewinding(copies)
        return Passed(copies.handling.model_copy(update={"seed_every_reset": every, "new_copies": drifts}), script)


def _is_from(game: gym.Env, package: str) -> bool:
    return type(game).__module__.startswith(package)


@contextmanager
def _playing(copies: Copies, wrappers: Sequence[Wrapper] = ()) -> Iterator[Player]:
    with closing(EnvLanes([wrap(copies.one(), wrappers)])) as lanes:
        yield Player(lanes)


def _record(player: Player, seeding: Seeding) -> Script:
    script: Script = []
    deadline = time.monotonic() + SECONDS
    while len(script) < 2 or (len(script) < EPISODES and player.steps < STEPS and time.monotonic() < deadline):
        seeded = seeding == "episode" or not script
        script.append(player.record(derive(0, "trial", len(script)) if seeded else None, SECONDS / 2))
    return script


def _replay(player: Player, script: Script, between: Callable[[], None] = lambda: None) -> str | None:
    return _first(player.replay(episode, episode.seed, between) for episode in script)


def _first(differences: Iterable[str | None]) -> str | None:
    return next(filter(None, differences), None)


def _check_separate_by_length(copies: Copies, neighbour: Player, script: Script) -> None:
    """Of a game that never repeats, only what is the same in every episode can be compared."""
    if len(script) == EPISODES and len(lengths := {len(episode.actions) for episode in script}) == 1:
        with _playing(copies) as player:
            others = [len(player.record(None, between=neighbour.meddle).actions) for _ in script]
        if sum(length not in lengths for length in others) > EPISODES / 2:
            cause = "playing one changed the length of another's episodes"
            raise EnvironmentMistake("seeding", f"has copies that share state: {cause}. {_SHARED}")


def _check_batched(copies: Copies, script: Script) -> None:
    with closing(copies.lanes(2)) as lanes:
        lanes.reset(np.arange(2), [0, 1])
        if where := _replay(Player(lanes, 1), script, Player(lanes, 0).meddle):
            raise EnvironmentMistake(
                "batched",
                f"plays differently from make_lanes than from make, in {where}. Give each lane its own "
                "np.random.default_rng(seed), draw from it in make's order, and leave lanes that are not named alone",
            )


def _needs_every_seed(player: Player, game: gym.Env, script: Script) -> bool:
    """Training resets without a seed, and evaluation with one. That is the same if a seed only sets `np_random`."""

    def without_its_seed(episode: Episode) -> str | None:
        reseed(game.np_random, episode.seed or 0)
        return player.replay(episode, None)

    return bool(_first(map(without_its_seed, script)))


def _check_no_rewinding(copies: Copies) -> None:
    """A data set that each seed sets back to its start would be scored, and trained, on that start alone."""
    with isolated(0, "trial"), _playing(replace(copies, handling=Handling())) as player:
        env = player.lanes.envs[0]  # type: ignore[attr-defined]

        def prepare(seed: int, resets: int) -> None:
            for each in (seed, *[None] * resets):
                env.reset(seed=each)
            PrivateGenerators(namespaces_of(env)).seed(0)

        def differs(seed: int, resets: int = 0) -> bool:
            prepare(seed, resets)
            return bool(player.replay(episode, None))

        prepare(0, 0)
        episode = player.record(None, SECONDS / 2)
        if any(differs(0, resets) for resets in (1, 3, 15, 60)) and not any(map(differs, range(64))):
            raise Unseedable(
                "seeding",
                "starts from the same place whatever the seed, and moves on only without one, so evaluation would "
                "play its first episode over and over. Draw each episode in reset from self.np_random",
            )


def _check_basics(copies: Copies) -> None:
    with closing(copies.one()) as env, closing(copies.one()) as other:
        if set(map(id, layers_of(env))) & set(map(id, layers_of(other))):
            raise EnvironmentMistake("seeding", "gives the same object for every copy. Build a new one in each make")
        if (env.observation_space, env.action_space) != (other.observation_space, other.action_space):
            cure = "Fix its size in the parameters"
            raise EnvironmentMistake("seeding", f"is another game in each copy, with other spaces. {cure}")
        try:
            works = REFUSED not in Player(EnvLanes([env])).record(0, steps=1).moments[-1]
        except (TypeError, ValueError, IndexError):
            works = False
        if not works:
            _check_interface(other.unwrapped)


def _check_interface(game: gym.Env) -> None:
    """On the game itself, since its wrappers fail first, and less plainly."""
    try:
        inspect.signature(game.reset).bind(seed=0)
    except TypeError:
        raise conform.old_interface("has a reset that takes no seed") from None
    conform.start(game.reset(seed=0))
    try:
        result = game.step(game.action_space.sample())
    except Exception:
        return
    conform.five(result)
