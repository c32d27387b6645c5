"""A suite's environments, resolved: each entry's plugin, parameters and ways of being observed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..discovery.registry import Registry
from ..errors import traceback_of
from ..identity.fingerprint import check_dependencies
from ..plugin.environment import Environment, Reference
from ..plugin.spaces import kind_of
from ..suite.keys import EnvironmentEntry
from .probe import Probe, Refused, probe

UNKNOWN = "unknown"
"""The observation of an environment that names none and could not be made."""


@dataclass(frozen=True)
class Request:
    """An environment to look at. It is plain data, so that a worker can do the looking."""

    plugin: str
    entry: EnvironmentEntry
    folder: Path
    plugin_files: tuple[Path, ...]
    plugin_classes: tuple[type, ...]
    timeout: float


@dataclass
class Findings:
    observations: dict[str, Probe | str] = field(default_factory=dict)
    """In the plugin's order: what making each revealed, or what the plugin raised, which fails only its own runs."""
    reference: Reference | None = None
    refusal: tuple[tuple[str | int, ...], str] | None = None
    """The key of the entry that is at fault, and why."""


Examiner = Callable[[Request], Findings]


@dataclass(frozen=True)
class Game:
    label: str
    entry: EnvironmentEntry
    plugin: type[Environment]
    params: dict[str, Any]
    """As they are stored."""
    folder: Path
    findings: Findings


def examine(request: Request, registry: Registry | None = None) -> Findings:
    plugin = (registry or Registry(request.plugin_files, request.plugin_classes)).environments[request.plugin]
    entry, findings = request.entry, Findings(reference=request.entry.reference)
    params = plugin.Params.model_validate(entry.params)
    for observation in plugin.observations or [None]:
        try:
            environment = plugin(params, observation)
            environment.folder = request.folder
            found = probe(environment, entry)
            check_dependencies(environment.dependencies())
            if not entry.reference and not entry.wrappers:  # wrappers make it another task than the plugin's
                findings.reference = _reference(environment)
            findings.observations[observation or kind_of(found.observation_space)] = found
        except Refused as refusal:  # a wrapper may suit some observations only
            findings.refusal = findings.refusal or (refusal.key, str(refusal))
        except (Exception, SystemExit) as error:
            findings.observations[observation or UNKNOWN] = traceback_of(error)
    return findings


def _reference(environment: Environment) -> Reference | None:
    if not isinstance(reference := environment.reference(), Reference | None):
        raise TypeError(f"reference must return benchmark_core.Reference(low=…, high=…) or None, not {reference!r}")
    return reference
