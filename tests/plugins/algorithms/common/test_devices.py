"""The learners on a GPU. Most of these run only with `pytest --device cuda`, as `make gpu` gives it."""

import gc
from dataclasses import replace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

import benchmark_core as stepmark
from benchmark_plugins.algorithms.common.declaration import StackedAlgorithm
from benchmark_plugins.algorithms.common.learner import Learner
from benchmark_plugins.algorithms.engine.stack import Stack

KINDS = [("dqn", "discrete"), ("ppo", "branches"), ("ppo", "continuous"), ("sac", "branches"), ("sac", "continuous")]
needs_gpu = pytest.mark.skipif("config.getoption('device') == 'cpu'", reason="it needs --device")


def game(answer, sight="dict"):
    return {"sight": sight, "answer": answer, "masked": answer != "continuous", "ending": 0.3, "truncates": True}


@needs_gpu
@pytest.mark.parametrize("sight", ["vector", "dict"])
@pytest.mark.parametrize(("name", "answer"), KINDS)
def test_a_gpu_makes_the_updates_of_a_cpu_to_rounding(lab, echo, plugins, monkeypatch, name, answer, sight):
    """Each call of a stack on the GPU is made again on the CPU, from the same state."""
    call, twins, updates = Stack.call, [], []

    def on_both(stack, method, *args, **options):
        if method != "train_on":
            return call(stack, method, *args, **options)
        (plugin,) = plugins
        twins[:] = twins or [type(plugin)(plugin.params, *(replace(run, device="cpu") for run in plugin.runs))]
        twin = twins[0].learner.stack
        for key, tensor in stack.tensors.items():
            twin.tensors[key].copy_(tensor)
        expected = call(twin, method, *tree_map(torch.Tensor.cpu, args))
        updates.append(call(stack, method, *args))
        found = updates[-1], stack.tensors
        torch.testing.assert_close(found, (expected, twin.tensors), rtol=1e-3, atol=2e-5, check_device=False)
        return updates[-1]

    monkeypatch.setattr(Stack, "call", on_both)
    lab.train(echo(name, 64, 2, game(answer, sight), adam_epsilon=1e-3, activation_fn="tanh"))
    assert len(updates) >= 8


@needs_gpu
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize(("name", "answer"), KINDS)
def test_pixel_seeds_repeat_to_the_bit_alone_and_in_a_stack(lab, echo, plugins, monkeypatch, name, answer, precision):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)  # as in a job
    for seeds in ([2], [0, 1, 2]):
        suite = echo(name, 128, seeds, game(answer), image_encoder="nature", precision=precision, net_arch=[64, 64])
        lab.results = lab.folder / f"of-{len(seeds)}"
        lab.train(suite)
    alone, stacked = ({key: each[-1] for key, each in plugin.learner.stack.tensors.items()} for plugin in plugins)
    assert len(plugins[1].runs) == 3
    torch.testing.assert_close(alone, stacked, rtol=0, atol=0)


@pytest.mark.skipif("not config.getoption('device').startswith('cuda')", reason="it needs --device cuda")
@pytest.mark.parametrize(("name", "answer"), KINDS)
def test_an_update_is_one_graph_and_never_waits_for_the_gpu(lab, echo, plugins, monkeypatch, name, answer):
    launches, launch = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: launches.append(graph) or launch(graph))
    batches, update = [], Learner.update
    monkeypatch.setattr(Learner, "update", lambda self, batch: batches.append(batch) or update(self, batch))
    lab.train(echo(name, 128, 2, game(answer)))
    learner = plugins[0].learner
    launches.clear()
    torch.cuda.set_sync_debug_mode("error")
    try:
        learner.update(batches[-1] if name == "ppo" else learner.sample())
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert len(launches) == 1


@needs_gpu
def test_a_job_records_its_gpu_and_its_policy_plays_as_it_was_scored(lab, echo):
    lab.run(echo("ppo", 256, 2, game("continuous")))
    runs = lab.sql("SELECT run_id, device, final_return, provenance ->> 'gpu' AS gpu FROM runs")
    assert [(run["device"], bool(run["gpu"])) for run in runs] == [(lab.device, lab.device != "mps")] * 2
    assert lab.replay(runs[1]["run_id"]).mean_return == runs[1]["final_return"]


class OneDevice(TorchDispatchMode):
    """Lets torch's meta device stand in for a GPU: an operation may not mix devices, and reading back gives zeros."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [leaf for leaf in tree_leaves([args, kwargs]) if isinstance(leaf, torch.Tensor) and leaf.dim()]
        assert len({tensor.device for tensor in tensors}) <= 1, f"{operation} mixes devices"
        if operation is torch.ops.aten._to_copy.default and args[0].is_meta and str(kwargs.get("device")) == "cpu":
            return torch.zeros(args[0].shape, dtype=args[0].dtype)
        if operation is torch.ops.aten._fused_adamw_.tensor_lr:  # it works in place, and meta lacks it
            return None
        return operation(*args, **kwargs)


@pytest.mark.parametrize(("name", "answer"), KINDS)
def test_a_stack_of_pixel_learners_keeps_to_its_device(lab, echo, plugins, monkeypatch, name, answer):
    init, needs = StackedAlgorithm.__init__, StackedAlgorithm.needs.__func__
    on_meta = lambda self, params, *runs: init(self, params, *(replace(run, device="meta") for run in runs))  # noqa: E731
    monkeypatch.setattr(StackedAlgorithm, "__init__", on_meta)
    monkeypatch.setattr(StackedAlgorithm, "needs", classmethod(lambda *args: replace(needs(*args), cpu_stack=2)))
    if answer == "branches":  # the zeros that stand for its actions lie outside the second branch
        monkeypatch.setattr("benchmark_core.training.meter.Meter.fail", lambda *_: None)
    game = {"sight": "dict", "answer": answer, "masked": answer != "continuous", "strict": False, "truncates": True}
    params = {"n_steps": 3, "n_epochs": 3} if name == "ppo" else {"learning_starts": 4, "n_steps": 2}
    with OneDevice():
        lab.train(echo(name, 20, 2, game, deterministic=False, max_grad_norm=1, **params))
    (plugin,) = plugins
    assert plugin.learner.updates > 2
    assert not plugin.learner.stack.eager
    assert all(tensor.is_meta for tensor in [*plugin.learner.buffer.frames, *plugin.learner.stack.tensors.values()])


@pytest.mark.skipif("not config.getoption('device').startswith('cuda')", reason="it needs --device cuda")
@pytest.mark.parametrize("name", ["dqn", "ppo", "sac", "sb3-dqn", "sb3-ppo"])
def test_a_job_takes_no_more_of_the_gpu_than_was_planned(lab, name):
    params = {"n_steps": 32, "n_envs": 8} if "ppo" in name else {"learning_starts": 240}
    suite = {"seeds": 1 if "sb3" in name else 3, "steps": 260, "evaluation": {"every": 260, "episodes": 1}}
    suite |= {"environments": ["gridworld"], "algorithms": {name: {"params": params | {"batch_size": 256}}}}
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_reserved()
    lab.train(suite)
    (pair,) = stepmark.validate(lab.suite(suite)).pairs
    used = (torch.cuda.max_memory_reserved() - before) / suite["seeds"]
    assert pair.needs.gpu_memory / 10 < used < pair.needs.gpu_memory
