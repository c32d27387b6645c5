"""A run is trained by the code that it is recorded under, and goes stale when any of that code changes."""

import pytest

import benchmark_core as stepmark

pytestmark = pytest.mark.filterwarnings("ignore:.*Overriding environment")

PLUGIN = """
from benchmark_core import Algorithm, hookimpl

class Mine(Algorithm):
    name = "{name}"
    def learn(self, env):
        while True:
            env.reset()
            env.step(self.act([0])[0])
    def act(self, batch):
        import model
        return [model.choose() for _ in range(len(batch))]

@hookimpl
def register_algorithms(): return [Mine]
"""
GAME = """
import gymnasium as gym
from benchmark_core import Environment, hookimpl
from pathlib import Path

class Pay(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(2)
    def __init__(self, pay=1): self.pay = pay
    def reset(self, *, seed=None, options=None): return 0, {}
    def step(self, action): return 0, self.pay * 1, True, False, {}

class First(Environment):
    name = "game"
    def make(self): return Pay()
    def dependencies(self): return [self.folder / "easy/map.txt", self.folder / "hard/map.txt"]

class Second(First):
    def make(self):
        from maps.core import SIZE
        return Pay(SIZE)

@hookimpl
def register_environments():
    gym.register("Pay-v0", Pay, kwargs={"pay": 3})
    return [First]
"""


def suite_of(lab, *folders):
    plugins = [str(lab.write(f"{folder}/p.py", PLUGIN.format(name=folder))) for folder in folders]
    return {"plugins": [str(lab.toys), *plugins], "steps": 12, "environments": ["lottery"], "algorithms": list(folders)}


def test_two_authors_helpers_of_one_name_are_never_mixed_up(lab):
    for author, action in [("alice", 2), ("bob", 1)]:
        lab.write(f"{author}/model.py", f"def choose(): return {action}")
        lab.run(suite_of(lab, author))
        assert int(lab.value("SELECT final_return FROM runs")) == action
    (problem,) = lab.problems(suite_of(lab, "alice", "bob"))
    assert "its module model is hidden by alice" in problem


def test_a_live_process_trains_with_a_helper_as_it_is_now(lab):
    for action in (2, 1):
        lab.write("mine/model.py", f"def choose(): return {action}")
        lab.run(suite_of(lab, "mine"))
        assert int(lab.value("SELECT final_return FROM runs")) == action


def test_a_helpers_generator_carries_nothing_between_jobs_or_from_evaluation(lab):
    lab.write(
        "mine/model.py", "import numpy as np\nrng = np.random.default_rng(0)\ndef choose(): return rng.integers(3)"
    )
    suite, query = suite_of(lab, "mine"), "SELECT episode_return FROM episodes WHERE seed = 1 ORDER BY step"
    lab.run(suite | {"seeds": 2})
    after_another = lab.column(query)
    lab.run(suite | {"seeds": [1], "evaluation": {"episodes": 2}})
    assert lab.column(query) == after_another


@pytest.mark.parametrize(
    ("environment", "file", "old", "new"),
    [
        ("First", "game.py", "return [First]", "return [Second]"),
        ("First", "easy/map.txt", "1", "2"),
        ("Second", "maps/__init__.py", "1", "2"),
        ("registered", "game.py", "self.pay * 1", "self.pay * 2"),
        ("registered", "game.py", '"pay": 3', '"pay": 4'),
    ],
)
def test_an_edit_to_anything_that_defines_the_game_makes_runs_stale(lab, environment, file, old, new):
    sources = {"game.py": GAME.replace("[First]", "[Second]") if environment == "Second" else GAME}
    sources |= dict.fromkeys(["easy/map.txt", "hard/map.txt", "maps/__init__.py", "maps/core.py"], "SIZE = 1")
    for name, source in sources.items():
        lab.write(name, source)
    entry = {"use": "gymnasium", "params": {"id": "Pay-v0"}} if environment == "registered" else None
    suite = {"plugins": ["game.py"], "steps": 1, "environments": {"game": entry}, "algorithms": ["random"]}
    assert [lab.run(suite).trained for _ in range(2)] == [1, 0]
    lab.write(file, sources[file].replace(old, new))
    assert lab.run(suite).trained == 1


def test_a_game_from_a_library_has_that_librarys_version_in_its_fingerprint(lab):
    lab.write(
        "game.py", GAME.replace("return Pay()", "return gym.make('CartPole-v1')").replace("dependencies", "unused")
    )
    lab.train({"plugins": ["game.py"], "steps": 1, "environments": ["game"], "algorithms": ["random"]})
    assert '"game: gymnasium"' in next(lab.results.glob("records/*/*/run.json")).read_text()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("import argparse; X = argparse.Namespace(a=1)", "X.a = 2"),
        ("import functools; X = functools.cache(lambda: 1)", "X = functools.cache(lambda: 2)"),
        ("import functools; X = functools.partial(max, 1)", "X = functools.partial(max, 2)"),
        ("import pathlib; X = [pathlib.Path('a')]", "X[0] = pathlib.Path('b')"),
    ],
)
def test_a_notebooks_class_changes_with_the_objects_that_it_uses(before, after):
    from benchmark_core.identity.fingerprint import code_of

    cell = {"__name__": "__main__", "Algorithm": stepmark.Algorithm}
    exec(f"{before}\nclass Mine(Algorithm):\n    def act(self, batch): return X", cell)
    first = code_of(cell["Mine"]).parts
    assert code_of(cell["Mine"]).parts == first
    exec(after, cell)
    assert code_of(cell["Mine"]).parts != first
