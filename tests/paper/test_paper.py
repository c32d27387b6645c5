"""The study's suites are what docs/paper.md says they are, and its tables measure what they say."""

import math
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

import benchmark_core as stepmark
from benchmark_core import Estimate
from benchmark_plugins.environments.gridworld import DOWN, LEFT, RIGHT, UP, GridWorld
from benchmarks.pages import BLOCK
from benchmarks.paper import claims, frames
from benchmarks.paper.cells import spread
from benchmarks.paper.claims import FAILS, HOLDS, OPEN, Waits
from benchmarks.paper.study import PUBLISHED, SUITES, Progress, progress

ROOT = Path(__file__).parents[2]
NEVER = math.inf
DEEP = ("dqn", "sac", "ppo")


def text_of(suite):
    return YAML(typ="safe", pure=True).load(ROOT / "suites" / f"{suite}.yaml")


def settings_of(suite):
    return {pair.labels[::-1]: pair.settings for pair in stepmark.validate(suite).pairs}


def test_paper_has_the_published_budgets_and_observations():
    found = {key: settings for key, settings in settings_of("paper").items() if key[1] != "random"}
    assert {key: each.budget for key, each in found.items()} == {key: each.steps for key, each in PUBLISHED.items()}
    assert {key[1] for key, each in found.items() if each.observation == "pixels"} == set(DEEP)


@pytest.mark.parametrize("name", DEEP)
def test_a_unity_build_gets_the_same_settings(name):
    assert text_of("paper-unity")["algorithms"][name]["params"] == text_of("paper")["algorithms"][name]["params"]


def test_the_tuned_settings_are_among_equally_many_candidates():
    candidates, tuned = settings_of("paper-candidates").values(), settings_of("paper-tuned")
    for name in ("q-learning", *DEEP):
        tried, chosen = [each for each in candidates if each.algorithm == name], tuned["gridworld", name]
        effort = text_of("paper-tuned")["algorithms"][name]["per_environment"]["gridworld"]["tuned"]
        assert effort["trials"] == len(tried) == len(candidates) / 4
        assert effort["seeds"] == text_of("paper-candidates")["seeds"]
        assert (chosen.params, chosen.budget) in [(each.params, each.budget) for each in tried]
    assert len({tuned["gridworld", name].budget for name in DEEP}) == 1


def test_the_running_mean_is_of_a_hundred_whole_episodes(lab):
    params = {"exploration_fraction": 1, "learning_rate": 0.05}
    lab.train({"steps": 6000, "environments": ["basic"], "algorithms": {"q-learning": {"params": params}}})
    steps, returns = (lab.column(f"SELECT {name} FROM episodes ORDER BY step") for name in ("step", "episode_return"))
    means = np.convolve(returns, np.full(100, 0.01), "valid")
    firsts = tuple(steps[99 + np.flatnonzero(means >= level)[0]] for level in (0.5, 0.6))
    assert list(progress(lab.results, "suite", "training").values()) == [Progress(pytest.approx(means[-1]), firsts)]


def test_a_level_that_is_never_reached_counts_as_slowest(lab):
    lab.train({"steps": 5000, "evaluation": {"episodes": 100}, "environments": ["basic"], "algorithms": ["random"]})
    for source in ("training", "evaluation"):
        assert [each.steps for each in progress(lab.results, "suite", source).values()] == [(NEVER, NEVER)]
    assert spread([NEVER, 1500, 20_000]) == "20k (1.5k to never)"
    assert spread([NEVER, NEVER, 20_000]) == "never (20k to never)"


QUICK, SLOW = Waits([10, 11, 12, 13, 14], 60), Waits([100, 101, 102, 103, 104], 130)


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        (QUICK, SLOW, HOLDS),
        (SLOW, QUICK, FAILS),
        (QUICK, Waits([NEVER] * 5, 130), HOLDS),
        (QUICK.times(10), Waits([115, 118, 120, 122, 125], 600), OPEN),
        (Waits([NEVER] * 5, 130), Waits([NEVER] * 5, 250), OPEN),
        (Waits([NEVER] * 5, 60), SLOW, OPEN),  # with 130 steps the first might have won
        (SLOW, Waits([NEVER] * 5, 60), OPEN),
    ],
)
def test_a_verdict_claims_nothing_past_a_budget(first, second, verdict):
    assert claims.sooner([(first, second)]) == [verdict]


def test_a_verdict_needs_the_whole_interval_and_every_part():
    estimates = [Estimate(0.7, 0.6, 0.8), Estimate(0.7, 0.4, 1), Estimate(0.2, 0, 0.4), Estimate(0.7, None, None)]
    assert [claims.side(each, 0.5, HOLDS, FAILS) for each in estimates] == [HOLDS, OPEN, FAILS, OPEN]
    assert [claims.both(parts) for parts in ([HOLDS, HOLDS], [HOLDS, OPEN], [OPEN, FAILS])] == [HOLDS, OPEN, FAILS]


GAME = GridWorld(GridWorld.Params(), "pixels")


@given(st.permutations(range(25)))
def test_shortest_moves_go_towards_the_goal_and_round_the_obstacle(cells):
    agent, goal, obstacle = (complex(*divmod(cell, 5)) for cell in cells[:3])

    def distance(cell):
        def length(way):
            return abs(way.real) + abs(way.imag)

        straight = cell.real == goal.real or cell.imag == goal.imag
        blocked = straight and length(obstacle - cell) + length(goal - obstacle) == length(goal - cell)
        return length(goal - cell) + 2 * blocked

    neighbours = {UP: agent - 1, DOWN: agent + 1, LEFT: agent - 1j, RIGHT: agent + 1j}
    free = {move: c for move, c in neighbours.items() if 0 <= c.real < 5 and 0 <= c.imag < 5 and c != obstacle}
    best = {move for move, cell in free.items() if distance(cell) == distance(agent) - 1}
    assert frames.shortest_moves(GAME, GAME.position(*cells[:3])) == best


def shrunk(keys):
    if not isinstance(keys, dict):
        return keys
    small = {"steps": 48, "evaluation": {"every": 48, "episodes": 1, "max_episode_steps": 2}}
    return {key: small.get(key) or shrunk(value) for key, value in keys.items()}


@pytest.mark.slow
def test_one_command_fills_the_page_from_the_results(lab):
    (lab.folder / "docs" / "images").mkdir(parents=True)
    pages = [shutil.copy(ROOT / name, lab.folder / name) for name in ("README.md", "docs/paper.md", "docs/speed.md")]
    before = [page.read_text(encoding="utf-8") for page in pages]
    boards = {"agent": [[0, 0], [4, 4]], "goal": [[0, 1], [2, 2]], "obstacle": [[3, 3], [1, 0]]}
    pictures = GAME.observe(GAME.position(*(np.array(cells) @ [5, 1] for cells in boards.values())))
    np.savez("frames.npz", frames=pictures, **{piece: np.uint8(cells) for piece, cells in boards.items()})

    def command():
        arguments = [lab.results, "--project", lab.folder, "--frames", lab.folder / "frames.npz"]
        return subprocess.run([sys.executable, "-m", "benchmarks.paper", *arguments], cwd=ROOT, capture_output=True)

    for suite in SUITES:
        seeds = {} if suite == "paper-candidates" else {"seeds": 2}
        lab.suite(shrunk(text_of(suite)) | {"seeds": text_of(suite)["seeds"]} | seeds, f"{suite}.yaml")
        stepmark.run(f"{suite}.yaml", only="random" if suite == "continuous" else ())
    refusal = command()
    assert (refusal.returncode, b"run `stepmark run continuous`" in refusal.stderr) == (2, True)
    assert [page.read_text(encoding="utf-8") for page in pages] == before

    stepmark.run("continuous.yaml")
    assert (done := command()).returncode == 0, done.stderr.decode()
    after = [page.read_text(encoding="utf-8") for page in pages]
    assert [BLOCK.sub("", text) for text in after] == [BLOCK.sub("", text) for text in before]
    old, new = ({name: table for _, name, table in BLOCK.findall("".join(texts))} for texts in (before, after))
    ours = {"headline", "study-time", *(name for _, name, _ in BLOCK.findall(before[1]))}
    assert {name for name in new if new[name] != old[name]} == ours
    counts = re.findall(r"\| (\*\*.*?) \| (\*\*.*?) \|", new["frames"])
    assert len(counts) == 6
    assert all(recorded == drawn for recorded, drawn in counts)
    assert all((lab.folder / "docs" / image).exists() for image in re.findall(r"\((images/.*?)\)", before[1]))
