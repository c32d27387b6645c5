"""The tables that only the page shows: each environment's winner, settings, provenance and full labels."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import methodcaller
from typing import Any

from benchmark_core import Outcome, Report, Table

from . import phrases
from .digits import MISSING
from .looks import Looks
from .tables import comparisons_on, table

Cells = dict[str, str]

_OF_THE_ENVIRONMENT = ("environment_params", "evaluation", "wrappers", "win", "seeding", "return_bounds")
_PLUGINS = ("plugin", "environment_plugin")


@dataclass(frozen=True)
class Lead:
    """Who has the highest score on an environment, in its fairest comparison, and what the verdicts make of that."""

    environment: str
    leaders: tuple[str, ...]
    score: str
    at: str
    """The mark, where budgets differ."""
    verdicts: str
    is_won: bool
    """Whether one algorithm is shown to be better than every other."""

    def sentence(self, looks: Looks) -> str:
        if not self.leaders:
            return phrases.heading(self.verdicts)
        who = phrases.listed(map(looks.name, self.leaders), most=3)
        remark = f" ({self.verdicts})" * bool(self.verdicts and not self.is_won)
        return f"{'Winner' if self.is_won else 'Highest'}{self.at}: {who}{remark}"


def lead(report: Report, environment: str) -> Lead:
    comparison = comparisons_on(report, environment)[0]
    leaders = tuple(standing.algorithm for standing in comparison.standings if standing.rank == 1)
    if not leaders:
        return Lead(environment, (), MISSING, "", "no algorithm can be ranked", False)
    found = {(verdict.algorithm, verdict.other): verdict.verdict for verdict in comparison.verdicts}
    others = [standing.algorithm for standing in comparison.standings if standing.algorithm not in leaders]
    own = [{found.get((leader, other)) for leader in leaders} for other in others]
    counts = Counter(
        "better than" if words == {"better"} else "untested against" if None in words else "inconclusive with"
        for words in own
    )
    is_won = len(leaders) == 1 and set(counts) == {"better than"} and not comparison.unequal_budgets
    parts = ["better than every other"] if is_won else [f"{words} {counts[words]}" for words in sorted(counts)]
    at = f" at {comparison.shared_marks[environment]:,} steps" if comparison.shared_marks else ""
    budgets = [f"{phrases.budgets(comparison)} budgets"] * comparison.unequal_budgets
    verdicts = ", ".join(["tied"] * (len(leaders) > 1) + parts + budgets)
    score = phrases.scores(comparison)[leaders[0]]
    return Lead(environment, leaders, score, at, verdicts, is_won)


def winners(leads: Sequence[Lead], looks: Looks) -> Table:
    return table(
        "Each environment's winner",
        {
            "Environment": lambda lead: lead.environment + lead.at,
            "Highest return": lambda lead: phrases.listed(map(looks.marked, lead.leaders), most=3) or MISSING,
            "Return": lambda lead: lead.score,
            "Its lead": lambda lead: "wins: " * lead.is_won + lead.verdicts,
        },
        leads,
        "An algorithm wins where the verdicts show it to be better than every other.",
    )


def settings(report: Report) -> Iterator[Table]:
    """For each algorithm plugin, and then each environment plugin: the settings that differ, and those that do not."""
    algorithms: dict[str, list[tuple[str, str, Cells]]] = defaultdict(list)
    environments: dict[str, list[tuple[str, str, Cells]]] = defaultdict(list)
    for outcome in sorted(report.outcomes, key=lambda outcome: report.algorithms.index(outcome.algorithm)):
        if not outcome.imported:
            own = _flat(_algorithm_settings(outcome))
            place = _flat({key: value for key, value in outcome.settings.items() if key in _OF_THE_ENVIRONMENT})
            algorithms[outcome.settings["plugin"]].append((outcome.algorithm, outcome.environment, own))
            environments[outcome.settings["environment_plugin"]].append((outcome.environment, outcome.algorithm, place))
    for plugin, entries in algorithms.items():
        yield from _settings(f"Settings of {plugin}", ("Algorithm", "Environments"), entries)
    for plugin, entries in environments.items():
        yield from _settings(f"Settings of the environment {plugin}", ("Environment", "Algorithms"), entries)


def provenance(report: Report) -> Table:
    """A row for each algorithm; several, if its environments were trained in different circumstances."""
    rows = [(o.algorithm, o.environment, _circumstances(o, len(report.sources) > 1)) for o in report.outcomes]
    rows = [row for row in rows if any(row[2].values())]
    rows.sort(key=lambda row: report.algorithms.index(row[0]))
    return _by_label("Software and hardware", ("Algorithm", "Environments"), rows)


def labels(looks: Looks) -> Table:
    rows = tuple((short, label) for label, short in looks.short.items() if short != label)
    return Table("Labels", ("On this page", "In full"), rows, looks.key)


def _algorithm_settings(outcome: Outcome) -> dict[str, Any]:
    stack = max(len(run.group_seeds) for run in outcome.runs)
    others = {key: value for key, value in outcome.settings.items() if key not in _PLUGINS + _OF_THE_ENVIRONMENT}
    first = {"budget": f"{outcome.budget:,}", "observation": outcome.observation, "tuning": outcome.tuning}
    return first | others | {"seeds_stacked": stack if stack > 1 else None}


def _flat(settings: Mapping[str, Any]) -> Cells:
    """Every parameter, even one that is null or false; of the other settings, those in use."""
    cells: Cells = {}
    for key, value in settings.items():
        if key in ("params", "environment_params", "evaluation"):
            prefix = "evaluation." * (key == "evaluation")
            cells |= {_apart(prefix + name, settings): _flow(part) for name, part in (value or {}).items()}
        elif value:
            cells[key] = _flow(value)
    return cells


def _apart(parameter: str, settings: Mapping[str, Any]) -> str:
    return f"params.{parameter}" if parameter in settings else parameter


def _circumstances(outcome: Outcome, with_suite: bool) -> Cells:
    facts = {name: " or ".join(values) for name, values in outcome.provenance.items()}
    commit, gpu, device = (facts.pop(name, "") for name in ("git_commit", "gpu", "device"))
    machine = [facts.pop(name) for name in ("platform", "cpu") if name in facts]
    machine += [f"{name}: {facts.pop(name)}" for name in ("cores", "threads") if name in facts]
    return {
        "Scores": "imported" * outcome.imported,
        "Suite": outcome.suite * with_suite,
        "Commit": commit,
        "Device": f"{device} ({gpu})" if gpu else device,
        "Versions": ", ".join(f"{name} {version}" for name, version in facts.items()),
        "Machine": ", ".join(machine),
    }


def _settings(title: str, heads: tuple[str, str], entries: Sequence[tuple[str, str, Cells]]) -> Iterator[Table]:
    first = entries[0][2]
    same = {key: value for key, value in first.items() if all(cells.get(key) == value for *_, cells in entries)}
    differing = [(label, place, {k: v for k, v in cells.items() if k not in same}) for label, place, cells in entries]
    if any(cells for *_, cells in differing):
        yield _by_label(f"{title} that differ", heads, differing)
    users = phrases.listed((label for label, *_ in entries), most=3)
    yield Table(title, ("Setting", "Value"), tuple(same.items()), f"For {users}.")


def _by_label(title: str, heads: tuple[str, str], entries: Sequence[tuple[str, str, Cells]]) -> Table:
    """An entry is a label, a place and cells. A label has one row for all the places where its cells are the same."""
    places: dict[tuple[str, tuple[tuple[str, str], ...]], list[str]] = defaultdict(list)
    for label, place, cells in entries:
        places[label, tuple(cells.items())].append(place)
    splits = Counter(label for label, _ in places)
    rows = [
        dict(cells) | {heads[0]: label, heads[1]: ", ".join(names) if splits[label] > 1 else ""}
        for (label, cells), names in places.items()
    ]
    names = dict.fromkeys([*heads, *(name for row in rows for name in row)])
    return table(title, {name: methodcaller("get", name, "") for name in names}, rows)


def _flow(value: Any) -> str:
    """As a suite would write it."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_flow(part)}" for key, part in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    return value if isinstance(value, str) else json.dumps(value)
