"""A suite's environments, resolved: each entry's plugin, parameters and ways of being observed."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..plugin.environment import Environment, Reference
from ..plugin.spaces import kind_of
from .model import EnvironmentEntry
from .probing import Probe, Refused, probe
from .reading import Document


@dataclass
class Arena:
    """An environment's entry, with what making it revealed."""

    label: str
    entry: EnvironmentEntry
    plugin: type[Environment]
    params: Any
    folder: Path
    probes: dict[str, Probe] = field(default_factory=dict)
    """By observation, in the plugin's order. Empty if the plugin raised."""
    reference: Reference | None = None
    error: str | None = None
    """What the plugin raised. That is no fault of the suite's: its runs fail, and the others go ahead."""

    def environment(self, observation: str | None = None) -> Environment:
        environment = self.plugin(self.params, observation)
        environment.folder = self.folder
        return environment


def survey(
    label: str, entry: EnvironmentEntry, plugin: type[Environment], params: Any, folder: Path, document: Document
) -> Arena | None:
    """None if the entry is at fault."""
    arena = Arena(label, entry, plugin, params, folder, reference=entry.reference)
    refusals = []
    try:
        for observation in plugin.observations or [None]:  # type: ignore[list-item]
            try:
                found = probe(arena.environment(observation), entry)
                arena.probes[observation or kind_of(found.observation_space)] = found
            except Refused as refusal:  # a wrapper may suit some observations only
                refusals.append(refusal)
        if not entry.reference and not entry.wrappers:  # wrappers make it another task than the plugin's
            arena.reference = arena.environment().reference()
    except (Exception, SystemExit) as error:
        arena.probes, arena.error = {}, f"{type(error).__name__}: {error}"
        return arena
    if not arena.probes:
        document.complain(("environments", label, *refusals[0].key), str(refusals[0]))
        return None
    return arena
