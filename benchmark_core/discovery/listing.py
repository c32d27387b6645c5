"""What is installed, and what each plugin takes."""

import inspect
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from ..errors import InputError, suggest
from .registry import Offer, Registry


@dataclass(frozen=True)
class Listing:
    kind: str
    """algorithm, environment, suite, or broken for a plugin that failed to load."""
    name: str
    summary: str
    source: str


@dataclass(frozen=True)
class Parameter:
    name: str
    default: str
    """As a suite would write it; empty if the parameter is required."""
    accepts: str
    description: str


@dataclass(frozen=True)
class Description:
    kind: str
    name: str
    text: str
    """A plugin's docstring, or a suite's file."""
    source: str
    observations: tuple[str, ...] = ()
    parameters: tuple[Parameter, ...] = ()
    search: Mapping[str, Any] = field(default_factory=dict)
    """What `tune` tries by default."""


def list_plugins(files: Iterable[str | Path] = ()) -> list[Listing]:
    """Every algorithm, environment and suite, with those in these local files; then the plugins that are broken."""
    registry = Registry(map(Path, files))
    listings = [Listing(kind, offer.name, _summary(offer), offer.source) for kind, offer in _offers(registry)]
    for catalogue in (registry.algorithms, registry.environments, registry.suites):
        for name in catalogue.names:
            try:
                catalogue[name]
            except InputError as clash:
                listings.append(Listing("broken", name, str(clash), ""))
    return listings + [Listing("broken", source, error, source) for source, error in registry.broken.items()]


def describe(name: str, files: Iterable[str | Path] = ()) -> Description:
    """An algorithm, an environment or a built-in suite."""
    registry = Registry(map(Path, files))
    offers = _offers(registry)
    for kind, offer in offers:
        if offer.name == name and kind == "suite":
            return Description(kind, name, Path(offer.value).read_text(encoding="utf-8"), offer.source)
        if offer.name == name:
            search = to_jsonable_python(getattr(offer.value, "search", {}))
            observations = tuple(getattr(offer.value, "observations", ()))
            return Description(
                kind, name, _doc(offer.value), offer.source, observations, parameters(offer.value.Params), search
            )
    raise InputError(f"nothing is named {name!r}; {suggest(name, [offer.name for _, offer in offers])}")


def parameters(model: type[BaseModel]) -> tuple[Parameter, ...]:
    schema = model.model_json_schema()
    return tuple(
        Parameter(name, _default(facts), _accepts(facts, schema.get("$defs", {})), facts.get("description", ""))
        for name, facts in schema["properties"].items()
    )


def _offers(registry: Registry) -> list[tuple[str, Offer]]:
    catalogues = registry.algorithms, registry.environments, registry.suites
    return [(catalogue.kind, offer) for catalogue in catalogues for offer in catalogue.offers]


def _doc(plugin: type) -> str:
    return inspect.cleandoc(plugin.__doc__ or "")


def _summary(offer: Offer) -> str:
    """A plugin's docstring begins with its summary, and a suite's file with a comment."""
    if inspect.isclass(offer.value):
        return _doc(offer.value).partition("\n")[0]
    first = Path(offer.value).read_text(encoding="utf-8").partition("\n")[0]
    return first.removeprefix("#").strip() if first.startswith("#") else ""


def _default(facts: dict[str, Any]) -> str:
    if "default" not in facts:
        return ""
    return facts["default"] if isinstance(facts["default"], str) else json.dumps(facts["default"])


def _accepts(schema: dict[str, Any], definitions: dict[str, Any]) -> str:
    """A JSON Schema in a few words."""
    if "$ref" in schema:
        return _accepts(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        options = [option for option in schema["anyOf"] if option.get("type") != "null"]
        if [option.get("type") for option in options] == ["integer", "string"]:  # a `Count`
            options = options[:1]
        return " or ".join(_accepts(option, definitions) for option in options)
    if "enum" in schema or "const" in schema:
        return ", ".join(map(str, schema.get("enum") or [schema["const"]]))
    if "properties" in schema:
        return "{" + ", ".join(schema["properties"]) + "}"
    words = {"array": "list", "object": "mapping", "boolean": "true, false", "string": "text"}
    signs = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
    bounds = [f"{sign} {schema[key]:g}" for key, sign in signs.items() if key in schema]
    kind = schema.get("type", "anything")
    return " ".join([words.get(kind, kind), *bounds])
