"""Stand-ins for some of torch's operations. Each takes one seed's tensors, or a stack's with the seeds first.

A kernel is chosen by the sizes of one seed's tensors, never by the stack's, or a seed's last bits would depend on it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

aten = torch.ops.aten

_ONEDNN = torch.backends.cpu.get_cpu_capability() == "AVX512" and hasattr(torch.ops.mkldnn, "_linear_pointwise")
_ONEDNN_FROM = 2_000_000  # multiplications; below this, its 15 µs of set-up outweigh the gain


def kernel_for(operation: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Callable[..., Any]:
    """What to call in the operation's place, with the same arguments. It may be the operation itself."""
    if operation is aten._fused_adamw_.tensor_lr:
        return adam
    if operation not in _REPLACED or kwargs or not args[0].is_cpu:
        return operation
    in_numpy = args[0].dtype == torch.float32
    if operation is aten.tanh.default:
        return tanh if in_numpy else operation
    *bias, left, right = args
    if bias and bias[0].shape != right.shape[1:]:
        return operation
    if _ONEDNN and left.dim() == 2 and left.numel() * right.shape[1] >= _ONEDNN_FROM and left.dtype in _ONEDNN_TYPES:
        return large_product
    if not in_numpy:
        return operation
    return product


def product(left: Tensor, right: Tensor) -> Tensor:
    """For small matrices, numpy's OpenBLAS has AVX-512 kernels, which are over twice as fast as MKL's."""
    return torch.from_numpy(left.numpy() @ right.numpy())


def large_product(*args: Tensor) -> Tensor:
    """torch multiplies float32 with MKL, which leaves AVX-512 unused on AMD's processors. oneDNN is twice as fast."""
    *bias, left, right = args
    if left.dim() == 3:
        return torch.stack([large_product(*seed) for seed in zip(*args, strict=True)])
    return torch.ops.mkldnn._linear_pointwise.default(left, right.mT, bias[0] if bias else None, "none", [], "")


def tanh(x: Tensor) -> Tensor:
    """numpy's is ten times as fast as MKL's, which otherwise takes a third of a PPO update."""
    return torch.from_numpy(np.asarray(np.tanh(x.numpy())))


def adam(*args: list[Tensor], lr: Tensor, **options: Any) -> None:
    """Seeds that are stacked have made the same number of steps, and have the same learning rate."""
    *rows, counts = args
    if lr.dim():
        counts, lr = [count[0] for count in counts], lr[0]
    torch._fused_adamw_(*rows, counts, lr=lr, **options)  # type: ignore[call-overload]


_REPLACED = {aten.mm.default, aten.addmm.default, aten.bmm.default, aten.tanh.default}
_ONEDNN_TYPES = (torch.float32, torch.bfloat16)
KERNELS = {product, large_product, tanh, adam}


def keep_freed_memory() -> None:
    """Spare a pixel update its thousands of page faults, about a tenth of its time.

    glibc returns a freed block to the system unless it has freed a larger one before, up to 32 MiB. This is that one.
    """
    torch.empty(31 * 2**20, dtype=torch.uint8)
