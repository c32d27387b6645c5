"""From a suite file's bytes to plain data that remembers its lines."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import Reader

from ..errors import InputError
from ..plugin.params import Grouped

MOST_BYTES = 128 * 1024
MOST_DEPTH = 32
MOST_VALUES = 100_000
"""Once aliases are expanded."""

KeyPath = tuple[str | int, ...]
_TAG = "tag:yaml.org,2002:"
_WORDS = {"yes": True, "on": True, "no": False, "off": False}  # as text, "no" would be true to an environment


@dataclass
class Document:
    """A suite's data, and the problems found in it so far."""

    source: str
    text: str = ""
    data: Any = None
    places: dict[KeyPath, int | str] = field(default_factory=dict)
    """The line of each key, or the option that set it."""
    faulty_keys: set[str | int] = field(default_factory=set)
    """Keys at or above a problem, or meant by a misspelling. A problem that only follows from these is left out."""
    _problems: dict[str, int] = field(default_factory=dict)

    @property
    def problems(self) -> list[str]:
        return sorted(self._problems, key=self._problems.__getitem__)

    def place(self, path: KeyPath) -> int | str:
        return next((self.places[path[:n]] for n in range(len(path), 0, -1) if path[:n] in self.places), 1)

    def complain(self, path: KeyPath, message: str, line: int | None = None) -> None:
        self.faulty_keys.update(path)
        place = line or self.place(path)
        parts = [f"{self.source}:{place}" if isinstance(place, int) else place, ".".join(map(str, path)), message]
        self._problems[": ".join(filter(None, parts))] = place if isinstance(place, int) else 0

    def raise_problems(self) -> None:
        if self._problems:
            raise InputError(*self.problems)


def read_yaml(content: bytes, source: str) -> Document:
    """Problems that leave the rest readable are noted in the document; the others are raised."""
    if len(content) > MOST_BYTES:
        raise InputError(f"{source}: larger than the limit of {MOST_BYTES // 1024} KiB; split it into several suites")
    yaml, document = YAML(typ="safe", pure=True), Document(source)
    yaml.max_depth = MOST_DEPTH + 1
    try:
        root = yaml.compose(content)
    except MaxDepthExceededError:
        raise InputError(f"{source}: nested deeper than the limit of {MOST_DEPTH} levels; flatten it") from None
    except MarkedYAMLError as error:
        raise InputError(_syntax_problem(error, source, _text_of(content))) from None
    except YAMLError as error:
        raise InputError(
            f"{source}: not text that YAML can read ({str(error).splitlines()[0]}); save it as UTF-8"
        ) from None
    document.text = _text_of(content)
    document.data = _Builder(yaml, document).build(root, ()) if root else None
    return document


def _text_of(content: bytes) -> str:
    return content.decode(str(Reader(content).encoding)).lstrip("\ufeff").replace("\r\n", "\n")


def _syntax_problem(error: MarkedYAMLError, source: str, text: str) -> str:
    mark = error.problem_mark or error.context_mark
    cure = "check the indentation, colons, brackets and quotes there"
    pasted = [n for n, line in enumerate(text.split("\n"), 1) if re.search(r"(^ *|:)[\xa0\u2000-\u200b\u3000]", line)]
    line = [*text.split("\n"), ""][mark.line]
    before, here = line[: mark.column][-2:], line[mark.column :]
    if pasted:
        cure = f"line {pasted[0]} has a space that is not an ordinary one, as pasted text often does; retype it"
    elif here.startswith("`"):
        cure = "remove Markdown's backticks"
    elif here.startswith("\t"):
        cure = "indent with spaces, not tabs"
    elif "\\" in before:
        cure = "put text with backslashes in single quotes"
    elif here.startswith("---"):
        cure = "keep one suite in each file"
    elif error.context_mark and error.context_mark.line != mark.line:
        cure += f" and from line {error.context_mark.line + 1}"
    return f"{source}:{mark.line + 1}: not valid YAML: {error.problem}; {cure}"


class _Builder:
    """Walks YAML's nodes itself: the library's loaders either lose the lines or expand aliases without limit."""

    def __init__(self, yaml: YAML, document: Document) -> None:
        self._yaml = yaml
        self._document = document
        self._values = 0

    def build(self, node: Node, path: KeyPath) -> Any:
        self._count(node, len(path))
        if not str(node.tag).startswith(_TAG) or "python/" in str(node.tag):
            self._complain(node, path, f"tags such as {node.tag} are not supported; write the plain value")
            return None
        if isinstance(node, MappingNode):
            items = self._items(node, path).values()
            return {(name := self._key(key, path)): self._child(name, key, value, path) for key, value in items}
        if isinstance(node, SequenceNode):
            self._check_commas(node, path)
            return [self._child(i, item, item, path) for i, item in enumerate(node.value)]
        return self._scalar(node, path)

    def _key(self, key: Node, path: KeyPath) -> Any:
        """A label stays as typed, so it may be 1 or no. Within a parameter's value, a number is a number."""
        return self._scalar(key, path) if len(path) > 3 and str(key.tag) == f"{_TAG}int" else key.value

    def _child(self, key: str | int, place: Node, value: Node, path: KeyPath) -> Any:
        self._document.places[*path, key] = place.start_mark.line + 1
        return self.build(value, (*path, key))

    def _items(self, node: MappingNode, path: KeyPath, merges: int = 0) -> dict[str, tuple[Node, Node]]:
        """The key and value nodes of a mapping, with `<<` merged in."""
        own: dict[str, tuple[Node, Node]] = {}
        merged: dict[str, tuple[Node, Node]] = {}
        for before, (key, value) in zip([None, *(value for _, value in node.value)], node.value, strict=False):
            self._count(key, len(path) + merges)
            if not isinstance(key, ScalarNode):
                self._complain(key, path, "a key must be plain text; check the braces and colons")
            elif key.value in own:
                first = own[key.value][0].start_mark.line + 1
                self._complain(key, (*path, key.value), f"duplicate key, first given on line {first}; remove one")
            elif node.flow_style and _split_by_comma(before, key):
                self._ambiguous(before, key, path)
            else:
                own[key.value] = key, value
        if "<<" in own:
            key, value = own.pop("<<")
            for source in reversed(value.value) if isinstance(value, SequenceNode) else [value]:
                if isinstance(source, MappingNode):
                    merged |= self._items(source, path, merges + 1)
                else:
                    self._complain(key, path, "<< can only merge mappings; point it at an anchor on a mapping")
        return merged | own

    def _scalar(self, node: Any, path: KeyPath) -> Any:
        if not node.style and Grouped.LOOK.fullmatch(node.value):
            return Grouped(node.value)
        if str(node.tag).removeprefix(_TAG) in ("int", "float", "bool", "null"):
            try:
                return self._yaml.constructor.construct_object(node)
            except (ValueError, KeyError, IndexError):
                self._complain(node, path, f"cannot read {node.value[:40]!r} as a number; write it more plainly")
                return None
        if not node.style and node.value == "None":
            return None
        return node.value if node.style else _WORDS.get(node.value.lower(), node.value)

    def _check_commas(self, node: SequenceNode, path: KeyPath) -> None:
        """[64,64] is two numbers. [60,000] is not, nor is [0,1, 0,5], where other commas have a space."""
        pairs = list(pairwise(node.value)) if node.flow_style else []
        tight = [pair for pair in pairs if _split_by_comma(*pair)]
        spaced = any(b.start_mark.index > a.end_mark.index + 1 for a, b in pairs)
        for before, after in tight:
            if re.match(r"0\d", after.value) or (spaced and 2 * len(tight) == len(node.value)):
                self._ambiguous(before, after, path)

    def _ambiguous(self, before: Any, after: Node, path: KeyPath) -> None:
        self._complain(
            after,
            path,
            f"{before.value},{after.value} is ambiguous, since a comma separates entries here; write one number "
            "without a comma (60000, 0.5), or put a space after every comma",
        )

    def _complain(self, node: Node, path: KeyPath, message: str) -> None:
        self._document.complain(path, message, line=node.start_mark.line + 1)

    def _count(self, node: Node, depth: int) -> None:
        self._values += 1
        place = f"{self._document.source}:{node.start_mark.line + 1}"
        if depth > MOST_DEPTH:
            raise InputError(
                f"{place}: nested deeper than the limit of {MOST_DEPTH} levels; does an alias hold itself?"
            )
        if self._values > MOST_VALUES:
            raise InputError(f"{place}: aliases expand past the limit of {MOST_VALUES:,} values; use fewer of them")


def _split_by_comma(before: Node | None, after: Node) -> bool:
    return (
        isinstance(before, ScalarNode)
        and isinstance(after, ScalarNode)
        and not (before.style or after.style)
        and bool(re.fullmatch(r"-?\d+,\d+(e-?\d+)?k?", f"{before.value},{after.value}"))
        and after.start_mark.index == before.end_mark.index + 1
    )
