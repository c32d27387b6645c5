"""Sending the host's arrays to a learner's device."""

import numpy as np
import torch
from torch import Tensor

_CPU = torch.device("cpu")


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """CUDA has taken its own copy by the time that the call returns, so the host need not wait for the GPU."""
    tensor = torch.from_numpy(array)
    return tensor if device == _CPU else tensor.to(device, non_blocking=device.type == "cuda")
