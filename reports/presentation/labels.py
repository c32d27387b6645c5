"""Labels shortened to what differs between them. Two labels never get the same short form."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile

from benchmark_core import printable

from ..analysis.labels import parts_of

_LONGEST = 36  # characters; a label that is longer still loses more than its shared parameters
_SCHEDULE = re.compile(r'\{"start":([^,{}]+),"end":([^,{}]+)\}|\{"end":([^,{}]+),"start":([^,{}]+)\}')


@dataclass(frozen=True)
class Labels:
    short: dict[str, str]
    """By full label."""
    initials: dict[str, str]
    """The parameters that the short labels abbreviate, each with its initials."""

    @property
    def key(self) -> str:
        return "; ".join(f"{letters}: {name}" for name, letters in self.initials.items())


def shortened(labels: Iterable[str]) -> Labels:
    """`ppo[gamma=0.9,rate={"start":0.1,"end":0}]` is `ppo[rate=0.1→0]` if every variant of ppo has that gamma."""
    variants = _differing({label: _parsed(label) for label in labels})
    long = [swept for family, swept in variants.values() if len(_joined(family, swept, {})) > _LONGEST]
    initials = _initials({name for _, swept in variants.values() for name in swept}, long)
    short = _elided({label: _joined(family, swept, initials) for label, (family, swept) in variants.items()})
    return Labels(_distinct({label: printable(text) for label, text in short.items()}), initials)


def plain(value: str) -> str:
    """A value that a label holds as JSON, as one would write it by hand."""
    arrows = _SCHEDULE.sub(_arrow, value)
    return arrows.replace('"', "") if arrows.startswith(("{", "[")) else arrows


def _arrow(schedule: re.Match[str]) -> str:
    return "→".join(end.removesuffix(".0") for end in (schedule[1] or schedule[4], schedule[2] or schedule[3]))


Variant = tuple[str, dict[str, str]]
"""The label of a suite's entry, and the values that its sweep gave."""


def _parsed(label: str) -> Variant:
    suite, mark, own = label.rpartition("]/")  # a suite's name may have brackets of its own
    family, parts = parts_of(own)
    return suite + mark + family, {name: plain(value) for name, _, value in (part.partition("=") for part in parts)}


def _differing(variants: Mapping[str, Variant]) -> dict[str, Variant]:
    """Without the values that a whole family shares. A lone variant keeps them, since they say which it is."""
    sizes = Counter(family for family, _ in variants.values())
    uses = Counter((family, item) for family, swept in variants.values() for item in swept.items())
    return {
        label: (family, dict(item for item in swept.items() if uses[family, item] < max(sizes[family], 2)))
        for label, (family, swept) in variants.items()
    }


def _initials(names: set[str], long: list[dict[str, str]]) -> dict[str, str]:
    """For the parameters of long labels that have several words, where the initials can mean nothing else."""
    letters = {name: "".join(word[0] for word in re.findall(r"[^\W_]+", name)) for name in names}
    meanings = Counter([*letters.values(), *names])
    return {
        name: letters[name]
        for swept in long
        for name in swept
        if len(letters[name]) > 1 and meanings[letters[name]] == 1
    }


def _joined(family: str, swept: Mapping[str, str], initials: Mapping[str, str]) -> str:
    values = ", ".join(f"{initials.get(name, name)}={value}" for name, value in swept.items())
    return f"{family}[{values}]" if swept else family


def _elided(texts: Mapping[str, str]) -> dict[str, str]:
    """Long texts that begin with the same word lose the further words that they all begin or end with."""
    groups: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for label, text in texts.items():
        if len(text) > _LONGEST:
            first, *rest = re.findall(r"\d[\d.]*(?:e[-+]?\d+)?|[^\W_]+|.", text, re.DOTALL)
            groups[first][label] = rest
    return dict(texts) | {
        label: first + text for first, group in groups.items() for label, text in _without_shared_ends(group)
    }


def _without_shared_ends(group: Mapping[str, list[str]]) -> Iterator[tuple[str, str]]:
    if len(group) > 1:
        start = max(_shared(group.values()) - 2, 0)  # keeps the `name=` before the first difference
        end = _shared(words[start + 2 :][::-1] for words in group.values())
        for label, words in group.items():
            stop = len(words) - end
            yield label, _dots(words[:start]) + "".join(words[start:stop]) + _dots(words[stop:])


def _shared(texts: Iterable[list[str]]) -> int:
    """The number of words that all begin with."""
    return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*texts, strict=False))))


def _dots(words: list[str]) -> str:
    text = "".join(words)
    return "…" if len(text) > 12 else text


def _distinct(short: dict[str, str]) -> dict[str, str]:
    """Labels whose short forms meet go back to their full ones, which may meet further short forms."""
    uses = Counter(short.values())
    mended = {label: text if uses[text] == 1 else label for label, text in short.items()}
    return short if mended == short else _distinct(mended)
