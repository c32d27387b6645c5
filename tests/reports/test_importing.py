"""Outside scores: however their file was saved, they are read right or refused, and are kept like any results."""

import json
import re
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import benchmark_core as stepmark
from benchmark_core import InputError, import_scores, report
from benchmark_core.reporting.score_files import read_cells
from benchmark_core.reporting.score_table import check_scores
from benchmark_core.store.database import scratch_database

HEAD = "algorithm,environment,seed,step,return\n"
CLEAN = HEAD + "Café,CartPole-v1,0,10000,1234.5\nCafé,CartPole-v1,1,10000,-0.25\n"
ROWS = [("Café", "CartPole-v1", 0, 10000, 1234.5), ("Café", "CartPole-v1", 1, 10000, -0.25)]
RECORDS = [dict(zip(HEAD.strip().split(","), row, strict=True)) for row in ROWS]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SUITE = {"name": "mine", "seeds": 3, "steps": 100, "evaluation": {"every": 50, "episodes": 2}}
SUITE |= {"environments": {"cart": {"use": "gymnasium", "params": {"id": "CartPole-v1"}, "threshold": 5}}}
SUITE |= {"algorithms": ["random"]}


def read(content, name="scores.csv", decimal=None):
    with tempfile.TemporaryDirectory() as folder, closing(scratch_database()) as connection:
        (path := Path(folder, name)).write_bytes(content.encode() if isinstance(content, str) else content)
        check_scores(connection, read_cells(connection, path, Path(folder)), decimal)
        return connection.sql("SELECT algorithm, environment, seed, step, return FROM scores ORDER BY row").fetchall()


SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": GERMAN,
    "thousands": GERMAN.replace("10000", "10.000").replace("1234", "1.234"),
    "quoted thousands": CLEAN.replace("10000", '"10,000"').replace("1234.5", '"1,234.5"'),
    "spaces and a true minus": GERMAN.replace("1234", "1\u202f234").replace(";-", "; \u2212"),
    "a title and empty rows": "sep=;\nScores, by seed;;\n\n" + GERMAN.replace("\n", ";\r\n;;;;\r\n\r\n"),
    "other headings": CLEAN.replace(HEAD, " Algo ,ENV ID,Seed,Timesteps,Final Return,notes\n"),
    "labels in other case": CLEAN.replace("Café,CartPole-v1,1", "CAFE\u0301,cartpole-v1,1.0"),
    "a byte order mark": CLEAN.encode("utf-8-sig"),
    "Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "cp1252": GERMAN.encode("cp1252"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_a_spreadsheet_saves_it_reads_like_a_clean_one(form):
    assert read(SAVED[form]) == ROWS


def test_json_and_parquet_read_like_csv(tmp_path):
    assert read(json.dumps(RECORDS), "[a].json") == read("\n".join(map(json.dumps, RECORDS)), "a.jsonl") == ROWS
    (tmp_path / "a.csv").write_text(CLEAN, encoding="utf-8")
    duckdb.read_csv(str(tmp_path / "a.csv")).write_parquet(str(tmp_path / "a.parquet"))
    assert read((tmp_path / "a.parquet").read_bytes(), "a.parquet") == ROWS


@settings(max_examples=10)
@given(st.lists(st.floats(-1e7, 1e7), min_size=1, max_size=4), st.integers(0, 4), st.booleans(), st.booleans())
def test_a_number_is_read_as_it_was_meant_or_refused(values, digits, grouped, german):
    texts = [f"{value:{',' * grouped}.{digits}f}" for value in values]
    shown = [text.translate(str.maketrans(",.", ".,")) if german else text for text in texts]
    content = "algorithm;environment;seed;return\n" + "".join(f"a;e;{i};{text}\n" for i, text in enumerate(shown))
    try:
        rows = read(content)
    except InputError:
        rows = read(content, decimal="comma" if german else "point")
    assert [row[-1] for row in rows] == [float(text.replace(",", "")) for text in texts]


REFUSED = {
    "scores.csv:5: a duplicate of row 2 .Café on CartPole-v1, seed 0, step 10,000.": CLEAN
    + "\nCafé,CartPole-v1,0,1e4,3",
    ":2: the return 1.234 could be 1.234 or 1234; .*--decimal": "algorithm;environment;seed;return\na;e;0;1.234",
    ":4: more cells than headings": CLEAN + "a,e,0,1,2,5",
    ":2: more cells than headings": "algorithm,environment,seed,return,\na,e,0,12,5",
    ':5: a " opens a cell': "A title\n" + CLEAN + '"a,e,0,1,2\na,e,1,1,2\n',
    ":2: the step is '1.500'": HEAD + "a,e,0,1.500,487.250",
    ":4: it has no return; write nan": CLEAN + "a,e,0,1,",
    ":4: the return is '12 ± 3'": CLEAN + "a,e,0,1,12 ± 3",
    ":4: the seed is '0.5'; write a whole number": CLEAN + "a,e,0.5,1,2",
    ":4: it has no step, unlike the rest": CLEAN + "Café,CartPole-v1,2,,2",
    "no column seed among 'algorithm', 'environment', 'return'": "algorithm,environment,return\na,e,1",
    "'score' and 'mean_return' could each be the return": "algorithm,environment,seed,score,mean_return\na,e,0,1,2",
    "it has no rows": HEAD,
    "no column algorithm or": "",
    "a workbook": b"PK\x03\x04",
    "scores.csv: cannot be read": b"PAR1 cut short",
    "must be visible text": CLEAN + "a\x1b[2J,e,0,1,2",
    "at 10,001 different steps": HEAD + "".join(f"a,e,0,{step},1\n" for step in range(10_001)),
}


@pytest.mark.parametrize("message", REFUSED, ids=range(len(REFUSED)))
def test_what_could_be_misread_is_refused_with_its_row_and_cure(message):
    with pytest.raises(InputError, match=message):
        read(REFUSED[message])


def test_rows_past_the_limit_are_refused_and_never_dropped(monkeypatch):
    monkeypatch.setattr("benchmark_core.reporting.score_files.MOST_ROWS", 3)
    with pytest.raises(InputError, match="more rows than the limit of 3"):
        read(CLEAN + "\n\na,e,0,1,2")


def test_imports_are_marked_versioned_and_survive_a_rebuild_and_a_merge(lab):
    assert import_scores(lab.write("a.csv", CLEAN), name="paper").is_new
    assert not import_scores(lab.write("a.csv", GERMAN), name="paper").is_new
    import_scores(lab.write("a.csv", CLEAN.replace("-0.25", "7") + "bad,CartPole-v1,0,5,nan\n"), name="paper")
    query = "SELECT suite, status, final_return, imported, is_current FROM all_runs ORDER BY ALL"
    rows, both = lab.sql(query), report(["paper", "paper@1"])
    assert [(o.algorithm, o.imported, o.n_failed, o.runs[-1].final_return) for o in both.outcomes] == [
        ("paper/Café", True, 0, 7),
        ("bad", True, 1, None),
        ("paper@1/Café", True, 0, -0.25),
    ]
    assert both.comparisons[-1].verdicts[0].p_value < 1, "a seed that agrees makes no twins"
    assert lab.column("SELECT imported FROM evaluations") == [True] * 3
    (lab.results / "results.duckdb").unlink()
    assert stepmark.merge([lab.results], "joined").imports_added == 2
    for results in (lab.results, "joined"):
        assert (stepmark.sql(query, results), report(["paper", "paper@1"], results)) == (rows, both)
    for file in (lab.results / "imports").iterdir():
        file.write_bytes(b"damaged")
    assert len(stepmark.merge([lab.results], "other").damaged) == 2


def test_final_scores_match_by_id_and_never_pass_for_an_equal_budget(lab):
    lab.train(SUITE)
    rows = [f"dqn,{name},{seed},{400 + seed}\n" for name in ("cartpole-v1", "CartPol-v1") for seed in range(4)]
    file = lab.write("a.csv", "algorithm,environment,seed,return\n" + "".join(rows))
    with pytest.raises(InputError, match="holds a trained suite of that name"):
        import_scores(file, name="mine")
    ran = lab.command("import", file, "--name", "paper")
    assert ran.stdout == "paper: 8 runs imported\nAlgorithms: dqn\nEnvironments: cartpole-v1, CartPol-v1\n"
    assert "budgets of dqn are unknown" in ran.stderr
    assert "matches CartPol-v1; did you mean CartPole-v1?" in ran.stderr
    result = report(["mine", "paper"])
    own, imported, _ = result.outcomes
    assert (imported.environment, imported.budget, imported.threshold, own.threshold) == ("cart", None, None, 5)
    assert result.comparisons[0].unequal_budgets
    assert result.answer[0].startswith("On cart, after unknown budgets")
    for text in ("Imported: dqn.", "The budget of dqn is unknown", "match none of another suite: CartPol-v1 (paper)"):
        assert any(text in note for note in result.notes)
    for format in ("html", "table", "markdown", "latex", "csv", "json"):
        report(["mine", "paper"], format=format, output="out")
        text = Path("out").read_text(encoding="utf-8").lower()
        assert "imported" in text
        assert not re.search("unequal budgets|budgets are unequal", text)


def test_seeds_with_steps_of_their_own_make_one_curve(lab):
    import_scores(lab.write("a.csv", HEAD + "a,e,0,10,1\na,e,0,30,3\na,e,1,20,4\na,e,1,30,5\n"), name="paper")
    (outcome,) = report().outcomes
    assert (outcome.curves[0].steps, outcome.curves[0].mean) == ((10, 20, 30), (None, 2.5, 4))
    assert (outcome.budget, outcome.area_under_curve) == (30, None)


def test_a_suites_parquet_file_stands_in_for_it_and_may_ship_with_it(lab, monkeypatch):
    lab.train(SUITE | {"evaluation": SUITE["evaluation"] | {"max_episode_steps": 15}})
    trained = report("mine", output="mine.parquet").outcomes[0]
    monkeypatch.setattr("benchmark_suites.__file__", str(shutil.copy("suite.yaml", lab.folder / "mine.yaml")))
    (shipped,) = report("mine@shipped", "elsewhere").outcomes
    same = ("final_return", "area_under_curve", "median_steps_to_threshold", "budget", "settings", "provenance")
    assert [getattr(shipped, name) for name in same] == [getattr(trained, name) for name in same]
    assert [run.final_capped for run in shipped.runs] == [run.final_capped for run in trained.runs] != [0] * 3
    assert (shipped.imported, shipped.curves[0]) == (True, trained.curves[0])
    assert any("mine/random on cart = mine@shipped/random on cart" in n for n in report(["mine", "mine@shipped"]).notes)
    with pytest.raises(InputError, match="no suite named 'mina@shipped'; did you mean mine@shipped"):
        report("mina@shipped")
