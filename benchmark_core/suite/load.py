"""From a path or a built-in's name to a suite whose keys have been checked."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..discovery.plugins import Plugins, registered_here
from ..discovery.registry import Registry
from ..errors import InputError, suggest
from ..identity.data import texts_in
from ..plugin.watcher import Watcher
from ..processes.worker import Sealed
from .keys import AlgorithmEntry, EnvironmentEntry, Suite
from .overrides import apply_overrides, derive_name
from .validation import Model, check_leniently
from .yaml import MOST_BYTES, Document, read_yaml

SuiteSource = str | Path | Mapping[str, Any]
_EXAMPLE = "a suite needs at least: steps: 10000, environments: [basic] and algorithms: [random], each on its own line"


@dataclass(frozen=True)
class LoadedSuite:
    """Faulty keys are left out, and noted in `document`, so that planning can go on to find every other problem."""

    name: str
    file: Path
    document: Document
    keys: Suite
    environments: dict[str, EnvironmentEntry]
    algorithms: dict[str, AlgorithmEntry]
    faulty: frozenset[tuple[str, str]]
    """The section and label of each entry that lost a key."""
    plugins: Plugins
    folder: Path
    """Where its users keep their files: beside it, or for a built-in, in the working directory."""
    origin: Path | None
    """The file, if it is the user's own."""


def find_suite(source: str | Path) -> Path:
    path = Path(source).expanduser()
    if path.is_file():
        return path
    built_in = Registry().suites
    if str(source) in built_in.names:
        return Path(built_in[str(source)])
    nearby = [str(file) for pattern in ("*.yaml", "*.yml") for file in path.parent.glob(pattern)]
    raise InputError(f"{source}: no such suite file or built-in suite; {suggest(source, nearby + built_in.names)}")


def load_suite(
    source: SuiteSource, overrides: Mapping[str, Any] | None = None, plugins: Sequence[type] = ()
) -> LoadedSuite:
    classes = list(plugins)
    overrides = json.loads(_as_text(overrides or {}, classes))
    if isinstance(source, Mapping):
        file, content = Path("suite"), _as_text(source, classes).encode()
    else:
        with (file := find_suite(source)).open("rb") as stream:
            content = stream.read(MOST_BYTES + 1)
    document = read_yaml(content, str(file))
    if not isinstance(document.data, dict):
        cause = "the file is empty" if document.data is None else "expected keys and values"
        raise InputError(f"{file}:1: {cause}; {_EXAMPLE}")
    data = document.data = {key: value for key, value in document.data.items() if not key.startswith("x-")}
    label_entries(document)
    apply_overrides(document, overrides or {})
    label_entries(document)

    keys, _ = check_leniently(document, Suite, data, ())
    assert keys is not None  # every key has a default
    faulty: set[tuple[str, str]] = set()

    def entries(section: str, model: type[Model]) -> dict[str, Model]:
        if not data.get(section) and section not in document.faulty_keys:
            document.complain((section,), f"there are none; {_EXAMPLE}")
        checked = {}
        for label, entry in getattr(keys, section).items():
            if not label.strip() or not label.isprintable():
                document.complain((section, label), "a label must be visible text on one line; rename it")
            value, sound = check_leniently(document, model, entry, (section, label))
            if value is not None:
                checked[label] = value
            if not sound:
                faulty.add((section, label))
        return checked

    environments, algorithms = entries("environments", EnvironmentEntry), entries("algorithms", AlgorithmEntry)
    name = derive_name(keys.name or file.stem, dict(sorted((overrides or {}).items())))
    built_in = file in (Path(offer.value) for offer in Registry().suites.offers)
    home = file.parent / (keys.folder or "").replace("\\", "/")
    if not home.is_dir():
        document.complain(("folder",), f"there is no folder {home}; give its path from the suite's own folder")
    files = tuple((home / path.replace("\\", "/")).resolve() for path in keys.plugins)
    folder = Path() if built_in and not keys.folder else home
    origin = None if built_in or isinstance(source, Mapping) else file
    own = Plugins(
        files,
        _sealed([cls for cls in classes if Watcher not in getattr(cls, "__mro__", ())]),
        folder.resolve(),
        registered_here(texts_in(list(environments.values()))),
    )
    return LoadedSuite(name, file, document, keys, environments, algorithms, frozenset(faulty), own, folder, origin)


def _sealed(classes: list[type]) -> Sealed[list[type]] | None:
    for cls in classes:
        try:
            Sealed(cls)
        except Exception as error:
            cure = "make that object inside a method, or move the class to a plugin file"
            raise InputError(f"{cls!r} cannot be sent to a worker ({error}); {cure}") from None
    return Sealed(classes) if classes else None


def _as_text(suite: Mapping[str, Any], classes: list[type]) -> str:
    """JSON is YAML, so a dict is read like any suite. A class in it is noted, and stands there by its name."""

    def plain(value: Any) -> Any:
        if isinstance(value, type) and hasattr(value, "name"):
            classes.append(value)
            return value.name
        if isinstance(value, Path):
            return str(value)
        if isinstance(value, range) or hasattr(value, "tolist"):
            return list(value) if isinstance(value, range) else value.tolist()
        raise InputError(
            f"suite: {value!r} cannot stand in a suite; use text, numbers, lists, dicts and plugin classes"
        )

    return json.dumps(dict(suite), default=plain, indent=2, ensure_ascii=False)


def label_entries(document: Document) -> None:
    """Turn a list of names, which may be mixed with `label: entry` items, into entries by label."""
    for section in ("environments", "algorithms"):
        items = document.data.get(section)
        if not isinstance(items, list | str):
            continue
        entries: dict[str, Any] = {}
        for i, item in enumerate([items] if isinstance(items, str) else items):
            if isinstance(item, dict) and (len(item) != 1 or "use" in item):
                document.complain((section, i), "expected a name, or label: {…}; give each entry its label as a key")
                continue
            label, entry = next(iter(item.items())) if isinstance(item, dict) else (str(item), None)
            if label in entries:
                document.complain((section, i), f"{label} is listed twice; remove one, or give each its own label")
            entries[label] = entry
            document.places[section, label] = document.place((section, i))
            for path in [path for path in document.places if path[:3] == (section, i, label)]:
                document.places[section, *path[2:]] = document.places[path]
        document.data[section] = entries
