"""Each guard is removed in turn, from a copy of the source, and the test of its promise must then fail."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CORE, SB3 = "benchmark_core/", "benchmark_plugins/algorithms/sb3/"
METER, EVALUATION, TRAINER = (f"{CORE}training/{name}.py" for name in ("meter", "evaluation", "trainer"))
GUARDS = {
    "1: the budget gets past handlers": (
        METER, "StopLearning(BaseException)", "StopLearning(Exception)", "catches_every_exception",
    ),
    "1: copies are summed": (
        f"{CORE}training/metered.py", "admit(self._meter.copies)\n        step", "admit(1)\n        step",
        "summed_over_the_copies",
    ),
    "1: the harness seeds": (
        f"{CORE}training/metered.py", "first_seed, self._seed = self._seed, None", "first_seed = 1",
        "own_seed_is_ignored",
    ),
    "1: abandoned episodes count": (
        METER, "if self._lengths[lane]:", "if False:", "abandoned_episode",
    ),
    "1: no unmetered copy": (
        f"{CORE}training/learner_envs.py", "def __deepcopy__", "def _deepcopy", "no_unmetered_environment",
    ),
    "1: lanes share no stream": (
        f"{CORE}training/games.py", 'derive(seed, "training", copy)', "seed + copy", "share_a_stream",
    ),
    "1: a budget below one rollout": (
        METER, "target > self._settings.budget or not self._marks", "target > 2048", "below_one_rollout",
    ),
    "1: the plan warns of it": (
        "benchmark_plugins/algorithms/warnings.py", "first_update <= task.budget", "True", "will_never_update",
    ),
    "2: marks are never passed": (
        METER, "if self.steps + decisions > self._limit:", "if self.steps >= self._limit:", "marks_count_total_steps",
    ),
    "3: long episodes are awaited": (
        EVALUATION, "while active.size:", "while active.size == lanes.count:", "not_over_represented",
    ),
    "3: episodes are held out": (
        EVALUATION, '"evaluation", episode)', '"training", episode)', "training_never_meets",
    ),
    "3: returns are raw": (
        METER, "step.rewards.tolist()", "step.rewards.clip(-10, 10).tolist()", "returns_are_raw",
    ),
    "4: generators are put back": (
        f"{CORE}training/seeding.py", "restore.callback(_set_state, generator, _state(generator))", "pass",
        "leaves_training_untouched",
    ),
    "4: statistics are frozen": (
        EVALUATION, "(take(observations, rows))", "(take(observations, rows), True)", "does_not_move_the_statistics",
    ),
    "4: gSDE's noise is handed back": (
        f"{SB3}adapter.py", "vars(actor.action_dist).update(training)", "", "untouched_by_evaluation and sb3-sac",
    ),
    "5: globals are seeded": (
        TRAINER, 'seed_globals(job.seeds[0], "training", self._modules)', "", "whatever_the_jobs",
    ),
    "6: q-learning bootstraps": (
        "benchmark_plugins/algorithms/q_learning.py", "if not terminated:", "if not (terminated or truncated):",
        "test_q_learning and time_limit",
    ),
    "6: SB3 is told of time limits": (
        f"{SB3}vec_env.py", "not terminated[lane]", "False", "time_limit and sb3-dqn",
    ),
    "6: no transition crosses a reset": (
        f"{CORE}training/learner_envs.py", "take(last, lane)", "take(fresh, lane)", "crosses_a_reset",
    ),
    "7: the final policy scores": (
        f"{CORE}training/recording.py", "self.evaluations[-1]",
        "max(self.evaluations, key=lambda e: e[2].returns.mean())",
        "not_the_best",
    ),
    "8: no mean of survivors": (
        f"{CORE}store/views.sql", "bool_and(status != 'failed')", "true", "failed_run_shows",
    ),
    "8: a score must be finite": (
        METER, "if not np.isfinite(final :=", "if np.isnan(final :=", "score_that_is_not_finite",
    ),
    "a policy is saved with its statistics": (
        f"{CORE}training/saved_policy.py", "normalizer.load(folders)", "", "in_a_new_process",
    ),
    "records answer while the file is held": (
        f"{CORE}store/access.py", "load(connection := in_memory(), folder)", "connection = in_memory()",
        "holds_the_file and this",
    ),
    "1e-4 and 6e4 are numbers": (
        f"{CORE}suite/yaml.py", 'in ("int", "float", "bool", "null")', 'in ("int", "bool", "null")',
        "exponents_are_numbers",
    ),
    "duplicate keys are refused": (
        f"{CORE}suite/yaml.py", "elif key.value in own:", "elif False:", "names_its_line_and_cause and duplicate",
    ),
    "a broken plugin spoils nothing": (
        f"{CORE}discovery/registry.py", "except (Exception, SystemExit)", "except SystemExit", "raises_on_import",
    ),
}  # fmt: skip
TESTS = [f"tests/{folder}" for folder in ("training", "suite", "planning", "discovery", "execution", "store")]
TESTS += [f"tests/plugins/algorithms/test_{name}.py" for name in ("q_learning", "sb3")]


@pytest.mark.slow
@pytest.mark.parametrize("guard", GUARDS)
def test_without_the_guard_its_test_fails(tmp_path, guard):
    file, text, replacement, selection = GUARDS[guard]
    shutil.copytree(ROOT / "benchmark_core", tmp_path / "benchmark_core")
    shutil.copytree(ROOT / "plugins", tmp_path / "benchmark_plugins")
    source = (tmp_path / file).read_text(encoding="utf-8")
    assert text in source, "the guard has moved; say in GUARDS where it now is"
    (tmp_path / file).write_text(source.replace(text, replacement), encoding="utf-8")
    command = [sys.executable, "-m", "pytest", "-x", "-p", "no:cacheprovider", "-m", "not slow", "-k", selection]
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    result = subprocess.run([*command, *(ROOT / test for test in TESTS)], cwd=tmp_path, env=env, capture_output=True)
    assert result.returncode == pytest.ExitCode.TESTS_FAILED, result.stdout.decode()
