"""The built-in analysis and formats. Every command loads this module, so each class imports its work when used."""

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from benchmark_core import ReportAnalysis, ReportFormat, Scores, hookimpl

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from benchmark_core import Report


class Standard(ReportAnalysis):
    name = "standard"

    def analyse(self, connection: "DuckDBPyConnection", suite: str, test: str | None = None) -> "Report":
        from .analysis.standard import analyse

        return analyse(connection, suite, test)

    def next_round(self, pairs: Sequence[Scores], baseline: str | None) -> dict[tuple[str, str], int]:
        from .analysis.rounds import next_round

        return next_round(pairs, baseline)


class Document(ReportFormat):
    """Rendered by the module of the same name in `formats`."""

    def render(self, report: "Report") -> Any:
        return import_module(f".formats.{self.name}", __package__).render(report)


class LatexFiles(ReportFormat):
    name, suffix = "latex-files", ".tex"

    def render(self, report: "Report") -> dict[str, bytes]:
        from .formats.latex import render_files

        return render_files(report)


class Figures(ReportFormat):
    def render(self, report: "Report") -> dict[str, bytes]:
        from .formats.figures import render

        return render(report, self.name)


@hookimpl
def register_reports() -> list[type]:
    documents = {"html": ".html", "markdown": ".md", "latex": ".tex", "csv": ".csv", "json": ".json", "table": ".txt"}
    documents["parquet"] = ".parquet"
    return [
        Standard,
        *(type(name, (Document,), {"name": name, "suffix": suffix}) for name, suffix in documents.items()),
        LatexFiles,
        *(type(name, (Figures,), {"name": name, "suffix": f".{name}"}) for name in ("pdf", "svg", "png")),
    ]
