"""The report as one page that needs no network."""

import base64
import json
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.metadata import version
from importlib.resources import files
from typing import Any
from uuid import uuid4

import jinja2
import vl_convert
from markupsafe import Markup
from platformdirs import user_cache_path

from benchmark_core import Comparison, Report, Table

from ..presentation import charts, digits, page_tables, phrases, tables
from ..presentation.aggregate_charts import aggregate_figures
from ..presentation.curve_charts import curve_figures
from ..presentation.layout import column_groups, with_short_labels
from ..presentation.looks import Looks
from ..presentation.parameter_charts import parameter_figures
from . import csv, latex

_LONG = 22  # characters; a column with longer words may break them across lines


def render(report: Report) -> str:
    assets = files(__package__.rpartition(".")[0]) / "templates"
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (assets / name).read_text(encoding="utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    looks = Looks(report)
    leads = {name: page_tables.lead(report, name) for name in report.environments}
    figures = {
        "curves": list(curve_figures(report, looks)),
        "parameters": list(parameter_figures(report, looks)),
        "aggregates": list(aggregate_figures(report, looks)),
    }
    data = _Data(report, looks, [_figure(figure, looks, leads) for group in figures.values() for figure in group])
    environment.filters["short"] = partial(_shortened, looks)
    environment.filters["pick"] = lambda items, places: [items[place] for place in places]
    environment.globals |= {"phrases": phrases, "tables": tables, "page_tables": page_tables, "digits": digits}
    environment.globals |= {
        "report": report,
        "looks": looks,
        "data": data,
        "ruler": _ruler,
        "widths": partial(_widths, looks),
    }
    environment.globals |= {"LONG": _LONG, "column_groups": column_groups, "MOST_BANDS": charts.MOST_BANDS}
    return environment.get_template("page.html").render(figures=figures, leads=leads, vega=_vega())


@dataclass(frozen=True)
class _Data:
    """What the page's script reads. The template adds each table as it shows it."""

    report: Report
    looks: Looks
    figures: list[dict[str, Any]]
    copies: list[dict[str, str]] = field(default_factory=list)

    def add(self, table: Table) -> int:
        short = with_short_labels(table, self.looks)
        self.copies.append({"tex": latex.render_table(short, self.report.suite), "csv": csv.render_table(table)})
        return len(self.copies) - 1

    def packed(self) -> str:
        data = {"suite": self.report.suite, "algorithms": self.report.algorithms, "mostBands": charts.MOST_BANDS}
        text = json.dumps(
            data | {"figures": self.figures, "tables": self.copies}, separators=(",", ":"), allow_nan=False
        )
        return base64.b64encode(zlib.compress(text.encode(), level=3)).decode()


def _figure(figure: charts.Figure, looks: Looks, leads: dict[str, page_tables.Lead]) -> dict[str, Any]:
    def panel(panel: charts.Panel) -> dict[str, Any]:
        lead = leads.get(panel.environment or "")
        return vars(panel) | {"heading": panel.heading, "lead": lead.sentence(looks) if lead else ""}

    return vars(figure) | {
        "panels": list(map(panel, figure.panels)),
        "series": [{"name": name, **vars(style)} for name, style in figure.series.items()],
        "frames": {"all": figure.frame(looks.key), "one": replace(figure, panels=[]).frame(looks.key)},
    }


def _shortened(looks: Looks, text: str) -> Markup:
    """With short labels. Pointing at one shows it in full."""
    return Markup().join(
        Markup('<abbr title="{}">{}</abbr>').format(part, looks.short[part]) if place % 2 else part
        for place, part in enumerate(looks.long_label.split(text))
    )


def _widths(looks: Looks, table: Table) -> list[int]:
    """The characters that each column needs, so that no word of ordinary length, and so no number, is broken."""
    words = (looks.shorten(" ".join(column)).split() for column in zip(table.columns, *table.rows, strict=True))
    return [min(max(map(len, column), default=0) + 2, _LONG) for column in words]


def _vega() -> str:
    """The charting library as one script. Bundling it takes longer than most reports, so it is kept."""
    kept = user_cache_path("stepmark", appauthor=False) / f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError):
        return kept.read_text(encoding="utf-8")
    script = vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;")
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        draft = kept.with_suffix(f".{uuid4().hex}")  # another process must never read half of it
        draft.write_text(script, encoding="utf-8")
        draft.replace(kept)
    return script


def _ruler(comparison: Comparison) -> Callable[[float], float]:
    """Places a score on a ranking's bars, in percent of their width."""
    ends = [end for s in comparison.standings if s.score for end in vars(s.score).values() if end is not None]
    low, span = min(ends, default=0), max(ends, default=0) - min(ends, default=0)
    return lambda score: round(100 * (score - low) / span, 2) if span else 50
