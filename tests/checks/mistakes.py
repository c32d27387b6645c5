"""A sound learner and a sound game, and for each check a copy with the very mistake that it looks for."""

import contextlib
import random

import gymnasium as gym
import numpy as np

from benchmark_core import Algorithm, Environment, EnvLanes, Params, VectorAlgorithm, hookimpl


class Sound(Algorithm):
    """Linear Q-learning."""

    name = "sound"
    epsilon = 0.3

    class Params(Params):
        learning_rate: float = 0.1
        learning_starts: int = 0

    @classmethod
    def unsupported(cls, params, task):
        return None if isinstance(task.action_space, gym.spaces.Discrete) else "it needs discrete actions"

    def __init__(self, params, run):
        super().__init__(params, run)
        self.rng = np.random.default_rng(run.seed)
        self.weights = np.zeros((gym.spaces.flatdim(run.observation_space), 2))

    def learn(self, env):
        seen = self.see(env.reset()[0])
        for step in range(10**9):
            action = self.explore(seen, env.action_masks())
            observation, reward, terminated, truncated, _ = self.step(env, action)
            following = self.see(observation)
            if step >= self.params.learning_starts:
                self.update(seen, action, reward + 0.9 * self.outlook(following, terminated, truncated))
            seen = self.see(env.reset()[0]) if terminated or truncated else following

    def see(self, observation):
        return observation

    def step(self, env, action):
        return env.step(action)

    def outlook(self, seen, terminated, truncated):
        return 0 if terminated else (seen @ self.weights).max()

    def update(self, seen, action, target):
        self.weights[:, action] += self.params.learning_rate * (target - seen @ self.weights[:, action]) * seen

    def explore(self, seen, mask):
        return self.best(self.rng.random(2) if self.rng.random() < self.epsilon else seen @ self.weights, mask)

    def best(self, values, masks):
        return (values if masks is None else np.where(masks, values, -np.inf)).argmax(-1)

    def act(self, batch):
        return self.best(batch.observations @ self.weights, batch.action_masks)

    def save(self, folder):
        np.save(folder / "weights.npy", self.weights)

    def load(self, folder):
        self.weights = np.load(folder / "weights.npy")


class Crashes(Sound):
    name = "crashes"

    def update(self, seen, action, target):
        raise ZeroDivisionError("in the update")


class GivesUp(Sound):
    name = "gives-up"

    def update(self, seen, action, target):
        self.run.fail("diverged")


class SwallowsTheStop(Sound):
    name = "swallows-the-stop"

    def step(self, env, action):
        while True:
            try:
                return env.step(action)
            except:  # noqa: E722
                env.reset()


class SuppressesTheStop(Sound):
    name = "suppresses-the-stop"

    def step(self, env, action):
        while True:
            with contextlib.suppress(BaseException):
                return env.step(action)


class MakesItsOwnEnvironment(Sound):
    name = "makes-its-own-environment"

    def learn(self, env):
        own = gym.make("CartPole-v1")
        own.reset()
        own.step(0)


class Unseeded(Sound):
    name = "unseeded"

    def __init__(self, params, run):
        super().__init__(params, run)
        self.rng = np.random.default_rng()


class DecaysWhenEvaluated(Sound):
    name = "decays-when-evaluated"

    def act(self, batch):
        self.epsilon *= 0.99
        return super().act(batch)


class OffByOne(Sound):
    name = "off-by-one"

    def step(self, env, action):
        return env.step(2 if self.rng.random() < 0.01 else action)


class Diverged(Algorithm):
    name = "diverged"
    learns = False

    @classmethod
    def unsupported(cls, params, task):
        return None if isinstance(task.action_space, gym.spaces.Box) else "it needs continuous actions"

    def learn(self, env):
        """Its policy is fixed."""

    def act(self, batch):
        return np.full((len(batch), 1), np.nan)


class ExploresPastTheMask(Sound):
    name = "explores-past-the-mask"

    def explore(self, seen, mask):
        return self.rng.integers(2) if self.rng.random() < self.epsilon else self.best(seen @ self.weights, mask)


class ActsPastTheMask(Sound):
    name = "acts-past-the-mask"

    def act(self, batch):
        return self.best(batch.observations @ self.weights, None)


class MinimisesReward(Sound):
    name = "minimises-reward"

    def step(self, env, action):
        observation, reward, *rest = env.step(action)
        return observation, -reward, *rest


class NormalisesOnlyInLearn(Sound):
    name = "normalises-only-in-learn"

    def learn(self, env):
        super().learn(_WithMasks(gym.wrappers.NormalizeObservation(env)))

    def see(self, observation):
        return observation / 3


class _WithMasks(gym.Wrapper):
    def action_masks(self):
        return self.unwrapped.action_masks()


class ExploresWhenEvaluated(Sound):
    name = "explores-when-evaluated"
    epsilon = 0.1

    def act(self, batch):
        masks = [None] * len(batch) if batch.action_masks is None else batch.action_masks
        return list(map(self.explore, batch.observations, masks))


class EndsAtTheTimeLimit(Sound):
    name = "ends-at-the-time-limit"

    def outlook(self, seen, terminated, truncated):
        return super().outlook(seen, terminated or truncated, False)


class NeverOffers(Sound):
    name = "never-offers"

    def checkpoint_state(self):
        return self.weights

    def restore_checkpoint(self, state):
        self.weights = state


class Resumes(NeverOffers):
    name = "resumes"

    def explore(self, seen, mask):
        self.run.checkpoint()
        return super().explore(seen, mask)


class ForgetsItsWeights(Resumes):
    name = "forgets-its-weights"

    def restore_checkpoint(self, state):
        pass


class SoundInCopies(VectorAlgorithm, Sound):
    name = "sound-in-copies"

    class Params(Sound.Params):
        n_envs: int = 2

    def learn(self, envs):
        observations, _ = envs.reset()
        while True:
            masks = envs.action_masks()
            actions = [self.explore(seen, None if masks is None else masks[i]) for i, seen in enumerate(observations)]
            fresh, rewards, terminated, truncated, info = envs.step(actions)
            for i, following in enumerate(self.following(fresh, info)):
                outlook = self.outlook(following, terminated[i], truncated[i])
                self.update(observations[i], actions[i], rewards[i] + 0.9 * outlook)
            observations = fresh

    def following(self, fresh, info):
        return info.get("next_observations", fresh)


class BootstrapsAcrossAReset(SoundInCopies):
    name = "bootstraps-across-a-reset"

    def following(self, fresh, info):
        return fresh


class LoadsNothing(Sound):
    name = "loads-nothing"

    def load(self, folder):
        np.load(folder / "weights.npy")


class Walk(gym.Env):
    """A drunkard's walk between two walls, on which it refuses to be pushed. It ends after 12 steps."""

    observation_space = gym.spaces.Box(-3, 3, (1,), np.float32)
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.start()
        return self.observe(), {}

    def start(self):
        self.place, self.time = self.stumble(), 0

    def step(self, action):
        if not self.action_masks()[action]:
            raise ValueError("into the wall")
        self.place = min(max(self.place + 2 * action - 1 + self.stumble(), -3), 3)
        self.time += 1
        return self.observe(), self.reward(), False, self.over(), {}

    def action_masks(self):
        return np.array([self.place > -1, self.place < 1])

    def stumble(self):
        return int(self.np_random.integers(-1, 2))

    def observe(self):
        return np.array([self.place], np.float32)

    def reward(self):
        return float(self.place)

    def over(self):
        return self.time == 12


def game(name, lanes=None, **methods):
    """A plugin of a walk with these methods replaced. `lanes` makes its batched form from copies of the walk."""
    env = type("Env", (Walk,), methods)
    batched = {"make_lanes": lambda self, count: lanes([env() for _ in range(count)])} if lanes else {}
    return type("Game", (Environment,), {"name": name, "make": lambda self: env(), **batched})


class SharedGenerator(EnvLanes):
    def reset(self, lanes, seeds=None):
        observations = super().reset(lanes, seeds)
        for env in self.envs:
            env.np_random = self.envs[0].np_random
        return observations


class ReusedBatch(EnvLanes):
    def step(self, lanes, actions):
        step = super().step(lanes, actions)
        batch = vars(self).setdefault("batch", step.observations)
        batch[:] = step.observations
        return step._replace(observations=batch)


def _in_place(self):
    vars(self).setdefault("view", np.zeros(1, np.float32))[0] = self.place
    return self.view


def _keeps_the_clock(self):
    self.place, self.time = self.stumble(), getattr(self, "time", 0) % 12 + (getattr(self, "time", 0) == 12)


GAMES = [
    game("walk", EnvLanes),
    game("cannot-step", reward=lambda self: 1 / 0),
    game("gives-no-info", reset=lambda self, seed=None, options=None: (Walk.reset(self, seed=seed)[0], None)),
    game("hidden-generator", stumble=lambda self: random.SystemRandom().randint(-1, 1)),
    game("keeps-the-clock", start=_keeps_the_clock),
    game("leaves-its-space", observe=lambda self: np.array([self.place + (self.time > 9) * 7], np.float32)),
    game("wrong-dtype", observe=lambda self: np.array([self.place], np.float64)),
    game("reuses-its-array", observe=_in_place),
    game("reuses-its-batch", ReusedBatch),
    game("pays-nan", reward=lambda self: np.nan if self.time == 9 else 0.0),
    game("endless", over=lambda self: False),
    game("shares-a-generator", SharedGenerator),
]


@hookimpl
def register_algorithms():
    return [Sound, Diverged, BootstrapsAcrossAReset, Resumes, ForgetsItsWeights, *Sound.__subclasses__()]


@hookimpl
def register_environments():
    return GAMES
