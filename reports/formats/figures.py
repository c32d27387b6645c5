"""The charts as files for a paper."""

import vl_convert

from benchmark_core import InputError, Report

from ..presentation.aggregate_charts import aggregate_figures
from ..presentation.charts import MOST_BANDS, Figure, Spec
from ..presentation.curve_charts import curve_figures
from ..presentation.looks import Looks
from ..presentation.parameter_charts import parameter_figures


def render(report: Report, kind: str) -> dict[str, bytes]:
    """`kind` is pdf, svg or png."""
    looks = Looks(report)
    figures = [found for make in (curve_figures, parameter_figures, aggregate_figures) for found in make(report, looks)]
    if not figures and report.test:
        cause = "a test has no curves, and this one has no aggregates to draw"
        raise InputError(f"--test {report.test}: {cause}; choose another --format, such as latex")
    if not figures:
        raise InputError(f"the suite {report.suite} has no finished run to draw; run it with `stepmark run`")
    return {f"{figure.name}.{kind}": _converted(_sheet(figure, looks), kind) for figure in figures}


def _sheet(figure: Figure, looks: Looks) -> Spec:
    chart, *_ = figure.charts.values()
    switches = {"bands": len(figure.series) <= MOST_BANDS, "seeds": False}
    return figure.frame(looks.key) | {
        "params": [{"name": name, "value": value} for name, value in switches.items()],
        "concat": [
            chart | {"title": panel.heading, "data": {"values": panel.rows}} for panel in figure.panels if panel.rows
        ],
    }


def _converted(spec: Spec, kind: str) -> bytes:
    svg = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
    if kind == "svg":
        return svg.encode()
    return vl_convert.svg_to_pdf(svg) if kind == "pdf" else vl_convert.svg_to_png(svg, ppi=300)
