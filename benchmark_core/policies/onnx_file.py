"""The `onnx` format: one graph, from raw observations to the best actions."""

import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx_ir
import onnxruntime
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass, NameFixPass

from ..errors import InputError
from ..plugin.spaces import map_arrays
from .decisions import Decider, Decision
from .policy import Policy, arrays_in
from .torch_policy import TorchPolicy, traced

OPSET = 18
"""The oldest that torch writes without a conversion."""
_MASKS = "action_masks"


def write(network: torch.nn.Module, policy: Policy, example: Decision, file: Path) -> tuple[Decider, list[str]]:
    module = TorchPolicy(network, policy.normalizer, example)
    inputs, outputs = _inputs(example), [_name("action", path) for path in arrays_in(example.actions)]
    names = [*(name for name, _ in inputs), *outputs]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two of its inputs and outputs would be named {twice[0]}; rename that key with a wrapper")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists the operators of libraries that are missing
    with warnings.catch_warnings(action="ignore"):  # about torch's own insides; the file is tried afterwards
        graph = traced(module, [array for _, array in inputs])
        program: Any = torch.onnx.export(graph, opset_version=OPSET, dynamo=True, verbose=False)
    _label(program.model, names)
    if policy.wrappers:
        program.model.metadata_props["wrappers"] = policy.wrapper_names
    program.save(file, external_data=False)
    session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])

    def decide(decision: Decision) -> Any:
        actions = iter(session.run(outputs, dict(_inputs(decision))))
        return map_arrays(lambda _: next(actions), example.actions)

    actions = list(zip(outputs, arrays_in(example.actions).values(), strict=True))
    notes = [_signature("Input", *each) for each in inputs] + [_signature("Output", *each) for each in actions]
    if hasattr(policy.observation_space, "sensors"):
        notes.append("An agent in Unity cannot run this file. For one that it can, use --format unity.")
    return decide, notes


def _inputs(decision: Decision) -> list[tuple[str, np.ndarray]]:
    root = "" if isinstance(decision.observations, dict) else "observation"
    named = [(_name(root, path), array) for path, array in arrays_in(decision.observations).items()]
    return named if decision.masks is None else [*named, (_MASKS, decision.masks)]


def _name(root: str, path: tuple[Any, ...]) -> str:
    return "_".join(map(str, (root, *path) if root else path))


def _label(model: onnx_ir.Model, names: list[str]) -> None:
    """Name the inputs, the outputs and their first axis, and drop torch's notes, which hold this machine's paths."""
    ends = dict(zip(names, [*model.graph.inputs, *model.graph.outputs], strict=True))
    for name, value in ends.items():
        value.name, value.shape = name, onnx_ir.Shape(["batch", *(value.shape or ())[1:]])
        value.metadata_props.clear()
    for value in {output for node in model.graph for output in node.outputs} - {*ends.values()}:
        value.shape = None  # it has torch's name for the batch
    NameFixPass()(model)  # a key of the observation may be the name of a value inside
    ClearMetadataAndDocStringPass()(model)


def _signature(role: str, name: str, array: np.ndarray) -> str:
    return f"{role} {name}: {array.dtype} [{', '.join(map(str, ('batch', *array.shape[1:])))}]"
