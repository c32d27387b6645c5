"""From a tape to a Python function that runs its steps, one to a line."""

from collections.abc import Callable, Hashable
from operator import attrgetter
from typing import Any

from torch import Tensor

from .kernels import aten
from .nests import tensors_in
from .tape import Step, Tape, identity

_HAVE_METHODS = """
    add.Tensor add_.Tensor sub.Tensor sub_.Tensor mul.Tensor mul_.Tensor mul.Scalar div.Tensor div.Scalar neg.default
    exp.default pow.Tensor_Scalar clamp.default relu_.default sum.dim_IntList mean.default mean.dim amax.default
    argmax.default gather.default scatter_add.default view.default select.int t.default transpose.int permute.default
    squeeze.dim squeeze.dims unsqueeze.default expand.default
"""
_METHODS = {attrgetter(name)(aten): getattr(Tensor, name.partition(".")[0]) for name in _HAVE_METHODS.split()}
"""The common operations for which a tensor has a method with the same arguments. It is a microsecond quicker."""


def replayer(tape: Tape) -> Callable[..., Any]:
    """A function of the tape's inputs. It reads and changes the tape's state, in place."""
    steps = _needed(tape)
    names = {identity(tensor): f"x{i}" for i, tensor in enumerate(tape.inputs)}
    lines = [f"def replay({', '.join(names.values())}):"]
    constants: dict[str, Any] = {}

    def source(value: Any) -> str:
        if isinstance(value, Tensor) and identity(value) in names:
            return names[identity(value)]
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key!r}: {source(part)}" for key, part in value.items()) + "}"
        if isinstance(value, list | tuple) and tensors_in(value):
            return f"[{', '.join(map(source, value))}]"
        constants[name := f"c{len(constants)}"] = value
        return name

    def target(result: Any) -> str:
        if isinstance(result, list | tuple):
            return f"[{', '.join(map(target, result))}]"
        return names.setdefault(identity(result), f"x{len(names)}") if isinstance(result, Tensor) else "_"

    last_use = {identity(tensor): i for i, step in enumerate(steps) for tensor in step.operands + step.results}
    last_use |= {identity(tensor): len(steps) for tensor in tensors_in(tape.output)}
    for i, step in enumerate(steps):
        arguments = [*map(source, step.args), *(f"{key}={source(value)}" for key, value in step.kwargs.items())]
        is_on_tensor = step.args and isinstance(step.args[0], Tensor)
        function = _METHODS.get(step.function, step.function) if is_on_tensor else step.function
        call = f"{source(function)}({', '.join(arguments)})"
        lines.append(call if step.written else f"{target(step.result)} = {call}")
        # Freeing a tensor at once lets the next one take its place in the cache.
        spent = {key for key in map(identity, step.operands + step.results) if last_use[key] == i and key in names}
        lines += [f"del {names[key]}" for key in spent]
    lines.append(f"return {source(tape.output)}")
    exec("\n    ".join(lines), constants)
    return constants["replay"]


def _needed(tape: Tape) -> list[Step]:
    """The steps, less the views that are not used, are made twice, or are of the state and so can be kept."""
    changing: set[Hashable] = set(map(identity, tape.inputs))
    steps = []
    for step in tape.steps:
        results = set(map(identity, step.results))
        if not step.is_view or (identity(step.operands[0]) in changing and not results <= changing):
            steps.append(step)
            changing |= results - set(map(identity, step.written))
    used, needed = set(map(identity, tensors_in(tape.output))), []
    for step in reversed(steps):
        if not step.is_view or not used.isdisjoint(map(identity, step.results)):
            needed.append(step)
            used.update(map(identity, step.operands))
    return needed[::-1]
