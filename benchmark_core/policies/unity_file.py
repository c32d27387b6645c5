"""The `unity` format: an ONNX file for the Model field of an agent's Behavior Parameters."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from ..errors import InputError
from .decisions import Decider, Decision
from .policy import Policy, arrays_in
from .unity_tensors import Tensors

_MEMORY_IN, _MEMORY_OUT = "recurrent_in", "recurrent_out"


def write(model: Any, policy: Policy, example: Decision, file: Path) -> tuple[Decider, list[str]]:
    """`model` is a torch network, or a whole file."""
    if any(not wrapper.path.endswith("TimeLimit") for wrapper in policy.wrappers):
        raise InputError(
            f"it plays inside wrappers that Unity cannot run ({policy.wrapper_names}); do their work in the scene, as "
            "Stacked Vectors does for frames, and train without them"
        )
    tensors = Tensors(policy.observation_space, policy.action_space)
    notes = list(_signature(policy, tensors, example))
    if not isinstance(model, bytes):
        from .unity_graph import graph_of

        model = graph_of(model, policy, tensors, example)
        notes.append("It takes the best action, whether or not Deterministic Inference is ticked.")
    elif any(map(policy.normalizer.moments_at, arrays_in(example.observations))):
        raise InputError(
            "its algorithm writes the file, which would lack the statistics of the suite's normalize; train with the "
            "algorithm's own normalisation instead"
        )
    else:
        notes.append("Tick Deterministic Inference for its best actions. Without that, Unity takes sampled ones.")
    if tensors.branches and not policy.algorithm.uses_masks:
        notes.append("It ignores action masks, as it did in training.")
    file.write_bytes(model)
    return _decider(model, tensors), notes


def _decider(model: bytes, tensors: Tensors) -> Decider:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3  # Unity's own files declare some outputs with a batch of 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    shapes = {each.name: each.shape[1:] for each in session.get_inputs()}
    outputs: dict[str, Any] = {}

    def decide(decision: Decision) -> Any:
        inputs = tensors.inputs(decision)
        if _MEMORY_IN in shapes:
            starts = decision.episode_starts
            inputs[_MEMORY_IN] = np.zeros((len(starts), *shapes[_MEMORY_IN]), np.float32)
            if not starts.all():
                inputs[_MEMORY_IN][~starts] = outputs[_MEMORY_OUT][~starts]
        outputs.update(zip((each.name for each in session.get_outputs()), session.run(None, inputs), strict=True))
        return tensors.actions(outputs)

    return decide


def _signature(policy: Policy, tensors: Tensors, example: Decision) -> Iterator[str]:
    """What the agent must have."""
    sent, inputs = getattr(policy.observation_space, "sensors", None), tensors.inputs(example)
    for i, sensor in enumerate(tensors.sensors):
        name = sent[i]["name"] if sent else sensor.path[0] if sensor.path else "the observation"
        yield f"Input obs_{i} is {name}: {list(inputs[f'obs_{i}'].shape[1:])}"
    sizes = {"Continuous Actions": tensors.dimensions, "Discrete Branches": tensors.branches}
    yield "; ".join(f"{name}: {size}" for name, size in sizes.items() if size)
