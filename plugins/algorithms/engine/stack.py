"""The models of several seeds, whose methods are called together."""

import os
import sys
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .batching import batched, stacked
from .graphs import SWITCH, Graphs, Replay, in_turn
from .kernels import keep_freed_memory
from .nests import map_tensors, tensors_in
from .python_state import global_generators, python_state
from .replay import replayer
from .tape import Dispatch, Tape, Untraceable


class TorchRandomness:
    """The state of torch's global generators for each seed, so that dropout does not depend on the stack."""

    def __init__(self, seeds: Sequence[int], device: str) -> None:
        self.devices = ["cpu"] if device in ("cpu", "meta") else ["cpu", device]
        self.states = [[torch.Generator(each).manual_seed(seed).get_state() for each in self.devices] for seed in seeds]

    @contextmanager
    def of(self, index: int) -> Iterator[None]:
        outer = self._swap(self.states[index])
        try:
            yield
        finally:
            self.states[index] = self._swap(outer)

    def _swap(self, states: list[Tensor]) -> list[Tensor]:
        old = []
        for device, state in zip(self.devices, states, strict=True):
            module, where = (torch, ()) if device == "cpu" else (torch.get_device_module(device), (device,))
            old.append(module.get_rng_state(*where))
            module.set_rng_state(state, *where)
        return old


class Stack:
    """Each seed has a module of its own, whose parameters and buffers are that seed's rows of `tensors`."""

    def __init__(self, models: Sequence[nn.Module], randomness: TorchRandomness, eager: bool = False) -> None:
        keep_freed_memory()
        self.models, self.randomness = list(models), randomness
        self.eager = eager
        """Whether methods run as they are written, one seed after another, rather than being replayed."""
        self.tensors = _join([_state_of(model) for model in models])
        """Every parameter and buffer by name, with the seeds as the first axis. Change them only in place."""
        self._rows = [{name: tensor[seed] for name, tensor in self.tensors.items()} for seed in range(len(models))]
        for seed in range(len(models)):
            self._adopt(seed)
        self._summaries: dict[Hashable, str] = {}
        self._replays: dict[Hashable, Replay] = {}
        device = next(iter(self.tensors.values())).device
        self._graphs = Graphs(len(models), device) if device.type == "cuda" and os.environ.get(SWITCH) else None
        self._python_state = self._first_python_state = python_state(self.models)

    @np.errstate(all="ignore")  # some kernels are numpy's, and a seed that diverges is reported as such
    def call(self, method: str, *args: Any, randomness: TorchRandomness | None = None) -> Any:
        """Call each seed's method, without gradients unless it enables them. Tensors have the seeds first."""
        key = method, _outline(args)
        if replay := self._replays.get(key):
            return replay(*tensors_in(args))
        randomness = randomness or self.randomness
        if self.eager:
            return self._run(method, args, randomness, record=False)[0]
        return self._watch(key, method, args, randomness)

    def verify(self) -> None:
        """Refuse to go on if replays have been using a Python value that has since been changed from outside."""
        if self._replays and (changed := _difference(self._python_state, python_state(self.models))):
            raise RuntimeError(
                f"{changed} was changed from outside the model, whose traced methods still use its old value; keep it "
                "in a buffer (register_buffer), and change that in place"
            )

    def state(self) -> Any:
        """The tensors and the generators. Parameters that are views of a buffer are left to it."""
        if changed := _difference(self._first_python_state, python_state(self.models)):
            raise RuntimeError(f"the model's {changed} changes, and cannot be saved; keep it in a buffer")
        buffers = {name: self.tensors[name] for name, _ in self.models[0].named_buffers()}
        covered = {tensor.untyped_storage() for tensor in buffers.values()}
        return buffers | {n: t for n, t in self.tensors.items() if t.untyped_storage() not in covered}, self.randomness

    def restore(self, state: Any) -> None:
        tensors, self.randomness = state
        for name, values in tensors.items():
            self.tensors[name].copy_(values)

    def _run(self, method: str, args: Any, randomness: TorchRandomness, record: bool) -> tuple[Any, list[Tape]]:
        """An eager call: its output, and each seed's tape."""
        tapes = []
        for seed, model in enumerate(self.models):
            own = map_tensors(lambda tensor: _copy(tensor[seed]), args)  # noqa: B023
            tape = Tape(tensors_in(own), list(self._rows[seed].values()))
            with randomness.of(seed), torch.no_grad(), tape.recording() if record else Dispatch():
                output = getattr(model, method)(*own)
            tape.output = map_tensors(Tensor.detach, output)
            tapes.append(tape)
            tape.assigned = self._adopt(seed)
        return map_tensors(stacked, *(tape.output for tape in tapes)), tapes

    def _watch(self, key: Hashable, method: str, args: Any, randomness: TorchRandomness) -> Any:
        """An eager call, recorded. After two in which every seed did the same, a replay takes over."""
        self.verify()
        before = python_state(self.models) | global_generators()
        output, tapes = self._run(method, args, randomness, record=True)
        self._python_state = python_state(self.models)
        try:
            if changed := _difference(before, self._python_state | global_generators()):
                raise Untraceable(f"it changes {changed}")
            summary, *others = {tape.summary() for tape in tapes}
            if others or self._summaries.get(key, summary) != summary:
                raise Untraceable("its operations or constants differ between calls or seeds")
            if key in self._summaries:
                self._replays[key] = self._replay_of(tapes[0], tensors_in(args))
            self._summaries[key] = summary
        except (Untraceable, RuntimeError) as reason:  # the call itself has worked, so it can go on as it is
            self.eager, self._replays = True, {}
            name = f"{type(self.models[0]).__name__}.{method}"
            print(f"{name} cannot be traced, so the model runs eagerly, which is slower: {reason}", file=sys.stderr)
        return output

    def _replay_of(self, tape: Tape, inputs: list[Tensor]) -> Replay:
        """Making it runs it, so the state is put back afterwards."""
        state = list(self.tensors.values())
        kept = [tensor.clone() for tensor in state]
        try:
            if state[0].is_cpu:
                return _replay(tape, inputs, state)
            alone = [slice(seed, seed + 1) for seed in range(len(self.models))]
            replays = [_replay(tape, [each[seed] for each in inputs], [each[seed] for each in state]) for seed in alone]
            return (self._graphs and self._graphs.capture(replays, inputs)) or in_turn(replays)
        finally:
            for tensor, values in zip(state, kept, strict=True):
                tensor.copy_(values)

    def _adopt(self, seed: int) -> list[str]:
        """Move a model's tensors into its rows: at first, and whenever its code has assigned new ones. Names those."""
        own, rows = _state_of(self.models[seed]), self._rows[seed]
        moved = [name for name, row in rows.items() if own[name].untyped_storage() is not row.untyped_storage()]
        for name in moved:
            own[name].data = rows[name].copy_(own[name].detach())
        return moved


def _replay(tape: Tape, inputs: list[Tensor], state: list[Tensor]) -> Replay:
    return replayer(batched(tape, list(map(_copy, inputs)), state))


def _copy(tensor: Tensor) -> Tensor:
    return tensor.clone(memory_format=torch.contiguous_format)


def _state_of(model: nn.Module) -> dict[str, Tensor]:
    return dict([*model.named_buffers(), *model.named_parameters()])


def _join(states: list[dict[str, Tensor]]) -> dict[str, Tensor]:
    """Room for each seed's tensors. Those that share memory in a model, as weights and their row do, still share it."""
    blocks: dict[torch.UntypedStorage, Tensor] = {}
    joined = {}
    for name, tensor in states[0].items():
        storage = tensor.untyped_storage()
        size = storage.nbytes() // tensor.element_size()
        if storage not in blocks:
            blocks[storage] = tensor.new_zeros(len(states) * size)
        shape, strides = (len(states), *tensor.shape), (size, *tensor.stride())
        joined[name] = blocks[storage].as_strided(shape, strides, tensor.storage_offset())
    return joined


def _outline(value: Any) -> Hashable:
    """All that a trace freezes of its arguments."""
    if isinstance(value, Tensor):
        return value.shape, value.dtype
    if isinstance(value, list | tuple):
        return tuple(map(_outline, value))
    raise TypeError(f"a model's method takes tensors with the seeds first, or lists or tuples of them, not {value!r}")


def _difference(old: dict[str, object], new: dict[str, object]) -> str | None:
    """The path of a value that differs."""
    return next((path for path in [*old, *new] if path not in old or path not in new or old[path] != new[path]), None)
