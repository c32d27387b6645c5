"""What every figure is made of: Vega-Lite charts, which the page and the files share.

A chart reads rows that each have an `algorithm`, the `series` that it is drawn as, and a `mean` between `low` and
`high`. Labels enter as data only, never as expressions.
"""

import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from benchmark_core import Estimate, printable

from .looks import COLOURS, Style

Spec = dict[str, Any]

CONFIG: Spec = {
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "view": {"stroke": None},
    "title": {"fontSize": 13, "anchor": "start", "frame": "group", "subtitleColor": "#666", "subtitleFontSize": 10},
    "axis": {
        **{"labelFontSize": 11, "labelColor": "#444", "titleFontSize": 11, "titleFontWeight": "normal"},
        **{"titleColor": "#444", "gridColor": "#ececec", "domainColor": "#bbb", "tickColor": "#bbb", "tickCount": 5},
        "labelLimit": 0,
    },
    "legend": {
        **{"orient": "bottom", "title": None, "labelFontSize": 11, "labelLimit": 0, "symbolLimit": 0},
        **{"symbolSize": 500, "symbolOpacity": 1, "symbolType": "stroke"},
    },
}
GUIDE = {"type": "rule", "color": "#888", "strokeDash": [3, 3], "aria": False}
NAMED = {"description": {"field": "algorithm"}}
"""Names a mark for screen readers, and for the page to pick it out."""
SIZE = {"width": 260, "height": 180}
LOG_TICKS = [float(f"{first}e{power}") for power in range(-12, 12) for first in (1, 3)]
MOST_BANDS = len(COLOURS)  # more would hide each other
_SHARED = dict.fromkeys(("fill", "stroke", "strokeDash", "shape"), "shared")
_CHARACTERS = 48  # that fit above a panel, or in the legend below it


@dataclass(frozen=True)
class Panel:
    title: str
    rows: list[Spec]
    notes: list[str] = field(default_factory=list)
    environment: str | None = None

    @property
    def heading(self) -> Spec:
        notes = [line for note in self.notes for line in wrapped(note, 56)]
        return {"text": wrapped(self.title, 40) or "", "subtitle": notes or ""}


@dataclass(frozen=True)
class Figure:
    """One chart, drawn once for each panel."""

    name: str
    """Of its file."""
    title: str
    charts: dict[str, Spec]
    """By the field on their x axis, which their `description` names for a reader. Files use the first."""
    panels: list[Panel]
    series: dict[str, Style] = field(default_factory=dict)
    """What the legend lists."""
    note: str = ""
    is_share: bool = False

    def frame(self, key: str) -> Spec:
        """All that surrounds the panels in a file. `key` explains the labels' initials."""
        count = sum(bool(panel.rows) for panel in self.panels)
        columns = 1 if count <= 1 else 2 if count <= 4 else 3 if count in (5, 6, 9) else 4
        entries = max(columns * _CHARACTERS // (max(map(len, self.series), default=0) + 8), 1)
        lines = [line for text in (self.note, key) for line in wrapped(text, 56 * columns)]
        caption = {"text": lines, "orient": "bottom", "fontSize": 10, "fontWeight": "normal", "offset": 10}
        return {
            "columns": columns,
            "resolve": {"scale": _SHARED},
            "config": CONFIG | {"legend": CONFIG["legend"] | {"columns": entries}},
            **({"title": caption} if lines else {}),
        }


def wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(printable(text), width)


def by_series(series: Mapping[str, Style], trait: str) -> Spec:
    scale = {"domain": list(series), "range": [getattr(style, trait) for style in series.values()]}
    return {"field": "series", "type": "nominal", "scale": scale}


def strokes(series: Mapping[str, Style]) -> Spec:
    return {"stroke": by_series(series, "colour"), "strokeDash": by_series(series, "dash"), **NAMED}


def banded(series: Mapping[str, Style], x: Spec, y: Spec) -> list[Spec]:
    """Lines of `mean`, in bands while the parameter `bands` is set."""
    band = {"x": x, "y": y | {"field": "low"}, "y2": {"field": "high"}, "fill": by_series(series, "colour"), **NAMED}
    line = {"x": x, "y": y | {"field": "mean"}, **strokes(series)}
    return [
        {"transform": [{"filter": "bands"}], "mark": {"type": "area", "opacity": 0.16}, "encoding": band},
        {"mark": {"type": "line", "strokeWidth": 2}, "encoding": line},
    ]


def ends(estimate: Estimate) -> Spec:
    return {"mean": estimate.value, "low": estimate.low, "high": estimate.high}


def rounded(values: Iterable[Any], digits: int) -> Any:
    """To so many significant digits, which keeps the page small. What is not finite becomes None."""
    points = np.array(values, float)
    with np.errstate(all="ignore"):
        scale = 10.0 ** np.clip(digits - 1 - np.floor(np.log10(abs(points))), 0, 300)
        return np.where(np.isfinite(points), (points * scale).round() / scale, np.array(None)).tolist()
