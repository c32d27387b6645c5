"""Figures of the final normalised scores, across environments."""

from collections.abc import Iterator, Mapping

from benchmark_core import Estimate, Report

from . import tables
from .charts import GUIDE, NAMED, SIZE, Figure, Panel, Spec, banded, by_series, ends, wrapped
from .looks import Looks, Style

_AGGREGATES = {"iqm": "IQM", "mean": "Mean", "median": "Median", "optimality_gap": "Optimality gap (lower is better)"}
_LABEL_WIDTH = 44  # characters; a longer label takes several lines


def aggregate_figures(report: Report, looks: Looks) -> Iterator[Figure]:
    if not report.aggregates:
        return
    note = (f"In the test {report.test}." * bool(report.test) + looks.shorten(tables.aggregate_limits(report))).strip()
    series = {looks.name(row.algorithm): looks.styles[row.algorithm] for row in report.aggregates}
    ordered = sorted(report.aggregates, key=lambda row: -row.iqm.value)
    panels = [
        _interval_panel(title, looks, {row.algorithm: getattr(row, name) for row in ordered})
        for name, title in _AGGREGATES.items()
    ]
    chart = _intervals(series, {"title": "Normalised score", "scale": {"zero": False, "padding": 8}})
    yield Figure("aggregates", "Aggregates", {"mean": chart}, panels, note=note)
    profile = Panel(
        "Performance profile", [_profile_row(looks, row.algorithm, row.profile) for row in report.aggregates]
    )
    yield Figure(
        "performance_profile", profile.title, {"score": _profile(series)}, [profile], series, note, is_share=True
    )
    if len(ordered) > 1:
        rival = next((row for row in ordered if row.algorithm == report.baseline), ordered[0]).algorithm
        chances = {row.algorithm: row.probability_of_improvement[rival] for row in ordered if row.algorithm != rival}
        panel = _interval_panel(f"Probability of improvement over {looks.name(rival)}", looks, chances)
        chart = _intervals(series, {"title": "Probability", "scale": {"domain": [0, 1]}})
        chart["layer"].insert(0, {"transform": [{"sample": 1}], "mark": GUIDE, "encoding": {"x": {"datum": 0.5}}})
        yield Figure("probability_of_improvement", panel.title, {"mean": chart}, [panel], note=note)


def _interval_panel(title: str, looks: Looks, estimates: Mapping[str, Estimate]) -> Panel:
    rows = [
        {
            "algorithm": name,
            "series": looks.name(name),
            "lines": wrapped(looks.name(name), _LABEL_WIDTH),
            "place": place,
        }
        | ends(found)
        for place, (name, found) in enumerate(estimates.items())
    ]
    return Panel(title, rows)


def _intervals(series: dict[str, Style], x: Spec) -> Spec:
    """A bar for each algorithm, with its name beside it."""
    x = x | {"type": "quantitative"}
    y = {"y": {"field": "place", "type": "ordinal", "axis": None}, **NAMED}
    fill = {"fill": by_series(series, "colour") | {"legend": None}}
    lines = max(len(wrapped(name, _LABEL_WIDTH)) for name in series)
    name = {"type": "text", "align": "right", "x": -8, "fill": "#444", "lineHeight": 12}
    return SIZE | {
        "height": {"step": 8 + 12 * lines},
        "layer": [
            {
                "mark": name | {"dy": {"expr": "6 - 6 * length(datum.lines)"}},
                "encoding": y | {"text": {"field": "lines"}},
            },
            {
                "mark": {"type": "bar", "height": 12, "opacity": 0.45, "cornerRadius": 2, "invalid": "filter"},
                "encoding": y | fill | {"x": x | {"field": "low"}, "x2": {"field": "high"}},
            },
            {
                "mark": {"type": "tick", "size": 16, "thickness": 3, "opacity": 1},
                "encoding": y | fill | {"x": x | {"field": "mean"}},
            },
        ],
    }


def _profile_row(looks: Looks, algorithm: str, profile: Mapping[float, Estimate]) -> Spec:
    shares = [ends(share) for share in profile.values()]
    arrays = {name: [share[name] for share in shares] for name in ("mean", "low", "high")}
    return {"algorithm": algorithm, "series": looks.name(algorithm), "score": list(profile), **arrays}


def _profile(series: dict[str, Style]) -> Spec:
    x = {"field": "score", "type": "quantitative", "title": "Normalised score", "scale": {"nice": False}}
    y = {"type": "quantitative", "title": "Runs above it", "scale": {"domain": [0, 1]}, "axis": {"format": ".0%"}}
    points = [{"flatten": ["score", "mean", "low", "high"]}]
    return SIZE | {"description": "Runs above the score", "transform": points, "layer": banded(series, x, y)}
