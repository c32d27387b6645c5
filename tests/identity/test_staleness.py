"""Stale means stale: whatever can change a run's numbers is covered, and what cannot trains nothing."""

import json
import py_compile
import shutil
from pathlib import Path

import pytest

import benchmark_core as stepmark

FILES = {
    "games/__init__.py": """
        import dataclasses, gymnasium as gym
        @dataclasses.dataclass
        class Rules:
            bonus: int
        gym.register("Pay-v0", "games.factory:make", max_episode_steps=9, kwargs={"rules": Rules(1), "table": "t.txt"})
    """,
    "games/factory.py": """
        import importlib
        def make(**_): return importlib.import_module("games.shaping").Shape(importlib.import_module("games.pay").Pay())
    """,
    "games/shaping.py": """
        import gymnasium as gym
        class Shape(gym.RewardWrapper):
            def reward(self, reward): return reward * 1
    """,
    "games/pay.py": """
        import gymnasium as gym
        from . import a, b
        class Pay(gym.Env):
            observation_space = action_space = gym.spaces.Discrete(2)
            def reset(self, *, seed=None, options=None): return 0, {}
            def step(self, action): return 0, a.N - b.N, True, False, {}
    """,
    "games/a.py": "N = 1",
    "games/b.py": "N = 2",
    "nets.py": "class Encoder: width = 1",
    "mine.py": """
        from benchmark_core import Algorithm, ImportPath, Params, hookimpl
        RATES = [1, 2]
        class Inner(Params):
            depth: int = 1
        class Optional(Params):
            spare: int = 1
        class Settings(Params):
            optional: Optional | None = None
            rate: int = 1
            inner: Inner = Inner()
            start_from: str = "weights.txt"
            encoder: ImportPath = "nets.Encoder"
        class Mine(Algorithm):
            name, Params = "mine", Settings
            search = {"rate": RATES}
            def learn(self, env): pass
            def act(self, batch): return [0] * len(batch)
        @hookimpl
        def register_algorithms(): return [Mine]
    """,
    **dict.fromkeys(["t.txt", "weights.txt", "level.txt", "levels/one.txt", "data/day.txt", "notes.txt"], "1"),
    "levels/two.txt": "2",
}
SUITE = {
    "plugins": ["mine.py"],
    "steps": 1,
    "environments": {
        "pay": {
            "use": "gymnasium",
            "params": {"id": "games:Pay-v0", "mix": {"level.txt": 1}, "data": "data"},
            "files": ["levels/*.txt"],
        }
    },
    "algorithms": ["mine"],
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    import textwrap

    folder = tmp_path_factory.mktemp("trained")
    for name, text in FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))
    (folder / "suite.yaml").write_text(json.dumps(SUITE | {"seeds": 1}))
    assert stepmark.run(folder / "suite.yaml", folder / "results").completed == 1
    return folder


@pytest.fixture
def to_train(lab, trained):
    """In a copy of the project, which has therefore moved."""
    shutil.copytree(trained, lab.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    return lambda: sum(status.to_train for status in stepmark.dry_run("suite.yaml"))


@pytest.mark.parametrize(
    ("file", "old", "new", "stale"),
    [
        ("notes.txt", "1", "2", False),
        ("games/factory.py", "**_", "**others", True),
        ("games/shaping.py", "* 1", "* 2", True),
        ("games/__init__.py", "Rules(1)", "Rules(2)", True),
        ("t.txt", "1", "2", True),
        ("level.txt", "1", "2", True),
        ("levels/one.txt", "1", "3", True),
        ("weights.txt", "1", "2", True),
        ("data/day.txt", "1", "2", True),
        ("mine.py", "spare: int = 1", "spare: int = 2", True),
        ("nets.py", "1", "2", True),
        ("mine.py", "rate: int = 1", "rate: int = 2", True),
        ("mine.py", "[1, 2]", "[1, 2, 3]", False),
        ("mine.py", '{"rate": RATES}', '{"rate": Range(low=1, high=3)}\n    check_steps = 5', None),
        ("mine.py", "rate: int = 1", "rate: int = 1\n    added: float = 0.5", False),
        ("mine.py", "depth: int = 1", "depth: int = 1\n    added: bool = False", False),
    ],
)
def test_an_edit(to_train, file, old, new, stale):
    text = Path(file).read_text().replace(old, new)
    if stale is None:
        text = text.replace("RATES = [1, 2]\n", "from benchmark_core import Range\n")
    Path(file).write_text(text)
    assert to_train() == bool(stale)


def test_a_new_parameter_that_is_set_is_a_new_run(lab, to_train):
    lab.write("mine.py", Path("mine.py").read_text().replace("rate: int = 1", "rate: int = 1\n    added: int = 0"))
    lab.suite(SUITE | {"algorithms": {"mine": {"params": {"added": 1}}}})
    assert to_train() == 1


@pytest.mark.parametrize("names", [("levels/one.txt", "levels/two.txt"), ("games/a.py", "games/b.py")])
def test_it_matters_which_file_has_which_content(to_train, names):
    one, other = map(Path, names)
    first = one.read_text()
    one.write_text(other.read_text())
    other.write_text(first)
    assert to_train() == 1


def test_a_compiled_module_counts(lab, to_train):
    def compiled(number):
        py_compile.compile(lab.write("source.txt", f"N = {number}"), "games/a.pyc")

    Path("games/a.py").unlink()
    compiled(1)
    stepmark.run("suite.yaml")
    assert to_train() == 0
    compiled(5)
    assert to_train() == 1


def test_a_file_or_class_that_is_not_there_is_refused(lab, to_train):
    entry = {"files": ["absent/*.json"], "params": {"encoder": "nets.Decoder"}}
    with pytest.raises(stepmark.InputError) as refusal:
        stepmark.validate(lab.suite(SUITE | {"algorithms": {"mine": entry}}))
    assert "algorithms.mine.files.0: no file matches absent/*.json" in str(refusal.value)
    assert "algorithms.mine.params.encoder: cannot import nets.Decoder" in str(refusal.value)


def test_runs_from_before_a_change_to_the_harness_are_stale_and_flagged_if_kept(lab, monkeypatch, capsys):
    suite = {"steps": 5, "environments": ["clock"], "algorithms": ["constant"]}
    lab.train(suite)
    monkeypatch.setattr("benchmark_core.identity.codebase.PROTOCOL_VERSION", 99)
    assert lab.train(suite | {"seeds": 2}, keep_stale=True).trained == 1
    assert "Stepmark's seeding and evaluation changed" in capsys.readouterr().err
    assert any(note.startswith("Seeds trained by different code") for note in stepmark.report().notes)
