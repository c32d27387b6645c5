import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmark_plugins.algorithms.common.buffer import Buffer
from benchmark_plugins.algorithms.common.streams import Streams

GOES_ON, TERMINATES, TRUNCATES = range(3)


@given(
    seeds=st.integers(1, 3),
    copies=st.integers(1, 3),
    capacity=st.integers(1, 8),
    steps=st.integers(1, 20),
    n_steps=st.integers(1, 4),
    seed=st.integers(0, 99),
)
def test_replay_gives_every_recent_transition_of_a_seed_and_none_crosses_a_reset(
    seeds, copies, capacity, steps, n_steps, seed
):
    rng, lanes = np.random.default_rng(seed), seeds * copies
    fates, rewards = rng.choice(3, (steps, lanes), p=[0.6, 0.2, 0.2]), rng.normal(size=(steps, lanes))

    def frames(t, is_last=0):
        """An observation says its step, its lane, and whether it is an episode's last."""
        return [torch.tensor([[t, lane, is_last] for lane in range(lanes)]).view(seeds, copies, 3)]

    buffer = Buffer(capacity, frames(0))
    for t in range(steps):
        buffer.add(frames(t)[0], rewards[t], fates[t] == TERMINATES, fates[t] == TRUNCATES, frames(t + 1))
        if TRUNCATES in fates[t]:
            buffer.add_last_frames(frames(t + 1, is_last=1))
    batch = buffer.sample(Streams(rng.spawn(seeds), "cpu"), 400, 0.5, n_steps)

    assert torch.equal(batch.actions, batch.observations[0])
    for i in range(seeds):
        drawn = {tuple(frame[:2]): k for k, frame in enumerate(batch.observations[0][i].tolist())}
        recent = range(max(steps - capacity, 0), steps)
        assert set(drawn) == {(t, i * copies + copy) for t in recent for copy in range(copies)}
        for (first, lane), k in drawn.items():
            limit = min(first + n_steps, steps) - 1
            last = next((t for t in range(first, limit) if fates[t, lane] != GOES_ON), limit)
            total = sum(0.5 ** (t - first) * rewards[t, lane] for t in range(first, last + 1))
            assert batch.rewards[i, k].item() == pytest.approx(total, abs=1e-5)
            if fates[last, lane] == TERMINATES:
                assert batch.discounts[i, k] == 0
            else:
                assert batch.discounts[i, k] == 0.5 ** (last + 1 - first)
                assert batch.next_observations[0][i, k].tolist() == [last + 1, lane, fates[last, lane] == TRUNCATES]


def test_pixel_replay_takes_little_more_than_its_frames_and_says_so_beforehand(lab, plugins):
    params = {"buffer_size": 2000, "learning_starts": 5000}
    suite = {"steps": 5000, "evaluation": {"every": 5000, "episodes": 1}, "environments": ["gridworld"]}
    lab.train(suite | {"algorithms": {"dqn": {"params": params}}})

    (plugin,) = plugins
    buffer = plugin.learner.buffer
    aside = [frame for row in buffer.last_frames.values() for frames in row.values() for frame in frames]
    tensors = sum(tensor.untyped_storage().nbytes() for tensor in [*buffer.frames, buffer.actions, *aside])
    size = tensors + buffer.rewards.nbytes + buffer.terminated.nbytes + buffer.truncated.nbytes
    assert 1 <= size / (2000 * 64 * 84 * 3) <= 1.011
    assert plugin.needs(plugin.params, plugin.run).memory == pytest.approx(size, rel=0.01)


def test_a_cut_ends_each_episode_as_a_time_limit_would():
    def frames(*values):
        return [torch.tensor(values).view(1, 3, 1)]

    buffer, fates = Buffer(4, frames(0, 0, 0)), np.arange(3)
    buffer.add(frames(0, 0, 0)[0], np.ones(3), fates == TERMINATES, fates == TRUNCATES, frames(1, 1, 1))
    buffer.add_last_frames(frames(2, 2, 2))
    buffer.cut(frames(9, 9, 9))
    assert buffer.next_frames(buffer.places(fates))[0].flatten().tolist() == [1, 9, 2]
    assert buffer.frames[0][1].flatten().tolist() == [9, 9, 9]
