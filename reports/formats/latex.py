"""The report's tables as LaTeX floats, which need only the booktabs package."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from benchmark_core import Report, Table, printable

from ..presentation import tables

_ROWS_PER_FLOAT = 40  # a float cannot break across pages
_MOST_FLOATS = 16  # before a page break; LaTeX stops when too many wait for a place
_WIDEST_CELL = 40  # characters; a column with more wraps
# Papers nearly always load graphicx. Without it, a wide table reaches equally into both margins.
_SHRINK = r"\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi"
_SPECIAL = {char: f"\\{char}" for char in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "–": r"\textendash{}",
    "×": r"$\times$",
    "[": "{[}",  # these two, at the start of a row, would be read as arguments of the row before
    "*": "{*}",
}
_SPECIAL |= {
    "α": r"$\alpha$",
    "β": r"$\beta$",
    "γ": r"$\gamma$",
    "ε": r"$\varepsilon$",
    "λ": r"$\lambda$",
    "τ": r"$\tau$",
}


def render(report: Report) -> str:
    comments = (f"Stepmark report on {report.suite}. Needs \\usepackage{{booktabs}}.", *report.answer, *report.notes)
    header = "\n".join(f"% {printable(comment)}" for comment in comments)
    floats = [text for table in tables.results(report) for text in _floats(table)]
    batches = ["\n\n".join(floats[start : start + _MOST_FLOATS]) for start in range(0, len(floats), _MOST_FLOATS)]
    return f"{header}\n\n" + "\n\n\\clearpage\n\n".join(batches) + "\n"


def escape(text: str) -> str:
    escaped = "".join(map(_character, printable(text)))
    escaped = re.sub(r"-(?=-)", "-{}", escaped)  # or they would join into a dash
    return re.sub(r"(?:^|(?<=\s)|(?<=\{\[\}))-(?=\d)", "$-$", escaped)


def _character(char: str) -> str:
    if char in _SPECIAL:
        return _SPECIAL[char]
    if char <= "\xff" and unicodedata.normalize("NFD", char)[0].isascii():
        return char
    return rf"\ifdefined\Umathchar {char}\else{{[}}U+{ord(char):04X}]\fi{{}}"  # pdfLaTeX has no glyph, and would stop


def _floats(table: Table) -> Iterator[str]:
    longest = [max(map(len, column)) for column in zip(table.columns, *table.rows, strict=False)]
    columns = "".join("l" if length <= _WIDEST_CELL else r"p{0.3\linewidth}" for length in longest)
    for start in range(0, len(table.rows), _ROWS_PER_FLOAT):
        caption = f"{table.title}{' (continued)' if start else ''}. {table.note}".strip()
        yield "\n".join(
            [
                r"\begin{table}[htbp]",
                rf"\caption{{{escape(caption)}}}",
                r"\smallskip\footnotesize\setlength{\tabcolsep}{4pt}",
                rf"\sbox0{{\begin{{tabular}}{{@{{}}{columns}@{{}}}}",
                r"\toprule",
                _row(table.columns),
                r"\midrule",
                *map(_row, table.rows[start : start + _ROWS_PER_FLOAT]),
                r"\bottomrule",
                r"\end{tabular}}",
                _SHRINK,
                r"\makebox[\linewidth]{\usebox0}",
                r"\end{table}",
            ]
        )


def _row(cells: Sequence[str]) -> str:
    return " & ".join(map(escape, cells)) + r" \\"
