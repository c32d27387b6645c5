"""A stack on a GPU: each seed's own replay, side by side in one CUDA graph.

A GPU picks its kernels by the sizes of their tensors, so a seed axis would change a seed's last bits. It needs none:
a graph starts all its kernels in one call, and runs its branches at the same time.
"""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .nests import map_tensors

Replay = Callable[..., Any]
SWITCH = "STEPMARK_CUDA_GRAPHS"
"""The environment variable that switches graphs on. They stay off by default until they have run on a GPU."""


def in_turn(replays: Sequence[Replay]) -> Replay:
    """One function of a stack's inputs, from a replay for each seed."""
    return lambda *inputs: _joined([_for_seed(replay, seed, inputs) for seed, replay in enumerate(replays)])


class Graphs:
    """Makes a stack's graphs. They run one at a time, so they can share their working memory."""

    def __init__(self, seeds: int, device: torch.device) -> None:
        self._main, *self._branches = (torch.cuda.Stream(device) for _ in range(seeds + 1))
        self._pool = torch.cuda.graph_pool_handle()

    def capture(self, replays: Sequence[Replay], inputs: Sequence[Tensor]) -> Replay | None:
        """As `in_turn`, or None if the replays wait for the host. It runs them once, which changes their state."""
        fixed, graph = [tensor.contiguous().clone() for tensor in inputs], torch.cuda.CUDAGraph()
        with torch.cuda.device(self._main.device), torch.cuda.stream(torch.cuda.current_stream()):  # whatever is raised
            if self._waits_for_host(replays, fixed):  # this also sets up the libraries on each stream
                return None
            with torch.cuda.graph(graph, self._pool, self._main, capture_error_mode="thread_local"):
                output = self._side_by_side(replays, fixed)

        def launch(*inputs: Tensor) -> Any:
            for place, tensor in zip(fixed, inputs, strict=True):
                place.copy_(tensor)
            graph.replay()
            return map_tensors(Tensor.clone, output)

        launch.replays = replays  # type: ignore[attr-defined]  # the graph reads their constants, and does not own them
        return launch

    def _waits_for_host(self, replays: Sequence[Replay], inputs: Sequence[Tensor]) -> bool:
        with warnings.catch_warnings(action="ignore"):  # that the mode is a prototype
            torch.cuda.set_sync_debug_mode("error")
        try:
            self._side_by_side(replays, inputs)
        except RuntimeError:
            return True
        finally:
            torch.cuda.set_sync_debug_mode("default")
            torch.cuda.synchronize()
        return False

    def _side_by_side(self, replays: Sequence[Replay], inputs: Sequence[Tensor]) -> Any:
        trunk, outputs = torch.cuda.current_stream(), []
        for seed, (replay, branch) in enumerate(zip(replays, self._branches, strict=True)):
            branch.wait_stream(trunk)
            with torch.cuda.stream(branch):
                outputs.append(_for_seed(replay, seed, inputs))
        for branch in self._branches:
            trunk.wait_stream(branch)
        return _joined(outputs)


def _for_seed(replay: Replay, seed: int, inputs: Sequence[Tensor]) -> Any:
    return replay(*(tensor[seed : seed + 1] for tensor in inputs))


def _joined(outputs: Sequence[Any]) -> Any:
    return map_tensors(lambda *rows: torch.cat(rows), *outputs)
