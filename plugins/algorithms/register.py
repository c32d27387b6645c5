"""The entry point of the built-in algorithms."""

from benchmark_core import hookimpl

from .dqn import Dqn
from .mlagents import MlAgentsPpo, MlAgentsSac
from .ppo import Ppo
from .q_learning import QLearning
from .random_policy import Random
from .sac import Sac
from .sb3.declarations import SB3_ALGORITHMS


@hookimpl
def register_algorithms() -> list[type]:
    return [Random, QLearning, Dqn, Ppo, Sac, *SB3_ALGORITHMS, MlAgentsPpo, MlAgentsSac]
