"""Rewrite the tables and figures of docs/paper.md, and the README's headline, from the results of the study's suites.

Usage: python -m benchmarks.paper [RESULTS] [--frames gridworld_frames.npz]

It trains nothing. `make paper` runs the suites first.
"""

import argparse
import re
from collections.abc import Mapping
from pathlib import Path

import benchmark_core as stepmark
from benchmark_reports.formats import figures

from . import claims, frames, tables
from .study import Study


def fill(page: Path, blocks: Mapping[str, str]) -> None:
    """Replace what stands between `<!-- results: NAME -->` and `<!-- /results -->`, for each name given."""
    place = re.compile(r"(<!-- results: (\S+) -->\n)(.*?)\n?(<!-- /results -->)", re.DOTALL)
    text = place.sub(lambda old: f"{old[1]}{blocks.get(old[2], old[3])}\n{old[4]}", page.read_text(encoding="utf-8"))
    page.write_text(text, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("results", nargs="?", type=Path, default="results", help="a results folder or database")
    parser.add_argument("--frames", type=Path, help="frames recorded in Unity; without them, their table stays")
    parser.add_argument("--project", type=Path, default=Path(__file__).parents[2], help="the checkout to write to")
    arguments = parser.parse_args()
    try:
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
    for page in (arguments.project / "docs" / "paper.md", arguments.project / "README.md"):
        fill(page, blocks)
        print(page)


if __name__ == "__main__":
    main()
