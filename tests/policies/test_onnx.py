"""Under onnxruntime, an exported model chooses the policy's actions."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import benchmark_core as stepmark

onnxruntime = pytest.importorskip("onnxruntime")
pytest.importorskip("onnxscript")
pytestmark = pytest.mark.usefixtures("here")
slow = pytest.mark.slow

SIGHTS = ["vector", "discrete", "multi-discrete", "channels-last", "channels-first", "tiny-image", "codes", "bits"]
SIGHTS += ["flags", "dict"]
CHOICES = [("discrete", False), ("discrete", True), ("branches", False), ("branches", True), ("binary", False)]
NUMBERS = [("continuous", False), ("far", False)]
NORMALIZED = {"normalize": ["observations", "rewards"]}
NETS = """
    from torch import nn

    class Tiny(nn.Module):
        features_dim = 8

        def __init__(self, space):
            super().__init__()
            self.layers = nn.Sequential(nn.Conv2d(3, 2, 36), nn.BatchNorm2d(2), nn.Tanh())
            self.last = nn.Linear(10, 8)

        def forward(self, pictures):
            return self.last(self.layers(pictures).reshape(len(pictures), -1))

    class Branching(Tiny):
        def forward(self, pictures):
            return super().forward(pictures if pictures.max() > 0.5 else 2 * pictures)
"""
VARIANTS = """
    from benchmark_core import hookimpl
    from benchmark_plugins.algorithms.dqn import Dqn
    from benchmark_plugins.algorithms.dqn.learner import DqnModel

    class WorstModel(DqnModel):
        def act(self, observations, *noise):
            return self.policy(observations).argmin(-1, keepdim=True)

    class Worst(Dqn):
        name, Model = "worst", WorstModel

    class Shifted(Dqn):
        name = "shifted"

        def act(self, batch):
            return (super().act(batch) + 2) % 3 - 1

    @hookimpl
    def register_algorithms():
        return [Worst, Shifted]
"""


@pytest.fixture
def exported(lab):
    """Exports a run, and gives a function that runs the file on a batch."""

    def exported(run_id, **options):
        result = stepmark.export(run_id, lab.results, output="policy.onnx", **options)
        assert result.matched == result.checked > 0
        session = onnxruntime.InferenceSession("policy.onnx")

        def act(batch):
            seen = batch.observations
            given = dict(seen) if isinstance(seen, dict) else {"observation": seen}
            if isinstance(seen, tuple):
                given = {f"observation_{i}": part for i, part in enumerate(seen)}
            given |= {"action_masks": batch.action_masks, "rest_0": given.get("rest", [None])[0]}
            feed = {each.name: given[each.name] for each in session.get_inputs()}
            (actions,) = session.run(["action"], feed)
            (alone,) = session.run(["action"], {name: array[:1] for name, array in feed.items()})
            np.testing.assert_allclose(alone, actions[:1], atol=1e-3)
            return actions

        act.session, act.notes = session, result.notes
        return act

    return exported


@slow
def test_a_dict_has_an_input_for_each_key_and_masks_and_offsets_are_inside(lab, trained, exported, follows):
    run = trained("ppo", {"sight": "dict", "answer": "branches", "masked": True}, {"features_dim": 8}, steps=64)
    assert len(np.unique(follows(run, act := exported(run)), axis=0)) > 1
    assert [(each.name, each.type, each.shape) for each in act.session.get_inputs() + act.session.get_outputs()] == [
        ("camera", "tensor(uint8)", ["batch", 36, 36, 3]),
        ("rest_0", "tensor(int8)", ["batch", 1]),
        ("action_masks", "tensor(bool)", ["batch", 7]),
        ("action", "tensor(int64)", ["batch", 2]),
    ]
    assert b"exporting.py" not in Path("policy.onnx").read_bytes(), "it names no file of this machine"


def test_the_normalizer_and_the_scale_of_actions_are_inside(trained, exported, follows):
    run = trained("sac", {"answer": "continuous"}, steps=64, algorithm=NORMALIZED)
    follows(run, act := exported(run))
    assert act.notes == ("Input observation: float64 [batch, 3]", "Output action: float32 [batch, 1, 2]")


@slow
def test_a_mixed_action_has_an_output_for_each_part_and_loads_and_replays(lab, trained):
    run = trained("ppo", {"answer": "mixed", "masked": True}, algorithm=NORMALIZED)
    notes = stepmark.export(run, lab.results, output="policy.onnx").notes
    assert notes[-2:] == ("Output action_0: float32 [batch, 1]", "Output action_1: int64 [batch]")
    feed = {"observation": np.eye(3), "action_masks": np.eye(3, dtype=bool)}
    numbers, choices = onnxruntime.InferenceSession("policy.onnx").run(None, feed)
    expected = stepmark.load_policy(run, lab.results)(*feed.values())
    np.testing.assert_allclose(numbers, expected[0], atol=1e-5)
    assert choices.tolist() == expected[1].tolist() == [-1, 0, 1]
    replay = stepmark.play(run, lab.results)
    assert replay.mean_return == replay.stored_return


def test_what_has_no_network_is_refused_and_an_earlier_file_is_left_as_it_was(lab, trained):
    run, earlier = trained("q-learning", {"sight": "discrete"}), lab.write("out/policy.onnx", "earlier")
    with pytest.raises(stepmark.InputError, match=f"{run}: cannot be exported: q-learning offers no .* load_policy"):
        stepmark.export(run, lab.results, output=earlier)
    assert [file.read_text() for file in earlier.parent.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": "policy.bin"}, "policy.bin: its suffix names no format; give --format, one of onnx, unity, sb3"),
        ({"output": "policy.onnx", "format": "onxx"}, "did you mean onnx"),
        ({"output": "nowhere/policy.onnx"}, "name a file in a folder that exists"),
        ({"output": "policy.onnx"}, "no such finished run"),
    ],
)
def test_bad_options_are_refused(lab, options, message):
    with pytest.raises(stepmark.InputError, match=message):
        stepmark.export("abc", lab.results, **options)


def test_without_the_extra_it_says_how_to_install_it(lab, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    with pytest.raises(stepmark.InputError, match=r'pip install "\.\[onnx\]"'):
        stepmark.export("abc", lab.results, output="policy.onnx")


@slow
def test_the_command_says_what_it_wrote_and_nothing_else(lab, trained):
    run = trained("dqn", steps=8)
    done = lab.command("export", run[:6], "--format", "onnx", "--output", "policy.onnx")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines()[:2] == [
        "Wrote policy.onnx",
        "It chose the policy's action for 40 of 40 evaluation observations.",
    ]


def grid():
    """Each learner meets every kind of observation, and each of its kinds of action."""
    for name, answers in {"dqn": CHOICES[:2], "ppo": CHOICES + NUMBERS, "sac": NUMBERS + CHOICES}.items():
        for i, sight in enumerate(SIGHTS):
            yield name, sight, *answers[i % len(answers)]


@slow
@pytest.mark.parametrize(("name", "sight", "answer", "masked"), [*grid()])
def test_our_learners_with_each_kind_of_observation_and_action(trained, exported, follows, name, sight, answer, masked):
    game = {"sight": sight, "answer": answer, "masked": masked}
    run = trained(name, game, {"features_dim": 32}, algorithm=NORMALIZED, seeds=2 if sight == "vector" else 1)
    follows(run, exported(run))


@slow
@pytest.mark.parametrize(
    ("name", "sight", "answer", "params"),
    [
        ("sb3-ppo", "vector", "continuous", {}),
        ("sb3-ppo", "multi-discrete", "binary", {"layer_norm": True}),
        ("sb3-ppo", "channels-last", "branches", {"layer_norm": True}),
        ("sb3-ppo", "vector", "far", {"use_sde": True}),
        ("sb3-a2c", "dict", "discrete", {}),
        ("sb3-dqn", "discrete", "discrete", {}),
        ("sb3-dqn", "channels-first", "discrete", {}),
        ("sb3-qrdqn", "tiny-image", "discrete", {}),
        ("sb3-sac", "flags", "continuous", {}),
        ("sb3-sac", "vector", "far", {"use_sde": True}),
        ("sb3-td3", "bits", "continuous", {}),
        ("sb3-maskable-ppo", "vector", "discrete", {}),
        ("sb3-maskable-ppo", "codes", "branches", {}),
    ],
)
def test_sb3_with_each_kind_of_observation_and_action(trained, exported, follows, for_sb3, name, sight, answer, params):
    game = {"sight": sight, "answer": answer, "masked": answer in ("discrete", "branches")}
    run = trained(name, game, params, algorithm=NORMALIZED, environment=for_sb3)
    follows(run, exported(run))


@slow
@pytest.mark.parametrize(
    ("sight", "answer"), [("vector", "continuous"), ("channels-last", "far"), ("dict", "discrete")]
)
def test_bfloat16_is_rounded_as_it_was_in_training(trained, exported, follows, sight, answer):
    run = trained("ppo", {"sight": sight, "answer": answer}, {"precision": "bfloat16", "layer_norm": True})
    follows(run, exported(run))


def test_rounding_in_float32_gives_bfloat16():
    from benchmark_plugins.algorithms.common.exporting import Round

    numbers = torch.randn(100_000, generator=torch.Generator().manual_seed(0)) * torch.logspace(-8, 8, 100_000)
    numbers = torch.cat([numbers, torch.arange(1024.0)])  # with ties
    assert torch.equal(Round()(numbers), numbers.bfloat16().float())


@slow
@pytest.mark.parametrize("name", ["ppo", "sb3-ppo"])
def test_a_features_extractor_is_inside_and_may_use_len(lab, trained, exported, follows, name):
    lab.write("nets.py", NETS)
    run = trained(name, {"sight": "channels-last", "answer": "continuous"}, {"features_extractor_class": "nets.Tiny"})
    follows(run, exported(run))


@slow
def test_a_network_that_cannot_be_traced_is_refused_with_its_line(lab, trained):
    lab.write("nets.py", NETS)
    run = trained("ppo", {"sight": "channels-last"}, {"features_extractor_class": "nets.Branching"})
    with pytest.raises(stepmark.InputError, match=r"cannot trace .*nets.py:16.*branch on no tensor's value"):
        stepmark.export(run, lab.results, output="policy.onnx")


@slow
def test_a_subclassed_model_acts_in_its_own_way(lab, trained, exported, follows):
    file = lab.write("variants.py", VARIANTS)
    run = trained("worst", plugins=["variants.py"])
    follows(run, exported(run), plugins=[file])


@slow
def test_a_file_that_would_act_otherwise_is_not_written(lab, trained):
    lab.write("variants.py", VARIANTS)
    run = trained("shifted", plugins=["variants.py"])
    with pytest.raises(stepmark.InputError, match="the policy's action for only 0 of 40 observations"):
        stepmark.export(run, lab.results, output="policy.onnx")
    assert not [*lab.folder.glob("*.onnx"), *lab.folder.glob(".export*")]


@slow
def test_an_algorithms_wrappers_decide_the_input_and_are_named(trained, exported, follows):
    run = trained("dqn", algorithm={"wrappers": [{"FrameStackObservation": {"stack_size": 4}}]})
    follows(run, act := exported(run))
    assert "Input observation: float64 [batch, 4, 3]" in act.notes
    assert "FrameStackObservation(stack_size=4)" in act.notes[-1]
    assert "stack_size=4" in act.session.get_modelmeta().custom_metadata_map["wrappers"]


@slow
def test_a_tuple_has_an_input_for_each_part(trained, exported, follows):
    run = trained("dqn", environment={"use": "gymnasium", "params": {"id": "Blackjack-v1"}})
    follows(run, act := exported(run))
    assert [each.name for each in act.session.get_inputs()] == ["observation_0", "observation_1", "observation_2"]


@slow
@pytest.mark.parametrize("key", ["linear", "inputs_0", "action"])
def test_a_key_may_have_any_name_but_the_outputs(lab, trained, exported, follows, key):
    keyed = """
        import gymnasium as gym

        class Keyed(gym.wrappers.TransformObservation):
            def __init__(self, env, key):
                space = gym.spaces.Dict({"a": env.observation_space, key: env.observation_space})
                super().__init__(env, lambda seen: {"a": 1 - seen, key: seen}, space)
    """
    lab.write("keyed.py", keyed)
    run = trained("ppo", {"answer": "continuous"}, environment={"wrappers": [{"keyed.Keyed": {"key": key}}]})
    if key != "action":
        follows(run, exported(run))
        return
    with pytest.raises(stepmark.InputError, match="would be named action; rename that key"):
        exported(run)


@slow
def test_a_recurrent_policy_is_refused(lab, trained):
    run = trained("sb3-recurrent-ppo", {"answer": "continuous"}, {"policy_kwargs": {"lstm_hidden_size": 8}})
    with pytest.raises(stepmark.InputError, match=r"has a memory.*use --format sb3"):
        stepmark.export(run, lab.results, output="policy.onnx")


@slow
def test_policies_saved_by_release_0_1_0(lab, exported, follows, games):
    shutil.unpack_archive(games.with_name("release-0.1.0.zip"), lab.results)
    shutil.copytree(Path(__file__).parents[1] / "store" / "format-1" / "folder", lab.results, dirs_exist_ok=True)
    runs = lab.column("SELECT run_id FROM runs WHERE status = 'completed' AND plugin NOT IN ('random', 'q-learning')")
    assert len(runs) == 11
    for run in runs:
        follows(run, exported(run, plugins=[games]))
