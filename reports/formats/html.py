"""The report as one page that needs no network."""

from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from importlib.resources import files
from itertools import product
from typing import Any
from uuid import uuid4

import jinja2
import vl_convert
from platformdirs import user_cache_path

from benchmark_core import Comparison, Report

from ..presentation import charts, phrases, tables


def render(report: Report) -> str:
    assets = files(__package__.rpartition(".")[0]) / "templates"
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (assets / name).read_text(encoding="utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals |= {"phrases": phrases, "tables": tables, "styles": charts.styles(report), "ruler": _ruler}
    environment.globals["incomplete"] = charts.incomplete
    return environment.get_template("page.html").render(report=report, data=_chart_data(report), vega=_vega())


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


def _chart_data(report: Report) -> dict[str, Any]:
    """Curves are keyed by the values of the page's controls. One chart serves every environment."""
    views = list(product(("evaluation", "training"), charts.MEASURES))
    overall = {}
    if report.aggregates:
        overall = charts.aggregate_charts(report) | {
            "Performance profile": charts.profile_chart(report) | {"height": 220}
        }
    if len(report.aggregates) > 1:
        overall.update([charts.improvement_chart(report)])
    return {
        "config": charts.CONFIG | {"legend": {"disable": True}},
        "params": charts.switches(report),
        "algorithms": report.algorithms,
        "curveCharts": {
            " ".join((*view, axis)): charts.curve_chart(report, *view, axis) for view in views for axis in charts.AXES
        },
        "curveRows": [
            {" ".join(view): charts.curve_rows(report, environment, *view) for view in views}
            for environment in report.environments
        ],
        "overall": list(overall.items()),
    }


def _ruler(comparison: Comparison) -> Callable[[float], float]:
    """Places a score on a ranking's bars, in percent of their width."""
    ends = [end for s in comparison.standings if s.score for end in vars(s.score).values() if end is not None]
    low, span = min(ends, default=0), max(ends, default=0) - min(ends, default=0)
    return lambda score: round(100 * (score - low) / span, 2) if span else 50
