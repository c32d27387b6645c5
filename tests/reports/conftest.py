"""Real DuckDB files with made-up runs, and the programs that some tests need."""

import itertools
import json
import os
import shutil

import duckdb
import pytest

from benchmark_core.store.database import create_schema

PLAN = {"observation": "vector", "budget": 1000, "fingerprint": "f1", "stale": False, "plugin": "made-up"}
PLAN_KEYS = {*PLAN, "threshold", "reference_low", "reference_high", "params", "training_id"}
PLAN_KEYS |= {"environment_plugin", "environment_params", "settings"}


def insert(connection, table, rows):
    if rows:
        columns = connection.table(f"stored_data.{table}")
        shape = json.dumps([dict(zip(columns.columns, map(str, columns.types), strict=True))])
        connection.execute(
            f"INSERT INTO stored_data.{table} SELECT unnest(from_json(?, ?), max_depth := 2)", [json.dumps(rows), shape]
        )


def store_suite(connection, cells, suite="demo", baseline=None, scores=None, **common):
    """`cells` maps (algorithm, environment) to runs: each a final return, "failed", "pending" or a dict of columns.

    Unless a run gives its own `curve` of evaluations, it rises in a line from 0, with a mark every 250 steps.
    """
    plan = f"{len(connection.table('stored_data.plans')):02}"
    prefix = suite if suite not in {name for (name,) in connection.sql("SELECT suite FROM suites").fetchall()} else plan
    tables = {name: [] for name in ("planned_runs", "records", "evaluations", "episodes")}
    trained = {run_id for (run_id,) in connection.sql("SELECT run_id FROM stored_data.records").fetchall()}
    for (algorithm, environment), runs in cells.items():
        for seed, given in enumerate(runs):
            if not isinstance(given, dict):
                given = {"status": given} if isinstance(given, str) else {"final_return": float(given)}
            run = {**PLAN, "status": "completed", **common, **given}
            key = {"run_id": f"{prefix}-{len(tables['planned_runs']):04}"}
            labels = {"plan": plan, "algorithm": algorithm, "environment": environment, "seed": seed}
            planned = {name: run[name] for name in PLAN_KEYS & set(run)}
            tables["planned_runs"].append(key | labels | planned | {"position": len(tables["planned_runs"])})
            key = {"run_id": run.get("training_id", key["run_id"])}
            if run["status"] == "pending" or key["run_id"] in trained:
                continue
            trained.add(key["run_id"])
            marks = [*range(0, run["budget"], run.get("every", 250)), run["budget"]]
            line = [mark / run["budget"] * run["final_return"] for mark in marks] if "final_return" in run else [0.0]
            curve = run.get("curve", line)
            record = {"steps": run["budget"], "train_seconds": 2.0, "has_wins": True, "final_win_rate": 0.5}
            record |= {"provenance": {"python": "3.11.2", "packages": {"numpy": "2.0"}}, "replaced": False}
            if run["status"] == "failed":
                record["error"] = "Traceback (most recent call last):\n  ...\nValueError: boom"
            tables["records"].append(key | record | run)
            for mark, value in zip(marks, curve, strict=False):
                score = {"mean_return": value, "win_rate": 0.5, "capped": run.get("capped", 0)}
                tables["evaluations"].append(key | score | {"step": mark, "seconds": mark / 500})
            for step, value, won in run.get("episodes", zip(marks[1:], curve[1:], itertools.repeat(True))):
                tables["episodes"].append(key | {"step": step, "episode_return": value, "won": won})
    about = {"suite": suite, "baseline": baseline, "suite_text": f"name: {suite}", "is_tuning": False}
    insert(connection, "plans", [about | {"plan": plan, "scores": scores}])
    for table, rows in tables.items():
        insert(connection, table, rows)


@pytest.fixture(scope="session")
def database(tmp_path_factory):
    """Makes a lone database file, or adds a suite to one."""
    empty = tmp_path_factory.mktemp("schema") / "empty.duckdb"
    with duckdb.connect(empty) as connection:
        create_schema(connection)

    def make(cells=None, into=None, **options):
        path = into or shutil.copyfile(empty, tmp_path_factory.mktemp("results") / "results.duckdb")
        if cells:
            with duckdb.connect(path) as connection:
                store_suite(connection, cells, **options)
        return path

    return make


@pytest.fixture(scope="session")
def hostile_labels():
    return ["</script>", "50%_a&b", "a|b", "=1+1", "[bold]x[/bold]", "<img src=x onerror=alert(1)>", "a'b\"c\\{d}$γ字"]


@pytest.fixture(scope="session")
def hostile(database, hostile_labels):
    """Every hostile label names an algorithm; some also name the suite and the environments. One run has failed."""
    cells = {
        (label, environment): [place + seed / 10 for seed in range(5)]
        for environment in hostile_labels[:2]
        for place, label in enumerate(hostile_labels)
    }
    cells["=1+1", "</script>"][0] = {"status": "failed", "error": "ValueError: </pre><script>alert(1)</script>"}
    return database(cells, suite="../</title>&_%")


@pytest.fixture(scope="session")
def program():
    """Finds a program, or skips the test; where tools are required, fails it."""

    def find(*names):
        if path := next(filter(None, map(shutil.which, names)), None):
            return path
        (pytest.fail if os.environ.get("STEPMARK_REQUIRE_TOOLS") else pytest.skip)(f"{names[0]} is not installed")

    return find
