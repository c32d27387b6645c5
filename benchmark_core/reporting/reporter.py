"""Reports from Python: choose the suite, have plugins compute and render its report, and write the files."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..discovery.registry import Catalogue, Registry
from ..errors import InputError
from ..plugin.report import ReportAnalysis, ReportFormat, ReportSection
from ..store.access import read_results
from ..store.folder import ResultsFolder
from ..suite.overrides import derive_name
from .gate import shortfalls
from .importing import store_scores
from .model import Report, Table
from .report_files import file_name, write_files
from .selection import Selection
from .versions import Versions, shipped

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


Suites = str | Path | Sequence[str | Path] | None


@dataclass(frozen=True)
class Options:
    """Those of `stepmark report` that change what is compared."""

    only: Sequence[str] = ()
    baseline: str | None = None
    test: str | None = None


_PLAIN = Options()


def report(
    suite: Suites = None,
    results: str | Path = "results",
    *,
    format: str | None = None,
    output: str | Path | None = None,
    plugins: Iterable[str | Path] = (),
    only: str | Sequence[str] = (),
    baseline: str | None = None,
    test: str | None = None,
    fail_if_worse: str | None = None,
) -> Report:
    """Compute the report on a suite or a list of them. It may be left out if the results hold only one.

    Given a `format` or an `output` path, also write it. `plugins` are local files that add formats or sections.
    The other arguments are the command's options. What `fail_if_worse` finds is in the report's `shortfalls`.
    """
    reporter = Reporter(Path(results), map(Path, plugins))
    options = Options([only] if isinstance(only, str) else only, baseline, test)
    if format is None and output is None:
        return reporter.compute(suite, options, fail_if_worse)
    path = None if output is None else Path(output)
    chosen = reporter.format(format, path)
    computed = reporter.compute(suite, options, fail_if_worse)
    reporter.write(chosen.render(computed), path or reporter.default_path(computed.suite, chosen, options))
    return computed


class Reporter:
    """The report plugins, at work on one results folder or file."""

    def __init__(self, results: Path, plugins: Iterable[Path] = ()) -> None:
        self.results = results
        self._registry = Registry(files := list(plugins))
        self._offers = self._registry.reports.offers
        self._registry.require(files)

    def compute(self, suite: Suites, options: Options = _PLAIN, fail_if_worse: str | None = None) -> Report:
        analysis: ReportAnalysis = self._catalogue("report analysis", ReportAnalysis)["standard"]()
        named = [suite] if isinstance(suite, str | Path) else list(suite or ())
        built_ins = {offer.name: Path(offer.value) for offer in self._registry.suites.offers}
        for name, file in shipped(built_ins).items():
            if name in named and not self.results.is_file():
                store_scores(file, ResultsFolder(self.results), name)

        def analyse(connection: "DuckDBPyConnection") -> Report:
            versions = Versions(connection, self.results, built_ins)
            selection = Selection(connection, [*map(versions.find, named)] or [versions.find(None)], **vars(options))
            gated = None if fail_if_worse is None else selection.algorithm("--fail-if-worse", fail_if_worse)
            selection.show()
            test = () if options.test is None else (options.test,)  # an analysis written for 0.1.0 takes none
            computed = analysis.analyse(connection, selection.name, *test)
            computed = replace(computed, shortfalls=tuple(shortfalls(computed, gated)) if gated else ())
            return replace(computed, sections=tuple(self._sections(computed, connection)))

        return read_results(self.results, analyse)

    def format(self, name: str | None, output: Path | None = None) -> ReportFormat:
        """The format of that name; else the one that the output's suffix stands for; else the page."""
        formats = self._catalogue("report format", ReportFormat)
        if name is None and output is not None:
            name = next((offer.name for offer in formats.offers if offer.value.suffix == output.suffix.lower()), None)
            if name is None or not output.suffix:
                raise InputError(f"{output}: its suffix names no format; add --format {'|'.join(formats.names)}")
        chosen: ReportFormat = formats[name or "html"]()
        return chosen

    def default_path(self, suite: str, format: ReportFormat, options: Options = _PLAIN) -> Path:
        """In the results folder. A lone database's folder is not ours, so then in the working directory."""
        folder = self.results / "reports" if self.results.is_dir() else Path()
        given = vars(options) | {"only": "+".join(options.only)}
        name = derive_name(suite, {option: value for option, value in given.items() if value})
        return folder / (file_name(name) + (format.suffix or f".{format.name}"))

    def write(self, rendered: str | bytes | Mapping[str, bytes], path: Path) -> list[Path]:
        return write_files(rendered, path, self.results)

    def _catalogue(self, kind: str, base: type) -> Catalogue:
        offers = (offer for offer in self._offers if issubclass(offer.value, base))
        return Catalogue(kind, offers, self._registry.broken)

    def _sections(self, computed: Report, connection: "DuckDBPyConnection") -> Iterable[Table]:
        for offer in self._catalogue("report section", ReportSection).offers:
            try:
                if table := offer.value().table(computed, connection):
                    rows = tuple(tuple(map(str, row)) for row in table.rows)
                    if any(len(row) != len(table.columns) for row in rows):
                        raise ValueError("each row needs one cell for each column")
                    yield replace(table, columns=tuple(map(str, table.columns)), rows=rows)
            except Exception as error:  # one plugin's fault must not cost the whole report
                warnings.warn(f"{offer.source}: left out the section {offer.name}: {error!r}", stacklevel=1)
