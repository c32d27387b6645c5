"""Bringing a saved policy back to life."""

from pathlib import Path

from ..plugin.algorithm import BaseAlgorithm
from .normalizer import Normalizer


def is_restorable(plugin: type[BaseAlgorithm]) -> bool:
    return _has_load(plugin) or not plugin.learns


def load_into(algorithm: BaseAlgorithm, normalizer: Normalizer, policy: Path, size: int = 1) -> None:
    """In every place of a stack of that size. A fixed policy may have nothing to load."""
    folders = [policy] * size
    if algorithm.learns or _has_load(type(algorithm)):
        algorithm.load_stack(folders)
    normalizer.load(folders)


def _has_load(plugin: type[BaseAlgorithm]) -> bool:
    return (plugin.load, plugin.load_stack) != (BaseAlgorithm.load, BaseAlgorithm.load_stack)
