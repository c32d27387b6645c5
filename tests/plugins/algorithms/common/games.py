"""A game that can be posed with every kind of observation and action."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from benchmark_core import Environment, Params, hookimpl


def picture(cue, shape, channel_axis):
    image = np.zeros(shape, np.uint8)
    np.moveaxis(image, channel_axis, 0)[cue] = 255
    return image


def image(*shape):
    return spaces.Box(0, 255, shape, np.uint8)


SIGHTS = {
    "vector": (spaces.Box(0, 1, (3,), np.float64), lambda cue: np.eye(3)[cue]),
    "discrete": (spaces.Discrete(3, start=5), lambda cue: cue + 5),
    "multi-discrete": (spaces.MultiDiscrete([2, 2], start=[-1, 3]), lambda cue: np.array([cue % 2 - 1, cue // 2 + 3])),
    "channels-last": (image(36, 40, 3), lambda cue: picture(cue, (36, 40, 3), 2)),
    "channels-first": (image(3, 36, 40), lambda cue: picture(cue, (3, 36, 40), 0)),
    "tiny-image": (image(7, 7, 3), lambda cue: picture(cue, (7, 7, 3), 2)),
    "codes": (image(7, 7, 3), lambda cue: np.pad([[[cue, 1, 0]]], ((3, 3), (3, 3), (0, 0))).astype(np.uint8)),
    "bits": (spaces.Box(0, 1, (4, 4, 3), np.uint8), lambda cue: picture(cue, (4, 4, 3), 2) // 255),
    "flags": (spaces.Box(0, 1, (3, 5, 5), bool), lambda cue: picture(cue, (3, 5, 5), 0) > 0),
    # Neither part tells the cue alone.
    "dict": (
        spaces.Dict(camera=image(36, 36, 3), rest=spaces.Tuple([spaces.MultiBinary(1)])),
        lambda cue: {"camera": picture(cue % 2, (36, 36, 3), 2), "rest": (np.array([cue // 2], np.int8),)},
    ),
}
ANSWERS = {
    "discrete": (spaces.Discrete(3, start=-1), lambda cue: cue - 1),
    "branches": (spaces.MultiDiscrete([3, 4], start=[0, 2]), lambda cue: np.array([cue, 5 - cue])),
    "binary": (spaces.MultiBinary(2), lambda cue: np.array([cue % 2, cue // 2])),
    "continuous": (spaces.Box(-1, 3, (1, 2)), lambda cue: np.array([[cue, 1 - cue / 2]])),
    "far": (spaces.Box(15, 19, (1,)), lambda cue: np.array([16 + cue])),
    "mixed": (spaces.Tuple([spaces.Box(-1, 3, (1,)), spaces.Discrete(3, start=-1)]), lambda cue: [cue, cue - 1]),
}


class EchoEnv(gym.Env):
    """Shows one of three cues at each step, and pays 1 for its answer. A perfect episode returns its length."""

    def __init__(self, params):
        self.params = params
        self.observation_space, self.show = SIGHTS[params.sight]
        self.action_space, self.answer = ANSWERS[params.answer]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.next_cue(), {}

    def next_cue(self):
        self.cue, self.forbidden = self.np_random.integers(3, size=2).tolist()
        return self.show(self.cue)

    def action_masks(self):
        """Forbids a choice of the first branch. A third of the time, that is the one that pays."""
        choices = {"discrete": 3, "branches": 7, "mixed": 3}
        return np.arange(choices[self.params.answer]) != self.forbidden if self.params.masked else None

    def step(self, action):
        if self.params.strict:
            assert action in self.action_space, f"{action} is outside {self.action_space}"
        space, choice = self.action_space, action
        if self.params.answer == "mixed":
            space, choice, action = space[1], action[1], np.hstack(action)
        if self.params.strict and self.params.masked:
            assert np.ravel(choice - space.start)[0] != self.forbidden, "a forbidden action"
        reward = self.params.pay * (1 - min(np.abs(action - self.answer(self.cue)).mean(), 1))
        self.time += 1
        over = self.time >= self.params.length and self.np_random.random() < self.params.ending
        return self.next_cue(), reward, over and not self.params.truncates, over and self.params.truncates, {}


class Echo(Environment):
    name = "echo"

    class Params(Params):
        sight: str = "vector"
        answer: str = "discrete"
        masked: bool = False
        length: int = 1
        ending: float = 1.0
        truncates: bool = False
        pay: float = 1.0
        strict: bool = True

    def make(self):
        return EchoEnv(self.params)


@hookimpl
def register_environments():
    return [Echo]
