"""What this machine has. Rules that shape a run's numbers may depend on this, and on nothing that varies."""

import platform
import shutil
from contextlib import suppress
from functools import cached_property
from pathlib import Path

GPU_OVERHEAD = 1_000_000_000
"""The bytes that CUDA and its libraries take of a GPU, in each job."""


def gigabytes(size: int) -> str:
    return f"{size / 1e9:,.1f} GB"


class Hardware:
    @cached_property
    def cores(self) -> int:
        """The physical cores that this process may use."""
        import psutil

        allowed = psutil.Process().cpu_affinity() if hasattr(psutil.Process, "cpu_affinity") else []
        limits = [psutil.cpu_count(logical=False), len(allowed)]
        with suppress(OSError, ValueError):  # a container's share
            quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
            limits.append(-(-quota // period))
        return min(filter(None, limits), default=1)

    @cached_property
    def memory(self) -> int:
        """Bytes of RAM, or the container's limit if that is lower."""
        import psutil

        with suppress(OSError, ValueError):
            return min(psutil.virtual_memory().total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
        return psutil.virtual_memory().total

    @cached_property
    def cpu(self) -> str:
        with suppress(OSError, IndexError):
            return Path("/proc/cpuinfo").read_text().split("model name")[1].splitlines()[0].strip("\t :")
        return platform.processor() or platform.machine()

    @cached_property
    def gpus(self) -> list[int]:
        """The bytes of each GPU that torch can use."""
        import torch

        return [torch.cuda.get_device_properties(i).total_memory for i in range(torch.cuda.device_count())]

    def has_gpu(self) -> bool:
        """Without the driver's tool there is none, and torch need not be imported to hear so."""
        return bool((shutil.which("nvidia-smi") or shutil.which("rocm-smi")) and self.gpus)

    def lacks(self, device: str) -> str | None:
        """Why the device cannot be used here, if it cannot."""
        if device.startswith("cuda"):
            if not self.has_gpu():
                return "torch finds no CUDA GPU here; use auto or cpu, or install a CUDA build of torch"
            if int(device.partition(":")[2] or 0) >= len(self.gpus):
                return f"there is no such GPU; choose from cuda:0 to cuda:{len(self.gpus) - 1}"
        if device == "mps" and not (platform.system() == "Darwin" and _has_mps()):
            return "torch finds no Apple GPU here; use auto or cpu"
        return None

    def gpu_memory(self, device: str) -> int:
        """Plain `cuda` may be any of the GPUs. Apple's shares the RAM."""
        if device == "mps":
            return self.memory
        return min(self.gpus) if device == "cuda" else self.gpus[int(device.partition(":")[2])]


def _has_mps() -> bool:
    import torch

    return torch.backends.mps.is_available()
