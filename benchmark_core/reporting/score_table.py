"""From a file's cells to checked scores. Whatever could be misread is refused, with its row."""

from collections.abc import Iterator

from ..errors import InputError
from ..plugin.text import printable
from ..store.database import Connection
from ..suite.keys import MOST_MARKS, MOST_RUNS
from .score_files import REQUIRED, ScoreFile

MARKS = {"point": (".", ","), "comma": (",", ".")}
"""For each value of --decimal: the decimal mark, and the other, which may separate thousands."""
_WHOLE, _DECIMAL = ("seed", "step", "capped"), ("return", "win_rate", "seconds")
_LABELS = ("algorithm", "environment")
_MOST_NAMED = 10


def check_scores(connection: Connection, file: ScoreFile, decimal: str | None) -> None:
    """Makes the table `scores` from `cells`."""
    if decimal not in (None, *MARKS):
        raise InputError(f"--decimal {decimal}: choose from {', '.join(MARKS)}")
    _refuse(_empty_cells(connection, file))
    decimal = decimal or _decimal_of(connection, file)
    _refuse(_bad_numbers(connection, file, decimal))
    numbers = [f"{_number(column, decimal)} AS {column}" for column in (*_WHOLE, *_DECIMAL)]
    labels = [f"{_spelling(column, file)} AS {column}" for column in _LABELS]
    connection.execute(f"CREATE TABLE scores AS SELECT row, details, {', '.join(labels + numbers)} FROM cells")
    _refuse(_bad_runs(connection, file))


def _refuse(found: Iterator[str]) -> None:
    if problems := list(found):
        raise InputError(*problems[:_MOST_NAMED], *["… and more"] * (len(problems) > _MOST_NAMED))


def _spelling(column: str, file: ScoreFile) -> str:
    """SQL for a label as it first appears, whatever its letter case. But a suite's labels may differ in that."""
    if "details" in file.columns:
        return column
    return f"""(
        SELECT arg_min(nfc_normalize(other.{column}), other.row) FROM cells AS other
        WHERE lower(nfc_normalize(other.{column})) = lower(nfc_normalize(cells.{column}))
    )"""


def _number(column: str, decimal: str) -> str:
    """SQL for a cell's value, or NULL if it is not a number with this decimal mark. The usual form is quicker."""
    mark, other = MARKS[decimal]
    gap = f"[{other} '\u2019\u00a0\u202f\u2009]".replace("'", "''")
    form = rf"(?i)[-+\x{{2212}}]?((\d*|[1-9]\d{{0,2}}({gap}\d{{3}})+)([{mark}]\d*)?(e[-+]?\d+)?|nan|inf(inity)?)"
    plain = f"translate(regexp_replace(cells.{column}, '{gap}', '', 'g'), '{mark}\u2212', '.-')"
    if column in _WHOLE:
        value = f"try_cast({plain} AS DECIMAL(28, 9))"
        value = f"if({value} % 1 = 0 AND {value} >= 0, try_cast({value} AS BIGINT), NULL)"
    else:
        value = f"try_cast({plain} AS DOUBLE)"
    usual, kind = (r"\d+", "BIGINT") if column in _WHOLE else (rf"-?\d+([{mark}]\d+)?", "DOUBLE")
    return f"""CASE
        WHEN regexp_full_match(cells.{column}, '{usual}') THEN try_cast(replace(cells.{column}, ',', '.') AS {kind})
        WHEN regexp_full_match(cells.{column}, '{form}') THEN {value}
    END"""


def _misfits(file: ScoreFile, decimal: str) -> dict[str, str]:
    """For each column of numbers, SQL that is true of a cell that is none."""
    columns = (column for column in (*_WHOLE, *_DECIMAL) if column in file.columns)
    return {column: f"cells.{column} IS NOT NULL AND {_number(column, decimal)} IS NULL" for column in columns}


def _decimal_of(connection: Connection, file: ScoreFile) -> str:
    """The mark with which more of the cells are numbers. 1.234 could be either, except between commas or in JSON."""
    columns = list(_misfits(file, "point"))
    anywhere = " OR ".join(f"contains({column}, $mark)" for column in columns)
    has_commas = connection.execute(f"FROM cells WHERE {anywhere} LIMIT 1", {"mark": ","}).fetchall()
    if not has_commas and file.separator in (",", None):
        return "point"
    misfits = {decimal: _count(connection, _misfits(file, decimal)) for decimal in MARKS}
    for column in columns if not any(misfits.values()) else ():
        point, comma = (_number(column, decimal) for decimal in MARKS)
        query = f"SELECT row, {column}, {point}, {comma} FROM cells WHERE {point} != {comma} ORDER BY row LIMIT 1"
        for row, text, one, other in connection.execute(query).fetchall():
            cure = "say which mark is the decimal one, with --decimal point or --decimal comma"
            raise InputError(f"{file.place(row)}: the {column} {text} could be {one:g} or {other:g}; {cure}")
    return min(misfits, key=misfits.__getitem__)


def _count(connection: Connection, conditions: dict[str, str]) -> int:
    query = f"SELECT count(*) FROM cells WHERE {' OR '.join(conditions.values())}"
    return int(connection.execute(query).fetchall()[0][0])


def _first_rows(connection: Connection, column: str, condition: str) -> list[tuple[int, str]]:
    query = f"SELECT row, {column} FROM cells WHERE {condition} ORDER BY row LIMIT {_MOST_NAMED + 1}"
    return connection.execute(query).fetchall()


def _empty_cells(connection: Connection, file: ScoreFile) -> Iterator[str]:
    """A run without a score is never dropped unasked: the others would be no fair sample."""
    cures = {"return": "write nan if the run failed, or delete the row"}
    for column in REQUIRED:
        for row, _ in _first_rows(connection, column, f"{column} IS NULL"):
            yield f"{file.place(row)}: it has no {column}; {cures.get(column, 'fill it in, or delete the row')}"
    for column in _LABELS:
        for label, row in connection.execute(f"SELECT {column}, min(row) FROM cells GROUP BY 1 ORDER BY 2").fetchall():
            if label and not label.isprintable():
                yield f"{file.place(row)}: the {column} {label[:80]!r} must be visible text on one line; rename it"


def _bad_numbers(connection: Connection, file: ScoreFile, decimal: str) -> Iterator[str]:
    for column, condition in _misfits(file, decimal).items():
        example = "a whole number from 0 up" if column in _WHOLE else f"a number, such as -12{MARKS[decimal][0]}5"
        for row, text in _first_rows(connection, column, condition):
            yield f"{file.place(row)}: the {column} is {text[:80]!r}; write {example}"


def _bad_runs(connection: Connection, file: ScoreFile) -> Iterator[str]:
    query = f"""
        SELECT algorithm, environment, seed, step, min(row, 2) FROM scores GROUP BY ALL HAVING count(*) > 1
        ORDER BY min(row) LIMIT {_MOST_NAMED + 1}
    """
    for algorithm, environment, seed, step, (first, again) in connection.execute(query).fetchall():
        which = printable(f"{algorithm} on {environment}, seed {seed}") + ("" if step is None else f", step {step:,}")
        cure = "delete one of them" + ", or add a column step if they are points of a curve" * (step is None)
        yield f"{file.place(again)}: a duplicate of row {first} ({which}); {cure}"
    query = """
        SELECT algorithm, environment, min(row) FILTER (step IS NULL), count(DISTINCT step), count(DISTINCT seed)
        FROM scores GROUP BY ALL ORDER BY min(row)
    """
    pairs = connection.execute(query).fetchall()
    for algorithm, environment, stepless, marks, _ in pairs:
        if marks and stepless:
            yield f"{file.place(stepless)}: it has no step, unlike the rest of {algorithm} on {environment}; add it"
        if marks > MOST_MARKS:
            cause = f"has scores at {marks:,} different steps, and the limit is {MOST_MARKS:,}"
            yield f"{file.path}: {algorithm} on {environment} {cause}; average them over spans of steps"
    if sum(seeds for *_, seeds in pairs) > MOST_RUNS:
        yield f"{file.path}: more runs than the limit of {MOST_RUNS:,}; import them in parts"
