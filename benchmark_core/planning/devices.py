"""Where a pair trains, and how many of its seeds together. Both follow from its needs and the hardware alone."""

from ..hardware import GPU_OVERHEAD, Hardware
from ..plugin.algorithm import Needs


def pick_device(asked: str, needs: Needs, hardware: Hardware) -> str:
    if not needs.uses_device:
        return "cpu"
    if asked == "auto":
        return "cuda" if needs.prefers_gpu and hardware.has_gpu() and seeds_on_gpu(needs, "cuda", hardware) else "cpu"
    return asked


def stack_size(needs: Needs, device: str, hardware: Hardware) -> int:
    """As many seeds as the learner offers to stack, while they fill at most half of the RAM and of the GPU."""
    offered = needs.cpu_stack if device == "cpu" else min(needs.gpu_stack, seeds_on_gpu(needs, device, hardware) // 2)
    return max(1, min(offered, hardware.memory // 2 // max(needs.memory, 1)))


def seeds_on_gpu(needs: Needs, device: str, hardware: Hardware) -> int:
    return max(hardware.gpu_memory(device) - GPU_OVERHEAD, 0) // max(gpu_bytes(needs), 1)


def gpu_bytes(needs: Needs) -> int:
    return needs.memory if needs.gpu_memory is None else needs.gpu_memory
