"""What an environment gives, brought into the form that its spaces declare, or else named as its mistake.

These run at every step, so the usual case costs a microsecond or two, and only an unusual one is looked into.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from ..errors import EnvironmentMistake
from .spaces import bounds_of, choices_in, parts_of, shown

Reader = Callable[[Any], Any]
_BOOL = np.dtype(bool)


def observation_reader(space: spaces.Space, batched: bool = False) -> Reader:
    """A function from a sequence of observations, or if `batched` from a batch, to a sound batch."""
    if parts := parts_of(space):
        readers = {key: observation_reader(part, batched) for key, part in parts.items()}

        def read_parts(values: Any) -> Any:
            try:
                found = {key: values[key] if batched else [value[key] for value in values] for key in readers}
            except (LookupError, TypeError):
                raise _bad_observation(values if batched else values[0], f"which lacks a part of {space}") from None
            batch = {key: read(found[key]) for key, read in readers.items()}
            return batch if isinstance(space, spaces.Dict) else tuple(batch.values())

        return read_parts
    if space.shape is None or space.dtype is None:
        return lambda values: values if batched else np.array(values, dtype=object)
    shape, dtype, is_float = space.shape, space.dtype, space.dtype.kind == "f"
    bounds = None if isinstance(space, spaces.Box) else bounds_of(space)  # many sound games stray outside a Box

    def read(values: Any) -> np.ndarray:
        try:
            batch = np.asarray(values)
        except ValueError:
            raise _bad_observation(values[0], "which is not an array of one shape") from None
        if (batch.dtype is not dtype and batch.dtype != dtype) or batch.shape[1:] != shape:
            batch = _converted(batch, space)
        if is_float and not math.isfinite(np.vdot(batch, batch)):
            _refuse(batch, np.isnan(batch), "which is not finite")
            _refuse(batch, np.isinf(batch), "which is not finite, so no network could take it; clip it")
        if bounds:
            _refuse(batch, (batch < bounds[0]) | (batch > bounds[1]), f"which is not in {space}")
        return batch

    return read


def _converted(given: np.ndarray, space: Any) -> np.ndarray:
    if given.dtype.kind not in "biuf":
        raise _bad_observation(given[0], "which is not numbers")
    if [n for n in given.shape[1:] if n != 1] != [n for n in space.shape if n != 1]:
        raise _bad_observation(given[0], f"whose shape is {given.shape[1:]}, where its space says {space.shape}")
    given = given.reshape(len(given), *space.shape)
    with np.errstate(all="ignore"):
        batch = given.astype(space.dtype)
    if space.dtype.kind != "f":
        _refuse(given, batch != given, f"which its space's dtype, {space.dtype}, cannot hold")
    return batch


def _refuse(batch: np.ndarray, wrong: np.ndarray, why: str) -> None:
    if wrong.any():
        raise _bad_observation(batch[np.argwhere(wrong)[0][0]], why)


def _bad_observation(value: Any, why: str) -> EnvironmentMistake:
    cure = "make reset and step return what observation_space declares"
    return EnvironmentMistake("observation-space", f"gave the observation {shown(value)}, {why}; {cure}")


def start(result: Any) -> Any:
    """The observation from what `reset` returned."""
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict | None)):
        raise old_interface(f"returned {shown(result)} from reset")
    return result[0]


def five(result: Any) -> tuple:
    """What `step` returned."""
    if not (isinstance(result, tuple | list) and len(result) == 5 and isinstance(result[4], dict)):
        raise old_interface(f"returned {shown(result)} from step")
    return tuple(result)


def old_interface(what: str) -> EnvironmentMistake:
    return EnvironmentMistake(
        "runs",
        f"{what}, as in the old Gym interface. In Gymnasium's, reset(*, seed=None, options=None) returns "
        "(observation, info), and step returns (observation, reward, terminated, truncated, info), each info a dict",
    )


def win(info: dict[str, Any]) -> bool | None:
    """Read it only where an episode ends."""
    return None if (value := info.get("is_success")) is None else flag(value, 'info["is_success"]')


def rewards(values: Sequence[Any] | np.ndarray) -> np.ndarray:
    try:
        if (batch := np.array(values, dtype=float)).ndim == 1 and math.isfinite(sum(batch.tolist())):
            return batch
    except (TypeError, ValueError):
        pass
    return np.array([reward(value) for value in values])


def reward(value: Any) -> float:
    if not math.isfinite(number := _number(value)):
        raise EnvironmentMistake("rewards", f"gave the reward {shown(value)}; make every reward one finite number")
    return number


def flags(values: Sequence[Any] | np.ndarray, name: str) -> np.ndarray:
    try:
        if (batch := np.array(values)).dtype is _BOOL and batch.ndim == 1:
            return batch
    except ValueError:
        pass
    return np.array([flag(value, name) for value in values], bool)


def flag(value: Any, name: str) -> bool:
    if (number := _number(value)) not in (0, 1):
        raise EnvironmentMistake("runs", f"gave {shown(value)} for {name}; give True or False")
    return number == 1


def masks(values: Any, count: int, space: spaces.Space) -> np.ndarray:
    width = choices_in(space)
    try:
        batch = np.array(values).reshape(count, width)
        if batch.dtype == bool or np.isin(batch, (0, 1)).all():
            return batch.astype(bool, copy=False)
    except ValueError:
        pass
    cure = f"give {width} values in a row, one for each action, True where it is allowed"
    raise EnvironmentMistake("runs", f"gave the action mask {shown(values[0])}; {cure}")


def _number(value: Any) -> float:
    """NaN if it is not one number. An array of one will do."""
    if isinstance(value, float | int | np.number | np.bool_):
        return float(value)
    try:
        return math.nan if isinstance(value, str) else float(np.asarray(value).item())
    except (TypeError, ValueError):
        return math.nan
