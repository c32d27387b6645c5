"""From a file of RL Zoo's to a suite. Each entry is planned by itself first, and kept only if it could run."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError, suggest
from ..hardware import Hardware
from ..planning.plan import Pair
from ..planning.planner import make_plan
from ..suite.load import load_suite
from .draft import Draft, Heading
from .sb3_learners import counterpart
from .zoo_entries import ATARI, Entry, check_policy, read_entry

ALGORITHMS = {name: f"sb3-{name}" for name in ("a2c", "dqn", "ppo", "qrdqn", "sac", "td3")}
ALGORITHMS["ppo_lstm"] = "sb3-recurrent-ppo"
_GENERAL = {"default": "CartPole-v1", "atari": "PongNoFrameskip-v4"}
"""The entries that are for many environments, with an example of each."""


def is_zoo_file(data: object) -> bool:
    entries = data.values() if isinstance(data, dict) else ()
    return any(isinstance(entry, dict) and entry.keys() & {"n_timesteps", "policy"} for entry in entries)


def draft_of(draft: Draft, folder: Path, algorithm: str | None, ids: Sequence[str]) -> Draft:
    """With `ids`, of those environments alone. Modules that the entries name may be in `folder`."""
    entries, name = draft.document.data, _algorithm(draft.document.source, algorithm)
    for label in dict.fromkeys(ids or entries):
        general = "atari" if re.search(ATARI, label) and "atari" in entries else "default"
        key = next((each for each in (label, label.rpartition(":")[2]) if each in entries), general)
        if key not in entries:
            raise InputError(f"--env {label}: {draft.document.source} has no entry for it; {suggest(label, entries)}")
        try:
            if label in _GENERAL:
                raise InputError(f"it names no environment; to use it, name one, as in --env {_GENERAL[label]}")
            _add(draft, label, key, name, folder)
        except InputError as error:
            draft.note(Heading.LEFT_OUT, (key,) if key == label else label, str(error))
    return draft


def _algorithm(source: str, given: str | None) -> str:
    name = (given or Path(source).stem).lower()
    if name in ALGORITHMS:
        return name
    if given:
        raise InputError(f"--algorithm {given}: Stepmark has no sb3 algorithm for it; {suggest(name, ALGORITHMS)}")
    cure = f"if it is for {', '.join(ALGORITHMS)}, say which with --algorithm"
    raise InputError(f"{source}: the Zoo names a file after its algorithm, and Stepmark has no {name}; {cure}")


def _add(draft: Draft, label: str, key: str, name: str, folder: Path) -> None:
    entry = read_entry(label, draft.document.data[key])
    algorithms = {ALGORITHMS[name]: entry.algorithm}
    pair = _planned(entry, algorithms, folder)
    assert pair.task
    task = pair.task.open()
    check_policy(entry, task.observation_space)
    if key in _GENERAL:
        draft.note(Heading.TO_CHECK, label, f"it has no entry of its own, so it has the settings of {key}")
    for heading, setting, text in entry.notes:
        draft.note(heading, f"{label}.{setting}", text)
    try:
        if params := counterpart(name, pair.settings.params, task):
            algorithms[name] = entry.algorithm | {"params": params}
    except InputError as error:
        draft.note(Heading.LACKING, (key,) if key == label else label, f"{error}, so only {ALGORITHMS[name]} runs")
    draft.add(label, entry.environment, algorithms)


def _planned(entry: Entry, algorithms: dict[str, Any], folder: Path) -> Pair:
    """Raises what `validate` would say, without the places, which are in no file."""
    suite = {"folder": folder.resolve(), "environments": {"it": entry.environment}, "algorithms": algorithms}
    try:
        (pair,) = make_plan(load_suite(suite), Hardware()).pairs
    except InputError as error:
        place = r"^suite:\d+: (environments\.it|algorithms\.[\w-]+)(\.params|\.(train_)?wrappers\.\d+)?(\.|: )"
        raise InputError("; ".join(re.sub(place, "", problem) for problem in error.problems)) from None
    if pair.fault:
        raise InputError(f"it fails with {pair.fault.splitlines()[-1]}")
    return pair
