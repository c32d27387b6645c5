"""The names of trainings and runs. Labels, the device and what only reports use are no part of them.

A training belongs to the results folder. A run is a suite's use of one, and has an id of its own.
"""

from typing import Any

from ..records.record import Record
from ..records.settings import Settings
from .fingerprint import digest


def settings_key(settings: Settings) -> str:
    return digest(settings.as_identity())


def identity(key: str, seed: int) -> str:
    """What stays the same of a training when a plugin's code changes."""
    return digest([key, seed])


def training_id(key: str, seed: int, fingerprint: str) -> str:
    return digest([identity(key, seed), fingerprint])


def run_id(suite: str, twin: int, training: Record) -> str:
    """As release 0.1.0 made it, so that a run keeps the id under which it was first stored."""
    return training_id(digest([suite, training.settings.as_identity(), twin]), training.seed, training.fingerprint)


class Fields(dict[str, Any]):
    """A model's defaults, as stored. A key that a plain dict lacks was left out; one that a model lacks is new."""


def shape_of(params: Any) -> Any:
    """Their keys alone, at every depth."""
    return tuple((key, shape_of(value)) for key, value in params.items()) if isinstance(params, dict) else None


def as_before(params: Any, shape: Any, defaults: Any) -> Any:
    """The parameters as they were stored when they had this shape: without those added since, if at their defaults."""
    if shape is None or not (isinstance(params, dict) and isinstance(defaults, Fields)):
        return params
    known = dict(shape)
    return {
        key: as_before(value, known.get(key), defaults.get(key))
        for key, value in params.items()
        if key in known or key not in defaults or value != defaults[key]
    }
