"""What an entry stands for: a variant for each combination of its sweep and, of an environment, for each test."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from .keys import EnvironmentEntry, EvaluationKeys, Suite, Sweep
from .overrides import derive_name
from .yaml import Document, KeyPath


def combinations(label: str, sweep: Sweep) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each with its label. An empty sweep has one, under the entry's."""
    for values in product(*sweep.values()):
        swept = dict(zip(sweep, values, strict=True))
        yield derive_name(label, swept), swept


@dataclass(frozen=True)
class EnvironmentVariant:
    label: str
    name: str
    """The label of its entry."""
    entry: EnvironmentEntry
    """With the changes of the sweep and the test made."""
    test: str | None = None

    @property
    def names(self) -> list[str]:
        """By which an algorithm's entry may refer to it, the narrower last."""
        return list(dict.fromkeys([self.name, self.label]))

    def place(self, key: KeyPath = ()) -> KeyPath:
        """Where the suite has a key of `entry`. A test answers for whatever is wrong with it alone."""
        if self.test is not None:
            return ("environments", self.name, "tests", self.test, *(key[1:] if key[:1] == ("evaluation",) else key))
        is_swept = len(key) > 1 and key[0] == "params" and key[1] in self.entry.sweep
        return ("environments", self.name, *(("sweep", *key[1:]) if is_swept else key))

    def complain(self, document: Document, key: KeyPath, message: str) -> None:
        document.complain(self.place(key), f"{message} (in {self.label})" if self.entry.sweep else message)

    def evaluation(self, suite: Suite) -> EvaluationKeys:
        return suite.evaluation.model_copy(update=self.entry.evaluation.model_dump(exclude_unset=True))

    def tests(self) -> Iterator["EnvironmentVariant"]:
        entry = self.entry
        for name, test in entry.tests.items():
            evaluation = test.model_dump(include=set(EvaluationKeys.model_fields), exclude_none=True)
            is_other_game = test.params or test.wrappers is not None
            changes = {
                "params": entry.params | test.params,
                "wrappers": entry.wrappers if test.wrappers is None else test.wrappers,
                "train_wrappers": [],
                "evaluation": entry.evaluation.model_copy(update=evaluation),
                "reference": test.reference or (None if is_other_game else entry.reference),
                "return_bounds": test.return_bounds
                or (None if is_other_game or test.max_episode_steps else entry.return_bounds),
                "win": test.win or entry.win,
                "seeding": test.seeding or entry.seeding,
                "files": test.files,
            }
            yield replace(self, entry=entry.model_copy(update=changes), test=name)


def variants_of(name: str, entry: EnvironmentEntry) -> Iterator[EnvironmentVariant]:
    for label, swept in combinations(name, entry.sweep):
        yield EnvironmentVariant(label, name, entry.model_copy(update={"params": entry.params | swept}))
