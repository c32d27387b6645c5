"""The Python expressions in RL Zoo's files, such as `dict(net_arch=[64, 64])`. They are parsed, and never run."""

import ast
from typing import Any

from ..errors import InputError


class Name(str):
    """Such as `nn.ReLU`, which stays text."""


def parse(text: str) -> Any:
    """Numbers, text, names, and lists and dicts of those."""
    try:
        return _value(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"it cannot be read as Python ({getattr(error, 'msg', 'too deep')}); correct it") from None


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(value=None | str() | int() | float() as value):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as value)):
            return -value
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_value(item) for item in items]
        case ast.Dict(keys=keys, values=values) if all(isinstance(key, ast.Constant) for key in keys):
            return {_value(key): _value(value) for key, value in zip(keys, values, strict=True)}
        case ast.Call(func=ast.Name(id="dict"), args=[], keywords=keywords) if all(each.arg for each in keywords):
            return {each.arg: _value(each.value) for each in keywords}
        case ast.Name(id=name):
            return Name(name)
        case ast.Attribute(value=ast.Name() | ast.Attribute() as owner, attr=name):
            return Name(f"{_value(owner)}.{name}")
    shown = ast.unparse(node)[:60] if node else ""
    raise InputError(f"{shown} would have to be run, and Stepmark only reads; write its value")
