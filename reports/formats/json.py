"""The whole computed result, unrounded."""

import json

from benchmark_core import Report


def render(report: Report) -> str:
    return json.dumps(report, default=vars, ensure_ascii=False, allow_nan=False) + "\n"
