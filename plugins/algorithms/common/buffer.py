"""The latest steps of every lane: PPO's rollout, and the replay buffer of DQN and SAC."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from .devices import to_device
from .observations import Frames, Observations
from .streams import Streams


class Transitions(NamedTuple):
    """A value's target is `rewards + discounts · V(next_observations)`. The discount is 0 after a terminal state."""

    observations: Any
    """`Frames` as they leave the buffer, and `Observations` by the time that a loss gets them."""
    actions: Tensor
    rewards: Tensor
    discounts: Tensor
    next_observations: Any

    def read(self, reader: Callable[[Frames], Observations]) -> "Transitions":
        return self._replace(observations=reader(self.observations), next_observations=reader(self.next_observations))


class Buffer:
    """A ring with a row for each step and a column for each lane. A *place* is `row · lanes + lane`.

    Each observation is kept once: a step's next observation is the row below. When an episode has ended, that row
    starts the next one, which does no harm after a terminal state. Only where a time limit cut the episode is its
    last observation needed, and those few are kept aside.

    Observations and actions live on the learner's device. Rewards and flags, six bytes a step, stay in numpy.
    """

    def __init__(self, steps: int, first: Frames) -> None:
        self.rows = steps + 1
        self.seeds, self.copies = first[0].shape[:2]
        self.lanes = self.seeds * self.copies
        self.device = first[0].device
        self.frames = [frame.new_empty(self.rows, *frame.shape) for frame in first]
        self.actions = torch.empty(0)  # shaped by the first action
        self.rewards = np.zeros((self.rows, self.lanes), np.float32)
        self.terminated = np.zeros((self.rows, self.lanes), bool)
        self.truncated = np.zeros((self.rows, self.lanes), bool)
        """Cut by a time limit, and not also terminated."""
        self.last_frames: dict[int, dict[int, Frames]] = {}
        """By row and lane, the last observations of truncated episodes."""
        self._first_lanes = np.arange(self.seeds)[:, None] * self.copies
        self.restart(first)

    def restart(self, first: Frames) -> None:
        """Forget every step, and go on from these observations."""
        self.steps = 0
        self.last_frames.clear()
        for store, frame in zip(self.frames, first, strict=True):
            store[0] = frame

    def add(
        self, actions: Tensor, rewards: np.ndarray, terminated: np.ndarray, truncated: np.ndarray, frames: Frames
    ) -> None:
        """Record a step of every lane, and the observations to act on next."""
        row = self.steps % self.rows
        if self.steps == 0:
            self.actions = actions.new_empty(self.rows, *actions.shape)
        self.actions[row], self.rewards[row] = actions, rewards
        self.terminated[row], self.truncated[row] = terminated, truncated
        self.last_frames.pop(row, None)
        self.steps += 1
        for store, frame in zip(self.frames, frames, strict=True):
            store[self.steps % self.rows] = frame

    def add_last_frames(self, frames: Frames) -> None:
        """Keep the true last observations of the episodes that the latest step truncated."""
        row = (self.steps - 1) % self.rows
        lanes = np.flatnonzero(self.truncated[row]).tolist()
        self.last_frames[row] = {lane: [frame.flatten(0, 1)[lane].clone() for frame in frames] for lane in lanes}

    def cut(self, first: Frames) -> None:
        """End every episode after the latest step, as a time limit would, and go on from these observations."""
        row, latest = self.steps % self.rows, (self.steps - 1) % self.rows
        if self.steps:
            already = self.last_frames.get(latest, {})
            self.truncated[latest] = ~self.terminated[latest]
            self.add_last_frames([store[row] for store in self.frames])
            self.last_frames[latest] |= already
        for store, frame in zip(self.frames, first, strict=True):
            store[row] = frame

    def some_frames(self, sensor: int, seed: int, most: int) -> Tensor:
        """Up to so many of one seed's frames of one sensor, spread over the buffer."""
        count = min(self.steps + 1, self.rows) * self.copies
        rows, copies = np.divmod(np.linspace(0, count - 1, min(most, count)).astype(np.int64), self.copies)
        return self.frames[sensor][:, seed][self.tensor(rows), self.tensor(copies)]

    def places(self, numbers: np.ndarray) -> np.ndarray:
        """Where each seed's transitions are, given their numbers in order of arrival: [seeds, batch]."""
        step, copy = np.divmod(numbers, self.copies)
        return step % self.rows * self.lanes + self._first_lanes + copy

    def take(self, stores: list[Tensor], places: np.ndarray) -> list[Tensor]:
        """From each [rows, seeds, copies, ...] tensor, the [seeds, batch, ...] entries at these places."""
        index = self.tensor(places.ravel())
        return [store.flatten(0, 2).index_select(0, index).view(*places.shape, *store.shape[3:]) for store in stores]

    def next_frames(self, places: np.ndarray) -> Frames:
        frames = self.take(self.frames, (places + self.lanes) % (self.rows * self.lanes))
        cut = np.flatnonzero(self.truncated.take(places))
        if len(cut):
            kept = [self.last_frames[place // self.lanes][place % self.lanes] for place in places.take(cut).tolist()]
            for frame, parts in zip(frames, zip(*kept, strict=True), strict=True):
                frame.flatten(0, 1).index_copy_(0, self.tensor(cut), torch.stack(parts))
        return frames

    def sample(self, streams: Streams, batch: int, gamma: float, n_steps: int) -> Transitions:
        """Uniformly, each with up to `n_steps` rewards: fewer where its episode, or the buffer, ends first."""
        end, count = self.steps * self.copies, min(self.steps, self.rows - 1) * self.copies
        numbers = end - count + (streams.uniform(batch) * count).astype(np.int64)
        first = last = self.places(numbers)
        rewards, discounts = self.rewards.take(first), np.full(first.shape, gamma, np.float32)
        for _ in range(n_steps - 1):
            goes_on = ~(self.terminated.take(last) | self.truncated.take(last)) & (numbers + self.copies < end)
            numbers = numbers + goes_on * self.copies
            last = self.places(numbers)
            rewards += goes_on * discounts * self.rewards.take(last)
            discounts[goes_on] *= gamma
        discounts *= ~self.terminated.take(last)
        *frames, actions = self.take([*self.frames, self.actions], first)
        return Transitions(frames, actions, self.tensor(rewards), self.tensor(discounts), self.next_frames(last))

    def tensor(self, array: np.ndarray) -> Tensor:
        return to_device(array, self.device)
