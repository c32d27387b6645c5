"""A plugin's parameters in the form that identifies a run, reaches its worker and stays in its record."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from ..errors import InputError
from ..identity.data import texts_in
from ..identity.run_ids import Fields
from ..plugin.params import ImportPath
from .validation import check
from .yaml import Document, KeyPath


def stored_params(
    document: Document, model: type[BaseModel], given: Any, place: Callable[[KeyPath], KeyPath]
) -> tuple[Any, dict[str, Any]] | None:
    """The validated parameters and their stored form; or None, with the problems noted."""
    try:
        if (params := check(document, model, given, place, "parameter")) is None:
            return None
        stored = as_stored(params)
        again = model.model_validate(stored)
    except Exception as error:
        cause = f"{type(error).__name__}: {str(error).splitlines()[0] if str(error) else ''}"
        document.complain(place(()), f"its plugin's Params failed ({cause}); they must hold plain data, as JSON does")
        return None
    changed: list[KeyPath] = [
        (name,) for (name, value), (_, after) in zip(params, again, strict=True) if value != after
    ]
    for path in changed:
        cure = "use text for keys; and a validator must leave a valid value as it is"
        document.complain(place(path), f"it would train as {dict(again)[str(path[0])]!r}, once stored as JSON; {cure}")
    for name, value in params:
        for text in texts_in(value):
            try:
                if isinstance(text, ImportPath):
                    text.load()
            except Exception as error:
                changed.append((name,))
                document.complain(place((name,)), str(error) if isinstance(error, InputError) else f"{text}: {error!r}")
    return None if changed else (params, stored)


def stored_defaults(model: Any, stored: dict[str, Any]) -> dict[str, Any]:
    """What the parameters that have a default would be stored as, were they left out."""
    required = {field.alias or name for name, field in model.model_fields.items() if field.is_required()}
    try:
        params = model.model_validate({key: stored[key] for key in required})
        defaults = as_stored(params)
    except Exception:  # the defaults do not suit the required values
        return {}
    return _as_fields(params, {key: value for key, value in defaults.items() if key not in required})


def _as_fields(params: Any, stored: Any) -> Any:
    if not (isinstance(params, BaseModel) and isinstance(stored, dict)):
        return stored
    values = {field.alias or name: getattr(params, name) for name, field in type(params).model_fields.items()}
    return Fields({key: _as_fields(values.get(key), part) for key, part in stored.items()})


def as_stored(params: BaseModel) -> dict[str, Any]:
    options: dict[str, Any] = {"by_alias": True, "round_trip": True, "warnings": False}
    return _sorted_sets(params.model_dump(mode="json", **options), params.model_dump(**options))


def _sorted_sets(plain: Any, original: Any) -> Any:
    """A set's order changes from process to process, and would change a run's identity with it."""
    if isinstance(original, set | frozenset):
        return sorted(plain, key=repr)
    if isinstance(original, dict) and isinstance(plain, dict):
        return {key: _sorted_sets(a, b) for (key, a), b in zip(plain.items(), original.values(), strict=True)}
    if isinstance(original, list | tuple) and isinstance(plain, list):
        return [_sorted_sets(a, b) for a, b in zip(plain, original, strict=True)]
    return plain
