"""A torch network as an ONNX graph that Unity runs."""

import io
import re
import warnings
from typing import Any
from unittest.mock import patch

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from ..errors import InputError
from .decisions import Decision
from .policy import Policy, arrays_in
from .torch_policy import TorchPolicy, tracing
from .unity_tensors import CONTINUOUS, MASKS, Tensors

OPSETS = 11, 15
"""The oldest that counts axes from the end; and for a network that needs more, the last that Sentis documents."""
_UNSUPPORTED = re.compile(
    r"BitShift|Det|EyeLike|GRU|If|Loop|LpPool|MaxUnpool|MeanVarianceNormalization|RNN|Scan|Unique"
    r"|.*(Integer|Loss|Optional|QLinear|uantize|Sequence).*"
)
"""The operators that Sentis's manual lists as such."""


class _UnityPolicy(nn.Module):
    """From Unity's inputs to the best actions. Everything stays float32, since Unity has no bytes and no booleans."""

    def __init__(self, network: nn.Module, policy: Policy, tensors: Tensors, example: Decision) -> None:
        super().__init__()
        self.masked = bool(tensors.branches) and policy.algorithm.uses_masks
        example = example._replace(masks=tensors.inputs(example)[MASKS] if self.masked else None)
        self.policy, self.tensors = TorchPolicy(network, policy.normalizer, example), tensors
        self.paths = list(arrays_in(example.observations))

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        arrays = {}
        for sensor, array in zip(self.tensors.sensors, inputs, strict=False):
            array = (255 * array).round() if sensor.is_picture else array  # to the levels that it had in training
            arrays[sensor.path] = array.permute(0, 2, 3, 1) if sensor.channels_last else array
        actions = self.policy(*(arrays[path] for path in self.paths), *([inputs[-1] > 0.5] if self.masked else []))
        return tuple(
            (each.float() if name == CONTINUOUS else each.long()).reshape(-1, width)
            for each, (name, width) in zip(actions, self.tensors.widths.items(), strict=True)
        )


def graph_of(network: nn.Module, policy: Policy, tensors: Tensors, example: Decision) -> bytes:
    inputs = tensors.inputs(example)
    model = _traced(_UnityPolicy(network, policy, tensors, example), inputs, list(tensors.widths))
    graph = model.graph
    if unsupported := sorted({node.op_type for node in graph.node if _UNSUPPORTED.fullmatch(node.op_type)}):
        raise InputError(f"its network needs the operator {unsupported[0]}, which Unity lacks; use --format onnx")
    del graph.input[:], graph.output[:]  # torch leaves out an input that the network ignores, and some sizes
    graph.input.extend(_declared(name, ["batch", *array.shape[1:]]) for name, array in inputs.items())
    for name, value in tensors.constants.items():
        graph.initializer.append(numpy_helper.from_array(value, f"{name}_value"))
        graph.node.append(helper.make_node("Identity", [f"{name}_value"], [name]))
        graph.output.append(_declared(name, list(value.shape)))
    for name, width in tensors.widths.items():
        kind = TensorProto.FLOAT if name == CONTINUOUS else TensorProto.INT64
        graph.node.append(helper.make_node("Identity", [name], [f"deterministic_{name}"]))
        graph.output.extend(_declared(each, ["batch", width], kind) for each in (name, f"deterministic_{name}"))
    onnx.checker.check_model(model, full_check=True)
    return model.SerializeToString()


def _traced(module: nn.Module, inputs: dict[str, np.ndarray], outputs: list[str]) -> onnx.ModelProto:
    """By torch's older exporter, as Unity's trainer does: the newer writes nothing before opset 18.

    It would fix a size of batch without a word, so its example has another size than those that the file is tried on.
    """
    examples = tuple(torch.tensor(np.concatenate([array, array[:1]])) for array in inputs.values())
    options: dict[str, Any] = {"input_names": list(inputs), "output_names": outputs, "dynamo": False}
    options["dynamic_axes"] = {name: {0: "batch"} for name in [*inputs, *outputs]}
    quietly = patch.object(torch._C, "_jit_onnx_log")  # where an opset fails, it would print the whole graph
    with tracing(), quietly, warnings.catch_warnings(action="ignore"):  # such as that this exporter is the older
        warnings.filterwarnings("error", "Converting a tensor to a Python", torch.jit.TracerWarning, r"(?!torch\.)")
        for opset in OPSETS:
            try:
                torch.onnx.export(module.eval(), examples, stream := io.BytesIO(), opset_version=opset, **options)  # type: ignore[arg-type]
                break
            except torch.onnx.errors.OnnxExporterError:
                if opset == OPSETS[-1]:
                    raise
    return onnx.load_from_string(stream.getvalue())


def _declared(name: str, shape: list[Any], kind: int = TensorProto.FLOAT) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, kind, shape)
