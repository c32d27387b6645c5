"""A look at a suite's environment. It has a fresh process, so a crash or a hang fails its own runs only."""

from dataclasses import dataclass, field

from ..errors import EnvironmentMistake, traceback_of
from ..identity.fingerprint import check_dependencies
from ..plugin.environment import Environment, Reference
from ..plugin.spaces import kind_of
from ..processes.worker import Sealed
from ..suite.load import LoadedSuite
from ..suite.variants import EnvironmentVariant
from .bounds import Bounds, bounds_of
from .probe import Probe, Refused, probe

UNKNOWN = "unknown"
"""The observation of an environment that names none and could not be made."""


@dataclass
class Findings:
    observations: dict[str, Probe | str] = field(default_factory=dict)
    """In the plugin's order: what making each revealed, or what the plugin raised, which fails only its own runs."""
    reference: Reference | None = None
    return_bounds: dict[str, Bounds | None] = field(default_factory=dict)
    """By observation."""
    refusal: tuple[tuple[str | int, ...], str] | None = None
    """The key of the entry that is at fault, and why."""


def look(suite: LoadedSuite, variant: EnvironmentVariant) -> Sealed[Findings]:
    entry = variant.entry
    findings = Findings(reference=entry.reference)
    entries = [
        keys for each in suite.algorithms.values() for keys in (each, *map(each.per_environment.get, variant.names))
    ]
    views = [keys.wrappers for keys in entries if keys and keys.wrappers]
    try:
        plugin = suite.plugins.load().environments[entry.use or variant.name]
        params = plugin.Params.model_validate(entry.params)
    except Exception as error:  # planning meets the same, and says where
        return Sealed(Findings({UNKNOWN: traceback_of(error)}))
    for observation in plugin.observations or [None]:
        try:
            environment = plugin(params, observation)
            environment.folder = suite.folder.resolve()
            found = probe(environment, entry, views)
            check_dependencies(environment.dependencies())
            if not entry.reference and not entry.wrappers:  # wrappers make it another task than the plugin's
                findings.reference = _reference(environment)
            name = observation or kind_of(found.observation_space)
            cap = variant.evaluation(suite.keys).max_episode_steps or found.max_episode_steps
            findings.return_bounds[name] = bounds_of(environment, entry, cap, found.wrapped_time_limit)
            findings.observations[name] = found
        except Refused as refusal:  # a wrapper may suit some observations only
            findings.refusal = findings.refusal or (refusal.key, str(refusal))
        except EnvironmentMistake as mistake:
            findings.refusal = findings.refusal or ((), f"it {mistake.message}")
        except (Exception, SystemExit) as error:
            findings.observations[observation or UNKNOWN] = traceback_of(error)
    return Sealed(findings)


def _reference(environment: Environment) -> Reference | None:
    if not isinstance(reference := environment.reference(), Reference | None):
        raise TypeError(f"reference must return benchmark_core.Reference(low=…, high=…) or None, not {reference!r}")
    return reference
