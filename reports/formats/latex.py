"""The report's tables as LaTeX floats, which need only the booktabs package."""

import hashlib
import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import zip_longest

from benchmark_core import Report, Table, printable

from ..presentation import tables
from ..presentation.digits import Number
from ..presentation.layout import column_groups, with_short_labels
from ..presentation.looks import Looks

_LINES_PER_FLOAT = 44  # a float cannot break across pages
_MOST_FLOATS = 16  # before a page break; LaTeX stops when too many wait for a place
# Widths, in digits of the small type: of one of two columns, of a page's text, and of what shrinks to that legibly.
_COLUMN, _PAGE, _WIDEST_TABLE = 55, 82, 112
_WIDEST_CELL, _WIDEST_HEADING, _GAP = 32, 12, 2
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
    "→": r"$\rightarrow$",
    "…": r"\dots{}",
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
    floats = [text for name, table in _named(report).items() for text in _floats(table, report.suite, name)]
    return _header(report) + _joined(floats)


def render_files(report: Report) -> dict[str, bytes]:
    """A file for each table, so that a paper can `\\input` those that it needs."""
    return {
        f"table-{name}.tex": (_header(report) + _joined(list(_floats(table, report.suite, name)))).encode()
        for name, table in _named(report).items()
    }


def render_table(table: Table, suite: str) -> str:
    return _joined(list(_floats(table, suite, _slug(table.title))))


@lru_cache(maxsize=4096)  # the same labels stand in every table
def escape(text: str) -> str:
    escaped = "".join(map(_character, printable(text)))
    escaped = re.sub(r"-(?=-)", "-{}", escaped)  # or they would join into a dash
    return re.sub(r"(?:^|(?<=\s)|(?<=\{\[\}))-(?=\d)", "$-$", escaped)


def _header(report: Report) -> str:
    comments = (f"Stepmark report on {report.suite}. Needs \\usepackage{{booktabs}}.", *report.answer, *report.notes)
    return "".join(f"% {printable(comment)}\n" for comment in comments) + "\n"


def _character(char: str) -> str:
    if char in _SPECIAL:
        return _SPECIAL[char]
    if char <= "\xff" and unicodedata.normalize("NFD", char)[0].isascii():
        return char
    return rf"\ifdefined\Umathchar {char}\else{{[}}U+{ord(char):04X}]\fi{{}}"  # pdfLaTeX has no glyph, and would stop


def _named(report: Report) -> dict[str, Table]:
    """By a name for its file and its label. Tables whose titles give the same name each add a digest of the title."""
    looks = Looks(report)
    shown = [with_short_labels(table, looks) for table in tables.results(report) if table.rows]
    slugs = [_slug(table.title) for table in shown]
    named: dict[str, Table] = {}
    for slug, table in zip(slugs, shown, strict=True):
        name = slug if slugs.count(slug) == 1 else f"{slug}-{hashlib.sha256(table.title.encode()).hexdigest()[:6]}"
        named[f"{name}-{len(named)}" if name in named else name] = table
    return named


def _slug(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", text.lower().replace(",", "")))[:100]


def _joined(floats: Sequence[str]) -> str:
    batches = ["\n\n".join(floats[start : start + _MOST_FLOATS]) for start in range(0, len(floats), _MOST_FLOATS)]
    return "\n\n\\clearpage\n\n".join(batches) + "\n"


def _floats(table: Table, suite: str, name: str) -> Iterator[str]:
    """A table that is too wide first has its cells broken into lines, and then goes on below itself."""
    lines, widths = _broken(table, tight=False)
    if sum(widths) > _PAGE:
        lines, widths = _broken(table, tight=True)
    kind = "table" if sum(widths) <= _COLUMN else "table*"  # which spans a page of two columns
    floats: list[list[list[str]]] = []
    for group in column_groups(table, widths, _WIDEST_TABLE):
        for tabular in _tabulars([[row[index] for index in group] for row in lines]):
            if not floats or _height(*floats[-1], tabular) > _LINES_PER_FLOAT:
                floats.append([])
            floats[-1].append(tabular)
    for index, tabulars in enumerate(floats):
        caption = f"{table.title} (continued)." if index else f"{table.title}. {table.note}".strip()
        yield "\n".join(
            [
                rf"\begin{{{kind}}}[htbp]",
                rf"\caption{{{_caption(caption)}}}" + rf"\label{{tab:{_slug(suite)}:{name}}}" * (not index),
                r"\footnotesize\setlength{\tabcolsep}{4pt}",
                *(line for tabular in tabulars for line in tabular),
                rf"\end{{{kind}}}",
            ]
        )


def _broken(table: Table, tight: bool) -> tuple[list[list[list[str]]], list[float]]:
    """The lines of each cell of the heading and the rows, as LaTeX; and the width of each column."""
    columns, widths = [], []
    for heading, *cells in zip(table.columns, *table.rows, strict=True):
        body = [_lines(cell, _WIDEST_CELL, tight) for cell in cells]
        width = max((size for lines in body for _, size in lines), default=0)
        top = _lines(heading, max(int(width), _WIDEST_HEADING) if tight else _WIDEST_CELL, tight)
        columns.append([[text for text, _ in lines] for lines in (top, *body)])
        widths.append(max([width, *(size for _, size in top)]) + _GAP)
    return list(map(list, zip(*columns, strict=True))), widths


def _lines(cell: str, width: int, tight: bool) -> list[tuple[str, float]]:
    """Each with its width."""
    if isinstance(cell, Number):
        point = rf"\textbf{{{escape(cell.point)}}}" if cell.bold else escape(cell.point)
        if tight and cell.interval:
            return [
                (point, _width(cell.point)),
                (rf"{{\scriptsize {escape(cell.interval)}}}", 0.9 * _width(cell.interval)),
            ]
        return [(f"{point} {escape(cell.interval)}".strip(), _width(cell))]
    lines = [""]
    for piece in _pieces(cell):
        if lines[-1] and len(lines[-1] + piece.rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return [(escape(line.strip()), _width(line.strip())) for line in lines]


@lru_cache(maxsize=4096)
def _pieces(text: str) -> list[str]:
    """Text may break after a space, after a comma that is not in a number, before a bracket, and in a long word."""
    words = re.split(r"(?<= )|(?<=,)(?! |\d{3}\b)|(?<=\w)(?=\[)", printable(text))
    return [piece for word in words for piece in textwrap.wrap(word, _WIDEST_CELL, drop_whitespace=False)]


def _caption(text: str) -> str:
    return "".join(escape(piece) + r"\allowbreak{}" * (piece[-1] != " ") for piece in _pieces(f"{text} ")).strip()


def _width(text: str) -> float:
    return sum(0.6 if char in " .,:[]()fijlt" else 1.5 if char in "=%mw" or char.isupper() else 1 for char in text)


def _height(*parts: Sequence[str]) -> float:
    """In lines of text. A rule or a space takes about half of one."""
    return sum(1 if line.endswith(r"\\") else 0.5 for lines in parts for line in lines)


def _tabulars(rows: Sequence[Sequence[list[str]]]) -> Iterator[list[str]]:
    """As many as the rows need, each under the heading."""
    heading, *body = [[" & ".join(line) + r" \\" for line in zip_longest(*row, fillvalue="")] for row in rows]
    parted = any(len(row) > 1 for row in body)
    parts: list[list[str]] = []
    for row in body:
        if not parts or _height(heading, parts[-1], row) > _LINES_PER_FLOAT:
            parts.append([])
        parts[-1] += [r"\addlinespace"] * (parted and bool(parts[-1])) + row
    for part in parts:
        yield [
            rf"\sbox0{{\begin{{tabular}}{{@{{}}{'l' * len(rows[0])}@{{}}}}",
            *(r"\toprule", *heading, r"\midrule", *part, r"\bottomrule"),
            r"\end{tabular}}",
            _SHRINK,
            r"\par\medskip\noindent\makebox[\linewidth]{\usebox0}",
        ]
