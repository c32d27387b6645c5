"""From a name to the files of a package or a suite. Nothing that exists is overwritten."""

import json
import re
from pathlib import Path

import jinja2

from ..discovery.registry import Registry
from ..errors import InputError
from ..suite.schema import schema

SCHEMA = "stepmark.schema.json"
_RESERVED = r"true|false|null|yes|no|on|off|con|prn|aux|nul|com\d|lpt\d"
"""Words that YAML does not read as text, and names that no file can have on Windows."""


def write_scaffold(kind: str, name: str, parent: Path) -> list[Path]:
    """Write an `algorithm`, an `environment` or a `suite` into the folder, and return the files."""
    _check_name(kind, name)
    if (root := parent / (f"{name}.yaml" if kind == "suite" else name)).exists() or root.is_symlink():
        raise InputError(f"{root} already exists; choose another name, or move it away")
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), keep_trailing_newline=True, undefined=jinja2.StrictUndefined
    )
    words = re.split("[-_]", name)
    module = "_".join(["stepmark", *words])
    values = {"kind": kind, "name": name, "module": module, "Name": "".join(map(str.capitalize, words))}
    if kind == "suite":
        sources = {root: "suite.yaml"}
    else:
        sources = {
            root / "pyproject.toml": "pyproject.toml",
            root / f"{module}.py": f"{kind}.py",
            root / "tests" / f"test_{module}.py": "test.py",
            root / "suite.yaml": f"{kind}.yaml",
            root / "README.md": "README.md",
        }
    texts = {file: templates.get_template(f"{source}.jinja").render(values) for file, source in sources.items()}
    if kind == "suite" and not (parent / SCHEMA).exists():
        texts[parent / SCHEMA] = json.dumps(schema(), indent=2) + "\n"
    for file, text in texts.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8") as stream:
            stream.write(text)
    return list(texts)


def next_steps(kind: str, name: str) -> list[str]:
    if kind == "suite":
        return [f"stepmark validate {name}.yaml", f"stepmark run {name}.yaml"]
    return [f"pip install -e ./{name}", f"stepmark check {name}", f"stepmark run {name}/suite.yaml"]


def _check_name(kind: str, name: str) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name) or len(name) > 40:
        raise InputError(
            f"{name!r} cannot be a name; use up to 40 lower-case letters, digits and hyphens that start with a letter, "
            "such as my-idea"
        )
    if re.fullmatch(_RESERVED, name):
        raise InputError(f"{name} means something else to YAML or to Windows; choose another name, such as my-{name}")
    registry = Registry()
    for catalogue in [registry.suites] if kind == "suite" else [registry.algorithms, registry.environments]:
        if name in catalogue.names:
            raise InputError(f"an installed {catalogue.kind} is named {name}; choose another name, such as my-{name}")
