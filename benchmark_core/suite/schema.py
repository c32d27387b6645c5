"""The JSON Schema of a suite, for editors. It knows the parameters of each installed plugin."""

from typing import Any

from pydantic.json_schema import models_json_schema

from ..discovery.registry import Catalogue, Registry
from .keys import AlgorithmEntry, EnvironmentEntry, Suite


def schema() -> dict[str, Any]:
    registry = Registry()
    sections: dict[str, tuple[Any, Catalogue]] = {
        "environments": (EnvironmentEntry, registry.environments),
        "algorithms": (AlgorithmEntry, registry.algorithms),
    }
    plugins = [offer.value for _, catalogue in sections.values() for offer in catalogue.offers]
    models: dict[Any, None] = dict.fromkeys(
        [Suite, EnvironmentEntry, AlgorithmEntry, *(plugin.Params for plugin in plugins)]
    )
    found, shared = models_json_schema([(model, "validation") for model in models])
    refs = {model: ref for (model, _), ref in found.items()}
    suite = shared["$defs"].pop("Suite")
    for section, (entry, catalogue) in sections.items():
        params = {offer.name: {"properties": {"params": refs[offer.value.Params]}} for offer in catalogue.offers}
        by_use = [
            {"if": {"required": ["use"], "properties": {"use": {"const": name}}}, "then": rule}
            for name, rule in params.items()
        ]
        shared["$defs"][section] = {"anyOf": [{"type": "null"}, {"allOf": [refs[entry], *by_use]}]}
        any_entry = {"$ref": f"#/$defs/{section}"}
        by_label = {
            name: {"allOf": [any_entry], "if": {"required": ["use"]}, "else": rule} for name, rule in params.items()
        }
        labelled = {"type": "object", "properties": by_label, "additionalProperties": any_entry}
        name = {"type": "string", "examples": catalogue.names}
        suite["properties"][section] = {
            "description": suite["properties"][section]["description"],
            "anyOf": [labelled, {"type": "array", "items": {"anyOf": [name, labelled]}}, name],
        }
    suite |= {"required": list(sections), "patternProperties": {"^x-": {}}}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **suite, **shared}
