"""How well dqn, ppo and sac learn. Runs the suites in learners/, and writes their tables in the manual.

Usage: python benchmarks/learners_quality.py RESULTS [SUITE ...] [--only LABEL] [--keep-stale]

They are ordinary suites, so a second call with the same results folder trains only what is missing. With
--only, the other rows of a table stay as they are.
"""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from pages import ROOT, Row, number, record
from paper.study import Progress, progress

import benchmark_core as stepmark

SUITES = {file.stem: file for file in sorted(Path(__file__).with_name("learners").glob("*.yaml"))}
RETURNS_UP_TO_1 = ("pixels", "minigrid")
FINAL_RETURNS = """
    SELECT environment, algorithm, any_value(budget) AS budget, list(final_return ORDER BY seed) AS returns,
        list(run_id ORDER BY seed) AS runs
    FROM runs WHERE suite = ? GROUP BY environment, algorithm
    ORDER BY environment, replace(algorithm, 'sb3-', ''), algorithm
"""


def score(value: float | None) -> str:
    return "none" if value is None else number(value, ".0f" if abs(value) >= 10 else ".2f")


def steps(count: float) -> str:
    return "never" if count == math.inf else f"{count / 1000:.1f}k"


def rows(suite: str, results: Path) -> Iterator[Row]:
    training = progress(results, suite, "training")
    for pair in stepmark.sql(FINAL_RETURNS, results, [suite]):
        row = {
            "Environment": pair["environment"],
            "Algorithm": f"`{pair['algorithm']}`",
            "Steps": f"{pair['budget']:,}",
            "Mean final return": score(None if None in pair["returns"] else mean(pair["returns"])),
            "Each seed": ", ".join(map(score, pair["returns"])),
        }
        if suite in RETURNS_UP_TO_1:
            row["Steps to 0.5"] = ", ".join(steps(training.get(run, Progress()).steps[0]) for run in pair["runs"])
        yield row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("results", type=Path, help="the results folder")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"by default all: {', '.join(SUITES)}")
    parser.add_argument("--only", action="append", default=[], metavar="LABEL", help="as for stepmark run")
    parser.add_argument("--keep-stale", action="store_true", help="as for stepmark run")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown)}")
    for suite in arguments.suites or SUITES:
        stepmark.run(SUITES[suite], arguments.results, only=arguments.only, keep_stale=arguments.keep_stale)
        finished = (row for row in rows(suite, arguments.results) if "none" not in row["Each seed"])
        record(suite, finished, keys=2, page=ROOT / "docs" / "algorithms" / "networks.md")


if __name__ == "__main__":
    main()
