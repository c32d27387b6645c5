"""A model's file: `weights.npz`, with its `state_dict`. Release 0.1.0 wrote the policy's arrays alone, unnamed."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .model import Model

_FILE = "weights.npz"
_UNNAMED_PARAMS = {"grid_encoder": "flat", "scale_actions": False, "layer_norm": False}
"""How a policy with unnamed arrays acted. Its record cannot say, as these parameters came later."""


def save(model: Model, folder: Path) -> None:
    arrays: dict[str, Any] = {name: tensor.cpu().numpy() for name, tensor in model.state_dict().items()}
    np.savez(folder / _FILE, **arrays)


def params_of(folder: Path, params: Any) -> Any:
    """The parameters to build a model with, so that it acts as the saved one did."""
    with np.load(folder / _FILE) as archive:
        if "arr_0" not in archive:
            return params
    return params.model_copy(update={name: value for name, value in _UNNAMED_PARAMS.items() if hasattr(params, name)})


def load(model: Model, folder: Path) -> None:
    with np.load(folder / _FILE) as archive:
        saved = {name: torch.from_numpy(array) for name, array in archive.items()}
    own = model.state_dict()
    if "arr_0" in saved:
        own = {name: own[name] for start in ("policy.", "log_std") for name in own if name.startswith(start)}
        saved = _named(saved, own)
        for levels in model.read.levels.values():
            levels.get_buffer("scale").fill_(1 / 255)
    if {name: tensor.shape for name, tensor in saved.items()} != {name: tensor.shape for name, tensor in own.items()}:
        raise ValueError(
            f"{folder / _FILE} holds a network of another shape; load it with the settings that trained it"
        )
    for name, tensor in own.items():
        tensor.copy_(saved[name])


def _named(unnamed: dict[str, Tensor], own: dict[str, Tensor]) -> dict[str, Tensor]:
    """They come in the model's order, but a convolution has its channels last, and a bias is a row."""
    if len(unnamed) != len(own):
        return unnamed
    arrays = [array.permute(0, 3, 1, 2) if array.dim() == 4 else array for array in unnamed.values()]
    return {name: array[0] if own[name].dim() == 1 else array for name, array in zip(own, arrays, strict=True)}
