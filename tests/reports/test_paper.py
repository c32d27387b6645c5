"""The manual's example of a paper's results."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
from typer.testing import CliRunner

import benchmark_core as stepmark
from benchmark_core.cli.main import app

GUIDE = (Path(__file__).parents[2] / "docs" / "reports.md").read_text(encoding="utf-8")
EXAMPLE = GUIDE.partition("## A paper's results")[2].partition("\n## ")[0]


@pytest.mark.slow
def test_two_stored_suites_and_a_file_give_a_table_a_figure_and_a_verdict_without_training(lab, here, program):
    *files, commands, paper = re.findall(r"```\w+\n(.*?)```", EXAMPLE, re.DOTALL)
    for text in (*files, paper):
        lab.write(re.match(r"[#%] ([\w.]+)", text)[1], text)
    for suite in ("main.yaml", "ablation.yaml"):
        stepmark.run(suite, jobs=1)
    lab.write("main.yaml", files[0].replace("gamma: 0.0", "gamma: 0.99"))
    assert stepmark.run("main.yaml", jobs=1).trained == 0

    records = sorted(lab.results.glob("records/*"))
    for command in commands.splitlines():
        ran = CliRunner().invoke(app, shlex.split(command)[1:], catch_exceptions=False)
        assert ran.exit_code == 0, ran.output
    assert sorted(lab.results.glob("records/*")) == records

    table, verdict = (Path(f"{name}.tex").read_text(encoding="utf-8") for name in re.findall(r"input\{(.*)\}", paper))
    assert all(text in table for text in ("q-learning", "sarsa", "mported"))
    assert re.search(r"^main/q-learning.* & main@1/q-learning.* & better", verdict, re.MULTILINE)
    pdflatex = [program("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    compiled = subprocess.run(pdflatex, capture_output=True, text=True, errors="replace")
    assert compiled.returncode == 0, compiled.stdout[-2000:]
    assert "swept_gamma.pdf" in compiled.stdout.replace("\n", "")
