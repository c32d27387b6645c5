"""What a report compares. Whichever suites and labels are chosen, the report's plugins see them as one suite."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError, suggest
from ..store.database import Connection, script
from ..suite.overrides import is_variant
from .matching import matched
from .versions import StoredPair, Version

_SHADOWED = re.compile(r"stored_data\.(?=(current_plans|planned_tests|labelled_\w+)\b)")


@dataclass(frozen=True)
class ShownPair:
    """A suite's pair, under the labels and with the scores of reference that it has in the report."""

    suite: str
    own_algorithm: str
    own_environment: str
    algorithm: str
    environment: str
    threshold: float | None
    reference_low: float | None
    reference_high: float | None

    @property
    def algorithm_names(self) -> set[str]:
        return {self.own_algorithm, f"{self.suite}/{self.own_algorithm}"}

    @property
    def environment_names(self) -> set[str]:
        return {self.environment, self.own_environment, f"{self.suite}/{self.own_environment}"}


class Selection:
    def __init__(
        self,
        connection: Connection,
        versions: Sequence[Version],
        only: Sequence[str] = (),
        baseline: str | None = None,
        test: str | None = None,
    ) -> None:
        self._connection, self._versions = connection, list(dict.fromkeys(versions))
        self.name = "+".join(version.name for version in self._versions)
        self._all = _shown([pair for version in self._versions for pair in version.pairs(connection, test)])
        self.baseline = None if baseline in (None, "none") else _algorithm(self._all, "--baseline", str(baseline))
        self.pairs = self._narrowed(only)
        if baseline is None and len(self._versions) == 1:  # between suites, it would hide the verdicts that are wanted
            self.baseline = next((p.algorithm for p in self.pairs if p.algorithm == versions[0].baseline), None)

    def algorithm(self, option: str, label: str) -> str:
        """The report's label for the one that an option names."""
        return _algorithm(self.pairs, option, label)

    def show(self) -> None:
        """From here on, the connection's views have the chosen pairs as the suite `name`."""
        left_out = Counter(pair.suite for pair in self._all) - Counter(pair.suite for pair in self.pairs)
        suites = [
            vars(version) | {"suite": version.name, "place": place, "left_out": left_out[version.name]}
            for place, version in enumerate(self._versions)
        ]
        pairs = json.dumps(self.pairs, default=vars)
        variables = {"suites": json.dumps(suites), "pairs": pairs, "name": self.name, "baseline": self.baseline}
        for name, value in variables.items():
            self._connection.execute(f"SET VARIABLE {name} = ?", [value])
        self._connection.execute(Path(__file__).with_suffix(".sql").read_text(encoding="utf-8"))
        self._connection.execute(_SHADOWED.sub("", script("views.sql")).replace("OR REPLACE VIEW", "TEMP VIEW"))

    def _narrowed(self, only: Sequence[str]) -> list[ShownPair]:
        """As for `run`: one of the algorithms named, on one of the environments named. The baseline always stays."""
        algorithms: set[str] = set()
        environments: set[str] = set()
        for label in only:
            named = {p.algorithm for p in self._all if any(is_variant(name, label) for name in p.algorithm_names)}
            places = {p.environment for p in self._all if any(is_variant(name, label) for name in p.environment_names)}
            if not (named or places):
                known = {name for pair in self._all for name in (pair.algorithm, pair.environment)}
                raise InputError(f"--only {label}: {self.name} has no such label; {suggest(label, known)}")
            algorithms, environments = algorithms | named, environments | places
        pairs = [
            pair
            for pair in self._all
            if (not algorithms or pair.algorithm in {*algorithms, self.baseline})
            and (not environments or pair.environment in environments)
        ]
        if only and not pairs:
            raise InputError(f"--only {' --only '.join(only)}: {self.name} has no such pair; leave one of them out")
        return pairs


def _algorithm(pairs: Sequence[ShownPair], option: str, label: str) -> str:
    known = list(dict.fromkeys(pair.algorithm for pair in pairs))
    meant = [label] if label in known else list(dict.fromkeys(p.algorithm for p in pairs if label in p.algorithm_names))
    if len(meant) > 1:
        raise InputError(f"{option} {label}: several suites have that label; write {' or '.join(meant)}")
    if not meant:
        raise InputError(f"{option} {label}: the report has no such algorithm; {suggest(label, known)}")
    return meant[0]


def _shown(pairs: Sequence[StoredPair]) -> list[ShownPair]:
    """An environment's threshold and reference are those of the first suite that has any, so that all share them."""
    matches = matched(list(dict.fromkeys(pair.environment for pair in pairs)))
    labels = _distinct([(match[0].suite, match[0].label) for match in matches])
    environments = {each: labels[match[0].suite, match[0].label] for match in matches for each in match}
    algorithms = _distinct([(pair.environment.suite, pair.algorithm) for pair in pairs])
    thresholds = {environments[p.environment]: p.threshold for p in reversed(pairs) if p.threshold is not None}
    references = {environments[p.environment]: p[-2:] for p in reversed(pairs) if p.reference_low is not None}
    return [
        ShownPair(
            own.suite,
            algorithm,
            own.label,
            algorithms[own.suite, algorithm],
            environments[own],
            thresholds.get(environments[own]),
            *references.get(environments[own], (None, None)),
        )
        for algorithm, own, *_ in pairs
    ]


def _distinct(labels: Sequence[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """For each suite and label: the label, or `SUITE/LABEL` if it could stand for another too."""
    qualified = {(suite, label): f"{suite}/{label}" for suite, label in labels}
    uses = Counter([*(label for _, label in qualified), *qualified.values()])
    return {key: name if uses[key[1]] > 1 else key[1] for key, name in qualified.items()}
