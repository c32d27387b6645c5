"""The figures as files. Their values are read back from the drawings, by the ticks of their axes."""

import re
from dataclasses import replace
from xml.etree import ElementTree

import duckdb
import numpy as np
import pytest
from PIL import Image

from benchmark_core import Estimate, InputError, Trial, import_scores, report
from benchmark_reports.formats import figures

BARE = {"has_wins": False, "episodes": []}


def texts(file):
    return set(ElementTree.parse(file).getroot().itertext())


def marks(file, role):
    return [mark for mark in ElementTree.parse(file).iter() if mark.get("aria-roledescription") == role]


def position(mark):
    return tuple(map(float, re.match(r"translate\((.+?),(.+?)\)", mark.get("transform")).groups()))


def value_at(file, height):
    """In a figure of one panel."""
    axis = next(axis for axis in marks(file, "axis") if axis.get("aria-label").startswith("Y"))
    ticks, labels = (
        next(g for g in axis.iter() if f"role-axis-{part}" in g.get("class", "")) for part in ("tick", "label")
    )
    slope, start = np.polyfit([position(tick)[1] for tick in ticks], [float(label.text) for label in labels], 1)
    return pytest.approx(start + slope * height, abs=1.5 * abs(slope))


def lines(file):
    """The values along each line, from left to right, by its name."""
    return {
        line.get("aria-label"): [value_at(file, float(y)) for y in re.findall(r",([-\d.]+)", line.get("d"))]
        for line in marks(file, "line mark")
    }


def test_svg_figures_show_labels_as_text(hostile, hostile_labels, tmp_path):
    report(results=hostile, format="svg", output=tmp_path)
    assert {path.stem for path in tmp_path.glob("*.svg")} == {
        *("evaluation_return", "evaluation_win_rate", "training_return", "training_win_rate"),
        *("aggregates", "performance_profile", "probability_of_improvement"),
    }
    assert {*hostile_labels, "=1+1: 4/5, 1 failed"} <= texts(tmp_path / "evaluation_return.svg")
    assert "Left out" in (tmp_path / "aggregates.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(("budget", "title"), [(4000, "Steps"), (5000, "Steps (log scale)")])
def test_a_short_budget_is_not_squeezed_beside_a_long_one(database, tmp_path, budget, title):
    results = database({("a", "e"): [1, 2], ("b", "e"): [{"final_return": 3, "budget": budget}] * 2})
    report(results=results, format="svg", output=tmp_path)
    figure = ElementTree.parse(tmp_path / "evaluation_return.svg").getroot()
    assert title in set(figure.itertext())
    lines = [path.get("d") for path in figure.iter() if path.get("aria-roledescription") == "line mark"]
    ends = [float(line.split("L")[-1].split(",")[0]) for line in lines]
    assert min(ends) / max(ends) >= 0.25


def test_figures_come_as_pdf_and_png(database, tmp_path):
    results = database({("a", "e"): [{"final_return": 1, "has_wins": False, "episodes": []}]})
    report(results=results, output=tmp_path / "figures.pdf")
    report(results=results, output=tmp_path / "figures.png")
    assert (tmp_path / "figures" / "evaluation_return.pdf").read_bytes().startswith(b"%PDF")
    with Image.open(tmp_path / "figures" / "evaluation_return.png") as image:
        assert (0x00, 0x72, 0xB2) in {colour for _, colour in image.convert("RGB").getcolors(100_000)}


def test_figures_of_nothing_are_refused(database, tmp_path):
    with pytest.raises(InputError, match="no finished run"):
        report(results=database({("a", "e"): ["pending"]}), format="svg", output=tmp_path)


def test_a_sweep_is_drawn_against_each_parameter_with_the_others_held_fixed(database, tmp_path):
    cells = {
        (f"q[rate={rate},gamma={gamma}]", "e"): [
            BARE | {"final_return": rate + gamma * 100 + noise, "params": {"rate": rate, "gamma": gamma}}
            for noise in (-1, 0, 1)
        ]
        for rate in (30, 4, 10)
        for gamma in (0.5, 0.9)
    }
    cells["q[rate=30,gamma=0.9]", "e"][0] |= {"status": "failed"}
    report(results=database(cells), format="svg", output=tmp_path)
    assert lines(tmp_path / "swept_rate.svg") == {"q[gamma=0.5]": [54, 60, 80], "q[gamma=0.9]": [94, 100]}
    assert "q[gamma=0.9] at 30: 2/3, 1 failed" in texts(tmp_path / "swept_rate.svg")
    assert lines(tmp_path / "swept_gamma.svg")["q[rate=4]"] == [54, 94]


def test_an_environments_sweep_has_a_line_for_each_algorithm(database, tmp_path):
    cells = {
        (name, f"lake[size={size}]"): [BARE | {"final_return": level / size, "environment_params": {"size": size}}]
        for name, level in (("a", 80), ("b", 40))
        for size in (4, 8)
    }
    report(results=database(cells), format="svg", output=tmp_path)
    assert lines(tmp_path / "swept_environment_size.svg") == {"a": [20, 10], "b": [10, 5]}


def test_each_trial_of_tuning_is_a_point(database, tmp_path):
    found = report(results=database({("a", "e"): [BARE | {"final_return": 1}]}))
    scores = {1e-4: Estimate(3, None, None), 1e-3: Estimate(9, None, None), 1e-2: Estimate(5, None, None), 1: None}
    trials = tuple(Trial(0, {"rate": rate}, 100, score) for rate, score in scores.items())
    files = figures.render(replace(found, outcomes=(replace(found.outcomes[0], trials=trials),)), "svg")
    (file := tmp_path / "tuned.svg").write_bytes(files["tuned_rate.svg"])
    across, heights = zip(*map(position, marks(file, "point")), strict=True)
    assert [value_at(file, height) for height in heights] == [3, 9, 5]
    assert across[1] == pytest.approx(np.mean(across), abs=0.01)
    assert "rate (log scale)" in texts(file)


def test_a_logged_metric_has_a_figure_of_those_that_logged_it(database, tmp_path):
    results, name = database({(name, "e"): [BARE | {"final_return": 1}] for name in "ab"}), 'loss/"q\\'
    with duckdb.connect(results) as connection:
        rows = [("demo-0000", 500, name, 8), ("demo-0000", 1000, name, 2)]
        connection.executemany("INSERT INTO stored_data.metrics VALUES (?, ?, ?, ?)", rows)
    report(results=results, format="svg", output=tmp_path)
    [file] = tmp_path.glob("*logged_loss*")
    assert lines(file) == {"a": [8, 2]}
    assert texts(file) & {name, "a", "b"} == {name, "a"}


@pytest.mark.filterwarnings("ignore:.*budgets of f are unknown")
def test_imported_scores_are_marked_and_a_final_one_is_a_level_line(tmp_path):
    for name, text in {"curve": "step,return\nc,e,0,0,1\nc,e,0,50,7", "final": "return\nf,e,0,4\nf,e,1,6"}.items():
        (tmp_path / f"{name}.csv").write_text(f"algorithm,environment,seed,{text}\n")
        import_scores(tmp_path / f"{name}.csv", name=name, results=tmp_path / "results")
    report(["curve", "final"], tmp_path / "results", format="svg", output=tmp_path)
    file = tmp_path / "evaluation_return.svg"
    assert lines(file) == {"c": [1, 7]}
    assert [value_at(file, position(level)[1]) for level in marks(file, "rule mark")] == [5]
    for drawn in tmp_path.glob("*.svg"):
        assert {"c (imported)", "f (imported)"} & texts(drawn)
        assert not {"c", "f"} & texts(drawn)
