"""A run's names. Labels, the device and what only reports use are no part of them."""

from collections.abc import Iterable
from typing import Any

from ..records.settings import Settings
from .fingerprint import digest


def identities(suite: str, settings: Settings, twin: int, seeds: Iterable[int]) -> dict[int, str]:
    """For each seed, what stays the same when a plugin's code changes."""
    shared = digest([suite, settings.as_identity(), twin])
    return {seed: digest([shared, seed]) for seed in seeds}


def run_id(identity: str, fingerprint: str) -> str:
    return digest([identity, fingerprint])


def shape_of(params: Any) -> Any:
    """Their keys alone, at every depth."""
    return tuple((key, shape_of(value)) for key, value in params.items()) if isinstance(params, dict) else None


def as_before(params: Any, shape: Any, defaults: Any) -> Any:
    """The parameters as they were stored when they had this shape: without those added since, if at their defaults."""
    if shape is None or not (isinstance(params, dict) and isinstance(defaults, dict)):
        return params
    known = dict(shape)
    return {
        key: as_before(value, known.get(key), defaults.get(key))
        for key, value in params.items()
        if key in known or key not in defaults or value != defaults[key]
    }
