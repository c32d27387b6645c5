"""ML-Agents' own trainers, under the harness."""

import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
import pytest
import torch

import benchmark_core as stepmark
from benchmark_core.training import launching, resuming
from benchmarks.unity.loopback import free_port

pytestmark = pytest.mark.usefixtures("python")
POSIX = pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")

SMALL = {"network_settings": {"hidden_units": 8, "num_layers": 1}, "time_horizon": 8, "summary_freq": 50}
PPO = SMALL | {"hyperparameters": {"buffer_size": 32, "batch_size": 16, "num_epoch": 1}}
SAC = SMALL | {"hyperparameters": {"batch_size": 16, "steps_per_update": 20}}
MEMORY = {"network_settings": {"hidden_units": 8, "num_layers": 1, "memory": {"sequence_length": 4, "memory_size": 8}}}
PENDULUM = {"use": "gymnasium", "params": {"id": "Pendulum-v1"}, "evaluation": {"max_episode_steps": 10}}
GRID = {"use": "gridworld", "params": {"size": 3, "action_mask": True}, "evaluation": {"max_episode_steps": 10}}
FILE = "behaviors:\n  Ball:\n    trainer_type: ppo\n    hyperparameters: {buffer_size: 32, batch_size: 16}\n"


def suite_of(config=PPO, game=GRID, steps=120, name="mlagents-ppo", entry=None, **params):
    algorithm = {"params": {"config": config, "n_envs": 3, **params}, **(entry or {})}
    evaluation = {"every": steps, "episodes": 3}
    return {"steps": steps, "evaluation": evaluation, "environments": {"game": game}, "algorithms": {name: algorithm}}


def stand_in(*args):
    return {"use": "unity", "params": {"player": "stepmark-stand-in", "args": [*args, "--areas", "3"]}}


def last(lab, name):
    return lab.value("SELECT last(value ORDER BY step) FROM metrics WHERE name = ?", name)


def weights(lab):
    (file,) = lab.results.glob("records/*/*/policy/actor.npz")
    with np.load(file) as arrays:
        return {name: array.tolist() for name, array in arrays.items()}


def warnings_of(lab, suite):
    with lab.in_this_process():
        return "\n".join(stepmark.validate(lab.suite(suite)).warnings)


def train_with_a_crash(lab, suite):
    suite, save = suite | {"checkpoint_seconds": 1e-9}, resuming.Checkpointer._save

    def crash_halfway(checkpointer, steps):
        if steps == suite["steps"] // 2:
            save(checkpointer, steps)
            raise RuntimeError("crashed")

    with patch.object(resuming.Checkpointer, "_save", crash_halfway):
        assert lab.run_here(suite).errors
        lab.train(suite)


def test_it_counts_what_the_meter_does_and_its_schedules_end_at_the_budget(lab):
    lab.train(suite_of(PPO | {"max_steps": 10, "summary_freq": 1}, steps=301, learning_rate=0.01))
    assert lab.value("SELECT steps FROM runs") == last(lab, "Step") + last(lab, "Steps in Open Trajectories") == 300
    rates = lab.sql("SELECT step, value FROM metrics WHERE name = 'Policy/Learning Rate'")
    assert len(rates) > 5
    assert all(row["value"] == pytest.approx(0.01 * (1 - row["step"] / 301), abs=0.0012) for row in rates)


@pytest.mark.slow
@pytest.mark.parametrize(("truncates", "value"), [(False, 1), (True, 2)])
def test_it_looks_past_a_time_limit_and_not_past_an_end(lab, truncates, value):
    game = {"use": "clock", "params": {"lengths": [1], "truncates": truncates, "blind": True}}
    lab.train(suite_of(PPO, game, steps=450, learning_rate=0.1, gamma=0.5))
    assert last(lab, "Policy/Extrinsic Value Estimate") == pytest.approx(value, abs=0.25)


@pytest.mark.parametrize(
    "case",
    [
        {"config": PPO | MEMORY, "entry": {"observation": "pixels"}, "steps": 60},
        {"config": SAC, "game": PENDULUM, "name": "mlagents-sac"},
    ],
    ids=["pictures, masks and memory", "continuous actions"],
)
def test_a_run_repeats_however_it_is_evaluated_or_interrupted_and_its_policy_replays(lab, case):
    suite = suite_of(**case)
    lab.train(suite)
    expected, metrics = weights(lab), lab.sql("SELECT step, name, value FROM metrics ORDER BY ALL")
    shutil.rmtree(lab.results)

    train_with_a_crash(lab, suite | {"evaluation": {"every": 20, "episodes": 3, "deterministic": False}})
    assert (weights(lab), lab.value("SELECT resumes FROM runs")) == (expected, 1)
    assert lab.sql("SELECT step, name, value FROM metrics ORDER BY ALL") == metrics
    replay = lab.replay(lab.value("SELECT run_id FROM runs"))
    assert replay.mean_return == replay.stored_return


@pytest.mark.slow
def test_where_the_game_cannot_go_on_it_loses_only_its_open_trajectories(lab):
    train_with_a_crash(lab, suite_of(PPO | MEMORY, stand_in("--observation", "vector")))
    assert lab.sql("SELECT steps, resumes, dropped_episodes > 0 AS dropped FROM runs") == [
        {"steps": 120, "resumes": 1, "dropped": True}
    ]
    lost = 120 - last(lab, "Step") - last(lab, "Steps in Open Trajectories")
    assert 0 < lost < 3 * PPO["time_horizon"]


def test_no_library_of_stepmarks_is_part_of_its_fingerprint(lab):
    with lab.in_this_process():
        (pair,) = stepmark.validate(lab.suite(suite_of(game={"use": "clock"}))).pairs
    assert pair.code.versions == {}
    assert any(name.endswith("remote/training.py") for name in pair.code.parts)


def test_a_loaded_policy_remembers_an_episode_and_forgets_it_at_the_next(lab):
    lab.write("ball.yaml", FILE + "    network_settings: {memory: {sequence_length: 4, memory_size: 8}}\n")
    lab.train(suite_of("ball.yaml", PENDULUM, steps=60) | {"plugins": []})
    (lab.folder / "ball.yaml").unlink()
    policy, seen = stepmark.load_policy(lab.value("SELECT run_id FROM runs"), lab.results), np.ones((2, 3), np.float32)
    first, second = policy(seen), policy(seen, episode_starts=[True, False])
    assert first[1] == first[0] == second[0] != second[1]


def test_a_run_from_elsewhere_does_not_name_the_program_that_loads_it(lab, python, monkeypatch):
    lab.train(suite_of(steps=9, python=str(python)) | {"plugins": []})
    run_id = lab.value("SELECT run_id FROM runs")
    monkeypatch.setenv("STEPMARK_MLAGENTS", "nowhere")
    assert stepmark.load_policy(run_id, lab.results)
    for variable, folder in lab.home("another user").items():
        monkeypatch.setenv(variable, folder)
    with pytest.raises(stepmark.InputError, match=r"no Python environment at .*nowhere"):
        stepmark.load_policy(run_id, lab.results)


def test_an_edit_to_its_file_makes_a_run_stale(lab):
    suite, trained = suite_of("configs\\ball.yaml", steps=9), []
    for text in (FILE, FILE, FILE.replace("16", "8")):
        lab.write("configs/ball.yaml", text)
        lab.train(suite)
        trained.append(len(list(lab.results.glob("records/*/*"))))
    assert trained == [1, 1, 2]


def test_what_a_file_has_that_is_not_used_is_said(lab):
    rest = """
        env_settings: {num_envs: 4, env_path: Ball}
        engine_settings: {time_scale: 5}
        torch_settings: {device: cuda}
        checkpoint_settings: {resume: true}
        environment_parameters: {mass: {sampler_type: uniform, sampler_parameters: {min_value: 1, max_value: 2}}}
    """
    lab.write("ball.yaml", FILE + "    max_steps: 5e5\n    threaded: true" + rest.replace("\n        ", "\n"))
    said = warnings_of(lab, suite_of("ball.yaml", steps=30))
    expected = ["max_steps of 500,000 becomes the budget, 30", "threaded is turned off", "env_settings (env_path, num"]
    expected += [
        "engine_settings (time_scale)",
        "(device)",
        "(resume)",
        "parameters (mass) are not sent",
        "never update",
    ]
    assert [each for each in expected if each not in said] == []
    assert warnings_of(lab, suite_of()) == ""


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (FILE + "  Cube: {}", "several behaviours; set the parameter behavior to one of Ball, Cube"),
        (FILE.replace("ppo", "sac"), "its trainer_type is sac; give it ppo's settings, or use mlagents-sac"),
        (FILE + "    self_play: {window: 5}", "self_play needs opposing teams"),
        (FILE + "    init_path: old.pt", "init_path brings training from outside the budget"),
        (FILE + "    time_horizon: 0", "time_horizon is 0; it must be above 0"),
        (FILE + "    behavioral_cloning: {demo_path: no.demo}", "no.demo; give demo_path from the suite's folder"),
        (FILE.replace("16", "64"), "batch_size is above buffer_size"),
        (FILE.replace("batch_size", "batch"), "The option batch was specified"),
        (FILE + "engine: {}", "ML-Agents has no section engine"),
        ("default:\n  trainer: ppo", "neither behaviors nor default_settings"),
        ("behaviors: [", "it is not YAML"),
        ("behaviors: &a [*a]", "more than the limit"),
        ("a0: &a0 {b: 1}" + "".join(f"\na{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}" for n in range(20)), "the limit"),
        (None, "it cannot be read"),
    ],
)
def test_a_file_that_cannot_be_followed_is_refused(lab, text, cause):
    if text:
        lab.write("ball.yaml", text)
    (problem,) = lab.problems(suite_of("ball.yaml", {"use": "clock"}))
    assert "algorithms.mlagents-ppo: ball.yaml: " in problem
    assert cause in problem


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_behaviour_is_chosen_by_name_and_takes_the_files_defaults(lab, encoding):
    defaults = "# Café\ndefault_settings: {max_steps: 7}\n"
    (lab.folder / "ball.yaml").write_text(f"{defaults}{FILE}  Cube: {{max_steps: 8}}", encoding, newline="\r\n")
    assert "max_steps of 7 " in warnings_of(lab, suite_of("ball.yaml", behavior="Ball"))
    assert "max_steps of 8 " in warnings_of(lab, suite_of("ball.yaml", behavior="Cube"))


def test_a_picture_too_small_for_its_encoder_is_refused_in_its_words(lab):
    lab.write("small.py", SMALL_PICTURES)
    (problem,) = lab.problems(suite_of(entry={"observation": "pixels", "wrappers": ["small.Small"]}))
    assert "is too small for" in problem


SMALL_PICTURES = """
    import gymnasium as gym

    class Small(gym.ObservationWrapper):
        observation_space = gym.spaces.Box(0, 255, (8, 8, 3), "uint8")

        def observation(self, picture):
            return picture[:8, :8]
"""


@pytest.mark.slow
def test_tuning_changes_the_trainers_settings(lab):
    with lab.in_this_process():
        stepmark.tune(lab.suite(suite_of(steps=60) | {"tune": {"trials": 2, "seeds": 1}}), lab.results)
    saved = [json.loads(file.read_bytes()) for file in lab.results.glob("records/*/*/policy/trainer.json")]
    assert len({each["hyperparameters"]["learning_rate"] for each in saved}) == 2


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mlagents-ppo", "mlagents-sac"])
def test_it_learns_mixed_and_masked_actions(lab, name):
    sizes = {"buffer_size": 128, "batch_size": 32} if name.endswith("ppo") else {"steps_per_update": 8}
    config = {"network_settings": {"hidden_units": 32, "num_layers": 1}, "hyperparameters": sizes}
    game = stand_in("--game", "targets", "--continuous", "1", "--branches", "3", "2")
    suite = suite_of(config, game | {"evaluation": {"episodes": 60}}, 3000, name, learning_rate=0.01)
    lab.train(suite)
    assert lab.value("SELECT final_return FROM runs") > 0.9


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*Overriding environment")
def test_its_demonstrations_are_part_of_a_run(lab):
    if not (data := os.environ.get("STEPMARK_UNITY_DATA")):
        pytest.skip("STEPMARK_UNITY_DATA does not name Unity's recordings")
    lab.write("ball.py", BALL)
    (demos := lab.folder / "demos").mkdir()
    shutil.copy(Path(data, "Expert3DBall.demo"), demos)
    signals = {"extrinsic": {}, "curiosity": {}, "rnd": {}, "gail": {"demo_path": "demos"}}
    config = PPO | {"reward_signals": signals, "behavioral_cloning": {"demo_path": "demos", "samples_per_update": 32}}
    suite = suite_of(config, {"use": "gymnasium", "params": {"id": "Ball-v0"}}) | {"plugins": ["ball.py"]}
    assert "whose steps are not counted" in warnings_of(lab, suite)
    lab.train(suite)
    losses = {f"Losses/{kind} Loss" for kind in ("GAIL", "Pretraining", "Curiosity Forward", "RND")}
    assert losses <= set(lab.column("SELECT name FROM metrics"))
    (demos / "Expert3DBall.demo").rename(demos / "another.demo")
    lab.train(suite)
    assert len(list(lab.results.glob("records/*/*"))) == 2


BALL = """
    import gymnasium as gym

    class Ball(gym.Env):
        observation_space, action_space = gym.spaces.Box(-1, 1, (8,)), gym.spaces.Box(-1, 1, (2,))

        def reset(self, *, seed=None, options=None):
            return self.observation_space.high, {}

        def step(self, action):
            return self.observation_space.high, 1.0, True, False, {}

    gym.register("Ball-v0", Ball)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("config", "scene"),
    [
        ({"trainer_type": "ppo", **PPO, **MEMORY}, ["--game", "two-goals", "--channels-first"]),
        ({"trainer_type": "sac", **SAC}, ["--game", "targets", "--continuous", "2", "--branches", "3", "2"]),
    ],
    ids=["ppo", "sac"],
)
def test_it_trains_the_very_weights_that_mlagents_learn_does(lab, python, monkeypatch, config, scene):
    """mlagents-learn plays on until its own count has passed max_steps, but learns nothing more."""
    steps, game = 300, stand_in(*scene)
    lab.write("run.yaml", f"default_settings: {config | {'max_steps': steps}}")
    script = Path(__file__).parents[4] / "benchmarks" / "unity" / "mlagents_learn.py"
    player = shutil.which("stepmark-stand-in", path=sysconfig.get_path("scripts"))
    options = ["--seed", "0", "--base-port", str(free_port()), "--torch-device", "cpu", "--env", player]
    subprocess.run([python, script, "run.yaml", *options, "--env-args", *game["params"]["args"]], check=True)
    (saved,) = lab.results.glob("ppo/*/checkpoint.pt")
    theirs = {name: each.tolist() for name, each in torch.load(saved)["Policy"].items()}
    shutil.rmtree(lab.results)

    monkeypatch.setattr(launching, "derive", lambda *_: 0)  # its player gets the trainer's seed
    lab.train(suite_of("run.yaml", game, steps, f"mlagents-{config['trainer_type']}"))
    assert last(lab, "Losses/Policy Loss")
    assert weights(lab) == theirs


@POSIX
@pytest.mark.slow
@pytest.mark.parametrize("blow", ["Ctrl-C", "a batch system", "a kill", "a crash of the trainer"])
def test_it_listens_nowhere_and_leaves_no_process(lab, blow):
    suite = lab.suite(suite_of(steps=10**9))
    command = lab.start("run", suite, preexec_fn=lab.default_signals)
    lab.wait_for(lambda: any(any(file.read_bytes()[:8]) for file in lab.results.glob("staging/*/*/*/heartbeat")))
    family = lab.alive(psutil.Process(command.pid).children(recursive=True))
    (trainer,) = [each for each in family if "remote.main" in " ".join(each.cmdline())]
    assert trainer.net_connections("all") == []
    number, targets = {
        "Ctrl-C": (signal.SIGINT, [command]),
        "a batch system": (signal.SIGTERM, [command, *family]),
        "a kill": (signal.SIGKILL, [command]),
        "a crash of the trainer": (signal.SIGKILL, [trainer]),
    }[blow]
    for target in targets:
        target.send_signal(number)
    command.communicate(timeout=120)
    lab.wait_for(lambda: not lab.alive(family))
    assert bool(list(lab.results.glob("checkpoints/*/[0-9]*"))) == (number != signal.SIGKILL)
    if targets == [trainer]:
        assert "ML-Agents' process has ended, with code -9" in lab.value("SELECT error FROM runs")
