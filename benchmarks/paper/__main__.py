"""Rewrite the founding study's tables and figures in the manual and the README, from the results of its suites.

Usage: python -m benchmarks.paper [RESULTS] [--train] [--frames gridworld_frames.npz]
"""

import argparse
from pathlib import Path

import benchmark_core as stepmark
from benchmark_reports.formats import figures

from ..pages import ROOT, fill
from . import claims, frames, tables
from .study import SUITES, Study


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("results", nargs="?", type=Path, default="results", help="a results folder or database")
    parser.add_argument("--train", action="store_true", help="first train the runs that are missing, which takes hours")
    parser.add_argument("--frames", type=Path, help="frames recorded in Unity; without them, their table stays")
    parser.add_argument("--project", type=Path, default=ROOT, help="the checkout to write to")
    arguments = parser.parse_args()
    try:
        if arguments.train:
            for suite in SUITES:
                stepmark.run(suite, arguments.results)
        study = Study(arguments.results)
        blocks = tables.blocks(study) | {"claims": claims.table(study)}
        if arguments.frames:
            blocks["frames"] = frames.table(study, arguments.frames)
    except stepmark.InputError as error:
        parser.exit(2, f"{error}\n")
    for suite in ("paper", "paper-tuned", "continuous"):
        drawn = figures.render(study.reports[suite], "png")
        for source in ("training", "evaluation"):
            (arguments.project / "docs" / "images" / f"{suite}-{source}.png").write_bytes(drawn[f"{source}_return.png"])
    for page in (arguments.project / name for name in ("docs/paper.md", "docs/speed.md", "README.md")):
        fill(page, blocks)
        print(page)


if __name__ == "__main__":
    main()
