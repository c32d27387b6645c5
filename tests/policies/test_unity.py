"""An exported Unity model meets the loader's contract, and plays a scene as the run did."""

import json
import shutil
import socket
import subprocess
import sysconfig
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import benchmark_core as stepmark
from benchmark_core.training.seeding import derive
from benchmark_plugins.algorithms.mlagents.install import COMMAND, python_in, usual_folder

onnx, onnxruntime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
pytest.importorskip("benchmark_plugins.environments.unity.protocol")
pytestmark = [pytest.mark.usefixtures("here"), pytest.mark.filterwarnings("ignore:distutils Version")]
slow = pytest.mark.slow

STAND_IN = shutil.which("stepmark-stand-in", path=sysconfig.get_path("scripts"))
TRAINERS = python_in(usual_folder())
needs_trainers = pytest.mark.skipif(not TRAINERS, reason=f"run {COMMAND}")
SCENES = {
    "vector": "--game gridworld --observation vector",
    "picture-and-goal": "--game two-goals",
    "branches": "--game targets --branches 3 2 4",
    "continuous": "--game targets --continuous 3",
    "mixed": "--game targets --continuous 2 --branches 3 2",
}
SMALL = {"features_dim": 16, "image_encoder": "simple", "net_arch": [32]}
NORMALIZED = {"normalize": ["observations"]}
NETS = """
    import torch
    from torch import nn

    class Attending(nn.Module):
        features_dim = 3

        def __init__(self, space):
            super().__init__()

        def forward(self, values):
            rows = values.reshape(len(values), 1, 3, 1)
            return nn.functional.scaled_dot_product_attention(rows, rows, rows).flatten(1)

    class Branching(Attending):
        def forward(self, values):
            return values if values.max() > 0.5 else 2 * values

    class Gated(Attending):
        def __init__(self, space):
            super().__init__(space)
            self.cell = nn.GRU(3, 3).requires_grad_(False)

        def forward(self, values):
            return self.cell(values[None])[0][0]
"""


@pytest.fixture
def on_scene(trained):
    """Trains on a scene of the stand-in, and gives the run's id."""

    def on_scene(name, args, params=SMALL, **options):
        player = {"use": "unity", "params": {"player": "stepmark-stand-in", "args": args.split()}}
        params = params | {"n_envs": 1}
        return trained(name, params=params, environment=player, **options)

    return on_scene


@pytest.fixture
def exported(lab):
    def exported(run_id):
        result = stepmark.export(run_id, lab.results, output="model.onnx", format="unity")
        assert result.matched == result.checked > 0
        return result.notes

    return exported


@pytest.fixture
def plays(monkeypatch):
    """The returns of model.onnx in a run's evaluation. It is fed by Unity's own client, with none of our decoding."""
    from grpc._server import _Server
    from mlagents_envs.base_env import ActionTuple
    from mlagents_envs.environment import UnityEnvironment

    listen = _Server.add_insecure_port  # the client would listen on every interface
    monkeypatch.setattr(_Server, "add_insecure_port", lambda own, at: listen(own, at.replace("[::]", "127.0.0.1")))

    def plays(args, episodes=10, prefix=""):
        session, returns, total = onnxruntime.InferenceSession("model.onnx"), [], 0.0
        seed, names = derive(0, "evaluation", 0) % 2**31, [each.name for each in session.get_outputs()]
        with closing(UnityEnvironment(STAND_IN, base_port=free_port(), seed=seed, additional_args=args.split())) as env:
            env.reset()
            (behavior,) = env.behavior_specs
            while len(returns) < episodes:
                deciding, ended = env.get_steps(behavior)
                if len(ended):
                    returns, total = [*returns, total + ended.reward.item()], 0.0
                if len(deciding):
                    total += deciding.reward.item()
                    seen = [each.transpose(0, 3, 1, 2) if each.ndim == 4 else each for each in deciding.obs]
                    feed = {f"obs_{i}": each.astype(np.float32) for i, each in enumerate(seen)}
                    if deciding.action_mask:
                        feed["action_masks"] = np.float32(~np.hstack(deciding.action_mask))
                    outputs = dict(zip(names, session.run(None, feed), strict=True))
                    actions = (outputs.get(f"{prefix}{kind}_actions") for kind in ("continuous", "discrete"))
                    env.set_actions(behavior, ActionTuple(*actions))
                env.step()
        return returns

    return plays


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def contract(file, batch=3):
    """All that Unity's loader reads: each input, each output for blank inputs, and the constants."""
    session = onnxruntime.InferenceSession(file)
    inputs = {each.name: (each.type, each.shape) for each in session.get_inputs()}
    values = session.run(None, {name: np.ones([batch, *shape[1:]], np.float32) for name, (_, shape) in inputs.items()})
    outputs = {
        each.name: (value.dtype.name, list(value.shape) if each.name.endswith("_actions") else value.tolist())
        for each, value in zip(session.get_outputs(), values, strict=True)
    }
    return inputs, outputs


def opset():
    return onnx.load("model.onnx").opset_import[0].version


def stored_returns(lab):
    return lab.value("SELECT returns FROM evaluations ORDER BY step DESC LIMIT 1")


def test_mixed_actions_have_both_sets_of_outputs_and_earn_the_stored_score(lab, on_scene, exported, plays):
    exported(on_scene("ppo", SCENES["mixed"], steps=32, algorithm=NORMALIZED))
    assert opset() == 11
    assert contract("model.onnx") == (
        {"obs_0": ("tensor(float)", ["batch", 7]), "action_masks": ("tensor(float)", ["batch", 5])},
        {
            "version_number": ("float32", [3]),
            "memory_size": ("float32", [0]),
            "continuous_action_output_shape": ("float32", [2]),
            "discrete_action_output_shape": ("float32", [[3, 2]]),
            "continuous_actions": ("float32", [3, 2]),
            "deterministic_continuous_actions": ("float32", [3, 2]),
            "discrete_actions": ("int64", [3, 2]),
            "deterministic_discrete_actions": ("int64", [3, 2]),
        },
    )
    assert plays(SCENES["mixed"]) == pytest.approx(stored_returns(lab), abs=1e-5)


def test_sensors_come_in_unitys_order(on_scene, exported):
    run = on_scene(
        "dqn", "--game two-goals --observation vector", steps=2, evaluation={"max_episode_steps": 2, "episodes": 1}
    )
    assert exported(run)[:2] == ("Input obs_0 is board: [75]", "Input obs_1 is Goal: [2]")


@slow
def test_a_scenes_plain_onnx_file_is_said_not_to_be_for_unity(lab, on_scene):
    run = on_scene("dqn", SCENES["vector"], steps=2, evaluation={"max_episode_steps": 2, "episodes": 1})
    assert "use --format unity" in stepmark.export(run, lab.results, output="Agent.onnx").notes[-1]


@slow
def test_pictures_come_in_unitys_layout_and_as_floats(lab, on_scene, exported):
    notes = exported(on_scene("dqn", SCENES["picture-and-goal"], steps=2, evaluation={"episodes": 1}))
    assert notes[:3] == ("Input obs_0 is camera: [3, 64, 84]", "Input obs_1 is Goal: [2]", "Discrete Branches: [5]")
    casts = [node.attribute[0].i for node in onnx.load("model.onnx").graph.node if node.op_type == "Cast"]
    assert {*casts} <= {onnx.TensorProto.FLOAT, onnx.TensorProto.INT64, onnx.TensorProto.BOOL}


@slow
@pytest.mark.parametrize(
    ("name", "scene"),
    [("ppo", scene) for scene in SCENES]
    + [("sac", "branches"), ("sac", "continuous"), ("dqn", "vector"), ("dqn", "picture-and-goal")]
    + [("sb3-ppo", "picture-and-goal"), ("sb3-sac", "continuous"), ("sb3-maskable-ppo", "branches")],
)
def test_fed_the_wires_observations_it_earns_the_stored_score(lab, on_scene, exported, plays, name, scene):
    params = {"net_arch": [32]} if name.startswith("sb3") else SMALL
    exported(on_scene(name, SCENES[scene], params, steps=256, algorithm=NORMALIZED))
    assert plays(SCENES[scene]) == pytest.approx(stored_returns(lab), abs=1e-5)


@slow
@needs_trainers
@pytest.mark.parametrize("scene", SCENES)
def test_it_has_the_contract_of_the_file_that_mlagents_learn_writes(lab, on_scene, exported, scene):
    args = f"{SCENES[scene]} --channels-first"
    exported(on_scene("ppo", args, steps=2, evaluation={"episodes": 1}))
    config = lab.write("trainer.yaml", json.dumps({"default_settings": {"max_steps": 8, "time_horizon": 4}}))
    learn = Path(__file__).parents[2] / "benchmarks" / "unity" / "mlagents_learn.py"
    command = [TRAINERS, learn, config]
    command += ["--results-dir", "theirs", "--base-port", str(free_port()), "--env", STAND_IN, "--env-args"]
    subprocess.run([*command, *args.split()], check=True, capture_output=True, timeout=300)
    (theirs,) = lab.folder.glob("theirs/ppo/*.onnx")
    assert contract("model.onnx") == contract(theirs)


@slow
@needs_trainers
@pytest.mark.parametrize(("name", "scene"), [("mlagents-ppo", "mixed"), ("mlagents-sac", "picture-and-goal")])
def test_unitys_trainers_give_their_own_file(lab, on_scene, exported, plays, name, scene):
    assert "Tick Deterministic Inference" in exported(on_scene(name, SCENES[scene], {}, steps=16))[-1]
    assert plays(SCENES[scene], prefix="deterministic_") == pytest.approx(stored_returns(lab), abs=1e-5)


@slow
@needs_trainers
def test_a_file_with_a_memory_is_tried_with_it_and_one_without_the_normalizer_is_refused(lab, on_scene, exported):
    params = {"config": {"network_settings": {"memory": {"memory_size": 8, "sequence_length": 4}}}}
    exported(on_scene("mlagents-ppo", SCENES["vector"], params, steps=16))
    assert contract("model.onnx")[1]["memory_size"] == ("float32", [8])
    with pytest.raises(stepmark.InputError, match="would lack the statistics of the suite's normalize"):
        exported(on_scene("mlagents-ppo", SCENES["vector"], params, steps=16, algorithm=NORMALIZED))


def test_a_game_without_masks_gives_a_model_that_obeys_unitys(trained, exported):
    exported(trained("dqn", steps=8, environment={"use": "gymnasium", "params": {"id": "CartPole-v1"}}))
    feed = {"obs_0": np.zeros((2, 4), np.float32), "action_masks": np.float32([[0, 1], [1, 0]])}
    assert onnxruntime.InferenceSession("model.onnx").run(["discrete_actions"], feed)[0].tolist() == [[1], [0]]


@pytest.mark.parametrize(
    ("game", "algorithm", "cause"),
    [
        ("Pendulum-v1", {}, r"Unity's actions are a vector from -1 to 1.* not Box\(-2.0, 2.0"),
        ("FrozenLake-v1", {}, r"Unity's sensors give vectors, tables and pictures, and not Discrete\(16\)"),
        ("CartPole-v1", {"wrappers": [{"FrameStackObservation": {"stack_size": 2}}]}, "wrappers that Unity cannot run"),
    ],
)
def test_what_unity_cannot_have_is_refused_with_the_cause(lab, trained, exported, game, algorithm, cause):
    environment = {"use": "gymnasium", "params": {"id": game}, "evaluation": {"max_episode_steps": 2}}
    run = trained("ppo", steps=4, environment=environment, algorithm=algorithm)
    with pytest.raises(stepmark.InputError, match=cause):
        exported(run)
    assert not [*lab.folder.glob("*.onnx")]


@slow
@pytest.mark.parametrize(
    ("extractor", "refusal"),
    [("Attending", None), ("Branching", r"nets.py:16.*branch on no tensor's"), ("Gated", "GRU, which Unity lacks")],
)
def test_a_network_of_your_own_gets_a_later_opset_or_is_refused(lab, on_scene, exported, extractor, refusal):
    lab.write("nets.py", NETS)
    run = on_scene("sb3-ppo", SCENES["continuous"], {"features_extractor_class": f"nets.{extractor}"}, steps=4)
    if refusal:
        with pytest.raises(stepmark.InputError, match=refusal):
            exported(run)
    else:
        exported(run)
        assert opset() == 15
