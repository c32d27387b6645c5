"""Figures of the final return against a parameter that a sweep or tuning varied."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from benchmark_core import Outcome, Report, printable

from .charts import LOG_TICKS, NAMED, SIZE, Figure, Panel, Spec, by_series, ends, strokes
from .labels import plain, shortened
from .looks import Looks, Style
from .phrases import in_test, runs

_Y = {"type": "quantitative", "title": "Final return", "scale": {"zero": False, "padding": 6}}


@dataclass(frozen=True)
class _Point:
    """An outcome in the figure of one swept parameter. Its line and its panel hold all else fixed."""

    outcome: Outcome
    value: Any
    line: str
    panel: str


def parameter_figures(report: Report, looks: Looks) -> Iterator[Figure]:
    by_algorithm: dict[str, list[_Point]] = defaultdict(list)
    by_environment: dict[str, list[_Point]] = defaultdict(list)
    suites = Counter(entry for entry, _ in {(o.entry, o.suite) for o in report.outcomes if o.swept})
    for o in report.outcomes:
        entry = f"{o.suite}/{o.entry}" if suites[o.entry] > 1 else o.entry
        for name, value in o.swept.items():
            by_algorithm[name].append(_Point(o, value, _label(entry, o.swept, name), o.environment))
        for name, value in o.environment_swept.items():
            panel = _label(o.environment_entry, o.environment_swept, name)
            by_environment[name].append(_Point(o, value, o.algorithm, panel))
    for prefix, whose, sweeps in ("swept", "", by_algorithm), ("swept_environment", " (environment)", by_environment):
        for name, points in sweeps.items():
            if len(_ordered(point.value for point in points if point.outcome.final_return)) > 1:
                yield _sweep(report, looks, f"{prefix}_{name}", printable(name) + whose, points)
    tuned = (name for o in report.outcomes for trial in o.trials if trial.final_return for name in trial.params)
    for name in () if report.test else dict.fromkeys(tuned):
        yield _tuning(report, looks, name)


def _sweep(report: Report, looks: Looks, file: str, parameter: str, points: Sequence[_Point]) -> Figure:
    """A line has the style of its first variant."""
    lines, titles = shortened(point.line for point in points), shortened(point.panel for point in points)
    imported = {point.line for point in points if point.outcome.imported}
    names = {line: short + " (imported)" * (line in imported) for line, short in lines.short.items()}
    series: dict[str, Style] = {}
    for point in points:
        series.setdefault(names[point.line], looks.styles[point.outcome.algorithm])
    gap = min(4, 24 / len(series))  # pixels, so that the lines' intervals do not cover each other
    shifts = {name: gap * (place - (len(series) - 1) / 2) for place, name in enumerate(series)}
    values = _ordered(point.value for point in points)
    panels = {label: Panel(title, []) for label, title in titles.short.items()}
    for point in points:
        outcome, name, value = point.outcome, names[point.line], _text(point.value)
        if outcome.final_return and not outcome.n_pending:
            row = {"algorithm": outcome.algorithm, "series": name, "value": value, "place": values.index(value)}
            panels[point.panel].rows.append(row | ends(outcome.final_return) | {"shift": shifts[name]})
        else:
            panels[point.panel].notes.append(f"{name} at {value}: {runs(outcome)}")
    x = {"x": _categories(parameter, values)}
    shifted = {"xOffset": {"expr": "datum.shift"}}
    colour = {"stroke": by_series(series, "colour"), **NAMED}
    at_mean = x | {"y": _Y | {"field": "mean"}}
    layers = [
        {
            "mark": {"type": "rule", "opacity": 0.5, "x2Offset": shifted["xOffset"], **shifted},
            "encoding": x | colour | {"y": _Y | {"field": "low"}, "y2": {"field": "high"}},
        },
        {
            "mark": {"type": "line", "strokeWidth": 1.5, **shifted},
            "encoding": at_mean | strokes(series) | {"order": {"field": "place"}, "description": {"field": "series"}},
        },
        {
            "mark": {"type": "point", "size": 7, "strokeWidth": 3.5, "opacity": 1, **shifted},
            "encoding": at_mean | colour,
        },
    ]
    budgets = {(point.panel, point.outcome.budget) for point in points}
    notes = [
        f"Means over seeds{in_test(report.test)}, with 95% intervals.",
        "Budgets are unequal." * (len(budgets) > len(panels)),
    ]
    keys = [key for key in (lines.key, titles.key) if key not in looks.key]
    note = " ".join(filter(None, [*notes, *keys]))
    chart = SIZE | {"description": printable(parameter), "layer": layers}
    return Figure(file, printable(parameter), {"value": chart}, list(panels.values()), series, note)


def _tuning(report: Report, looks: Looks, parameter: str) -> Figure:
    tried = [
        (outcome, trial.params[parameter], trial.final_return)
        for outcome in report.outcomes
        for trial in outcome.trials
        if parameter in trial.params and trial.final_return
    ]
    values = [value for _, value, _ in tried]
    numeric = all(map(_is_number, values))
    x = _categories(parameter, _ordered(values))
    if numeric:
        x = {"field": "value", "type": "quantitative", "title": x["title"], "scale": {"zero": False, "padding": 8}}
    if numeric and max(values) > 20 * min(values) > 0:
        x |= {"title": f"{x['title']} (log scale)", "scale": {"type": "log", "padding": 8}}
        x["axis"] = {"format": "~g", "values": LOG_TICKS}
    panels = {outcome.environment: Panel(looks.short[outcome.environment], []) for outcome, _, _ in tried}
    series = {looks.name(outcome.algorithm): looks.styles[outcome.algorithm] for outcome, _, _ in tried}
    for outcome, value, score in tried:
        row = {"algorithm": outcome.algorithm, "series": looks.name(outcome.algorithm), "mean": score.value}
        panels[outcome.environment].rows.append(row | {"value": value if numeric else _text(value)})
    style = {"fill": by_series(series, "colour") | {"legend": {"symbolSize": 60}}, "shape": by_series(series, "shape")}
    chart = SIZE | {
        "description": printable(parameter),
        "mark": {"type": "point", "filled": True, "size": 45, "opacity": 0.8},
        "encoding": {"x": x, "y": _Y | {"field": "mean", "title": "Final return of the trial"}, **style, **NAMED},
    }
    note = "Each point is a trial of tuning, on its own seeds and budget. Other parameters may vary too."
    title = f"{printable(parameter)} (tuned)"
    return Figure(f"tuned_{parameter}", title, {"value": chart}, list(panels.values()), series, note)


def _categories(parameter: str, values: list[str]) -> Spec:
    """Evenly spaced, as the values of a sweep usually are on some scale."""
    axis = {"labelAngle": 0 if len(values) * max(map(len, values)) <= 40 else -30}
    scale = {"type": "point", "domain": values, "padding": 0.5}
    return {"field": "value", "type": "ordinal", "title": printable(parameter), "scale": scale, "axis": axis}


def _ordered(values: Iterable[Any]) -> list[str]:
    """Numbers by size, and then the others as the suite has them."""
    return list(dict.fromkeys(map(_text, sorted(values, key=lambda v: (0, v) if _is_number(v) else (1, 0)))))


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _label(entry: str, swept: Mapping[str, Any], without: str) -> str:
    others = ",".join(f"{name}={_text(value)}" for name, value in swept.items() if name != without)
    return f"{entry}[{others}]" if others else entry


def _text(value: Any) -> str:
    return printable(value) if isinstance(value, str) else plain(json.dumps(value, separators=(",", ":")))
