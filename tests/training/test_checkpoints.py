"""A run that is resumed from a checkpoint has the numbers of an unbroken one."""

import errno
import shutil
import signal
import sys

import psutil
import pytest

import benchmark_core as stepmark
from benchmark_core.training import checkpoints, history, resuming, trainer

CARTPOLE = {"use": "gymnasium", "params": {"id": "CartPole-v1"}}
PENDULUM = {"use": "gymnasium", "params": {"id": "Pendulum-v1", "max_episode_steps": 30}}
GRID = {"use": "gridworld", "params": {"time_limit": 9, "action_mask": True}}
REPLAY = {"learning_starts": 20, "batch_size": 8, "net_arch": [8], "buffer_size": 50, "n_envs": 2, "train_freq": 2}
ROLLOUTS = {"n_steps": 8, "batch_size": 8, "n_epochs": 1, "net_arch": [8], "n_envs": 2}
BOTH = ["observations", "rewards"]
STACKED = [{"FrameStackObservation": {"stack_size": 2}}]
CASES = {
    "dqn": (GRID, {"params": REPLAY, "observation": "vector"}),
    "ppo": (CARTPOLE, {"params": ROLLOUTS, "normalize": BOTH, "wrappers": STACKED}),
    "sac": (PENDULUM, {"params": REPLAY}),
    "random": (PENDULUM, {}),
    "q-learning": (GRID | {"train_wrappers": ["NormalizeReward"]}, {}),
    "sb3-ppo": (PENDULUM, {"params": ROLLOUTS | {"use_sde": True}, "normalize": BOTH}),
    "sb3-dqn": (CARTPOLE | {"train_wrappers": ["NormalizeReward"]}, {"params": REPLAY}),
    "sb3-td3": (PENDULUM, {"params": REPLAY | {"noise_type": "ornstein-uhlenbeck"}}),
}
GAMES = """
    import random, threading

    import gymnasium as gym
    import numpy as np

    from benchmark_core import Environment, Params, hookimpl

    class Sealed:
        '''Like a simulator written in C, it comes back from a pickle as if new.'''

        def __init__(self, seed):
            self.draw = np.random.default_rng(seed).random

        def __reduce__(self):
            return Sealed, (0,)

    class Deal(gym.Env):
        observation_space, action_space = gym.spaces.Discrete(50), gym.spaces.Discrete(2)

        def __init__(self, source):
            self.source, self.counts = source, np.zeros(2)
            self.turn = self.counts[:1]

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            if seed is not None:
                self.sealed = Sealed(seed)
            self.left = 7
            return self.card(), {}

        def card(self):
            self.counts += 1
            draws = {"sealed": self.sealed.draw, "global": random.random, "list": lambda: self.turn[0] * 0.0731 % 1}
            return int(50 * draws[self.source]())

        def step(self, action):
            self.left, card = self.left - 1, self.card()
            return card, float(card % 2 == action), not self.left, False, {"lock": threading.Lock()}

    class Cards(Environment):
        name = "cards"

        class Params(Params):
            source: str

        def make(self):
            return Deal(self.params.source)

    @hookimpl
    def register_environments():
        return [Cards]
"""
BONUSES = """
    import collections, threading

    import gymnasium as gym

    class Novelty(gym.Wrapper):
        def __init__(self, env):
            super().__init__(env)
            self.visits = collections.defaultdict(lambda: 0)

        def step(self, action):
            observation, reward, *rest = self.env.step(action)
            self.visits[str(observation)] += 1
            return observation, reward + 1 / self.visits[str(observation)], *rest

    class Guarded(Novelty):
        def __init__(self, env):
            super().__init__(env)
            self.visits["lock"] = threading.Lock()
"""


def suite_of(name, environment, entry=None, steps=160, **keys):
    suite = {"steps": steps, "checkpoint_seconds": 1e-9, "evaluation": {"every": steps // 4, "episodes": 2}}
    return suite | {"environments": {"game": environment}, "algorithms": {name: entry}} | keys


def cards(lab, name, source, entry=None, **environment):
    game = {"use": "cards", "params": {"source": source}, **environment}
    return suite_of(name, game, entry, plugins=[str(lab.write("cards.py", GAMES))])


@pytest.fixture
def crash(lab, monkeypatch):
    """Trains a suite here, with snapshots at every chance, and fails it just after its first checkpoint from a step."""
    monkeypatch.setattr(history, "SNAPSHOT_SECONDS", 0)
    monkeypatch.setattr(history, "_SNAPSHOT_SHARE", 1e9)
    save, at = resuming.Checkpointer._save, []

    def save_and_crash(checkpointer, steps):
        if at and steps >= at[0]:
            at.clear()
            save(checkpointer, steps)
            raise RuntimeError("crashed")

    def crash(suite, step):
        at.append(step)
        assert "crashed" in next(iter(lab.run_here(suite).errors.values()))

    monkeypatch.setattr(resuming.Checkpointer, "_save", save_and_crash)
    return crash


def unbroken(lab, suite):
    """Its numbers. They leave no trace in the results."""
    lab.train(suite)
    numbers = lab.numbers()
    shutil.rmtree(lab.results)
    return numbers


def is_flagged(lab):
    return any("could not be restored" in note for note in stepmark.report(None, lab.results).notes)


def assert_resumes_exactly(lab, crash, suite):
    expected = unbroken(lab, suite)
    for step in (45, 110):
        crash(suite, step)
    lab.train(suite)
    assert lab.numbers() == expected
    assert set(lab.column("SELECT (resumes, provenance ->> 'inexact_resumes') FROM runs")) == {(2, None)}
    assert not (lab.results / "checkpoints").exists()


@pytest.mark.parametrize("name", CASES)
def test_each_learner_goes_on_as_if_it_had_never_stopped(lab, crash, name):
    assert_resumes_exactly(lab, crash, suite_of(name, *CASES[name], seeds=2 if name in ("dqn", "ppo") else 1))


@pytest.mark.parametrize(("source", "environment"), [("sealed", {}), ("global", {}), ("list", {"seeding": "start"})])
def test_so_does_a_game_that_draws_from_a_hidden_generator_a_global_one_or_a_list(lab, crash, source, environment):
    assert_resumes_exactly(lab, crash, cards(lab, "q-learning", source, **environment))


def test_so_do_wrappers_that_count_visits_or_draw_from_the_games_generator(lab, crash):
    lab.write("bonuses.py", BONUSES)
    game = {"use": "basic", "train_wrappers": ["bonuses.Novelty", {"StickyAction": {"repeat_action_probability": 0.3}}]}
    assert_resumes_exactly(lab, crash, suite_of("q-learning", game))


@pytest.mark.parametrize(("name", "entry", "dropped"), [("q-learning", None, 1), ("dqn", {"params": REPLAY}, 2)])
def test_a_game_that_cannot_be_restored_drops_its_open_episodes_and_keeps_the_budget(lab, crash, name, entry, dropped):
    crash(suite := cards(lab, name, "sealed", entry, seeding="start"), 60)
    lab.train(suite)
    assert lab.sql("SELECT steps, resumes, dropped_episodes AS n FROM runs") == [
        {"steps": 160, "resumes": 1, "n": dropped}
    ]
    assert set(lab.column("SELECT length FROM episodes")) == {7}
    assert is_flagged(lab)


def test_a_wrapper_whose_state_cannot_be_copied_is_reported(lab, crash):
    lab.write("bonuses.py", BONUSES)
    crash(suite := suite_of("q-learning", GRID | {"train_wrappers": ["bonuses.Guarded"]}), 60)
    lab.train(suite)
    assert lab.value("SELECT dropped_episodes FROM runs") == 0
    assert is_flagged(lab)


@pytest.mark.parametrize(("seeds", "resumes"), [([0, 1, 2], [1, 1, 0]), ([1], [1])])
def test_a_checkpoints_stack_goes_on_when_seeds_are_added_or_taken_away(lab, crash, seeds, resumes):
    crash(first := suite_of("ppo", CARTPOLE, {"params": ROLLOUTS}, seeds=2), 80)
    lab.train(first | {"seeds": seeds})
    assert lab.column("SELECT resumes FROM runs ORDER BY seed") == resumes
    assert lab.train(first).trained == 0


@pytest.mark.parametrize("fault", ["damaged", "other code", "another user's"])
def test_a_checkpoint_that_is_not_this_runs_own_is_never_opened(lab, crash, monkeypatch, capsys, fault):
    crash(suite := cards(lab, "q-learning", "global"), 60)
    (file,) = lab.results.glob("checkpoints/*/64-*")
    if fault == "damaged":
        file.write_bytes(file.read_bytes()[:-1] + b"!")
    elif fault == "other code":
        lab.write("cards.py", GAMES.replace("left = 7", "left = 8"))
    else:
        monkeypatch.setattr(checkpoints, "_key", lambda: b"another")
    monkeypatch.setattr(resuming.pickle, "load", pytest.fail)
    lab.train(suite)
    assert lab.value("SELECT resumes FROM runs") == 0
    assert ("is damaged" if fault == "damaged" else "starting again") in capsys.readouterr().err
    assert (lab.results / "checkpoints").exists() == (fault == "other code")  # which may be run again


def test_a_full_disk_loses_neither_the_run_nor_the_checkpoint_before(lab, monkeypatch, capsys):
    dump, finish, seen = resuming.Parts.dump, trainer.Trainer._save, []

    def dump_until_full(parts, stream):
        dump(parts, stream)
        if parts.meter.steps > 64:
            raise OSError(errno.ENOSPC, "No space left on device")

    def look_and_finish(*args):
        seen.extend(sorted(file.name[:3] for file in lab.results.glob("checkpoints/*/*")))
        finish(*args)

    monkeypatch.setattr(resuming.Parts, "dump", dump_until_full)
    monkeypatch.setattr(trainer.Trainer, "_save", look_and_finish)
    lab.train(suite_of("q-learning", GRID))
    assert seen == ["64-", "job"]
    assert "could not be written (No space left on device)" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
@pytest.mark.parametrize(("number", "to_all"), [(signal.SIGINT, False), (signal.SIGTERM, True)])
def test_an_interrupted_command_writes_a_checkpoint(lab, number, to_all):
    suite = lab.suite(suite_of("q-learning", GRID, steps=10**9, checkpoint_seconds=300))
    command = lab.start("run", suite, preexec_fn=lab.default_signals)
    beats = lambda: lab.results.glob("staging/commands/*/*/heartbeat")  # noqa: E731
    lab.wait_for(lambda: any(any(file.read_bytes()[:8]) for file in beats()))  # it has taken a step
    family = psutil.Process(command.pid).children(recursive=True)
    for process in [command, *(family if to_all else [])]:
        process.send_signal(number)
    assert "saving checkpoints" in command.communicate(timeout=60)[1]
    assert command.returncode == 130
    (saved,) = checkpoints.saved_in(lab.results / "checkpoints").values()
    assert saved.steps > 0
    assert lab.column("SELECT status FROM runs") == ["pending"]
    lab.wait_for(lambda: not lab.alive(family))
