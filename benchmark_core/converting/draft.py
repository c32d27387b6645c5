"""A suite as it is put together, and the notes on what it could not take over."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from ..plugin.text import printable
from ..suite.yaml import Document, KeyPath

PLAIN = {"layer_norm": False, "weight_decay": 0, "scale_rewards": False, "centre_pictures": False}
"""Turns off what our learners do by default, and neither Unity's nor SB3's do."""


class Heading(StrEnum):
    TO_CHECK = "Check before you run it"
    LEFT_OUT = "Left out of the suite"
    LACKING = "Stepmark's own learners lack these"
    DIFFERS = "What still differs"
    IDLE = "Not carried over, as they do not change what is learnt"


class Note(NamedTuple):
    heading: str
    subject: str
    """A key of the file, or an algorithm."""
    text: str
    line: int | None = None

    @property
    def place(self) -> str:
        return f"{self.subject} (line {self.line})" if self.line else self.subject

    def __str__(self) -> str:
        return printable(f"{self.place}: {self.text}")


@dataclass
class Draft:
    document: Document
    """The file that is being converted."""
    keys: dict[str, Any] = field(default_factory=dict)
    """Of the suite itself."""
    environments: dict[str, dict[str, Any]] = field(default_factory=dict)
    algorithms: dict[str, dict[str, dict[str, Any]]] = field(default_factory=dict)
    """Each one's `params`, and perhaps `normalize`, on each environment that it runs on."""
    notes: list[Note] = field(default_factory=list)

    def note(self, heading: Heading, subject: KeyPath | str, text: str) -> None:
        """A path is of a key in the file."""
        line = None if isinstance(subject, str) else self.document.places.get(subject)
        name = subject if isinstance(subject, str) else ".".join(map(str, subject))
        if (note := Note(heading, name, text, line if isinstance(line, int) else None)) not in self.notes:
            self.notes.append(note)

    def add(self, label: str, environment: dict[str, Any], algorithms: dict[str, dict[str, Any]]) -> None:
        self.environments[label] = environment
        for name, keys in algorithms.items():
            self.algorithms.setdefault(name, {})[label] = keys

    def suite(self) -> dict[str, Any]:
        algorithms = {name: self._entry(each) for name, each in self.algorithms.items()}
        return self.keys | {"environments": self.environments, "algorithms": algorithms}

    def _entry(self, by_environment: dict[str, dict[str, Any]]) -> dict[str, Any]:
        """What is the same on all its environments is written once."""
        entry = {} if len(by_environment) == len(self.environments) else {"environments": list(by_environment)}
        everywhere = _shared([*by_environment.values()])
        params = _shared([keys["params"] for keys in by_environment.values()])
        special = {
            label: filled(_without(keys, everywhere) | {"params": _without(keys["params"], params)})
            for label, keys in by_environment.items()
        }
        return filled(entry | everywhere | {"params": params, "per_environment": filled(special)})


def filled(keys: dict[str, Any]) -> dict[str, Any]:
    """Without those that say nothing."""
    return {key: value for key, value in keys.items() if value not in (None, [], {})}


def _shared(mappings: list[dict[str, Any]]) -> dict[str, Any]:
    return {key: value for key, value in mappings[0].items() if all(each.get(key, ...) == value for each in mappings)}


def _without(keys: dict[str, Any], others: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if key not in others}
