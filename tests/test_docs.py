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
from benchmark_core.suite import keys as model

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
RUN_HERE = ["../README", "suites", "running", "tuning", "sql", "plugins", "built-ins", "api"]
"""The other pages' examples are run beside the tests of their subjects."""


def markdown(header, rows):
    lines = [" | ".join(str(cell).replace("|", r"\|") for cell in row) for row in (header, *rows)]
    return "\n".join([f"| {lines[0]} |", "|" + "---|" * len(header), *(f"| {line} |" for line in lines[1:])])


def generated(kind, subject):
    if kind == "tables":
        return "\n\n".join(map(sql_table, subject.split()))
    found = parameters(getattr(model, subject)) if kind == "keys" else stepmark.describe(subject).parameters
    rows = [
        (f"`{p.name}`", "" if p.default in ("", "null", "{}", "[]") else f"`{p.default}`", p.description) for p in found
    ]
    return markdown([kind[:-1].title(), "Default", "Meaning"], rows)


def sql_table(name):
    with in_memory() as connection:
        where = "WHERE schema_name = 'main' AND NOT internal AND"
        ((about,),) = connection.execute(f"SELECT comment FROM duckdb_views() {where} view_name = ?", [name]).fetchall()
        query = f"SELECT '`' || column_name || '`', data_type, comment FROM duckdb_columns() {where} table_name = ?"
        columns = connection.execute(query, [name]).fetchall()
    if name in ("episodes", "evaluations", "metrics"):
        about, columns = (
            f"{about} It begins with `run_id`, `suite`, `algorithm`, `environment` and `seed`.",
            columns[5:],
        )
    return f"### `{name}`\n\n{about}\n\n{markdown(['Column', 'Type', 'Meaning'], columns)}"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "<!-- end -->" in page.read_text("utf-8")], ids=lambda p: p.stem
)
def test_tables_are_the_declarations(page):
    text = page.read_text(encoding="utf-8")
    block = r"(<!-- (\w+): (.+?) -->\n).*?(<!-- end -->)"
    right = re.sub(block, lambda found: f"{found[1]}{generated(found[2], found[3])}\n{found[4]}", text, flags=re.DOTALL)
    if os.environ.get("STEPMARK_WRITE_DOCS"):
        page.write_text(text := right, encoding="utf-8")
    assert text == right, "run make docs"


@pytest.mark.parametrize("name", RUN_HERE)
def test_examples_run(lab, name):
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8"), re.DOTALL)
    assert blocks
    for language, code in blocks:
        if file := re.match(r"# (\S+\.(yaml|py))\n", code):
            lab.write(file[1], code)
            assert language != "yaml" or stepmark.validate(file[1]).n_runs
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
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
