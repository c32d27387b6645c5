"""From one seed's tape to a stack's, in which every tensor has the seeds as its first axis.

An operation runs once for the whole stack only where that is known to give each seed the bits that it gets alone.
Any other runs seed by seed, which is always right. That is known only of a CPU, so on a GPU each stack here is of one.
"""

import warnings
from collections.abc import Hashable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .kernels import KERNELS, aten
from .nests import map_tensors, tensors_in
from .tape import Dispatch, Step, Tape, Untraceable, identity


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SAME_IN_TAILS = _names(
    "add sub rsub mul div neg abs sgn sign sqrt reciprocal exp log minimum maximum clamp clamp_min clamp_max where "
    "relu threshold_backward leaky_relu leaky_relu_backward masked_fill eq ne lt le gt ge logical_and logical_or "
    "logical_not bitwise_and bitwise_or bitwise_not"
)
"""A CPU works through a tensor in blocks, and through the tail that is left one number at a time. Which numbers are in
a tail depends on the stack. For these operations it makes no difference; for `sigmoid` or `silu` it does."""
_BLOCK = 128  # bytes
_LOSSES = {"mse_loss": 2, "smooth_l1_loss": 2, "mse_loss_backward": 3, "smooth_l1_loss_backward": 3}
"""With the place of `reduction` among their arguments. If that is 0, they work number by number."""
_FILLS = _names("zeros_like ones_like full_like new_zeros new_ones new_full")
_MOVES = _FILLS | _names(
    "clone _to_copy copy cat stack gather scatter index index_select slice_backward select_backward fill zero "
    "argmax argmin amax amin max min any all"
)
"""They pick and copy numbers, and round none."""
_ROW_BY_ROW = _names(
    "sum mean logsumexp linalg_vector_norm scatter_add _softmax _log_softmax _softmax_backward_data "
    "_log_softmax_backward_data native_layer_norm native_layer_norm_backward"
)
"""They add up each row in an order that the other rows do not affect."""


def batched(tape: Tape, inputs: list[Tensor], state: list[Tensor]) -> Tape:
    """Play a seed's tape on a stack's inputs and state, which it may change, and record that."""
    seeds, stack, written = len(state[0]), Tape(inputs, state), tape.written()
    alone = seeds == 1  # then the steps stay as they are, between taking the axis off and putting it back
    twins: dict[Hashable, Tensor] = {
        identity(own): stack.run(aten.select.int, twin, 0, 0) if alone else twin
        for own, twin in zip([*tape.inputs, *tape.state], [*inputs, *state], strict=True)
    }

    def twin_of(tensor: Tensor) -> Tensor:
        if identity(tensor) not in twins:  # a constant
            twins[identity(tensor)] = tensor.detach().clone() if alone else stacked(*[tensor.detach()] * seeds)
        return twins[identity(tensor)]

    changing = written | {tensor.untyped_storage() for tensor in [*tape.inputs, *tape.state]}
    for step in tape.useful_steps():
        args, kwargs = map_tensors(twin_of, (step.args, step.kwargs))
        read = [] if step.name in _FILLS else step.operands
        is_constant = changing.isdisjoint(each.untyped_storage() for each in read + step.results)
        if step.results and (all(identity(each) in twins for each in step.results) if step.is_view else is_constant):
            continue  # a view that changes nothing, or a value that is the same at every call
        if not is_constant:
            changing.update(each.untyped_storage() for each in step.results)
        if alone or step.function in KERNELS:
            result = stack.run(step.function, *args, **kwargs)
        else:
            result = _batch(stack, step, args, kwargs)
        for own, twin in zip(step.results, tensors_in(result), strict=True):
            twins.setdefault(identity(own), twin)
    stack.output = map_tensors(twin_of, tape.output)
    if alone:
        stack.output = map_tensors(lambda tensor: stack.run(aten.unsqueeze.default, tensor, 0), stack.output)
    return stack


def _batch(stack: Tape, step: Step, args: Any, kwargs: Any) -> Any:
    """The step for all seeds: at once if that is safe, and otherwise one by one."""
    attempt = Tape([], [])
    result = (_elementwise if _is_elementwise(step) else _vmapped)(attempt, step, args, kwargs)
    results = tensors_in(result)
    if [(each.dtype, each.shape) for each in step.results] == [(each.dtype, each.shape[1:]) for each in results] != []:
        stack.steps += attempt.steps
        return [
            twin
            if step.is_view or _strides(twin[0]) == _strides(own)
            else stack.run(_laid_out, twin, memory_order(own))
            for own, twin in zip(step.results, results, strict=True)
        ]
    if step.is_view:
        raise Untraceable(f"{step.name} cannot be given a seed axis")
    return stack.run(partial(_seed_by_seed, step.function, len(stack.state[0])), *args, **kwargs)


def _is_elementwise(step: Step) -> bool:
    if step.name in _LOSSES:
        return step.args[_LOSSES[step.name] :][:1] == (0,)
    return (torch.Tag.pointwise in step.tags or step.name in _SAME_IN_TAILS) and step.name not in _MOVES


def _elementwise(tape: Tape, step: Step, args: Any, kwargs: Any) -> Any:
    result = step.results[0]
    full = [each for each in step.operands if each.dim()]
    has_no_tail = result.nbytes % _BLOCK == 0 and all(each.shape == result.shape and _is_dense(each) for each in full)
    squares = step.function is aten.pow.Tensor_Scalar and step.args[1] in (1, 2)
    is_exact = squares or (step.name in _SAME_IN_TAILS and "alpha" not in kwargs)
    if not is_exact and not has_no_tail:
        return None

    def aligned(tensor: Tensor) -> Tensor:
        """Broadcasting lines axes up from the right, so the missing ones go in after the seeds'."""
        missing = [1] * (result.dim() + 1 - tensor.dim())
        return tape.run(aten.view.default, tensor, [len(tensor), *missing, *tensor.shape[1:]]) if missing else tensor

    args, kwargs = map_tensors(aligned, (args, kwargs))
    return tape.run(step.function, *args, **kwargs)


def _vmapped(tape: Tape, step: Step, args: Any, kwargs: Any) -> Any:
    if not step.operands or (step.written and step.name.startswith("scatter")):  # vmap's own loop crashes under Wine
        return None
    is_exact = step.is_view or step.name in _MOVES
    if not is_exact and step.name not in _ROW_BY_ROW:
        return None

    def for_one_seed(*operands: Tensor) -> list[Tensor]:
        given = iter(operands)
        own_args, own_kwargs = map_tensors(lambda _: next(given), (args, kwargs))
        return tensors_in(step.function(*own_args, **own_kwargs))

    try:
        with warnings.catch_warnings(action="ignore"), Dispatch(tape):  # it warns where it has to loop itself
            result = torch.func.vmap(for_one_seed)(*tensors_in([args, kwargs]))
    except RuntimeError:
        return None
    is_unchanged = [each.name for each in tape.steps if not each.is_view and each.name not in _MOVES] == [step.name]
    return result if is_exact or is_unchanged else None


def _seed_by_seed(operation: Any, seeds: int, /, *args: Any, **kwargs: Any) -> Any:
    results = []
    for seed in range(seeds):
        own_args, own_kwargs = map_tensors(lambda tensor: tensor[seed], (args, kwargs))  # noqa: B023
        results.append(operation(*own_args, **own_kwargs))
    return map_tensors(stacked, *results)


def stacked(*tensors: Tensor) -> Tensor:
    """As `torch.stack`, but each keeps the order of its axes in memory."""
    return _laid_out(torch.stack(tensors), memory_order(tensors[0]))


def _laid_out(tensor: Tensor, order: list[int]) -> Tensor:
    """With each seed's axes in this order in memory. Which views are possible depends on it, as does a sum's order."""
    axes = [0, *(axis + 1 for axis in order)]
    return tensor.permute(axes).contiguous().permute([axes.index(axis) for axis in range(len(axes))])


def memory_order(tensor: Tensor) -> list[int]:
    """Its axes, from the outermost in memory to the innermost."""
    return sorted(range(tensor.dim()), key=tensor.stride().__getitem__, reverse=True)


def _is_dense(tensor: Tensor) -> bool:
    return tensor.permute(memory_order(tensor)).is_contiguous()


def _strides(tensor: Tensor) -> list[int]:
    return [stride for stride, size in zip(tensor.stride(), tensor.shape, strict=True) if size > 1]
