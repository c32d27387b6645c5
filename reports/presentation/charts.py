"""Vega-Lite charts, shared by the page and the figures. Labels enter them as data only, never as expressions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmark_core import Curve, Estimate, Outcome, Report, printable

from .phrases import runs

Spec = dict[str, Any]

# Okabe and Ito's palette for colour-blind readers, less its yellow. No palette has twenty such colours, so each
# further round of it takes another dash.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
DASHES = ((1, 0), (7, 3), (2, 2), (9, 2, 2, 2), (4, 6))
MEASURES = {"return": "Return", "win_rate": "Win rate"}
AXES = {"steps": "Steps", "seconds": "Training time (s)"}
CONFIG: Spec = {
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "view": {"stroke": None},
    "title": {"fontSize": 13, "anchor": "start", "frame": "group", "subtitleColor": "#666", "subtitleFontSize": 10},
    "axis": {
        **{"labelFontSize": 11, "labelColor": "#444", "titleFontSize": 11, "titleFontWeight": "normal"},
        **{"titleColor": "#444", "gridColor": "#ececec", "domainColor": "#bbb", "tickColor": "#bbb", "tickCount": 5},
    },
}
_MOST_POINTS = 120  # on a curve; a chart is only a few hundred pixels wide
_LOG_TICKS = {"format": "~s", "values": [first * 10**power for power in range(12) for first in (1, 3)]}
_UNHIDDEN = {"filter": "indexof(hidden, datum.algorithm) < 0"}
_AGGREGATES = {"iqm": "IQM", "mean": "Mean", "median": "Median", "optimality_gap": "Optimality gap (lower is better)"}


@dataclass(frozen=True)
class Style:
    colour: str
    dash: tuple[int, ...]


def styles(report: Report) -> dict[str, Style]:
    """An algorithm's look follows from its place in the suite, so it is the same in every chart."""
    return {
        name: Style(COLOURS[place % len(COLOURS)], DASHES[place // len(COLOURS) % len(DASHES)])
        for place, name in enumerate(report.algorithms)
    }


def switches(report: Report) -> list[Spec]:
    """The parameters that line charts read, and the page's controls set. Many bands would hide each other."""
    values = {"bands": len(report.algorithms) <= len(COLOURS), "seeds": False, "hidden": [], "focus": None}
    return [{"name": name, "value": value} for name, value in values.items()]


def curve_rows(report: Report, environment: str, source: str, measure: str) -> list[Spec]:
    """The data of `curve_chart`: one row of arrays for each algorithm."""
    return [
        _curve_row(outcome, curve)
        for outcome in report.outcomes
        for curve in outcome.curves
        if (outcome.environment, curve.source, curve.measure) == (environment, source, measure)
    ]


def incomplete(report: Report, environment: str) -> list[str]:
    """A line for each algorithm whose curve lacks some of its runs."""
    return [
        f"{printable(outcome.algorithm)}: {runs(outcome)}"
        for outcome in report.outcomes
        if outcome.environment == environment and outcome.n_completed < outcome.n_planned
    ]


def curve_chart(report: Report, source: str, measure: str, axis: str) -> Spec:
    ticks = {"labelExpr": "format(datum.value, '~s')"} if axis == "steps" else {}
    x = {"field": axis, "type": "quantitative", "title": AXES[axis], "axis": ticks}
    drawn = []
    if axis == "steps" and _budgets_lie_far_apart(report):
        x |= {"title": "Steps (log scale)", "scale": {"type": "log", "nice": False}, "axis": _LOG_TICKS}
        drawn = [{"filter": "datum.steps > 0"}]
    y: Spec = {
        "type": "quantitative",
        "title": f"{source.title()} {MEASURES[measure].lower()}",
        "scale": {"zero": False},
    }
    if measure == "win_rate":
        y |= {"scale": {"domain": [0, 1]}, "axis": {"format": ".0%"}}
    seeds = {
        "transform": [
            {"filter": "seeds || datum.incomplete"},
            {"flatten": ["seed", "by_seed", "seconds_by_seed"], "as": ["run", "value", "seconds"]},
            {"flatten": ["steps", "value", "seconds"]},
            *drawn,
        ],
        "mark": {"type": "line", "strokeWidth": 0.8, "opacity": _faded(0.5)},
        "encoding": {
            **{"x": x, "y": y | {"field": "value"}, "detail": {"field": "run"}, **_strokes(styles(report))},
            "tooltip": [{"field": "algorithm"}, {"field": "run", "title": "seed"}],
        },
    }
    threshold = {
        "transform": [{"filter": "isValid(datum.threshold)"}, {"sample": 1}],
        "mark": {"type": "rule", "color": "#888", "strokeDash": [3, 3]},
        "encoding": {"y": y | {"field": "threshold"}, "tooltip": {"field": "threshold"}},
    }
    points = [{"flatten": ["steps", "seconds", "mean", "low", "high"]}, *drawn]
    means = {"transform": points, **_banded(styles(report), x, y)}
    return {"transform": [_UNHIDDEN], "layer": [threshold, seeds, means]}


def aggregate_charts(report: Report) -> dict[str, Spec]:
    ordered = sorted(report.aggregates, key=lambda row: -row.iqm.value)
    return {
        title: _intervals(report, {row.algorithm: getattr(row, name) for row in ordered}, "Normalised score")
        for name, title in _AGGREGATES.items()
    }


def profile_chart(report: Report) -> Spec:
    rows = [
        {"algorithm": row.algorithm, "score": level, "mean": share.value, "low": share.low, "high": share.high}
        for row in report.aggregates
        for level, share in row.profile.items()
    ]
    x = {"field": "score", "type": "quantitative", "title": "Normalised score", "scale": {"nice": False}}
    y = {"type": "quantitative", "title": "Runs above it", "scale": {"domain": [0, 1]}, "axis": {"format": ".0%"}}
    looks = {row.algorithm: styles(report)[row.algorithm] for row in report.aggregates}
    return {"data": {"values": rows}, "transform": [_UNHIDDEN], **_banded(looks, x, y)}


def improvement_chart(report: Report) -> tuple[str, Spec]:
    """Each algorithm against the baseline, or else against the highest IQM; and a title that says which."""
    ordered = sorted(report.aggregates, key=lambda row: -row.iqm.value)
    rival = report.baseline if any(row.algorithm == report.baseline for row in ordered) else ordered[0].algorithm
    chances = {
        row.algorithm: row.probability_of_improvement[rival] for row in ordered if rival and row.algorithm != rival
    }
    chart = _intervals(report, chances, "Probability", scale={"domain": [0, 1]})
    even = {"data": {"values": [{}]}, "mark": {"type": "rule", "color": "#888", "strokeDash": [3, 3]}}
    chart["layer"].insert(0, even | {"encoding": {"x": {"datum": 0.5}}})
    return f"Probability of improvement over {rival}", chart


def _budgets_lie_far_apart(report: Report) -> bool:
    """Whether a linear axis would squeeze some algorithm's whole curve into less than a quarter of its chart."""
    budgets = [[o.budget for o in report.outcomes if o.environment == name] for name in report.environments]
    return any(max(each) > 4 * min(each) for each in budgets)


def _faded(opacity: float) -> Spec:
    return {"expr": f"focus === null || focus === datum.algorithm ? {opacity} : {opacity / 8}"}


def _by_algorithm(looks: Mapping[str, Style], trait: str) -> Spec:
    scale = {"domain": list(looks), "range": [getattr(style, trait) for style in looks.values()]}
    return {"field": "algorithm", "type": "nominal", "scale": scale}


def _strokes(looks: Mapping[str, Style]) -> Spec:
    return {"stroke": _by_algorithm(looks, "colour"), "strokeDash": _by_algorithm(looks, "dash")}


def _tooltip(value: str, *others: Spec) -> list[Spec]:
    titles = {value: value, "low": "95% from", "high": "95% to"}
    numbers = [{"field": field, "title": title, "type": "quantitative"} for field, title in titles.items()]
    return [{"field": "algorithm"}, *others, *({**number, "format": ",.4~r"} for number in numbers)]


def _banded(looks: Mapping[str, Style], x: Spec, y: Spec) -> Spec:
    """Lines of `mean` in bands from `low` to `high`, under unseen points that carry the tooltips."""
    at_mean = {"x": x, "y": y | {"field": "mean"}}
    place = {"field": x["field"], "type": "quantitative", "format": ",~r"}
    return {
        "layer": [
            {
                "transform": [{"filter": "bands || focus === datum.algorithm"}],
                "mark": {"type": "area", "opacity": _faded(0.16)},
                "encoding": {
                    "x": x,
                    "y": y | {"field": "low"},
                    "y2": {"field": "high"},
                    "fill": _by_algorithm(looks, "colour"),
                },
            },
            {"mark": {"type": "line", "strokeWidth": 2, "opacity": _faded(1)}, "encoding": at_mean | _strokes(looks)},
            {
                "mark": {"type": "circle", "size": 200, "opacity": 0},
                "encoding": at_mean | {"tooltip": _tooltip("mean", place)},
            },
        ]
    }


def _intervals(report: Report, estimates: Mapping[str, Estimate], title: str, scale: Spec | None = None) -> Spec:
    x = {"type": "quantitative", "title": title, "scale": scale or {"zero": False, "padding": 8}}
    axis = {"title": None, "ticks": False, "domain": False, "labelLimit": 240, "labelPadding": 8}
    shared = {"y": {"field": "algorithm", "sort": None, "axis": axis}, "tooltip": _tooltip("value")}
    shared["fill"] = _by_algorithm(styles(report), "colour") | {"legend": None}
    return {
        "data": {"values": [{"algorithm": name, **vars(estimate)} for name, estimate in estimates.items()]},
        "height": 22 * len(estimates),
        "layer": [
            {
                "mark": {"type": "bar", "height": 12, "opacity": 0.45, "cornerRadius": 2, "invalid": "filter"},
                "encoding": shared | {"x": x | {"field": "low"}, "x2": {"field": "high"}},
            },
            {
                "mark": {"type": "tick", "size": 16, "thickness": 3, "opacity": 1},
                "encoding": shared | {"x": x | {"field": "value"}},
            },
        ],
    }


def _curve_row(outcome: Outcome, curve: Curve) -> Spec:
    kept = np.unique(np.linspace(0, len(curve.steps) - 1, _MOST_POINTS).round().astype(int))

    def thinned(values: Any) -> Any:
        """Rounded to four digits of a typical value, which keeps the page small."""
        points = np.array(values, float)[..., kept]
        sizes = abs(points[np.isfinite(points) & (points != 0)])
        rounded = points.round(3 - int(np.floor(np.log10(np.median(sizes))))) if sizes.size else points
        return np.where(np.isfinite(rounded), rounded, np.array(None)).tolist()

    return {
        "algorithm": outcome.algorithm,
        "threshold": outcome.threshold if (curve.source, curve.measure) == ("evaluation", "return") else None,
        "incomplete": curve.mean[-1] is None or outcome.n_failed > 0,
        "steps": [curve.steps[index] for index in kept],
        **{name: thinned(getattr(curve, name)) for name in ("seconds", "mean", "low", "high")},
        "seed": list(map(str, curve.by_seed)),
        **{name: thinned(list(getattr(curve, name).values())) for name in ("by_seed", "seconds_by_seed")},
    }
