"""What an algorithm needs for a task. Nothing is taken from a parameter's name but `n_envs` and `gamma`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..errors import InputError
from ..plugin.algorithm import BaseAlgorithm, Needs, Task, VectorAlgorithm

_COUNTS_COPIES = re.compile(
    r"(.*_|n|num)?(envs|environments|copies|lanes|workers|actors|agents|games|procs|processes|parallel)(_count|_num)?"
    r"|(n|num)_?env|(env|worker|actor)_(count|num)"
)


def needs_of(plugin: type[BaseAlgorithm], params: Any, task: Task, normalize: Sequence[str] = ()) -> Needs:
    """With its copies and discount settled. Raises `InputError` where they would be a guess."""
    needs = plugin.needs(params, task)
    if not issubclass(plugin, VectorAlgorithm):
        needs = replace(needs, copies=1)
    elif needs.copies == 1:
        for name, value in params:
            counts = type(value) is int and value > 1 and _COUNTS_COPIES.fullmatch(name)
            if (
                counts
                and (name == "n_envs" or not hasattr(params, "n_envs"))
                and ("env" in name or not says_its_copies(plugin, params))
            ):
                raise InputError(
                    f"it has {name}: {value}, but asks for one copy of the environment. In its plugin, call that "
                    f"parameter n_envs, or have needs return Needs(copies=params.{name})"
                )
    if needs.discount is None and isinstance(gamma := getattr(params, "gamma", None), int | float):
        needs = replace(needs, discount=float(gamma))
    if needs.discount is None and "rewards" in normalize and plugin.learns:
        raise InputError(
            "normalising rewards takes the algorithm's discount, and it has no number named gamma. In its plugin, "
            "call that parameter gamma, or have needs return Needs(discount=…)"
        )
    return needs


def says_its_copies(plugin: type[BaseAlgorithm], params: Any) -> bool:
    return hasattr(params, "n_envs") or any("needs" in vars(cls) for cls in plugin.__mro__ if cls is not BaseAlgorithm)
