import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import benchmark_core
from benchmark_core import InputError, report
from benchmark_core.reporting.cache import comparison

CELLS = {("a", "e"): [1, 2, 3], ("b", "e"): [7, 8, 9]}
GUIDE = (Path(__file__).parents[2] / "docs" / "reports.md").read_text(encoding="utf-8")


def stepmark(*arguments, cwd, python=()):
    command = [sys.executable, *python, "-m", "benchmark_core", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8")


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A folder in which a small suite has really been run."""
    folder = tmp_path_factory.mktemp("project")
    suite = "name: quickstart\nseeds: 3\nsteps: 400\nevaluation: {every: 200, episodes: 2}\n"
    (folder / "small.yaml").write_text(suite + "environments: [basic]\nalgorithms: [random, q-learning]\n")
    ran = stepmark("run", "small.yaml", "--jobs", "1", cwd=folder)
    assert ran.returncode == 0, ran.stderr
    assert "On basic, after 400 steps" in ran.stdout
    assert (folder / ran.stdout.split("Report: ")[1].strip()).is_file()
    return folder


def test_a_real_suites_report_agrees_with_sql_and_with_its_lone_file(project):
    result = report(project / "small.yaml", project / "results")
    summary = benchmark_core.sql("SELECT mean_return FROM summary", project / "results")
    assert [o.final_return.value for o in result.outcomes] == pytest.approx([row["mean_return"] for row in summary])
    assert report(results=project / "results" / "results.duckdb") == result


def test_the_page_is_written_only_if_missing_or_out_of_date(project, capsys):
    page = project / "results" / "reports" / "quickstart.html"
    original = page.read_bytes()
    page.write_text("kept")
    print(comparison("quickstart", project / "results"))
    assert page.read_text() == "kept"
    os.utime(page, (0, 0))  # as if the command had been killed between its last run and its page
    print(comparison("quickstart", project / "results"))
    assert page.read_bytes() == original
    page.unlink()
    print(comparison("quickstart", project / "results"))
    assert page.read_bytes() == original
    assert capsys.readouterr().out.count(f"Report: {page}") == 3


@pytest.mark.ci
def test_the_guides_examples_work(project, monkeypatch, capsys):
    monkeypatch.chdir(project)
    script, plugin = examples("python")
    Path("extras.py").write_text(plugin)
    exec(script, {})
    assert "q-learning" in capsys.readouterr().out
    printed = [stepmark(*line.split("#")[0].split()[1:], cwd=project) for line in "".join(examples("sh")).splitlines()]
    assert [ran.stderr for ran in printed] == [""] * len(printed)
    assert printed[1].stdout.startswith("# quickstart")
    assert Path("figures/evaluation_return.pdf").is_file()
    assert r"\toprule" in Path("tables.tex").read_text(encoding="utf-8")
    assert printed[-1].stdout.startswith("On basic,")
    report(plugins=["extras.py"], output="with-section.html")
    assert "Longest training episode" in Path("with-section.html").read_text(encoding="utf-8")


def test_a_lone_file_is_only_read_and_torch_is_never_imported(database, tmp_path):
    results = database(CELLS, suite="../demo[steps=1000]")
    before = results.read_bytes()
    ran = stepmark("report", "--results", results, cwd=tmp_path, python=["-X", "importtime"])
    assert [path.name for path in tmp_path.iterdir()] == ran.stdout.split()
    assert (list(results.parent.iterdir()), results.read_bytes()) == ([results], before)
    assert not re.search(r"\| +(torch|scipy\.stats)$", ran.stderr, re.MULTILINE)


def test_bad_input_is_told_its_place_cause_and_cure(database, tmp_path):
    results = database(CELLS)
    (tmp_path / "file").touch()
    faults = {
        "no suite named 'dem'; did you mean demo": {"suite": "dem"},
        "no results of quickstart; run it, or name one of demo": {"suite": "quickstart"},
        "holds no results yet": {"results": database()},
        "there are no results here": {"results": tmp_path},
        "several suites; name one of demo, other": {"results": database(CELLS, into=database(CELLS), suite="other")},
        "unknown report format 'latx'; did you mean latex": {"format": "latx"},
        "suffix names no format; add --format": {"output": tmp_path / "report.docx"},
        "cannot write there": {"output": tmp_path / "file" / "report.html"},
        "would overwrite results": {"format": "csv", "output": results},
        "missing.py failed to load": {"plugins": [tmp_path / "missing.py"]},
    }
    for message, arguments in faults.items():
        with pytest.raises(InputError, match=message):
            report(**{"results": results, **arguments})
    ran = stepmark("report", "dem", "--results", results, cwd=tmp_path)
    assert (ran.returncode, ran.stdout, ran.stderr.count("\n")) == (2, "", 1)


def test_a_section_that_raises_costs_only_itself(database, tmp_path):
    plugin = tmp_path / "broken.py"
    plugin.write_text(examples("python")[1].replace("connection.execute", "connection.no_such_method"))
    with pytest.warns(UserWarning, match="left out the section longest"):
        result = report(results=database(CELLS), plugins=[plugin])
    assert (result.sections, result.algorithms) == ((), ("a", "b"))
