"""A plan: every run that a suite asks for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..discovery.plugins import Plugins
from ..errors import InputError, error_line, suggest
from ..identity.fingerprint import Code, Dependency
from ..identity.run_ids import settings_key
from ..plugin.algorithm import Needs, Task
from ..plugin.environment import Reference
from ..processes.worker import Sealed
from ..records.settings import Settings
from ..suite.variants import EnvironmentVariant
from .bounds import Bounds


@dataclass(frozen=True)
class Pair:
    """One algorithm on one environment, by their labels. It has a run for each seed."""

    algorithm: str
    environment: str
    entry: str
    """The algorithm's label before a sweep named its variants."""
    variant: EnvironmentVariant = field(compare=False)
    """Of the environment."""
    settings: Settings
    twin: int
    """How many earlier pairs have the very same settings. Twins share their trainings, but each has its own run ids."""
    needs: Needs
    threshold: float | None
    reference: Reference | None
    return_bounds: Bounds | None
    task: Sealed[Task] | None = field(compare=False)
    """None if the environment could not be made."""
    tuning: str
    """Where the parameters came from, in words."""
    dependencies: tuple[Dependency, ...]
    """What making the environment showed it to depend on."""
    code: Code
    environment_key: str
    """Equal where pairs have the same environment: its code, data and settings."""
    defaults: dict[str, dict[str, Any]]
    """Of `params` and `environment_params`, as they would be stored."""
    time_limit: int | None
    external: bool
    uses_simulator: bool
    fault: str | None
    """What a plugin raised while the pair was planned. Its runs fail with it."""
    trial: int | None = None
    tests: tuple["Pair", ...] = ()
    """The same algorithm on each of the environment's tests."""

    @property
    def labels(self) -> tuple[str, str]:
        return self.algorithm, self.environment

    @property
    def training_key(self) -> tuple[str, str]:
        """Equal where pairs share their trainings."""
        return settings_key(self.settings), self.code.fingerprint

    @property
    def fault_warning(self) -> str:
        what = "runs" if self.variant.test is None else f"test {self.variant.test}"
        return f"{' on '.join(self.labels)}: its {what} will fail, with {error_line(self.fault or '')}"


@dataclass(frozen=True)
class Plan:
    suite: str
    file: Path
    origin: Path | None
    """The file, if it is the user's own."""
    is_named: bool
    """Whether its name is the suite's own `name`, rather than its file's."""
    text: str
    seeds: tuple[int, ...]
    rounds: tuple[int, ...]
    """The numbers of seeds at which a pair may stop, or none if every pair has them all."""
    pairs: tuple[Pair, ...]
    device: str
    baseline: str | None
    plugins: Plugins
    command_files: tuple[Path, ...]
    """The plugin files with watchers or reports. The command imports no others."""
    warnings: tuple[str, ...]
    timeout: float
    checkpoint_seconds: float
    is_tuning: bool = False
    """Whether its pairs are trials, which stay out of every comparison."""

    @property
    def n_runs(self) -> int:
        """With rounds, the most that it can come to."""
        return len(self.pairs) * len(self.seeds)

    @property
    def pairs_and_tests(self) -> list[Pair]:
        return [each for pair in self.pairs for each in (pair, *pair.tests)]

    def only(self, labels: Sequence[str]) -> set[tuple[str, str]]:
        """The pairs that `--only` leaves: those with one of the algorithms named, on one of the environments named."""
        algorithms = {label for pair in self.pairs for label in (pair.algorithm, pair.entry)}
        environments = {label for pair in self.pairs for label in pair.variant.names}
        known, named = algorithms | environments, set(labels)
        if unknown := sorted(named - known):
            raise InputError(
                *(f"--only {label}: the suite has no such label; {suggest(label, known)}" for label in unknown)
            )
        algorithms, environments = algorithms & named or algorithms, environments & named or environments
        pairs = {
            p.labels for p in self.pairs if {*p.variant.names} & environments and {p.algorithm, p.entry} & algorithms
        }
        if not pairs:
            raise InputError(
                f"--only {' --only '.join(labels)}: the suite has no such pair; see its plan with --dry-run"
            )
        return pairs
