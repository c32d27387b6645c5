"""Which environments of several suites are the same one."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class SuiteEnvironment:
    """An environment as one suite has it."""

    suite: str
    label: str
    plugin: str | None = field(default=None, compare=False)
    """None where only the label is known, as for most imported scores."""
    settings: dict[str, Any] = field(default_factory=dict, compare=False)
    """What makes it the game that it is: its `params` and `wrappers`, and those of the `test` that is reported."""
    terms: Any = field(default=None, compare=False)
    """How it is trained on and scored. They only decide between several that are the same game."""

    @property
    def id(self) -> str:
        """Such as CartPole-v1, or else its plugin's name."""
        return str((self.settings.get("params") or {}).get("id") or self.plugin or self.label).rpartition(":")[2]

    @property
    def is_plain(self) -> bool:
        """Whether its id is all that there is to it."""
        params = {name: value for name, value in (self.settings.get("params") or {}).items() if name != "id"}
        return not self.settings.get("wrappers") and all(value in ({}, [], None) for value in params.values())


Match = list[SuiteEnvironment]
"""One environment in each of several suites. It goes by the label of the first."""
Rule = Callable[[SuiteEnvironment, SuiteEnvironment], bool]


def matched(environments: Sequence[SuiteEnvironment]) -> list[Match]:
    """Two environments of one suite always stay apart, and so does one that could be either of two."""
    matches: list[Match] = []
    for suite in dict.fromkeys(each.suite for each in sorted(environments, key=lambda each: each.plugin is None)):
        waiting, free = [each for each in environments if each.suite == suite], list(matches)
        for fits in _RULES:
            for environment, match in _pairings(waiting, free, fits):
                waiting.remove(environment)
                free.remove(match)
                match.append(environment)
        matches += ([each] for each in waiting)
    return matches


def _pairings(waiting: Match, free: list[Match], fits: Rule) -> list[tuple[SuiteEnvironment, Match]]:
    """Those in which neither has another choice."""
    found = [(each, match) for each in waiting for match in free if any(fits(each, other) for other in match)]
    choices = Counter(each for own, match in found for each in (own, match[0]))
    return [(own, match) for own, match in found if choices[own] == choices[match[0]] == 1]


def _same(one: SuiteEnvironment, other: SuiteEnvironment) -> bool:
    return one.plugin is not None and (one.plugin, one.settings) == (other.plugin, other.settings)


def _has_id(one: SuiteEnvironment, other: SuiteEnvironment) -> bool:
    return one.plugin is None and one.id.casefold() == other.id.casefold()


_RULES: tuple[Rule, ...] = (
    lambda one, other: one.label == other.label and one.terms == other.terms and _same(one, other),
    lambda one, other: _same(one, other) and one.terms == other.terms,
    lambda one, other: one.label == other.label and _same(one, other),
    _same,
    lambda one, other: one.plugin is None and one.label.casefold() == other.label.casefold(),
    lambda one, other: _has_id(one, other) and other.is_plain,
    _has_id,
)
"""The surest first."""
