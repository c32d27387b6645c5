"""The entry point of the built-in environments."""

from benchmark_core import Environment, hookimpl

from .basic import Basic
from .env_pool import EnvPool
from .gridworld import GridWorld
from .gym_registry import Gymnasium
from .unity import Unity


@hookimpl
def register_environments() -> list[type[Environment]]:
    return [Basic, EnvPool, GridWorld, Gymnasium, Unity]
