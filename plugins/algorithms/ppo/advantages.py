"""Generalised advantage estimation. Arrays are [steps, copies], with the copies seed by seed."""

import numpy as np


def advantages(errors: np.ndarray, stops: np.ndarray, decay: float) -> np.ndarray:
    """Aₜ = δₜ + γλ·Aₜ₊₁, from the TD errors δ. Nothing after a stop reaches the steps up to it."""
    result, carried = errors.copy(), np.float32(decay) * ~stops
    for t in reversed(range(len(errors) - 1)):
        result[t] += carried[t] * result[t + 1]
    return result


def episode_ages(ended: np.ndarray, before: np.ndarray) -> np.ndarray:
    """How many steps each copy's episode has taken after each step, 0 where it ended, from its age `before`."""
    steps = np.arange(1, len(ended) + 1)[:, None]
    starts = np.maximum.accumulate(np.where(ended, steps, -before), axis=0)
    return steps - starts
