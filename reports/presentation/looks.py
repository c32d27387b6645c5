"""How each algorithm and environment of a report is named and drawn, the same everywhere."""

import re
from dataclasses import dataclass

from benchmark_core import Report

from .labels import shortened

# Okabe and Ito's palette for colour-blind readers, less its yellow. No palette has twenty such colours, so each
# further round of it takes another dash and shape.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
_ROUNDS = (((1, 0), "circle"), ((7, 3), "square"), ((2, 2), "triangle"), ((9, 2, 2, 2), "diamond"), ((4, 6), "cross"))


@dataclass(frozen=True)
class Style:
    colour: str
    dash: tuple[int, ...]
    shape: str


class Looks:
    def __init__(self, report: Report) -> None:
        algorithms, environments = shortened(report.algorithms), shortened(report.environments)
        self.short = environments.short | algorithms.short
        """Each label's short form."""
        self.key = "; ".join(filter(None, (algorithms.key, environments.key)))
        """What the initials in the short forms stand for."""
        self.imported = {outcome.algorithm for outcome in report.outcomes if outcome.imported}
        self.styles = {
            name: Style(COLOURS[place % len(COLOURS)], *_ROUNDS[place // len(COLOURS) % len(_ROUNDS)])
            for place, name in enumerate(report.algorithms)
        }
        long = sorted((label for label, short in self.short.items() if short != label), key=len, reverse=True)
        self.long_label = re.compile(f"({'|'.join(map(re.escape, long)) or '(?!)'})")
        """Finds the labels that have a shorter form."""

    def shorten(self, text: str) -> str:
        return self.long_label.sub(lambda found: self.short[found[0]], text)

    def name(self, algorithm: str) -> str:
        return self.shorten(self.marked(algorithm))

    def marked(self, algorithm: str) -> str:
        """In full."""
        return algorithm + " (imported)" * (algorithm in self.imported)
