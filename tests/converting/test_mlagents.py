"""A trainer file becomes a suite with the same settings, and whatever does not convert is named."""

import json
import math
import subprocess
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import benchmark_core as stepmark
from benchmark_core.converting.draft import Heading
from benchmark_core.suite.writing import write_yaml
from benchmark_core.suite.yaml import read_yaml
from benchmark_plugins.algorithms.mlagents.install import COMMAND, python_in, usual_folder
from benchmark_plugins.algorithms.ppo import PpoParams
from benchmark_plugins.algorithms.sac import SacParams

pytestmark = pytest.mark.usefixtures("here")
TRAINERS = python_in(usual_folder())
NETWORK = {"normalize": True, "hidden_units": 48, "num_layers": 3, "vis_encode_type": "nature_cnn"}
PPO = {"batch_size": 32, "buffer_size": 600, "learning_rate": 0.002, "beta": 0.02, "epsilon": 0.3, "lambd": 0.8}
PPO |= {"num_epoch": 4, "learning_rate_schedule": "constant", "beta_schedule": "linear", "epsilon_schedule": "linear"}
SAC = {"batch_size": 32, "buffer_size": 600, "learning_rate": 0.002, "learning_rate_schedule": "linear", "tau": 0.1}
SAC |= {"buffer_init_steps": 50, "steps_per_update": 2.5, "init_entcoef": 0.5}
SHARED = {"max_steps": 9000, "time_horizon": 7, "network_settings": NETWORK}
SHARED["reward_signals"] = {"extrinsic": {"gamma": 0.9}}
CONVERTED = {
    "behaviors": {
        "A": {"trainer_type": "ppo", "hyperparameters": PPO, **SHARED},
        "B": {"trainer_type": "sac", "hyperparameters": SAC, **SHARED},
    },
    "env_settings": {"env_path": "game/Mine", "env_args": ["--level", 3], "num_envs": 2, "num_areas": 3, "seed": 7},
    "engine_settings": {"time_scale": 5, "no_graphics": True},
    "environment_parameters": {"a": 2, "b": {"sampler_type": "constant", "sampler_parameters": {"value": 0.5}}},
    "torch_settings": {"device": "cpu"},
}
CONVERTED["env_settings"]["timeout_wait"] = 9
UNIFORM = {"sampler_type": "uniform", "sampler_parameters": {"min_value": 1, "max_value": 2}}
LESSON = {"name": "first", "value": 1, "completion_criteria": {"behavior": "A", "measure": "progress"}}
UNCONVERTED = {
    "behaviors.A": {"summary_freq": 9, "keep_checkpoints": 9, "checkpoint_interval": 9, "even_checkpoints": True}
    | {"threaded": True, "init_path": "a.pt", "behavioral_cloning": {"demo_path": "a.demo"}},
    "behaviors.A.hyperparameters": {"shared_critic": True},
    "behaviors.B.hyperparameters": {"save_replay_buffer": True, "reward_signal_steps_per_update": 3},
    "behaviors.A.network_settings": {
        "deterministic": True,
        "memory": {"sequence_length": 4},
        "vis_encode_type": "resnet",
    },
    "behaviors.A.reward_signals": {"curiosity": {"strength": 0.1}, "rnd": {}, "gail": {"demo_path": "a.demo"}},
    "behaviors.A.reward_signals.extrinsic": {"strength": 2, "network_settings": {"hidden_units": 9}},
    "env_settings": {"base_port": 9, "max_lifetime_restarts": 9, "restarts_rate_limit_n": 9}
    | {"restarts_rate_limit_period_s": 9},
    "engine_settings": {"width": 9, "height": 9, "quality_level": 1, "target_frame_rate": 9, "capture_frame_rate": 9}
    | {"no_graphics_monitor": True},
    "environment_parameters": {"c": UNIFORM, "d": {"curriculum": [LESSON, {"name": "last", "value": UNIFORM}]}},
    "checkpoint_settings": {"run_id": "mine", "results_dir": "out", "initialize_from": "old"}
    | dict.fromkeys(["load_model", "resume", "force", "train_model", "inference"], True),
    "": {"debug": True},
}


@pytest.fixture
def converted(lab):
    """The suite as data, and the notes."""

    def converted(config, **options):
        source = lab.write("trainer.yaml", config if isinstance(config, str) else write_yaml(config))
        Path("trainer-suite.yaml").unlink(missing_ok=True)
        conversion = stepmark.convert(source.name, **options)
        return read_yaml(conversion.file.read_bytes(), "").data, conversion.notes

    return converted


def params_of(suite, algorithm, label):
    entry = suite["algorithms"][algorithm]
    return entry["params"] | entry.get("per_environment", {}).get(label, {}).get("params", {})


def with_unconverted():
    config = json.loads(json.dumps(CONVERTED))
    for path, keys in UNCONVERTED.items():
        section = config
        for key in filter(None, path.split(".")):
            section = section.setdefault(key, {})
        section |= keys
    return config


def test_every_key_that_has_a_counterpart_is_translated(converted):
    suite, notes = converted(CONVERTED)
    player = {"player": "game/Mine", "behavior": "A", "args": ["--level", "3"], "time_scale": 5, "no_graphics": True}
    player |= {"environment_parameters": {"a": 2, "b": 0.5}, "timeout": 9}
    assert (suite["seeds"], suite["device"]) == ([7], "cpu")
    assert suite["environments"]["A"] == {"use": "unity", "params": player, "steps": 9000}
    theirs = {"environments": ["B"], "params": {"config": "trainer.yaml", "behavior": "B", "n_envs": 6}}
    assert suite["algorithms"]["mlagents-sac"] == theirs
    ppo, sac = PpoParams(**params_of(suite, "ppo", "A")), SacParams(**params_of(suite, "sac", "B"))
    for name, params in {"ppo": ppo, "sac": sac}.items():
        assert suite["algorithms"][name]["normalize"] == ["observations"]
        assert (params.n_envs, params.batch_size, params.gamma, params.activation_fn) == (6, 32, 0.9, "silu")
        assert (params.net_arch, params.features_dim, params.image_encoder) == ([48] * 3, 48, "nature")
        assert not any([params.weight_decay, params.scale_rewards, params.layer_norm, params.max_grad_norm])
    assert (ppo.n_steps, ppo.n_epochs, ppo.time_horizon, ppo.gae_lambda) == (100, 4, 7, 0.8)
    assert (ppo.learning_rate.at(1), ppo.ent_coef.at(0), ppo.ent_coef.end) == (0.002, 0.02, 1e-5)
    assert (ppo.clip_range.start, ppo.clip_range.end, ppo.clip_range_vf) == (0.3, 0.1, ppo.clip_range)
    assert math.exp(ppo.log_std_init) == pytest.approx(1 / 3, abs=1e-5)
    assert (sac.buffer_size, sac.learning_starts, sac.tau, sac.first_temperature) == (600, 50, 0.1, 0.5)
    assert (sac.learning_rate.end, sac.train_freq * 6 / sac.gradient_steps) == (1e-10, 2.5)
    assert {note.heading for note in notes} == {Heading.TO_CHECK, Heading.DIFFERS}


def test_every_other_key_is_named_with_its_line_on_the_screen_and_in_the_suite(lab, converted):
    _, notes = converted(with_unconverted())
    expected = {f"{path}.{key}".lstrip(".") for path, keys in UNCONVERTED.items() for key in keys}
    assert {note.subject for note in notes if note.line} == expected
    lines = Path("trainer.yaml").read_text().splitlines()
    assert all(f"{note.subject.rpartition('.')[2]}:" in lines[note.line - 1] for note in notes if note.line)
    printed = lab.command("convert", "trainer.yaml", "--output", "again.yaml").stdout
    assert all(subject in printed and subject in Path("again.yaml").read_text("utf-8") for subject in expected)


def test_a_value_that_is_held_to_a_limit_is_named(converted):
    limited = {"engine_settings": {"time_scale": 0.5}, "env_settings": {"num_envs": 100, "num_areas": 50}}
    suite, notes = converted({"behaviors": {"A": {}}} | limited)
    assert (suite["environments"]["A"]["params"]["time_scale"], params_of(suite, "ppo", "A")["n_envs"]) == (1, 4096)
    said = {note.subject: note.text for note in notes if note.line}
    assert "under 1 as 1" in said["engine_settings.time_scale"]
    assert "5,000 agents" in said["behaviors.A"]


def test_a_start_from_old_weights_is_taken_from_both_trainers(converted):
    suite, _ = converted({"behaviors": {"A": {"init_path": "a.pt", "time_horizon": 7}}})
    config = suite["algorithms"]["mlagents-ppo"]["params"]["config"]
    assert (config["time_horizon"], "init_path" in config) == (7, False)


def test_schedules_follow_the_rate_unless_default_settings_has_fixed_them(converted):
    own = {"trainer_type": "ppo", "hyperparameters": {"learning_rate_schedule": "constant"}}
    assert params_of(converted({"behaviors": {"A": own}})[0], "ppo", "A")["clip_range"] == 0.2
    suite, _ = converted({"default_settings": {"hyperparameters": {"lambd": 0.5}}, "behaviors": {"A": own}})
    params = params_of(suite, "ppo", "A")
    assert (params["gae_lambda"], params["learning_rate"]) == (0.5, 3e-4)
    assert params["clip_range"] == {"start": 0.2, "end": 0.1}


def test_behaviours_that_cannot_run_are_left_out_with_the_reason(converted):
    teams = {"Team": {"trainer_type": "poca", "hyperparameters": {"beta": 0.1}}, "Duel": {"self_play": {"window": 3}}}
    suite, notes = converted({"behaviors": teams | {"Solo": None}})
    assert list(suite["environments"]) == ["Solo"]
    reasons = {note.subject: note.text for note in notes if note.heading == Heading.LEFT_OUT}
    assert ("poca" in reasons["behaviors.Team"], "self_play" in reasons["behaviors.Duel"]) == (True, True)
    with pytest.raises(stepmark.InputError, match=r"(?s)nothing in it could be converted.*Team \(line 2\).*poca"):
        converted({"behaviors": teams})
    assert not Path("trainer-suite.yaml").exists()


def test_with_the_player_it_counts_the_agents_and_weighs_entropy_by_the_branches(converted):
    pytest.importorskip("mlagents_envs")
    config = {"behaviors": {"Targets": {"hyperparameters": {"buffer_size": 800, "beta": 0.01}}}}
    config["env_settings"] = {"env_args": ["--game", "targets", "--areas", 4, "--branches", 2, 2, 2], "num_envs": 2}
    suite, notes = converted(config, player="stepmark-stand-in")
    params = params_of(suite, "ppo", "Targets")
    assert (params["n_envs"], params["n_steps"], params["ent_coef"]) == (8, 100, {"start": 0.03, "end": 3e-5})
    assert not [note for note in notes if "continuous" in note.text or note.subject == "player"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("behaviors:\n  A:\n    hyperparameters:\n      lambda: 1", r":4: .*lambda: .*no such key.*did you mean lambd"),
        ("behaviors:\n  A:\n    max_steps: many", r":3: behaviors.A.max_steps: expected a whole number"),
        ("behaviors:\n  A:\n    max_steps: 500.000", "500.000 is ambiguous"),
        ("behaviors: {A: {}}\nenv_settings: {env_args: [-nographics]}", ":2: env_settings.env_args: write no_graphics"),
        ("behaviors: {}", ":1: behaviors: it is empty; add a behaviour"),
        ("behaviors: [A]", ":1: behaviors: expected keys and values"),
        ("default_settings: {}\nbehaviors:\n  A: {trainer_type: sac}", ":3: .*default_settings is for ppo"),
        ("default:\n  trainer: ppo", "upgrade_config"),
        ("steps: 5\nalgorithms: [ppo]", "it is a suite already"),
        ("", "expected an ML-Agents trainer file"),
    ],
)
def test_a_faulty_file_is_refused_with_its_place(converted, text, message):
    with pytest.raises(stepmark.InputError, match=message):
        converted(text)


def test_no_file_is_overwritten_and_paths_hold_from_the_suites_folder(lab):
    lab.write("config/t.yaml", "behaviors: {A: {}}\nenv_settings: {env_path: builds/A}")
    mine = lab.write("out/mine.yaml", "mine")
    with pytest.raises(stepmark.InputError, match="already exists; name another file with --output"):
        stepmark.convert("config/t.yaml", mine)
    assert mine.read_text() == "mine"
    suite = read_yaml(stepmark.convert("config/t.yaml", "out/new.yaml").file.read_bytes(), "").data
    assert suite["environments"]["A"]["params"]["player"] == "../builds/A"
    assert suite["algorithms"]["mlagents-ppo"]["params"]["config"] == "../config/t.yaml"


WORDS = st.sampled_from(["no", "On", "None", "null", "1e3", "60.000", "~", "a: b", "*a", "x\nseeds: 9", "# c", "1,5"])
TEXT = WORDS | st.text(min_size=1, max_size=8)


@given(st.recursive(TEXT | st.integers() | st.booleans() | st.floats(-9, 9), st.lists, max_leaves=6), TEXT)
def test_written_yaml_reads_back_the_same(value, key):
    document = read_yaml(write_yaml(data := {"a": {key.replace("<", ""): value}}).encode(), "")
    assert (document.data, document.problems) == (data, [])


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(name=WORDS, pace=st.sampled_from([0.1, 0.5, 1, 2.5, 10, 20]), copies=st.integers(1, 64))
def test_users_text_stays_text_and_the_pace_of_updates_is_kept(converted, name, pace, copies):
    behavior = {"trainer_type": "sac", "hyperparameters": {"steps_per_update": pace}, "threaded": True}
    suite, _ = converted({"behaviors": {name: behavior}, "env_settings": {"env_args": [name], "num_areas": copies}})
    params, player = SacParams(**params_of(suite, "sac", name)), suite["environments"][name]["params"]
    assert (list(suite), player["behavior"], player["args"]) == (["environments", "algorithms"], name, [name])
    assert params.train_freq * params.n_envs / params.gradient_steps == pytest.approx(pace)


# Against ML-Agents itself

needs_trainers = pytest.mark.skipif(not TRAINERS, reason=f"run {COMMAND}")
RESOLVE = """
import json, sys
from mlagents.plugins.trainer_type import register_trainer_plugins
from mlagents.trainers.settings import RunOptions
register_trainer_plugins()
print(json.dumps(RunOptions.from_dict(json.load(sys.stdin)).as_dict()))
"""
WEIGH = """
import json, sys, torch
from mlagents.trainers.torch_entities.action_model import ActionModel
from mlagents.trainers.torch_entities.utils import ModelUtils
from mlagents_envs.base_env import ActionSpec
continuous, branches = json.load(sys.stdin)
model, inputs, every = ActionModel(4, ActionSpec(continuous, tuple(branches))), torch.randn(1, 4), torch.ones(1)
masks = torch.ones(1, sum(branches))
log_probs, entropy = model.evaluate(inputs, masks, model(inputs, masks)[0])
log_p = log_probs.flatten()
(pull,) = torch.autograd.grad(ModelUtils.trust_region_policy_loss(every, log_p, log_p.detach(), every, 0.2), log_p)
parts = model._get_dists(inputs, masks)
normal = continuous and torch.distributions.Normal(parts.continuous.mean, parts.continuous.std).entropy().sum()
whole = normal + sum(torch.distributions.Categorical(each.probs).entropy() for each in parts.discrete or [])
print(json.dumps((ModelUtils.masked_mean(entropy, every) / whole / -pull[0, 0]).item()))
"""


def in_mlagents(code, data):
    done = subprocess.run([TRAINERS, "-c", code], input=json.dumps(data), capture_output=True, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


@pytest.mark.slow
@needs_trainers
@pytest.mark.parametrize(
    "config",
    [
        {"behaviors": {"A": {}, "B": {"trainer_type": "sac"}}},
        {"behaviors": {"A": {"trainer_type": "ppo", "hyperparameters": {"learning_rate_schedule": "constant"}}}},
        {"default_settings": SHARED, "behaviors": {"A": {"hyperparameters": {"learning_rate_schedule": "constant"}}}},
        with_unconverted(),
    ],
    ids=["defaults", "schedules", "inherited", "everything"],
)
def test_a_file_converts_as_it_does_once_ml_agents_has_filled_in_every_key(converted, config):
    def ours(config):
        suite, _ = converted(config)
        return suite | {"algorithms": {name: suite["algorithms"].get(name) for name in ("ppo", "sac")}}

    assert ours(config) == ours(in_mlagents(RESOLVE, config))


@pytest.mark.slow
@needs_trainers
@pytest.mark.parametrize(("continuous", "branches"), [(4, []), (0, [3, 2, 2])])
def test_entropy_has_the_weight_against_the_policy_loss_that_unity_gives_it(converted, continuous, branches):
    args = ["--game", "targets", *(["--branches", *branches] if branches else ["--continuous", continuous])]
    config = {"behaviors": {"Targets": {"hyperparameters": {"beta": 1}}}, "env_settings": {"env_args": args}}
    params = params_of(converted(config, player="stepmark-stand-in")[0], "ppo", "Targets")
    assert params["ent_coef"]["start"] == pytest.approx(in_mlagents(WEIGH, [continuous, branches]), rel=1e-4)


@pytest.mark.slow
@needs_trainers
@pytest.mark.parametrize("extra", [{}, {"init_path": "old.pt"}], ids=["file", "inline"])
def test_the_suite_trains_unitys_trainer_beside_ours(lab, converted, extra):
    behavior = {"trainer_type": "ppo", "max_steps": 96, "hyperparameters": {"buffer_size": 32, "batch_size": 16}}
    args = ["--game", "targets", "--continuous", 2, "--areas", 2]
    config = {"behaviors": {"Targets": behavior | extra}, "env_settings": {"env_args": args, "seed": 0}}
    suite, _ = converted(config, player="stepmark-stand-in")
    lab.train(suite | {"evaluation": {"every": 96, "episodes": 2}})
    assert lab.sql("SELECT algorithm, steps FROM runs ORDER BY 1") == [
        {"algorithm": "mlagents-ppo", "steps": 96},
        {"algorithm": "ppo", "steps": 96},
    ]
