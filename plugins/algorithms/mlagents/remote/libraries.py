"""What ML-Agents needs to run on libraries newer than itself."""

import inspect
import os
from functools import partial

import numpy as np


def adapt() -> None:
    """Call it before ML-Agents is imported."""
    vars(np).setdefault("float", float)
    os.environ["PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION"] = "python"  # the only one that takes its generated code
    from mlagents.torch_utils import torch

    if "dynamo" in inspect.signature(torch.onnx.export).parameters:  # the newer exporter cannot write opset 9
        torch.onnx.export = partial(torch.onnx.export, dynamo=False)
