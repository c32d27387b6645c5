"""Finding plugins, sound or not."""

import pytest

PLUGIN = """
from benchmark_core import Algorithm, Params, hookimpl

class Mine(Algorithm):
    name = "mine"
    def learn(self, env): ...
    def act(self, batch): return [0] * len(batch)

@hookimpl
def register_algorithms():
    return [Mine]
"""
SUITE = {"steps": 5, "environments": ["basic"], "algorithms": ["mine"], "plugins": ["mine.py"]}


def test_an_installed_plugin_that_raises_on_import_spoils_nothing_else(lab):
    lab.install("broken", "raise ImportError('no such GPU library')")
    env = lab.install("sound", PLUGIN)
    listing = lab.command("list", env=env)
    assert listing.returncode == 0
    assert "ImportError: no such GPU library (broken.py, line 1)" in listing.stdout
    assert lab.command("run", lab.suite(SUITE | {"plugins": []}), env=env).returncode == 0


def test_two_plugins_of_one_name_are_never_chosen_between_silently(lab):
    lab.install("first", PLUGIN)
    env = lab.install("second", PLUGIN)
    refusal = lab.command("validate", lab.suite(SUITE | {"plugins": []}), env=env)
    assert refusal.returncode == 2
    assert (
        "first (first) each offer a different algorithm named mine" in refusal.stderr
        or "second (second) each" in refusal.stderr
    )
    assert "each offer a different" in lab.command("list", env=env).stdout


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("@hookimpl", "", "it has no hooks"),
        ("register_algorithms", "register_algorithm", "did you mean register_algorithms?"),
        ("[Mine]", "[Mine(None, None)]", "register the class itself"),
        ('name = "mine"', "", 'add name = "mine"'),
        ("def act", "def predict", "Mine must define act"),
        ('name = "mine"', 'name = "mine"\n    class Params: ...', "must be a subclass of benchmark_core.Params"),
        ("class Mine", "clas Mine", "SyntaxError"),
    ],
)
def test_a_mistake_in_a_local_plugin_is_named(lab, old, new, problem):
    lab.write("mine.py", PLUGIN.replace(old, new))
    (found,) = lab.problems(SUITE)
    assert "plugins.0: mine.py failed to load" in found
    assert problem in found
