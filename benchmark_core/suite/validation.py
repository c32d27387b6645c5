"""Validating parts of a document, and turning pydantic's errors into ones that name a line and a cure."""

import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from .hints import hint
from .yaml import Document, KeyPath

Model = TypeVar("Model", bound=BaseModel)
_EXPECTED = {
    "model_type": "keys and values, such as {key: value}",
    "dict_type": "keys and values, such as {key: value}",
    "list_type": "a list, such as [a, b]",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "float_type": "a number",
    "float_parsing": "a number",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
    "string_type": "text",
}


def check(
    document: Document, model: type[Model], data: Any, place: Callable[[KeyPath], KeyPath], noun: str = "key"
) -> Model | None:
    """The validated model; or None, with the problems noted. `place` says where in the document a key came from."""
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        problems: dict[KeyPath, list[str]] = {}
        for error in failure.errors():
            path = _path_in(data, error)
            if error["type"] == "extra_forbidden":
                cure, meant = hint(path[-1], _keys_beside(model, path), place(path)[:3:2] == ("environments", "params"))
                document.faulty_keys.add(meant or "")
                problems.setdefault(path, []).append(f"unknown {noun}; {cure}")
            else:
                problems.setdefault(path, []).append(_explain(error, noun))
    for path, messages in problems.items():
        # Each branch of a union fails in its own way. One that got further into the value is the one that was meant.
        if not path or not any(other[: len(path)] == path and other != path for other in problems):
            document.complain(place(path), messages[0])
    return None


def check_leniently(document: Document, model: type[Model], data: Any, path: KeyPath) -> tuple[Model | None, bool]:
    """The model without its faulty keys, so that what is left can be checked too; and whether it was sound."""
    if (sound := check(document, model, data, lambda rest: path + rest)) is not None:
        return sound, True
    try:
        model.model_validate(data)
    except ValidationError as failure:
        faulty = {error["loc"][0] for error in failure.errors() if error["loc"]}
    if not (isinstance(data, dict) and faulty):
        return None, False
    return model.model_validate({key: value for key, value in data.items() if key not in faulty}), False


def _path_in(data: Any, error: Any) -> KeyPath:
    """The error's location, without the names that pydantic gives to the branches of a union."""
    path: list[str | int] = []
    for i, key in enumerate(error["loc"]):
        if (isinstance(data, dict) and key in data) or (isinstance(data, list) and key in range(len(data))):
            path.append(key)
            data = data[key]
        elif not i or (error["type"] == "missing" and i == len(error["loc"]) - 1):  # left out, or a default
            path.append(key)
    return tuple(path)


def _explain(error: Any, noun: str) -> str:
    kind, value = error["type"], error["input"]
    if kind == "missing":
        return f"this {noun} is required; add it"
    if isinstance(value, str) and re.fullmatch(r"-?\d+,\d+(e-?\d+)?", value):
        return f"{value} has a comma, which is ambiguous; write a decimal with a point (0.5), or a list in brackets"
    if kind == "value_error":
        return str(error["ctx"]["error"])
    given = "nothing" if value is None else repr(value)[:60]
    if kind in _EXPECTED:
        return f"expected {_EXPECTED[kind]}, but found {given}"
    return f"{re.sub(r'^(Input|List|String|Value) should', 'must', error['msg'])}, but found {given}"


def _keys_beside(model: type[BaseModel], path: KeyPath) -> list[str]:
    for key in path[:-1]:
        if isinstance(key, str) and key in model.model_fields:
            model = next(_models_in(model.model_fields[key].annotation), model)
    return list(model.model_fields)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and not get_args(annotation) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
