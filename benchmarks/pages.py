"""Markdown tables, and the generated blocks of the manual's pages.

A block is what stands between `<!-- KIND: NAME -->` and `<!-- end -->`. Benchmarks write the blocks of the kind
`results`, and `make docs` writes the others.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SPEED = ROOT / "docs" / "speed.md"
BLOCK = re.compile(r"<!-- (?P<kind>\w+): (?P<name>[^\n]+) -->\n(?P<text>.*?)\n?<!-- end -->", re.DOTALL)

Row = Mapping[str, str]
"""A table's cells, by the titles of their columns."""


def number(value: float, spec: str = ".2f") -> str:
    return f"{value:z{spec}}".replace("-", "−")


def markdown(rows: Iterable[Row]) -> str:
    """A table with every column that any row has."""
    rows = list(rows)
    columns = list(dict.fromkeys(column for row in rows for column in row))

    def line(cells: Iterable[str]) -> str:
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"

    body = (line(row.get(column, "") for column in columns) for row in rows)
    return "\n".join([line(columns), "|" + "---|" * len(columns), *body])


def rewritten(page: str, render: Callable[[str, str], str | None]) -> str:
    """The page's text with `render(kind, name)` in each block. Where that is None, the block stays as it is."""

    def replace(block: re.Match[str]) -> str:
        text = render(block["kind"], block["name"])
        return block[0] if text is None else f"<!-- {block['kind']}: {block['name']} -->\n{text}\n<!-- end -->"

    return BLOCK.sub(replace, page)


def fill(page: Path, blocks: Mapping[str, str]) -> None:
    """Replace those of the page's results that `blocks` names."""
    old = page.read_text(encoding="utf-8")
    new = rewritten(old, lambda kind, name: blocks.get(name) if kind == "results" else None)
    page.write_text(new, encoding="utf-8")


def recorded(name: str, page: Path = SPEED) -> list[Row]:
    """The rows of a table of results, as the page has them now."""
    for block in BLOCK.finditer(page.read_text(encoding="utf-8")):
        if (block["kind"], block["name"]) == ("results", name):
            lines = [re.split(r"(?<!\\)\|", line)[1:-1] for line in block["text"].splitlines()]
            cells = [[cell.strip().replace(r"\|", "|") for cell in line] for line in lines]
            return [dict(zip(cells[0], line, strict=True)) for line in cells[2:]]
    raise LookupError(f"{page} has no such block; add the lines <!-- results: {name} --> and <!-- end -->")


def record(name: str, rows: Iterable[Row], *, keys: int | None = None, page: Path = SPEED) -> None:
    """Print each row as it is measured, and then write the rows into a table of results.

    With `keys`, a row is known by that many leading cells. It replaces the row that has the same ones, or else goes
    last, and the other rows stay. Without `keys`, the rows replace the whole table.
    """
    recorded(name, page)  # a missing block should fail before minutes of measuring
    new = []
    for row in rows:
        print("; ".join(f"{column}: {cell}" for column, cell in row.items() if cell), flush=True)
        new.append(row)
    old = recorded(name, page) if keys else []
    table = {tuple(row.values())[:keys]: row for row in [*old, *new]}
    fill(page, {name: markdown(table.values())})
