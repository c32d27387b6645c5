import csv
import io
import json
import re
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from benchmark_core import report
from benchmark_reports.formats import csv as csv_format
from benchmark_reports.formats import latex, markdown
from benchmark_reports.presentation import tables

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def written(results, path):
    report(results=results, output=path)
    return path.read_text(encoding="utf-8")


def shown(text):
    """The text of each Markdown paragraph and cell, which must hold no markup but a bold score."""
    text = re.sub(r"\| \*\*([\d.]+)\*\* ", r"| \1 ", text)
    inlines = [token.children for token in GITHUB.parse(text) if token.type == "inline"]
    assert {child.type for children in inlines for child in children} <= {"text"}
    return ["".join(child.content for child in children) for children in inlines]


def test_json_is_unrounded_and_has_each_pair_in_both_directions(database, tmp_path):
    results = database({("a", "e"): [1 / 3, 1 / 7, 0.2], ("b", "e"): [0.1, 0.2, 0.4]})
    data = json.loads(written(results, tmp_path / "report.json"), parse_constant=pytest.fail)
    assert data["outcomes"][0]["final_return"] == vars(report(results=results).outcomes[0].final_return)
    assert data["outcomes"][0]["runs"][1]["final_return"] == 1 / 7
    forth, back = data["comparisons"][0]["verdicts"]
    assert (forth["algorithm"], forth["difference"]) == (back["other"], -back["difference"])
    chances = [row["probability_of_improvement"] for row in data["aggregates"]]
    assert chances[0]["b"]["low"] == 1 - chances[1]["a"]["high"]


def test_csv_keeps_labels_from_being_formulas_and_numbers_as_they_are(hostile, hostile_labels, database, tmp_path):
    rows = list(csv.DictReader(io.StringIO(written(hostile, tmp_path / "report.csv"))))
    assert {row["algorithm"] for row in rows} == set(hostile_labels) - {"=1+1"} | {"'=1+1"}
    assert [(row["rank"], row["final_return"]) for row in rows if row["n_failed"] == "1"] == [("", "")]
    [row] = csv.DictReader(io.StringIO(written(database({("a", "e"): [-1 / 3]}), tmp_path / "report.csv")))
    assert (float(row["final_return"]), row["observation"]) == (-1 / 3, "vector")


def test_markdown_shows_labels_as_text(hostile, hostile_labels, tmp_path):
    assert set(hostile_labels) <= set(shown(written(hostile, tmp_path / "report.md")))


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.text("ab1 \\`*_[]()<>|&~$#!:;-=.").map(str.strip))
def test_any_text_survives_a_markdown_cell(text):
    assert shown(f"| {markdown.escape(text)} |\n|---|") == [text]


def compiled(results, folder, pdflatex, packages="booktabs", body=r"\input{tables}", options=""):
    text = written(results, folder / "tables.tex")
    preamble = rf"\documentclass[{options}]{{article}}\usepackage{{{packages}}}"
    (folder / "paper.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}")
    command = [pdflatex, "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert ran.returncode == 0, ran.stdout[-2000:]
    assert not re.search("Float too large|Overfull|multiply defined", ran.stdout)
    return text


def test_latex_compiles_with_more_tables_and_rows_than_floats_hold(database, program, tmp_path):
    cells = {(name, f"e{place}"): [1, 2] for place in range(20) for name in ("ab" if place else "abcdefghijk")}
    text = compiled(database(cells), tmp_path, program("pdflatex"), "booktabs,graphicx")
    assert text.count(r"\begin{table") > 80
    assert "(continued)" in text


def test_latex_compiles_and_shows_labels_as_text(hostile, program, tmp_path):
    text = compiled(hostile, tmp_path, program("pdflatex"))
    for label in r"\textless{}/script\textgreater{}", r"50\%\_a\&b", r"a\textbar{}b", "=1+1", "{[}bold]x":
        assert f"\n{label}" in text


def test_a_paper_inputs_only_the_tables_that_it_needs_and_long_labels_fit(database, program, tmp_path):
    names = [f'q-learning[rate={{"start":0.{place},"end":0.05}},{"long_" * 9}name={place}]' for place in range(9)]
    cells = {(name, e): [-1e4 * place, 1, 2] for place, name in enumerate(names) for e in ("a_b", "a-b", "字")}
    results = database(cells, baseline=names[0])
    report(results=results, format="latex-files", output=tmp_path / "parts")
    parts = {path.stem: path.read_text(encoding="utf-8") for path in (tmp_path / "parts").glob("*.tex")}
    body = r"\input{parts/table-returns}\input{parts/table-across-3-environments-verdicts}"
    whole = compiled(results, tmp_path, program("pdflatex"), "booktabs,graphicx", body, "twocolumn")
    assert re.findall(r"newlabel\{(.*?)\}", (tmp_path / "paper.aux").read_text(encoding="utf-8")) == [
        "tab:demo:returns",
        "tab:demo:across-3-environments-verdicts",
    ]
    assert whole.startswith(parts["table-returns"])
    assert r"rate=0.8$\rightarrow$0.05" in parts["table-returns"]
    assert "long" not in parts["table-returns"].partition("tabular")[2]
    labels = re.findall(r"\\label\{tab:demo:(.*?)\}", whole)
    assert sorted(f"table-{label}" for label in labels) == sorted(parts)
    assert sum("final-policy" in label for label in labels) == 3


def test_a_folder_loses_an_earlier_reports_files_and_keeps_its_owners(database, tmp_path):
    results = database({(name, e): [1, 2] for name in "ab" for e in "ef"})
    report(results=results, format="latex-files", output=tmp_path)
    (tmp_path / "table-scales.tex").write_text("edited")
    (tmp_path / "copy.tex").write_bytes((tmp_path / "table-on-f-verdicts.tex").read_bytes())
    with pytest.warns(UserWarning, match="removed, since it was of an earlier report"):
        report(results=results, format="latex-files", output=tmp_path, only="e")
    assert {path.stem for path in tmp_path.glob("*.tex") if "-on-e-" not in path.stem} == {
        "table-returns",
        "table-scales",
        "copy",
    }
    assert "% --only left out 2 pairs" in (tmp_path / "table-returns.tex").read_text(encoding="utf-8")


def test_a_table_is_copied_as_latex_or_as_numbers_for_a_spreadsheet(database):
    result = report(results=database({("=a", "e"): [-1000 - 1 / 3] * 2, ("b", "e"): [1, "failed"], ("c", "e"): [0, 0]}))
    main, value = tables.main(result), str(-1000 - 1 / 3)
    assert list(csv.reader(io.StringIO(csv_format.render_table(main)))) == [
        ["Environment", "Steps", "'=a", "'=a low", "'=a high", "b", "c", "c low", "c high"],
        ["e", "1000", value, value, value, "1/2 failed", "0.0", "0.0", "0.0"],
    ]
    assert latex.render_table(main, result.suite) in latex.render(result)


def test_the_terminal_ends_with_the_answer_and_the_notes_that_could_change_it(database, tmp_path):
    slow = [{"final_return": 1 + seed / 10, "eval_seconds": 30, "stale": True} for seed in range(5)]
    results = database({("a", "e"): slow, ("b", "e"): [9, 9.1, 9.2, 9.3, 9.4]})
    remarks, answer, caveats = written(results, tmp_path / "report.txt").split("\n\n")[-3:]
    assert remarks.startswith("- Evaluation took most of the time: 150 s, against 20 s of training.")
    assert answer == report(results=results).answer[0]
    assert caveats == "* Stale runs, trained by code that has since changed: a on e.\n"


def test_the_failures_show_each_exceptions_own_line(database):
    error = "Traceback (most recent call last):\n  ...\nValueError: boom\nSee the manual"
    result = report(results=database({("a", "e"): [{"status": "failed", "error": error}]}))
    assert tables.failures(result).rows[0][-1] == "ValueError: boom"


def test_the_terminal_table_fits_80_columns_and_cuts_nothing(database, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    long, odd = "q-learning[learning_rate=0.1]", "[red]\x1b[2J"
    cells = {(long, "e"): [-1234.5, -1000, -900], (odd, "e"): [1, "failed", "pending"]}
    text = written(database(cells, threshold=-1100, observation="pixels"), tmp_path / "report.txt")
    assert max(map(len, text.splitlines())) <= 80
    for piece in long, "pixels", "-1,045 [-1,471, -618]", "1/3, 1 failed, 1 pending", r"[red]\x1b[2J", "3/3 at 0":
        assert piece in text


def test_labels_too_long_for_the_terminal_do_not_repeat_the_table_for_each_column(database, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    cells = {("q-learning[learning_rate=0.5,exploration_fraction=0.02]", "e"): [1, 2, 3]}
    assert written(database(cells, threshold=1), tmp_path / "report.txt").count("Algorithm") == 1


def test_every_table_of_algorithms_shows_the_observation(database, tmp_path):
    cells = {(name, place): [1, 2, 3 + len(name)] for name in ("dqn", "other") for place in "ef"}
    lines = written(database(cells, observation="pixels"), tmp_path / "report.md").splitlines()
    rows = [line for line in lines if line.startswith("|") and "dqn" in line][1:]
    assert any(line.endswith("Observations: pixels.") for line in lines)
    assert len(rows) > 10
    assert all("pixels" in row for row in rows)
