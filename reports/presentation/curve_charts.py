"""Figures of returns, win rates and logged metrics over the course of training."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from benchmark_core import Curve, Outcome, Report, printable

from .charts import GUIDE, LOG_TICKS, SIZE, Figure, Panel, Spec, banded, ends, rounded, strokes
from .looks import Looks, Style
from .phrases import runs

_MOST_POINTS = 120  # on a curve; a chart is only a few hundred pixels wide
_STEPS: Spec = {
    "field": "steps",
    "type": "quantitative",
    "title": "Steps",
    "axis": {"labelExpr": "format(datum.value, '~s')"},
}
_SECONDS: Spec = {"field": "seconds", "type": "quantitative", "title": "Training time (s)"}
_LOG_STEPS: Spec = _STEPS | {
    "title": "Steps (log scale)",
    "scale": {"type": "log", "nice": False},
    "axis": {"format": "~s", "values": LOG_TICKS},
}
_SCORES = ("evaluation", "return")


def curve_figures(report: Report, looks: Looks) -> Iterator[Figure]:
    """One for each measure that some run recorded."""
    if report.test:
        return
    logged = sorted({("logged", curve.measure) for outcome in report.outcomes for curve in outcome.metrics})
    for kind in *product(("evaluation", "training"), ("return", "win_rate")), *logged:
        panels = [_panel(report, looks, environment, kind) for environment in report.environments]
        drawn = {row["algorithm"] for panel in panels for row in panel.rows}
        if series := {looks.name(name): style for name, style in looks.styles.items() if name in drawn}:
            source, measure = kind
            title = printable(measure) if source == "logged" else f"{source.title()} {measure.replace('_', ' ')}"
            y: Spec = {"type": "quantitative", "title": title, "scale": {"zero": False}}
            if is_share := source != "logged" and measure == "win_rate":
                y |= {"scale": {"domain": [0, 1]}, "axis": {"format": ".0%"}}
            steps = _LOG_STEPS if _budgets_lie_far_apart(report) else _STEPS
            levels = any("level" in row for panel in panels for row in panel.rows)
            yield Figure(
                name=f"{source}_{measure}",
                title=title,
                charts={x["field"]: _chart(series, x, y) for x in (steps, _SECONDS)},
                panels=panels,
                series=series,
                note="An imported final score without a curve is a level line." * levels,
                is_share=is_share,
            )


def _chart(series: dict[str, Style], x: Spec, y: Spec) -> Spec:
    placed = {"filter": "datum.steps > 0" if x is _LOG_STEPS else f"isValid(datum.{x['field']})"}
    threshold = {
        "transform": [{"filter": "isValid(datum.threshold)"}, {"sample": 1}],
        "mark": GUIDE,
        "encoding": {"y": y | {"field": "threshold"}},
    }
    levels = {
        "transform": [{"filter": "isValid(datum.level)"}],
        "mark": {"type": "rule", "strokeWidth": 2},
        "encoding": {"y": y | {"field": "level.mean"}, **strokes(series)},
    }
    seeds = {
        "transform": [
            {"filter": "seeds || datum.incomplete"},
            {"flatten": ["seed", "by_seed", "seconds_by_seed"], "as": ["run", "value", "seconds"]},
            {"flatten": ["steps", "value", "seconds"]},
            placed,
        ],
        "mark": {"type": "line", "strokeWidth": 0.8, "opacity": 0.5},
        "encoding": {"x": x, "y": y | {"field": "value"}, "detail": {"field": "run"}, **strokes(series)},
    }
    points = [{"flatten": ["steps", "seconds", "mean", "low", "high"]}, placed]
    means = {"transform": points, "layer": banded(series, x, y)}
    return SIZE | {"description": x["field"].title(), "layer": [threshold, levels, seeds, means]}


def _panel(report: Report, looks: Looks, environment: str, kind: tuple[str, str]) -> Panel:
    outcomes = [outcome for outcome in report.outcomes if outcome.environment == environment]
    rows = [
        {"algorithm": outcome.algorithm, "series": looks.name(outcome.algorithm), **row}
        | {"threshold": outcome.threshold if kind == _SCORES else None}
        for outcome in outcomes
        for row in _rows(outcome, kind)
    ]
    notes = [f"{looks.name(o.algorithm)}: {runs(o)}" for o in outcomes if o.n_completed < o.n_planned]
    return Panel(looks.short[environment], rows, notes, environment)


def _rows(outcome: Outcome, kind: tuple[str, str]) -> Iterator[Spec]:
    curves = [curve for curve in (*outcome.curves, *outcome.metrics) if (curve.source, curve.measure) == kind]
    if curves and len(curves[0].steps) > outcome.imported:  # one imported point is a final score
        yield _arrays(curves[0]) | {"incomplete": curves[0].mean[-1] is None or outcome.n_failed > 0}
    elif kind == _SCORES and outcome.imported and outcome.final_return:
        empty = ("steps", "seconds", "mean", "low", "high", "seed", "by_seed", "seconds_by_seed")
        yield {name: [] for name in empty} | {"level": ends(outcome.final_return)}


def _arrays(curve: Curve) -> Spec:
    kept = np.unique(np.linspace(0, len(curve.steps) - 1, _MOST_POINTS).round().astype(int))

    def thinned(values: object, digits: int) -> object:
        return rounded(np.array(values, float)[..., kept], digits)

    return {
        "steps": [curve.steps[index] for index in kept],
        "seconds": thinned(curve.seconds, 4),
        **{name: thinned(getattr(curve, name), 8) for name in ("mean", "low", "high")},
        "seed": list(curve.by_seed),
        "by_seed": thinned(list(curve.by_seed.values()), 6),
        "seconds_by_seed": thinned(list(curve.seconds_by_seed.values()), 3),
    }


def _budgets_lie_far_apart(report: Report) -> bool:
    """Whether a linear axis would squeeze some algorithm's whole curve into less than a quarter of its chart."""
    drawn = [outcome for outcome in report.outcomes if any(len(curve.steps) > 1 for curve in outcome.curves)]
    budgets = [[o.budget for o in drawn if o.environment == name and o.budget] for name in report.environments]
    return any(max(each) > 4 * min(each) for each in budgets if each)
