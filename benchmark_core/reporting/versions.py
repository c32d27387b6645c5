"""Finding the stored suite, or the earlier version of one, that a user names."""

import json
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, suggest
from ..store.database import Connection
from ..store.folder import ResultsFolder
from .matching import SuiteEnvironment

_PAIRS = Path(__file__).with_name("pairs.sql")
_VERSIONS = """
    SELECT suite, back, plan, coalesce(suite_text, ''), scores IS NOT NULL, baseline
    FROM stored_data.version_plans ORDER BY suite, back
"""


class StoredPair(NamedTuple):
    algorithm: str
    environment: SuiteEnvironment
    threshold: float | None
    reference_low: float | None
    reference_high: float | None


@dataclass(frozen=True)
class Version:
    stored_name: str
    back: int
    """How many later versions there are."""
    plan: str
    suite_text: str
    imported: bool
    baseline: str | None

    @property
    def name(self) -> str:
        return f"{self.stored_name}@{self.back}" if self.back else self.stored_name

    def pairs(self, connection: Connection, test: str | None = None) -> list[StoredPair]:
        rows = connection.execute(_PAIRS.read_text(encoding="utf-8"), {"plan": self.plan, "test": test}).fetchall()
        return [
            StoredPair(algorithm, SuiteEnvironment(self.name, label, plugin, _parsed(settings), terms), *scores)
            for algorithm, label, plugin, settings, terms, *scores in rows
        ]


def shipped(built_ins: Mapping[str, Path]) -> dict[str, Path]:
    """The results that come with a built-in suite lie beside it, and are imported when a report names them."""
    files = {f"{name}@shipped": file.with_suffix(".parquet") for name, file in built_ins.items()}
    return {name: file for name, file in files.items() if file.is_file()}


class Versions:
    """Those that one results folder or file holds."""

    def __init__(self, connection: Connection, results: Path, built_ins: Mapping[str, Path]) -> None:
        self._results, self._built_ins = results, built_ins
        self._all = [Version(*row) for row in connection.execute(_VERSIONS).fetchall()]
        self.current = {version.stored_name: version for version in self._all if not version.back}

    def find(self, suite: str | Path | None) -> Version:
        """By a name or a file, perhaps with `@N` after it. None stands for the only suite."""
        if not self.current:
            raise InputError(f"{self._results}: holds no results yet; make some with `stepmark run SUITE`")
        if suite is None:
            if len(self.current) > 1:
                raise InputError(f"{self._results}: holds several suites; name one of {', '.join(self.current)}")
            return next(iter(self.current.values()))
        if str(suite) in self.current or not (match := re.fullmatch(r"(.+)@(\d{1,9})", str(suite))):
            return self.current[self._stored_name(str(suite))]
        name, back = self._stored_name(match[1]), int(match[2])
        versions = [version for version in self._all if version.stored_name == name]
        if back >= len(versions):
            cure = f"the oldest is {versions[-1].name}" if len(versions) > 1 else "it gets one when it is changed"
            raise InputError(f"{suite}: {self._results} holds no such earlier version of {name}; {cure}")
        return versions[back]

    def _stored_name(self, suite: str) -> str:
        if suite in self.current:
            return suite
        if Path(suite).suffix in (".yaml", ".yml") or suite in self._built_ins:
            return self._name_of_file(suite)
        if suite in (others := shipped(self._built_ins)):
            raise InputError(f"{self._results}: {suite} cannot be added to a lone file; give a results folder")
        raise InputError(f"{self._results}: holds no suite named {suite!r}; {suggest(suite, [*self.current, *others])}")

    def _name_of_file(self, file: str) -> str:
        """Only results that the file, as it now is, has given."""
        from ..store.naming import name_for
        from ..suite.load import load_suite
        from ..suite.yaml import read_yaml

        suite, folder, stored = load_suite(file), ResultsFolder(self._results), self.current
        names = [name for name in stored if f"/{name}".endswith(f"/{suite.name}")]
        if suite.origin and not suite.keys.name and folder.plan_names():
            names = [name for name in names if name == name_for(folder, suite.name, suite.origin, suite.document.text)]
        for name in names:
            texts = stored[name].suite_text, suite.document.text
            if len({repr(read_yaml(text.encode(), name).data) for text in texts}) == 1:
                return name
        if not names:
            known = dict.fromkeys([*stored, *shipped(self._built_ins)])
            raise InputError(f"{self._results}: holds no results of {file}; run it, or name one of {', '.join(known)}")
        raise InputError(
            f"{file}: it is not as it was when {names[0]} was last run. Run it again, which trains only what has "
            f"changed; or for the stored results, give their name: stepmark report {shlex.quote(names[0])}"
        )


def _parsed(text: str) -> dict:
    return dict(json.loads(text, parse_constant=str))  # as text, NaN equals itself
