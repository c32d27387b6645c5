"""A file's results are its own."""

import shutil

import pytest

import benchmark_core as stepmark

pytestmark = pytest.mark.usefixtures("here")


def suite(lab, folder, pay, **keys):
    (lab.folder / folder).mkdir(exist_ok=True)
    clock = {"params": {"reward": pay}}
    return lab.suite(
        {"steps": 5, "environments": {"clock": clock}, "algorithms": ["random"], **keys}, f"{folder}/s.yaml"
    )


def score(file, results="results"):
    return stepmark.report(file, results).outcomes[0].final_return.value


def test_two_files_with_one_stem_keep_their_own_results_also_when_the_project_moves(lab, capsys):
    files = [suite(lab, "easy", 1), suite(lab, "hard", 2)]
    assert [stepmark.run(file).suite for file in files] == ["s", "hard/s"]
    assert "are named hard/s" in capsys.readouterr().err
    assert [stepmark.run(file).trained for file in reversed(files)] == [0, 0]
    assert [score(file) for file in files] == [score(file, "results/results.duckdb") for file in files] == [5, 10]
    shutil.move("results", "archive/results")
    assert [stepmark.run(file, "archive/results").trained for file in reversed(files)] == [0, 0]


def test_a_file_that_was_edited_or_never_run_gets_no_other_files_numbers(lab):
    stepmark.run(file := suite(lab, "easy", 1))
    file.write_text(f"# A comment is no edit.\n{file.read_text()}")
    assert score(file) == 5
    with pytest.raises(stepmark.InputError, match="holds no results of"):
        score(suite(lab, "hard", 1))
    with pytest.raises(stepmark.InputError, match=r"not as it was when s was last run.*stepmark report s"):
        score(suite(lab, "easy", 3))
    assert score("s") == 5


def test_two_files_that_ask_for_one_name_share_it_aloud(lab, capsys):
    for folder, pay in (("easy", 1), ("hard", 2)):
        stepmark.run(suite(lab, folder, pay, name="shared"))
    assert "shared was last run from easy" in capsys.readouterr().err
    with pytest.raises(stepmark.InputError, match="not as it was"):
        score("easy/s.yaml")
