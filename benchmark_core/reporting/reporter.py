"""Reports from Python: choose the suite, have plugins compute and render its report, and write the files."""

import hashlib
import re
import shlex
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..discovery.registry import Catalogue, Registry
from ..errors import InputError, suggest
from ..plugin.report import ReportAnalysis, ReportFormat, ReportSection
from ..store.access import read_results
from ..store.folder import ResultsFolder
from .model import Report, Table

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def report(
    suite: str | Path | None = None,
    results: str | Path = "results",
    *,
    format: str | None = None,
    output: str | Path | None = None,
    plugins: Iterable[str | Path] = (),
    test: str | None = None,
) -> Report:
    """Compute the report on a suite, which may be left out if the results hold only one.

    Given a `format` or an `output` path, also write it. `plugins` are local files that add formats or sections.
    With `test`, policies are ranked on that one of the suite's tests.
    """
    reporter = Reporter(Path(results), map(Path, plugins))
    if format is None and output is None:
        return reporter.compute(suite, test)
    path = None if output is None else Path(output)
    chosen = reporter.format(format, path)
    computed = reporter.compute(suite, test)
    reporter.write(chosen.render(computed), path or reporter.default_path(computed.suite, chosen, test))
    return computed


class Reporter:
    """The report plugins, at work on one results folder or file."""

    def __init__(self, results: Path, plugins: Iterable[Path] = ()) -> None:
        self.results = results
        self._registry = Registry(files := list(plugins))
        self._offers = self._registry.reports.offers
        self._registry.require(files)

    def compute(self, suite: str | Path | None, test: str | None = None) -> Report:
        analysis: ReportAnalysis = self._catalogue("report analysis", ReportAnalysis)["standard"]()

        def analyse(connection: "DuckDBPyConnection") -> Report:
            computed = analysis.analyse(connection, self._stored_name(connection, suite), test)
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

    def default_path(self, suite: str, format: ReportFormat, test: str | None = None) -> Path:
        """In the results folder. A lone database's folder is not ours, so then in the working directory."""
        folder = self.results / "reports" if self.results.is_dir() else Path()
        name = suite if test is None else f"{suite}[test={test}]"
        return folder / (_file_name(name) + (format.suffix or f".{format.name}"))

    def write(self, rendered: str | Mapping[str, bytes], path: Path) -> list[Path]:
        """Write one document to `path`, or several files to the folder of that name, less their suffix."""
        if isinstance(rendered, str):
            files = {path: rendered.encode()}
        else:
            folder = path.with_suffix("") if path.suffix in {Path(name).suffix for name in rendered} else path
            files = {folder / _file_name(name): content for name, content in rendered.items()}
        for file, content in files.items():
            if file.suffix == ".duckdb" or file.resolve() == self.results.resolve():
                raise InputError(f"{file}: a report would overwrite results; choose another --output")
            try:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
            except OSError as error:
                raise InputError(f"{file}: cannot write there ({error.strerror}); choose another --output") from error
        return list(files)

    def _catalogue(self, kind: str, base: type) -> Catalogue:
        offers = (offer for offer in self._offers if issubclass(offer.value, base))
        return Catalogue(kind, offers, self._registry.broken)

    def _stored_name(self, connection: "DuckDBPyConnection", suite: str | Path | None) -> str:
        stored = dict(connection.table("suites").select("suite, coalesce(suite_text, '')").fetchall())
        if not stored:
            raise InputError(f"{self.results}: holds no results yet; make some with `stepmark run SUITE`")
        if suite is None:
            if len(stored) > 1:
                raise InputError(f"{self.results}: holds several suites; name one of {', '.join(stored)}")
            return str(*stored)
        name = str(suite)
        if name not in stored and (Path(suite).suffix in (".yaml", ".yml") or name in self._registry.suites.names):
            return self._name_of_file(suite, stored)
        if name not in stored:
            raise InputError(f"{self.results}: holds no suite named {name!r}; {suggest(name, stored)}")
        return name

    def _name_of_file(self, file: str | Path, stored: dict[str, str]) -> str:
        """Only results that the file, as it now is, has given."""
        from ..store.naming import name_for
        from ..suite.load import load_suite
        from ..suite.yaml import read_yaml

        suite, folder = load_suite(file), ResultsFolder(self.results)
        names = [name for name in stored if f"/{name}".endswith(f"/{suite.name}")]
        if suite.origin and not suite.keys.name and folder.plan_names():
            names = [name for name in names if name == name_for(folder, suite.name, suite.origin, suite.document.text)]
        for name in names:
            if len({repr(read_yaml(text.encode(), name).data) for text in (stored[name], suite.document.text)}) == 1:
                return name
        if not names:
            raise InputError(f"{self.results}: holds no results of {file}; run it, or name one of {', '.join(stored)}")
        raise InputError(
            f"{file}: it is not as it was when {names[0]} was last run. Run it again, which trains only what has "
            f"changed; or for the stored results, give their name: stepmark report {shlex.quote(names[0])}"
        )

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


def _file_name(text: str) -> str:
    """A name that every file system takes. If that alters the text, a digest keeps it apart from similar ones."""
    if re.fullmatch(r"\w[\w.=,+\[\]-]{0,119}", text, re.ASCII):
        return text
    return f"{hashlib.sha256(text.encode()).hexdigest()[:6]}-" + re.sub(r"[^\w.=-]+", "_", text, flags=re.ASCII)[-100:]
