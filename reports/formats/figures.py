"""The charts as files for a paper."""

import textwrap
from collections.abc import Iterator
from itertools import product

import vl_convert

from benchmark_core import InputError, Report, printable

from ..presentation import charts, tables
from ..presentation.charts import Spec

_ONE_LEGEND = {"scale": {"fill": "shared", "stroke": "shared", "strokeDash": "shared"}}
_LEGEND = {
    "orient": "bottom",
    "title": None,
    "labelFontSize": 11,
    "labelLimit": 0,
    "symbolSize": 500,
    "symbolOpacity": 1,
    "symbolType": "stroke",
}
_PANEL = {"width": 260, "height": 180}


def render(report: Report, kind: str) -> dict[str, bytes]:
    """`kind` is pdf, svg or png."""
    legend = _LEGEND | {"columns": 2 if max(map(len, report.algorithms)) > 16 else 4}
    config = charts.CONFIG | {"legend": legend}
    whole = {"config": config, "params": charts.switches(report)}
    files = {f"{name}.{kind}": _converted(spec | whole, kind) for name, spec in _figures(report)}
    if not files and report.test:
        cause = "a test has no curves, and this one has no aggregates to draw"
        raise InputError(f"--test {report.test}: {cause}; choose another --format, such as latex")
    if not files:
        raise InputError(f"the suite {report.suite} has no finished run to draw; run it with `stepmark run`")
    return files


def _figures(report: Report) -> Iterator[tuple[str, Spec]]:
    for source, measure in product(("evaluation", "training"), charts.MEASURES):
        chart = charts.curve_chart(report, source, measure, "steps")
        panels = [
            chart | _PANEL | {"title": _title(report, environment), "data": {"values": rows}}
            for environment in report.environments
            if (rows := charts.curve_rows(report, environment, source, measure))
        ]
        if panels:
            yield (
                f"{source}_{measure}",
                {"concat": panels, "columns": 2 if len(panels) <= 4 else 4, "resolve": _ONE_LEGEND},
            )
    about = f"In the test {report.test}." * bool(report.test) + tables.aggregate_limits(report)
    limits = textwrap.wrap(printable(about.strip()), 70)
    caveat = {"title": {"text": limits, "fontSize": 10, "fontWeight": "normal"}} if limits else {}
    if report.aggregates:
        panels = [chart | {"title": title, "width": 220} for title, chart in charts.aggregate_charts(report).items()]
        yield "aggregates", {"concat": panels, "columns": 2} | caveat
        yield "performance_profile", charts.profile_chart(report) | _PANEL | caveat
    if len(report.aggregates) > 1:
        title, chart = charts.improvement_chart(report)
        panel = chart | {"title": printable(title), "width": _PANEL["width"]}
        yield "probability_of_improvement", {"concat": [panel]} | caveat


def _title(report: Report, environment: str) -> Spec:
    return {"text": printable(environment), "subtitle": charts.incomplete(report, environment) or ""}


def _converted(spec: Spec, kind: str) -> bytes:
    svg = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
    if kind == "svg":
        return svg.encode()
    return vl_convert.svg_to_pdf(svg) if kind == "pdf" else vl_convert.svg_to_png(svg, ppi=300)
