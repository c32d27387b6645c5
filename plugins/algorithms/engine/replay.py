"""From a tape to a function that runs its steps again, each writing into a place in memory that never moves.

So views are made only once, most steps allocate nothing, and small ones can be left to numpy with no converting.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any

import torch
from torch import Tensor, UntypedStorage

from .kernels import aten
from .nests import map_tensors, tensors_in
from .tape import Step, Tape
from .ufuncs import Call, in_numpy

_HAVE_FUNCTIONS = """
    add.Tensor add_.Tensor sub.Tensor sub_.Tensor mul.Tensor mul_.Tensor mul.Scalar div.Tensor div.Scalar exp.default
    clamp.default relu_.default where.self sum.dim_IntList amax.default gather.default scatter_add.default cat.default
    stack.default _log_softmax.default _log_softmax_backward_data.default
"""
_FUNCTIONS = {
    attrgetter(name)(aten): getattr(torch, short := name.partition(".")[0], None) or getattr(Tensor, short)
    for name in _HAVE_FUNCTIONS.split()
}
"""The common operations for which torch has a function with the same arguments. It starts in half the time."""
_DERIVATIVES = aten.tanh_backward.default, aten.threshold_backward.default
"""These too write into a given place. Not every operation that offers to does it rightly, so the rest are copied."""


def replayer(tape: Tape) -> Callable[..., Any]:
    """A function of the tape's inputs. It reads and changes the tape's state, in place, and takes over its tensors."""
    steps = [step for step in tape.steps if step.written or not step.results or _made_by(step)]
    _share_memory(steps, kept=tensors_in(tape.output))
    calls = [in_numpy(step) or _in_torch(step) for step in steps]
    places, output = tape.inputs, tape.output

    def replay(*inputs: Tensor) -> Any:
        for place, tensor in zip(places, inputs, strict=True):
            place.copy_(tensor)
        for call in calls:
            call()
        return map_tensors(Tensor.clone, output)

    return replay


def _made_by(step: Step) -> set[UntypedStorage]:
    """The memory of its results, unless they are views of its operands."""
    return {each.untyped_storage() for each in step.results} - {each.untyped_storage() for each in step.operands}


def _share_memory(steps: list[Step], kept: list[Tensor]) -> None:
    """Move each result into the memory of an earlier one that is no longer needed, which is still in the cache."""
    last_use = {each.untyped_storage(): i for i, step in enumerate(steps) for each in step.operands + step.results}
    last_use |= {each.untyped_storage(): len(steps) for each in kept}
    free: dict[tuple[torch.device, int], list[UntypedStorage]] = defaultdict(list)
    homes: dict[UntypedStorage, UntypedStorage] = {}
    freed_at: dict[int, list[UntypedStorage]] = defaultdict(list)
    for i, step in enumerate(steps):
        for storage in _made_by(step):
            device, size = storage.device, storage.nbytes()
            homes[storage] = free[device, size].pop() if free[device, size] else UntypedStorage(size, device=device)
            freed_at[last_use[storage]].append(homes[storage])
        for home in freed_at[i]:
            free[home.device, home.nbytes()].append(home)
    for tensor in [*kept, *(each for step in steps for each in step.operands + step.results)]:
        if (storage := tensor.untyped_storage()) in homes:
            tensor.set_(homes[storage], tensor.storage_offset(), tensor.shape, tensor.stride())


def _in_torch(step: Step) -> Call:
    function, places = step.function, step.results
    if not _made_by(step):
        return partial(_FUNCTIONS.get(function, function), *step.args, **step.kwargs)
    if function in _FUNCTIONS:
        return partial(_FUNCTIONS[function], *step.args, **step.kwargs, out=step.result)
    if function in (aten._to_copy.default, aten.clone.default):
        return partial(step.result.copy_, step.args[0])
    if function in _DERIVATIVES:
        return partial(function.overloadpacket.grad_input, *step.args, **step.kwargs, grad_input=step.result)

    def call() -> None:
        for place, result in zip(places, tensors_in(function(*step.args, **step.kwargs)), strict=True):
            place.copy_(result)

    return call
