"""The manual's examples run, and its tables are the declarations'.

In an example, a block that begins with `# name.yaml` or `# name.py` is that file. Blocks of `sh`, `sql` and `python`
are run, in order; blocks of `console` and `py` are not.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import benchmark_core as stepmark
from benchmark_core.cli.main import app
from benchmark_core.discovery.listing import parameters
from benchmark_core.store.database import in_memory
from benchmark_core.suite import keys
from benchmarks.pages import markdown, rewritten

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
RUN_HERE = ["../README", "suites", "running", "tuning", "sql", "plugins", "environments", "built-ins", "api"]
RUN_HERE += ["algorithms/networks", "algorithms/variants", "checkpoints", "policies", "converting"]
"""The other pages' examples are run beside the tests of their subjects."""


def generated(kind, subject):
    if kind == "results":  # a benchmark writes those
        return None
    if kind == "tables":
        return "\n\n".join(map(sql_table, subject.split()))
    if kind == "keys":  # where a key has no plain default, its meaning says what leaving it out does
        found, shown = parameters(getattr(keys, subject)), dict.fromkeys(("", "null", "{}", "[]"), "")
    else:
        found, shown = stepmark.describe(subject).parameters, {"": "required"}
    return markdown(
        {kind[:-1].title(): f"`{p.name}`", "Default": shown.get(p.default, f"`{p.default}`"), "Meaning": p.description}
        for p in found
    )


def sql_table(name):
    """A column that means what it does in `runs` is described only there."""
    with in_memory() as connection:
        where = "WHERE schema_name = 'main' AND NOT internal AND"
        ((about,),) = connection.execute(f"SELECT comment FROM duckdb_views() {where} view_name = ?", [name]).fetchall()
        query = f"SELECT '`' || column_name || '`', data_type, comment FROM duckdb_columns() {where} table_name = ?"
        columns, of_runs = (connection.execute(query, [table]).fetchall() for table in (name, "runs"))
    shared = [column for column in columns if column in of_runs and name != "runs"]
    if shared:
        about += f"\n\nAs in `runs`: {', '.join(column[0] for column in shared)}."
    rows = (dict(zip(("Column", "Type", "Meaning"), each, strict=True)) for each in columns if each not in shared)
    return f"### `{name}`\n\n{about}\n\n{markdown(rows)}"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "<!-- end -->" in page.read_text("utf-8")], ids=lambda p: p.stem
)
def test_tables_are_the_declarations(page):
    text = page.read_text(encoding="utf-8")
    right = rewritten(text, generated)
    if os.environ.get("STEPMARK_WRITE_DOCS"):
        page.write_text(text := right, encoding="utf-8")
    assert text == right, "run make docs"


@pytest.mark.parametrize("name", RUN_HERE)
@pytest.mark.ci
def test_examples_run(lab, name):
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8"), re.DOTALL)
    assert blocks
    for language, code in blocks:
        if file := re.match(r"# (\S+\.(yaml|yml|py))\n", code):
            lab.write(file[1], code)
            assert file[2] != "yaml" or stepmark.validate(file[1]).n_runs
        elif language == "sql":
            assert lab.sql(code), code
        elif language == "python":
            subprocess.run([sys.executable, "-c", code], check=True)
        elif language == "sh":
            for line in code.splitlines():
                assert not app(shlex.split(line, comments=True)[1:], standalone_mode=False), line


def test_every_public_name_is_in_the_reference():
    reference = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in stepmark.__all__ if not re.search(rf"`{name}[`(]", reference)] == []
    assert all(getattr(stepmark, name) for name in stepmark.__all__)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.+)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], path
