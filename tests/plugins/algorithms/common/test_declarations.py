"""What the learners tell the plan, before anything trains."""

import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces
from pydantic import ValidationError

import benchmark_core as stepmark
from benchmark_core import Task
from benchmark_plugins.algorithms.dqn import Dqn
from benchmark_plugins.algorithms.ppo import Ppo
from benchmark_plugins.algorithms.sac import Sac

ROOT = Path(__file__).parents[4]
VECTOR, PIXELS, CHOICE = spaces.Box(-1, 1, (4,)), spaces.Box(0, 255, (64, 84, 3), np.uint8), spaces.Discrete(2)


def test_planning_imports_no_torch(lab):
    suite = lab.suite({"steps": 100, "environments": ["gridworld"], "algorithms": ["dqn", "ppo", "sac"]})
    program = "import sys, benchmark_core; benchmark_core.validate(sys.argv[1]); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program, suite]).returncode == 0


@pytest.mark.parametrize(
    ("algorithm", "observations", "actions", "cure"),
    [
        (Dqn, VECTOR, VECTOR, "use ppo or sac"),
        (Dqn, VECTOR, spaces.MultiDiscrete([2, 2]), "use ppo or sac"),
        (Sac, VECTOR, spaces.Box(-np.inf, np.inf, (1,)), "bounded"),
        (Ppo, VECTOR, spaces.Tuple([CHOICE, VECTOR]), "wrap"),
        (Ppo, VECTOR, spaces.Box(0, 3, (1,), np.int64), "wrap"),
        (Ppo, spaces.Dict(image=PIXELS, mission=spaces.Text(9)), CHOICE, "wrap"),
    ],
)
def test_a_task_that_cannot_work_is_refused_with_the_cure(algorithm, observations, actions, cure):
    assert cure in algorithm.unsupported(algorithm.Params(), Task(observations, actions, 1000, False))


@pytest.mark.parametrize(("name", "first_update"), [("dqn", 36), ("ppo", 64), ("sac", 36)])
def test_the_plan_warns_exactly_when_a_run_will_never_update(lab, echo, name, first_update):
    for steps in (first_update - 1, first_update):
        suite = echo(name, steps)
        warned = any("never update" in warning for warning in stepmark.validate(lab.suite(suite)).warnings)
        lab.train(suite)
        assert warned == (lab.value("SELECT count(*) FROM metrics") == 0) == (steps < first_update)


@pytest.mark.parametrize(("name", "setting"), [("dqn", "buffer_size"), ("ppo", "n_steps"), ("sac", "buffer_size")])
def test_a_run_that_cannot_fit_is_refused_with_the_setting_to_lower(lab, name, setting):
    suite = {"steps": 10**10, "environments": ["gridworld"], "algorithms": {name: {"params": {setting: 10**9}}}}
    (problem,) = lab.problems(suite)
    assert problem.endswith(f"lower {setting}")


@pytest.mark.parametrize(
    ("observations", "params", "small"),
    [(VECTOR, {}, True), (PIXELS, {}, False), (VECTOR, {"net_arch": [256, 256], "batch_size": 256}, False)],
)
def test_small_networks_stack_on_a_cpu_and_the_rest_prefer_a_gpu(observations, params, small):
    needs = Sac.needs(Sac.Params(**params), Task(observations, CHOICE, 1000, False))
    assert (needs.cpu_stack > 1, needs.prefers_gpu, needs.gpu_stack > 1) == (small, not small, True)


@pytest.mark.parametrize(
    "params",
    [{"ent_coef": value} for value in ("auto_0", "automatic", -1, "nan", True)] + [{"tau": 2}, {"batch_size": 0}],
)
def test_bad_values_are_refused_also_where_a_learner_has_its_own_default(params):
    with pytest.raises(ValidationError):
        Sac.Params(**params)


@pytest.mark.parametrize("name", ["dqn", "ppo", "sac"])
def test_the_settings_shown_in_the_docs_are_valid(lab, name):
    page = (ROOT / "docs" / "algorithms" / f"{name}.md").read_text(encoding="utf-8")
    entry = textwrap.indent(page.split("```yaml")[1].split("```")[0], "  ")
    (pair,) = stepmark.validate(lab.suite(f"steps: 5k\nenvironments: [gridworld]\nalgorithms:{entry}")).pairs
    assert pair.settings.observation == "pixels"


@pytest.mark.parametrize("suite", sorted((ROOT / "benchmarks" / "learners").glob("*.yaml")), ids=lambda file: file.stem)
def test_the_suites_behind_the_docs_figures_are_valid(suite):
    pytest.importorskip({"defaults": "Box2D", "minigrid": "minigrid"}.get(suite.stem, "gymnasium"))
    assert not stepmark.validate(suite).warnings
