"""From a settings file of ML-Agents or RL Zoo to a suite file."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..plugin.text import printable
from ..suite.keys import Suite
from ..suite.writing import write_yaml
from ..suite.yaml import MOST_BYTES, Document, read_yaml
from . import mlagents, zoo
from .draft import Draft, Heading, Note


@dataclass(frozen=True)
class Conversion:
    file: Path
    """The suite that was written."""
    algorithms: dict[str, tuple[str, ...]]
    """The environments that each runs on."""
    notes: tuple[Note, ...]
    """All that the suite does not take over as it stood."""


def convert(
    file: str | Path,
    output: str | Path | None = None,
    *,
    player: str | Path | None = None,
    algorithm: str | None = None,
    environments: str | Sequence[str] = (),
) -> Conversion:
    """Write a suite with the settings of an ML-Agents trainer file, or of a file of RL Zoo's.

    `player` is for the first: the Unity build, which is launched to see its agents. `algorithm` and `environments`
    are for the second: whose settings they are, if the file's name does not say, and the ids to convert.
    """
    file = Path(file).expanduser()
    document = _read(file)
    output = Path(output or f"{file.stem}-suite.yaml").expanduser()
    if output.exists() or output.is_symlink():
        raise InputError(f"{output} already exists; name another file with --output, or move it away")
    if not output.parent.is_dir():
        raise InputError(f"{output}: cannot write there; name a file in a folder that exists")
    if mlagents.is_trainer_file(document.data):
        _refuse_options(file, "an ML-Agents trainer file", algorithm=algorithm, env=environments)
        draft = mlagents.draft_of(Draft(document), output.parent, player)
    elif zoo.is_zoo_file(document.data):
        _refuse_options(file, "a file of RL Zoo's", player=player)
        ids = [environments] if isinstance(environments, str) else environments
        draft = zoo.draft_of(Draft(document), output.parent, algorithm, ids)
    else:
        raise InputError(f"{file}: {_what_it_is(document.data)}")
    if not draft.environments:
        left_out = [f"  {note}" for note in draft.notes if note.heading == Heading.LEFT_OUT]
        raise InputError(f"{file}: nothing in it could be converted, so no suite was written", *left_out)
    _write(draft, file, output)
    return Conversion(output, {name: tuple(each) for name, each in draft.algorithms.items()}, tuple(draft.notes))


def listed(notes: Sequence[Note], width: int = 118) -> Iterable[str]:
    """As lines, under their headings. Those that say the same are joined."""
    for heading in Heading:
        subjects: dict[str, list[str]] = {}
        for note in (note for note in notes if note.heading == heading):
            subjects.setdefault(note.text, []).append(note.place)
        if subjects:
            yield from ("", f"{heading}:")
        for text, places in subjects.items():
            line = printable(f"{', '.join(places)}: {text}")
            yield from textwrap.wrap(line, width, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False)


def _read(file: Path) -> Document:
    try:
        with file.open("rb") as stream:
            content = stream.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"{file}: cannot read it ({error.strerror}); name a YAML file") from None
    document = read_yaml(content, str(file))
    document.raise_problems()
    return document


def _refuse_options(file: Path, kind: str, **options: object) -> None:
    if given := [name for name, value in options.items() if value]:
        raise InputError(f"--{given[0]}: {file} is {kind}, to which it does not apply; leave it out")


def _what_it_is(data: object) -> str:
    entries = data if isinstance(data, dict) else {}
    if "algorithms" in entries and entries.keys() & Suite.model_fields.keys() - {"algorithms"}:
        return "it is a suite already; give it to stepmark run"
    if any(isinstance(entry, dict) and "trainer" in entry for entry in entries.values()):
        return "it is from before ML-Agents' release 3; update it with python -m mlagents.trainers.upgrade_config"
    return "expected an ML-Agents trainer file, which has behaviors, or one of RL Zoo's, whose entries have n_timesteps"


def _write(draft: Draft, source: Path, output: Path) -> None:
    comments = [printable(f"Written by `stepmark convert` from {source.name}."), *listed(draft.notes)]
    text = "".join(f"# {line}".rstrip() + "\n" for line in comments) + write_yaml(draft.suite())
    if len(content := text.encode()) > MOST_BYTES:
        raise InputError(f"{source}: its suite would pass the limit of {MOST_BYTES // 1024} KiB; convert a part of it")
    try:
        with output.open("xb") as stream:
            stream.write(content)
    except OSError as error:
        raise InputError(f"{output}: cannot write there ({error.strerror}); choose another path") from None
