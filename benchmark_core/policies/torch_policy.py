"""A whole policy as one torch module, and its graph for a batch of any size."""

import builtins
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Distribution

from ..errors import InputError
from ..plugin.spaces import map_arrays
from ..training.normalizer import CLIP, Moments, Normalizer
from .decisions import Decision
from .policy import arrays_in

_len = len


class TorchPolicy(nn.Module):
    """From each array of a batch of raw observations, and then any masks, to each array of the actions."""

    def __init__(self, network: nn.Module, normalizer: Normalizer, example: Decision) -> None:
        super().__init__()
        self.network, self._example = network, example
        moments = [normalizer.moments_at(path) for path in arrays_in(example.observations)]
        self.scalers = nn.ModuleList(_Standardise(each) if each else nn.Identity() for each in moments)

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        scaled = (scaler(array) for scaler, array in zip(self.scalers, inputs, strict=False))
        observations = map_arrays(lambda _: next(scaled), self._example.observations)
        with patch.object(builtins, "len", _symbolic_len):
            actions = self.network(observations, None if self._example.masks is None else inputs[-1])
        pairs = zip(arrays_in(actions).values(), arrays_in(self._example.actions).values(), strict=True)
        return tuple(each.reshape(-1, *like.shape[1:]).to(torch.from_numpy(like).dtype) for each, like in pairs)


class _Standardise(nn.Module):
    """As `Moments.scale` does, but within the input's own precision, since many runtimes lack float64."""

    def __init__(self, moments: Moments) -> None:
        super().__init__()
        self.mean, self.deviation = moments.mean[0], moments.deviation[0]

    def forward(self, values: Tensor) -> Tensor:
        values = values if values.dtype == torch.float64 else values.float()
        rounded = self.mean.astype(np.float32)  # a nearly constant number would magnify what this loses, so keep that
        first, rest, deviation = (
            torch.tensor(each, dtype=values.dtype) for each in (rounded, self.mean - rounded, self.deviation)
        )
        return ((values - first - rest) / deviation).float().clamp(-CLIP, CLIP)


def _symbolic_len(value: Any) -> Any:
    """Python's own gives a plain number, which would fix the size of the batch."""
    return value.shape[0] if isinstance(value, Tensor) and value.ndim else _len(value)


def traced(module: nn.Module, examples: Sequence[np.ndarray]) -> torch.export.ExportedProgram:
    """Left to trace by itself, torch's ONNX exporter would settle for a fixed batch, without a word."""
    inputs = tuple(torch.tensor(np.repeat(array[:1], 2, axis=0)) for array in examples)  # torch takes a 1 as fixed
    any_batch = tuple({0: torch.export.Dim.DYNAMIC} for _ in inputs)
    with tracing():
        return torch.export.export(module.eval(), inputs, dynamic_shapes=(any_batch,), strict=False)


@contextmanager
def tracing() -> Iterator[None]:
    """What cannot be traced is refused, with its place in the network's code."""
    try:
        with torch.no_grad(), patch.object(Distribution, "_validate_args", False):  # those checks branch on values
            yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        *_, last = (each for each in frames if not Path(each.filename).is_relative_to(Path(torch.__file__).parent))
        place = "" if Path(last.filename).parent == Path(__file__).parent else f" at {last.filename}:{last.lineno}"
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"torch cannot trace its network{place} for a batch of any size ({cause}); let it use only torch's "
            "operations and branch on no tensor's value, or use load_policy"
        ) from None
