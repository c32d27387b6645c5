"""The entry point of the built-in algorithms."""

from benchmark_core import hookimpl

from .q_learning import QLearning
from .random_policy import Random
from .sb3.declarations import SB3_ALGORITHMS


@hookimpl
def register_algorithms() -> list[type]:
    return [Random, QLearning, *SB3_ALGORITHMS]
