"""What a plugin subclasses to add to reports, and returns from `register_reports`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from ..reporting.model import Report, Table


class ReportFormat(ABC):
    """A value for `stepmark report --format`."""

    name: ClassVar[str]
    suffix: ClassVar[str] = ""
    """An `--output` path with this suffix chooses the format."""

    @abstractmethod
    def render(self, report: "Report") -> str | bytes | Mapping[str, bytes]:
        """Return the text or bytes of one document, or the contents of several files by their names."""


class ReportSection(ABC):
    """A further table in every report."""

    name: ClassVar[str]

    @abstractmethod
    def table(self, report: "Report", connection: "DuckDBPyConnection") -> "Table | None":
        """Return the table, or None to add nothing. The connection reads the results of all suites."""


@dataclass(frozen=True)
class Scores:
    """One algorithm's runs on one environment after a round of seeds, in the order of the seeds."""

    algorithm: str
    environment: str
    budget: int
    reference: tuple[float, float] | None
    rounds: tuple[int, ...]
    """The numbers of seeds at which it may stop."""
    training_ids: tuple[str, ...]
    final_returns: tuple[float | None, ...]
    """None for a run that failed."""
    evaluations: tuple[Mapping[int, float], ...]
    """Each run's mean return at each mark."""


class ReportAnalysis(ABC):
    """What computes the result. Commands use the one named `standard`, which `benchmark_reports` registers."""

    name: ClassVar[str]

    @abstractmethod
    def analyse(self, connection: "DuckDBPyConnection", suite: str, test: str | None = None) -> "Report":
        """Compute the report on a suite: on its final returns, or on one of its tests.

        Where the user has chosen several suites, or some labels, the connection's views show them as this one suite.
        """

    def next_round(self, pairs: Sequence[Scores], baseline: str | None) -> Mapping[tuple[str, str], int]:
        """For a suite whose seeds come in rounds: the pairs that go on, by their labels, and to how many seeds."""
        return {}
