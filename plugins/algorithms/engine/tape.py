"""A record of the tensor operations that some code ran, those of its backward passes included."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from .kernels import aten, kernel_for, product
from .nests import map_tensors, tensors_in

_READERS = {"tolist", "numpy", "__array__", "__dlpack__", "data_ptr", "__repr__", "__format__", "__reduce_ex__"}
"""The ways to a tensor's numbers that run no operation. `item`, `float` and `if` do run one."""
_BUILDERS = {"tensor", "as_tensor", "asarray", "new_tensor"}
_UNDECLARED_VIEWS = {"_unsafe_view", "unsafe_split", "unsafe_split_with_sizes"}
_MEANS = aten.mean.default, aten.mean.dim
_READS_NUMBERS = "it reads a tensor's numbers in Python, with {}"


class Untraceable(Exception):
    """Replaying the code's operations might not do what the code does. The message says why."""


def identity(tensor: Tensor) -> Hashable:
    """Tensors that show the same memory in the same way are one. So views that change nothing are never replayed."""
    view = tensor.storage_offset(), tensor.shape, tensor.stride(), tensor.dtype, tensor.is_conj(), tensor.is_neg()
    return tensor.untyped_storage(), view


class Step(NamedTuple):
    function: Any
    """One of torch's operations, or a Python function of tensors."""
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    result: Any

    @property
    def operands(self) -> list[Tensor]:
        return tensors_in([self.args, self.kwargs])

    @property
    def results(self) -> list[Tensor]:
        return tensors_in(self.result)

    @property
    def name(self) -> str:
        """Such as `add`, also for `add_.Tensor`."""
        return getattr(self.function, "__name__", "").partition(".")[0].removesuffix("_")

    @property
    def tags(self) -> Sequence[torch.Tag]:
        return getattr(self.function, "tags", ())

    @property
    def is_view(self) -> bool:
        return getattr(self.function, "is_view", False) or self.name in _UNDECLARED_VIEWS

    @property
    def written(self) -> list[Tensor]:
        """The operands that it changes in place."""
        declared = self.function._schema.arguments if hasattr(self.function, "_schema") else ()
        given = dict(zip((each.name for each in declared), self.args, strict=False)) | self.kwargs
        return tensors_in([given.get(each.name) for each in declared if each.alias_info and each.alias_info.is_write])


@dataclass
class Tape:
    """It keeps every tensor alive, so that no two of them ever get the same memory."""

    inputs: list[Tensor]
    state: list[Tensor]
    """The tensors that outlast a call: parameters and buffers. Any other that no step made is a constant."""
    steps: list[Step] = field(default_factory=list)
    output: Any = None
    readers: list[str] = field(default_factory=list)
    assigned: list[str] = field(default_factory=list)
    """The state that was given other memory, as by `tensor.data = …`, which runs no operation."""

    def run(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        self.steps.append(Step(function, args, kwargs, result))
        return result

    @contextmanager
    def recording(self) -> Iterator[None]:
        with _Readers(self.readers), Dispatch(self):
            yield

    def written(self) -> set[torch.UntypedStorage]:
        return {tensor.untyped_storage() for step in self.steps for tensor in step.written}

    def useful_steps(self) -> list[Step]:
        """Those that bear on the output or the state. So acting does not pay for a value that it ignores."""
        wanted, useful = {tensor.untyped_storage() for tensor in [*self.state, *tensors_in(self.output)]}, []
        for step in reversed(self.steps):
            has_hidden_effects = not step.results or "batch_norm" in step.name  # its schema admits to no writing
            if has_hidden_effects or any(each.untyped_storage() in wanted for each in step.results + step.written):
                useful.append(step)
                wanted.update(each.untyped_storage() for each in step.operands)
        return useful[::-1]

    def summary(self) -> str:
        """All that a replay would freeze: operations, sizes and constants. Raises `Untraceable` if that is not safe."""
        if self.readers:
            raise Untraceable(_READS_NUMBERS.format(self.readers[0]))
        if self.assigned:
            raise Untraceable(f"it assigns to {self.assigned[0]}, rather than changing it in place")
        numbers = {identity(tensor): i for i, tensor in enumerate([*self.inputs, *self.state])}
        storages = {tensor.untyped_storage() for tensor in [*self.inputs, *self.state]}
        written = self.written()
        if any(tensor.untyped_storage() in written for tensor in self.inputs):
            raise Untraceable("it changes its arguments in place")

        def describe(tensor: Tensor) -> object:
            if (number := numbers.get(identity(tensor))) is not None:
                return "tensor", number
            if tensor.untyped_storage() in storages or tensor.untyped_storage() in written:
                raise Untraceable("it keeps changing numbers in a tensor that is neither a parameter nor a buffer")
            return tensor.dtype, tensor.shape if tensor.is_meta else tensor.tolist()

        lines = []
        for step in self.steps:
            _refuse_unsafe(step)
            lines.append([step.function, map_tensors(describe, [step.args, step.kwargs])])
            for result in step.results:
                numbers.setdefault(identity(result), len(numbers))
                storages |= set() if step.is_view else {result.untyped_storage()}
        return repr([lines, map_tensors(describe, self.output)])


def _refuse_unsafe(step: Step) -> None:
    if torch.Tag.nondeterministic_seeded in step.tags:
        raise Untraceable(f"it draws random numbers, with {step.name}")
    if torch.Tag.data_dependent_output in step.tags:
        raise Untraceable(_READS_NUMBERS.format("item, float or if"))
    by_position = step.function is aten.index.Tensor and all(i.element_size() > 1 for i in tensors_in(step.args[1]))
    if torch.Tag.dynamic_output_shape in step.tags and not by_position:
        raise Untraceable(f"the size of a tensor depends on the data, in {step.name}")
    if torch.Tag.inplace_view in step.tags or step.name == "as_strided":
        raise Untraceable(f"it depends on how a tensor lies in memory, in {step.name}")


class Dispatch(TorchDispatchMode):
    """While it is entered, operations run on our kernels, and are recorded if there is a tape."""

    def __init__(self, tape: Tape | None = None) -> None:
        super().__init__()
        self.tape = tape

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or torch would spend a second on importing its compiler

    def __torch_dispatch__(self, operation: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if operation in _MEANS and not kwargs and args[0].is_cpu and args[0].dtype == torch.float32 and args[0].numel():
            total = self._run(aten.sum.dim_IntList, args[0], *(args[1:] or [[*range(args[0].dim())]]))  # as torch does
            return self._run(aten.div_.Tensor, total, args[0].numel() // total.numel())
        function = kernel_for(operation, args, kwargs)
        if function is not operation:
            args = map_tensors(Tensor.detach, args)  # numpy refuses a tensor that wants gradients
        if function is not product:
            return self._run(function, *args, **kwargs)
        *bias, left, right = args
        is_outer = left.shape[1:] == (1,)  # which numpy would leave to a plain loop
        result = self._run(aten.mul.Tensor if is_outer else product, left, right)
        return self._run(aten.add_.Tensor, result, *bias) if bias else result

    def _run(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        return self.tape.run(function, *args, **kwargs) if self.tape else function(*args, **kwargs)


class _Readers(TorchFunctionMode):
    def __init__(self, seen: list[str]) -> None:
        self.seen = seen

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(function, "__name__", ""), kwargs or {}
        lists = [each for each in [*args, *kwargs.values()] if not isinstance(each, Tensor)]
        if name in _READERS or (name in _BUILDERS and tensors_in(lists)):
            self.seen.append(name)
        return function(*args, **kwargs)
