"""Where torch's defaults on a CPU are slower than they need be."""

import numpy as np
import torch
from torch import Tensor

_ONEDNN = torch.backends.cpu.get_cpu_capability() == "AVX512" and hasattr(torch.ops.mkldnn, "_linear_pointwise")
_ONEDNN_FROM = 2_000_000  # multiplications; below this, its 15 µs of set-up outweigh the gain
_NUMPY_FROM = 500_000  # in the whole stack


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """x · weightᵀ + bias for each seed: [seeds, rows, inputs], [seeds, outputs, inputs] and [seeds, 1, outputs]."""
    seeds, rows, inputs = x.shape
    size = rows * inputs * weight.shape[1]
    if size >= _ONEDNN_FROM and _ONEDNN and x.is_cpu:
        # torch multiplies float32 with MKL, which leaves AVX-512 unused on AMD's processors. oneDNN is twice as fast.
        multiply = torch.ops.mkldnn._linear_pointwise.default
        products = [
            multiply(x[i], weight[i], None if bias is None else bias[i, 0], "none", [], "") for i in range(seeds)
        ]
        return products[0][None] if seeds == 1 else torch.stack(products)
    if seeds * size >= _NUMPY_FROM and x.is_cpu and x.dtype == torch.float32:
        # For a stack of small products, numpy's OpenBLAS has AVX-512 kernels, which are over twice as fast as MKL's.
        with np.errstate(all="ignore"):  # a seed that diverges is reported as such
            product = torch.from_numpy(x.numpy() @ weight.numpy().mT)
        return product if bias is None else product.add_(bias)
    return torch.bmm(x, weight.mT) if bias is None else torch.baddbmm(bias, x, weight.mT)


def keep_freed_memory() -> None:
    """Spare a pixel update its thousands of page faults, about a tenth of its time.

    glibc returns a freed block to the system unless it has freed a larger one before, up to 32 MiB. This is that one.
    """
    torch.empty(31 * 2**20, dtype=torch.uint8)


def tanh_(x: Tensor) -> Tensor:
    """tanh, in place. numpy's is ten times as fast as MKL's, which otherwise takes a third of a PPO update."""
    if not x.is_cpu or x.dtype != torch.float32:
        return x.tanh_()
    array = x.numpy()
    np.tanh(array, out=array)
    return x
