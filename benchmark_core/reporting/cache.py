"""The comparison that ends `stepmark run`. It is kept with the results, so that a finished suite answers at once."""

import os
import shutil
import time
import warnings
from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from ..store.folder import ResultsFolder
from .reporter import Reporter


def comparison(suite: str, results: Path, plugins: Sequence[Path] = ()) -> str:
    """The table and the path of the page. Each is made again only when it is out of date."""
    reporter = Reporter(results, plugins)
    page = reporter.default_path(suite, reporter.format("html"))
    table = page.with_name(f".{page.stem}.{shutil.get_terminal_size().columns}.txt")
    changed = max([ResultsFolder(results).last_change(), *(file.stat().st_mtime_ns for file in plugins)])
    kept = {"table": table, "html": page}
    due = {name: file for name, file in kept.items() if not file.is_file() or file.stat().st_mtime_ns <= changed}
    began = time.time_ns()
    computed = reporter.compute(suite) if due else None
    texts = {name: str(reporter.format(name).render(computed)) for name in due if computed}
    shown = texts.get("table") or table.read_text(encoding="utf-8")
    try:
        for name, text in texts.items():
            reporter.write(text, due[name])
            os.utime(due[name], ns=(began, began))  # so that a run which another command stored meanwhile outdates it
    except InputError as error:  # the runs are safe, and the exit status is about them
        warnings.warn(f"{error} for `stepmark report`", stacklevel=1)
        return shown
    return f"{shown}\nReport: {page}\n"
