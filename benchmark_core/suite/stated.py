"""Which parameters a stored suite set itself, and so did not leave to its plugins' defaults."""

import re
from functools import lru_cache
from typing import Any

from .load import label_entries
from .overrides import entries_in, is_variant, part_of
from .yaml import read_yaml


def stated_params(name: str, text: str, algorithm: str, environment: str) -> set[str]:
    """Those of one pair, and perhaps more: each word counts that `--set` or a sweep has put into a name."""
    data = _data(text)
    algorithms = _behind(algorithm, data, "algorithms")
    entries = [*algorithms, *_behind(environment, data, "environments")]
    entries += [special for entry in algorithms for special in _behind(environment, entry, "per_environment")]
    bracketed = " ".join(each.partition("[")[2] for each in (name, algorithm, environment))
    return {*re.findall(r"[\w-]+", bracketed), *(key for entry in entries for key in part_of(entry, "params"))}


@lru_cache(64)
def _data(text: str) -> dict[str, Any]:
    label_entries(document := read_yaml(text.encode(), "a stored suite"))
    return dict(document.data)


def _behind(label: str, parent: Any, key: str) -> list[dict[Any, Any]]:
    return [entry for name, entry in entries_in(parent, key).items() if is_variant(label, name)]
