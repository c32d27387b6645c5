"""A results folder's completed trainings, found by their settings and seed, whichever suite they were made for."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ..errors import InputError
from ..identity.fingerprint import digest
from ..identity.run_ids import as_before, shape_of
from ..planning.plan import Pair, Plan
from ..records.record import Record
from ..store.records import Records, Use, uses
from ..suite.stated import stated_params


class Difference(NamedTuple):
    key: str
    name: str | None
    """Of the parameter, or other part of the setting."""
    now: Any
    before: Any


class Group(NamedTuple):
    """The trainings that have the same settings and code."""

    settings: dict[str, Any]
    values: set[tuple]
    """The settings in a form that is quick to compare, since a sweep holds thousands against thousands."""
    fingerprint: str
    records: list[Record]


class Match(NamedTuple):
    record: Record
    is_current: bool
    """Whether it is of today's code and defaults."""
    changed_defaults: list[str]
    lender: str | None
    """The first suite that planned it, unless the one that asks has planned it too."""


class Trainings:
    def __init__(self, records: Records, plan: Plan) -> None:
        """`plan` is the one that asks."""
        self._plan = plan
        self._groups: dict[tuple[str, str], dict[tuple[str, str], Group]] = defaultdict(dict)
        for record in (stored.record for stored in records.trainings() if not stored.record.error):
            settings = record.settings.as_identity()
            relatives = self._groups[settings["algorithm"], settings["environment"]]
            if (key := (digest(settings), record.fingerprint)) not in relatives:
                relatives[key] = Group(settings, _values(settings), record.fingerprint, [])
            relatives[key].records.append(record)
        self._uses: dict[str, list[Use]] = defaultdict(list)
        for use in uses(records.results):
            self._uses[use.training_id].append(use)

    def of(self, pair: Pair) -> dict[int, Match]:
        """For each seed, the training that suits the pair best: a current one, then the suite's own, then the latest.

        Another suite's plugin may share only its name with this one's. So a suite that has trainings of the pair is
        offered stale ones only of code that it has had itself.
        """
        now, groups = pair.settings.as_identity(), []
        chosen = _values(now | {"copies": {}}) - _values(pair.defaults)
        for group in (group for group in self._relatives(pair) if chosen <= group.values):
            differences = list(_differences(now, group.settings, pair.defaults))
            if not differences or self._only_defaults_changed(pair, group, differences):
                is_current = not differences and group.fingerprint == pair.code.fingerprint
                changed = [each.name for each in differences if each.name]
                groups.append([Match(record, is_current, changed, self._lender(record)) for record in group.records])
        if own := [group for group in groups if not all(match.lender for match in group)]:
            groups = [group for group in groups if group[0].is_current] + own
        matches = sorted((match for group in groups for match in group), key=_preference)
        return {match.record.seed: match for match in matches}

    def nearest(self, pair: Pair) -> list[Difference]:
        """How the pair differs from the nearest settings that its plugins have trained on one of the plan's seeds."""
        values, seeds = _values(now := pair.settings.as_identity()), set(self._plan.seeds)
        groups = [group for group in self._relatives(pair) if any(record.seed in seeds for record in group.records)]
        group = min(reversed(groups), key=lambda group: len(group.values - values), default=None)
        return list(_differences(now, group.settings, pair.defaults)) if group else []

    def _relatives(self, pair: Pair) -> list[Group]:
        return list(self._groups[pair.settings.algorithm, pair.settings.environment].values())

    def _lender(self, record: Record) -> str | None:
        suites = [use.plan["suite"] for use in self._uses[record.run_id]]
        return None if self._plan.suite in suites else next(iter(suites), None)

    def _only_defaults_changed(self, pair: Pair, group: Group, differences: list[Difference]) -> bool:
        """Whether they differ only in parameters that neither suite set. A default is part of a plugin's code."""
        if self._plan.is_tuning or not all(
            each.key == "copies"
            or (each.key in pair.defaults and pair.defaults[each.key].get(each.name or "") == each.now)
            for each in differences
        ):
            return False
        names = {each.name for each in differences}
        earlier = (use for record in group.records for use in self._uses[record.run_id] if not use.plan["is_tuning"])
        with suppress(InputError):  # a stored suite that today's rules cannot read
            return not names & stated_params(self._plan.suite, self._plan.text, *pair.labels) and any(
                not names & stated_params(use.plan["suite"], use.plan["suite_text"], *use.labels) for use in earlier
            )
        return False


def _preference(match: Match) -> tuple:
    return match.is_current, not match.lender, str(match.record.finished_at)


def _values(settings: dict[str, Any]) -> set[tuple]:
    """Those at the first two levels that hold no others."""
    parts = {key: value if isinstance(value, dict) else {None: value} for key, value in settings.items()}
    flat = ((key, name, value) for key, part in parts.items() for name, value in part.items())
    return {(key, name, repr(value)) for key, name, value in flat if not isinstance(value, dict | list)}


def _differences(now: dict[str, Any], old: dict[str, Any], defaults: dict[str, Any]) -> Iterator[Difference]:
    """A parameter that a plugin has gained since is no difference, while it is at its default."""
    for key in now | old:
        ours, theirs = now.get(key), old.get(key)
        if key in defaults:
            ours = as_before(ours, shape_of(theirs), defaults[key])
        if _same(ours, theirs):
            continue
        if isinstance(ours, dict) and isinstance(theirs, dict):
            for name in ours | theirs:
                if (name in ours) != (name in theirs) or not _same(ours[name], theirs[name]):
                    yield Difference(key, name, ours.get(name), theirs.get(name))
        else:
            yield Difference(key, None, ours, theirs)


def _same(one: Any, other: Any) -> bool:
    """As ids see it, to which 1 is neither 1.0 nor true, and NaN is NaN."""
    return repr(one) == repr(other) or (one == other and digest(one) == digest(other))
