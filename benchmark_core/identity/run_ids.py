"""A run's names. Labels, the device and what only reports use are no part of them."""

from collections.abc import Iterable

from ..records.settings import Settings
from .fingerprint import digest


def identities(suite: str, settings: Settings, twin: int, seeds: Iterable[int]) -> dict[int, str]:
    """For each seed, what stays the same when a plugin's code changes."""
    shared = digest([suite, settings.model_dump(mode="json"), twin])
    return {seed: digest([shared, seed]) for seed in seeds}


def run_id(identity: str, fingerprint: str) -> str:
    return digest([identity, fingerprint])
