"""Reading a CSV, JSON or Parquet file of scores, as programs and spreadsheets write one, into a table of text."""

import csv
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb

from ..errors import InputError
from ..store.database import Connection

COLUMNS = {
    "algorithm": ("algorithm", "algo", "method", "agent"),
    "environment": ("environment", "env", "env_id", "task", "game"),
    "seed": ("seed",),
    "return": ("return", "final_return", "mean_return", "score"),
    "step": ("step", "steps", "timestep", "timesteps", "global_step"),
    "win_rate": ("win_rate",),
    "seconds": ("seconds",),
    "capped": ("capped",),
    "details": ("stepmark_details",),
}
"""The headings that each may have, the usual one first. The last four are read only in a file with details."""
REQUIRED = ("algorithm", "environment", "seed", "return")
MOST_BYTES = 500_000_000
MOST_ROWS = 10_000_000
_TITLE_LINES = 50
_SHAPE = "it needs a row for each run, with the columns algorithm, environment, seed, return and perhaps step"


@dataclass(frozen=True)
class ScoreFile:
    path: Path
    columns: frozenset[str]
    """Those of `COLUMNS` that it has."""
    separator: str | None = None
    """None unless it is CSV."""

    def place(self, row: int) -> str:
        return f"{self.path}:{row}" if self.separator else f"{self.path}: row {row}"


def read_cells(connection: Connection, path: Path, scratch: Path) -> ScoreFile:
    """Makes the table `cells`, with `row` and each of `COLUMNS`. DuckDB reads a copy, as a name may hold wildcards."""
    try:
        with path.open("rb") as stream:
            content = stream.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); name a CSV, JSON or Parquet file") from None
    if len(content) > MOST_BYTES:
        raise InputError(f"{path}: larger than the limit of {MOST_BYTES // 10**6} MB; keep fewer steps of each run")
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise InputError(f"{path}: it is a workbook or an archive; save the scores as CSV")
    copy, separator, skipped = scratch / "scores", None, 0
    try:
        if content.startswith(b"PAR1"):
            copy.write_bytes(content)
            table = connection.read_parquet(str(copy))
        elif path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
            copy.write_bytes(_text(content).encode())
            table = connection.sql("FROM read_json(?, maximum_depth = 1, sample_size = -1)", params=[str(copy)])
        else:
            separator, skipped, headings = _write_body(path, _text(content), copy)
            table = _csv(connection, copy, separator, len(headings))
        found = _columns(path, headings if separator else table.columns)
        if table.limit(1, offset=MOST_ROWS).fetchall():
            raise InputError(f"{path}: more rows than the limit of {MOST_ROWS:,}; keep fewer steps of each run")
        _keep(table, found, skipped, _width(headings, separator) if separator else None)
    except duckdb.Error as error:
        cause = " ".join(str(error).replace(str(copy), path.name).partition("Possible")[0].split())[:300]
        raise InputError(f"{path}: cannot be read ({cause}); {_SHAPE}") from None
    file = ScoreFile(path, frozenset(found), separator)
    [(count, overfull)] = connection.execute("SELECT count(*), min(row) FILTER (is_overfull) FROM cells").fetchall()
    if not count:
        raise InputError(f"{path}: it has no rows of scores; {_SHAPE}")
    if overfull:
        raise InputError(f'{file.place(overfull)}: more cells than headings; put a cell with {separator!r} in "quotes"')
    return file


def _text(content: bytes) -> str:
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        text = content.decode("cp1252", errors="replace")  # Excel's plain CSV
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _write_body(path: Path, text: str, copy: Path) -> tuple[str, int, list[str]]:
    """The headings are in the first line that names the most columns. Gives its separator, its number and its cells."""
    lines = text.split("\n", _TITLE_LINES)
    candidates = [
        (separator, number, next(csv.reader([line[:100_000].replace("\0", "")], delimiter=separator), []))
        for number, line in enumerate(lines[:_TITLE_LINES], 1)
        for separator in ",;\t|"
    ]
    separator, number, headings = max(candidates, key=lambda candidate: len(_headed(candidate[2])))
    _columns(path, headings)
    body = "\n".join(lines[number - 1 :]).rstrip("\n") + "\n"
    _check_quotes(path, body, separator, number)
    copy.write_bytes(re.sub(r"\n(?=\n)", f"\n{separator}", body).encode())  # DuckDB would not count an empty line
    return separator, number, headings


def _check_quotes(path: Path, body: str, separator: str, first: int) -> None:
    """DuckDB drops all the rows after a quote that is never closed."""
    reader = csv.reader(
        body.split("\n") if '"' in body else (), delimiter=separator, skipinitialspace=True, strict=True
    )
    done = 0
    try:
        for _ in reader:
            done = reader.line_num
    except csv.Error:
        raise InputError(
            f'{path}:{first + done}: a " opens a cell and does not end it; delete it, or close it'
        ) from None


def _csv(connection: Connection, copy: Path, separator: str, width: int) -> duckdb.DuckDBPyRelation:
    """With spare columns, in which a row that is too long shows."""
    return connection.read_csv(
        str(copy),
        columns={f"cell{index}": "VARCHAR" for index in range(width + len(COLUMNS))},
        sep=separator,
        quotechar='"',
        escapechar='"',
        header=True,
        auto_detect=False,
        null_padding=True,
        parallel=False,
    )


def _width(headings: Sequence[str], separator: str) -> int:
    """The cells that a row may fill. Between commas, one under no heading may be the decimals of the one before."""
    return max(place for place, heading in enumerate(headings, 1) if heading.strip() or separator != ",")


def _headed(headings: Sequence[str]) -> dict[str, list[int]]:
    """The places of the headings that stand for each column: the usual one, or else any other."""
    plain = [re.sub(r"[\s_-]+", "_", heading.strip().strip('"').casefold()) for heading in headings]
    places = {
        column: [i for i, heading in enumerate(plain) if heading in (names[:1] if column in plain else names)]
        for column, names in COLUMNS.items()
    }
    return {column: found for column, found in places.items() if found}


def _columns(path: Path, headings: Sequence[str]) -> dict[str, int]:
    found = _headed(headings)
    if "details" not in found:  # another program's may be in per cent, or count other time
        found = {column: places for column, places in found.items() if column not in ("win_rate", "seconds", "capped")}
    if missing := [column for column in REQUIRED if column not in found]:
        has = f" among {', '.join(map(repr, headings[:12]))[:300]}" if headings else ""
        raise InputError(f"{path}: there is no column {' or '.join(missing)}{has}; {_SHAPE}")
    for column, places in found.items():
        if len(places) > 1:
            rivals = " and ".join(repr(headings[place]) for place in places)
            raise InputError(f"{path}: {rivals} could each be the {column}; head only one of them {column}")
    return {column: place for column, (place,) in found.items()}


def _keep(table: duckdb.DuckDBPyRelation, found: dict[str, int], skipped: int, width: int | None) -> None:
    """Empty cells become NULL, and rows that have no others are dropped."""
    quoted = ['"' + name.replace('"', '""') + '"' for name in table.columns]
    readers = [" ->> '$'" if str(kind) == "JSON" else "::VARCHAR" for kind in table.types]
    texts = [f"file.{name}{reader}" for name, reader in zip(quoted, readers, strict=True)]
    cells = [f"nullif(trim({text}, e' \\t\u00a0'), '')" for text in texts]
    columns = [f'{cells[found[name]] if name in found else "NULL::VARCHAR"} AS "{name}"' for name in COLUMNS]
    spare = ", ".join(cells[width:]) if width else "NULL"
    columns += [f"row_number() OVER () + {skipped} AS row", f"coalesce({spare}) IS NOT NULL AS is_overfull"]
    numbered = table.set_alias("file").select(", ".join(columns))
    numbered.filter(f"coalesce({', '.join(REQUIRED)}, step) IS NOT NULL").create("cells")
