"""Tests that are repeated as seeds are added in rounds, with Pocock's boundary: the same level in every round.

`rounds` are the numbers of seeds at which a test may be made. The correction allows for a test in each of them, so it
holds whatever decided where the seeds stopped.
"""

from collections.abc import Iterable
from functools import cache

import numpy as np
from scipy.special import ndtr, ndtri

from .intervals import ALPHA, Array

Rounds = tuple[int, ...]
"""Empty where the number of seeds was fixed beforehand."""
_Z = np.linspace(0, 7, 57)


def over_rounds(p: Array, rounds: Rounds) -> Array:
    """The chance that equal algorithms give a p-value as low as this in any round."""
    if len(rounds) < 2:
        return p
    return np.minimum(p * np.interp(-ndtri(p / 2), _Z, _inflation(rounds), right=len(rounds)), 1)


def level(rounds: Rounds) -> float:
    """The p-value in one round that is 5% over them all."""
    if len(rounds) < 2:
        return ALPHA
    inflation = _inflation(rounds)
    return ALPHA / float(np.interp(-np.log(ALPHA), -np.log(2 * ndtr(-_Z) * inflation), inflation))


def in_common(designs: Iterable[Rounds]) -> Rounds:
    """The values that the least of several numbers of seeds can take, if each stops at one of its own rounds."""
    staged = [rounds for rounds in designs if rounds]
    most = min((rounds[-1] for rounds in staged), default=0)
    return tuple(sorted({seeds for rounds in staged for seeds in rounds if seeds <= most}))


@cache
def _inflation(rounds: Rounds) -> Array:
    """How much likelier a normal statistic is to pass ±z in some round than in a given one, for each of `_Z`.

    From round to round, it integrates the density of the statistics that have not yet passed.
    """
    kept = np.sqrt(np.divide(rounds[:-1], rounds[1:]))  # the correlation of each round's statistic with the next
    noise = np.sqrt(1 - kept**2)
    nodes, weights = np.polynomial.legendre.leggauss(int(np.pi * _Z[-1] / noise.min()))
    inflation = []
    for z in _Z:
        points, passed = z * nodes, 2 * ndtr(-z)
        mass = z * weights * _density(points)
        for share, spread in zip(kept, noise, strict=True):
            passed += 2 * mass @ ndtr((share * points - z) / spread)
            mass = z * weights * (_density((points[:, None] - share * points) / spread) @ mass) / spread
        inflation.append(passed / (2 * ndtr(-z)))
    return np.array(inflation)


def _density(x: Array) -> Array:
    return np.asarray(np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi))
