"""Steps that numpy makes in torch's place, since it starts in a fifth of the time.

IEEE 754 says just how each of these rounds, so the two libraries give the same bits.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .kernels import aten, product, tanh
from .tape import Step

Call = Callable[[], object]

_SMALL = 4096  # numbers; torch is the quicker at broadcasting more
_OWN_KERNELS: dict[Any, np.ufunc] = {product: np.matmul, tanh: np.tanh}
_EXACT: dict[str, np.ufunc] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "neg": np.negative,
    "reciprocal": np.reciprocal,
    "minimum": np.minimum,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}


def in_numpy(step: Step) -> Call | None:
    """A call that writes the step's result where it now stands, unless that is better left to torch."""
    result, is_own = step.result, step.function in _OWN_KERNELS
    if not (step.operands and isinstance(result, Tensor) and result.is_cpu) or any(map(_is_odd, step.operands)):
        return None
    if step.kwargs or not (is_own or (result.numel() <= _SMALL and getattr(step.function, "namespace", "") == "aten")):
        return None
    ufunc, args = _OWN_KERNELS[step.function] if is_own else _EXACT.get(step.name), step.args
    if step.name == "relu":
        ufunc, args = np.maximum, (*args, 0)
    elif step.function is aten.pow.Tensor_Scalar and args[1] in (1, 2):
        ufunc, args = np.square if args[1] == 2 else np.positive, args[:1]
    elif step.function is aten.argmax.default and len(args) == 3:
        return partial(args[0].numpy().argmax, args[1], result.numpy(), keepdims=args[2])
    return partial(ufunc, *map(_array, args), out=result.numpy()) if ufunc and ufunc.nin == len(args) else None


def _is_odd(tensor: Tensor) -> bool:
    return tensor.dtype != torch.float32 or tensor.is_neg()


def _array(value: Tensor | float) -> np.ndarray:
    return value.numpy() if isinstance(value, Tensor) else np.array(value, np.float32)
