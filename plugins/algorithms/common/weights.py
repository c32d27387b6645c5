"""A network's weights as one flat row for each seed, so that Adam, clipping and target updates are a call each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from math import prod
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from .settings import LearnerParams

_ALIGNMENT = 32  # numbers; every array starts on a cache line, whatever the seed's place in its stack


@dataclass
class Slot:
    """One array of a layer's weights. `Weights` points `value` and `gradient`, both [seeds, *shape], at its rows."""

    shape: tuple[int, ...]
    dtype: torch.dtype
    initialise: Callable[[Tensor, torch.Generator], Tensor]
    value: Tensor = field(init=False)
    gradient: Tensor = field(init=False)


class Weights:
    def __init__(self, slots: Sequence[Slot], generators: Sequence[torch.Generator], device: str) -> None:
        self.slots = slots
        *self._starts, size = accumulate((-(-prod(s.shape) // _ALIGNMENT) * _ALIGNMENT for s in slots), initial=0)
        values = torch.zeros(len(generators), size)
        for slot, arrays in zip(slots, self._arrays(values), strict=True):
            for array, generator in zip(arrays, generators, strict=True):
                slot.initialise(array, generator)
        self.values = values.to(device)
        """[seeds, size], always in float32. A layer that computes in bfloat16 reads a rounded copy."""
        self.gradient = torch.zeros_like(self.values)
        self._rounded = []
        for slot, value, gradient in zip(slots, self._arrays(self.values), self._arrays(self.gradient), strict=True):
            slot.value, slot.gradient = value.to(slot.dtype), gradient
            if slot.dtype != torch.float32:
                self._rounded.append((slot.value, value))

    def _arrays(self, rows: Tensor) -> list[Tensor]:
        places = zip(self.slots, self._starts, strict=True)
        return [rows[:, start : start + prod(slot.shape)].unflatten(1, slot.shape) for slot, start in places]

    def changed(self) -> None:
        """Call after writing to `values`."""
        for rounded, value in self._rounded:
            rounded.copy_(value)

    def follow(self, source: "Weights", tau: float = 1.0, seeds: int | slice = slice(None)) -> None:
        """θ ← θ + τ·(source − θ)"""
        self.values[seeds].lerp_(source.values[seeds], tau)
        self.changed()

    def save(self, files: Sequence[Path]) -> None:
        arrays = self._arrays(self.values.cpu())
        for seed, file in enumerate(files):
            np.savez(file, *(array[seed].numpy() for array in arrays))

    def load(self, files: Sequence[Path]) -> None:
        for seed, file in enumerate(files):
            with np.load(file) as archive:
                saved = list(archive.values())
            if [array.shape for array in saved] != [slot.shape for slot in self.slots]:
                raise ValueError(f"{file} holds a network of another shape; load it with the settings that trained it")
            for array, values in zip(self._arrays(self.values), saved, strict=True):
                array[seed].copy_(torch.from_numpy(values))
        self.changed()


class Adam:
    """Adam, after clipping each seed's gradient by its own norm."""

    def __init__(self, weights: Weights, params: LearnerParams) -> None:
        self.weights, self.params = weights, params
        self.mean, self.square = torch.zeros_like(weights.values), torch.zeros_like(weights.values)
        self.count = weights.values.new_zeros(())

    def minimise(self, losses: Tensor, progress: float) -> None:
        """One step down each seed's loss. No weight serves two seeds, so their sum gives each its own gradient."""
        losses.sum().backward()
        if self.params.max_grad_norm is not None:
            norms = torch.linalg.vector_norm(self.weights.gradient, dim=1, keepdim=True)
            self.weights.gradient.mul_((self.params.max_grad_norm / (norms + 1e-6)).clamp_(max=1))
        self.step(progress)

    def step(self, progress: float) -> None:
        """One step down the gradient as it stands."""
        # The kernel of torch.optim.Adam(fused=True). That class costs a second of imports, and 100 µs a step.
        torch._fused_adam_(
            [self.weights.values],
            [self.weights.gradient],
            [self.mean],
            [self.square],
            [],
            [self.count.add_(1)],
            lr=self.params.learning_rate.at(progress),
            beta1=0.9,
            beta2=0.999,
            weight_decay=0.0,
            eps=self.params.adam_epsilon,
            amsgrad=False,
            maximize=False,
        )
        self.weights.changed()
