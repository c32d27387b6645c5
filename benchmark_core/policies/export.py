"""Writing a stored run's policy in a format that others read. A file is kept only if it acts as the policy does."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from ..discovery.lookup import make_environment
from ..discovery.plugins import Plugins
from ..errors import InputError, suggest
from ..records.record import POLICY
from ..records.settings import Settings
from ..records.spaces import read_spaces
from ..store.records import Stored
from .access import apart, explained, travelling, trusted_imports
from .decisions import agreement, decisions_of
from .load import CODE_CHANGED, build_policy, locate, registry_of, spaces_of_game
from .policy import Policy
from .restore import job_of


@dataclass(frozen=True)
class Format:
    method: str
    """The algorithm's, which gives its model or refuses."""
    module: str
    """Beside this one. Its `write(model, policy, example, file)` returns a `Decider` that uses the file, and notes."""
    suffix: str
    libraries: tuple[str, ...] = ()
    """Of the `onnx` extra."""


FORMATS = {
    "onnx": Format("as_torch", "onnx_file", ".onnx", ("onnx", "onnxruntime", "onnxscript")),
    "unity": Format("as_unity", "unity_file", ".onnx", ("onnx", "onnxruntime")),
    "sb3": Format("as_sb3", "sb3_file", ".zip"),
}
_LEAST_AGREEMENT = 0.99
"""Another library rounds differently, and so may break a near tie the other way."""


@dataclass(frozen=True)
class Exported:
    files: tuple[Path, ...]
    """The output, and any that must go with it."""
    checked: int
    """How many observations of the run's evaluation episodes the file was tried on."""
    matched: int
    """On how many of them it chose the policy's action."""
    notes: tuple[str, ...]
    """What its user must know."""


def export(
    run_id: str,
    results: str | Path = "results",
    *,
    output: str | Path,
    format: str | None = None,
    plugins: Iterable[str | Path | type] = (),
) -> Exported:
    """Write a run's final policy to `output`. By default its suffix says the format."""
    output = Path(output).expanduser()
    chosen = _format(format, output)
    if output.is_dir() or not output.parent.is_dir():
        raise InputError(f"{output}: cannot write there; name a file in a folder that exists")
    stored, files, classes = locate(run_id, results, plugins)
    with trusted_imports(stored, files):
        job = job_of(stored, files)
        sent = travelling(job.plugins, job.settings, classes)
        try:
            with TemporaryDirectory(prefix=".export-", dir=output.parent) as folder:
                draft = Path(folder, output.name).resolve()
                checked, matched, notes = apart(run_id, partial(_write, stored, job.settings, sent, chosen, draft))
                companions = sorted(file.name for file in draft.parent.iterdir() if file != draft)
                statistics_beside(output).unlink(missing_ok=True)  # an earlier policy's would be taken for this one's
                for name in [*companions, output.name]:
                    draft.with_name(name).replace(output.with_name(name))
        except OSError as error:
            raise InputError(f"{output}: cannot write there ({error.strerror}); choose another path") from None
    return Exported((output, *map(output.with_name, companions)), checked, matched, notes)


def statistics_beside(file: Path) -> Path:
    return file.with_name(f"{file.name.removesuffix('.zip')}.vecnormalize.pkl")


def _format(name: str | None, output: Path) -> Format:
    name = name or next((name for name, each in FORMATS.items() if each.suffix == output.suffix.lower()), None)
    if name is None:
        raise InputError(f"{output}: its suffix names no format; give --format, one of {', '.join(FORMATS)}")
    if name not in FORMATS:
        raise InputError(f"--format {name}: unknown format; {suggest(name, FORMATS)}")
    if not all(map(find_spec, FORMATS[name].libraries)):
        raise InputError(f'--format {name}: it needs the onnx extra; in Stepmark\'s folder, run pip install ".[onnx]"')
    return FORMATS[name]


def _write(
    stored: Stored, settings: Settings, plugins: Plugins, format: Format, file: Path
) -> tuple[int, int, tuple[str, ...]]:
    with explained(stored.record.run_id, "exported"):
        registry = registry_of(plugins, settings)
        spaces = read_spaces(stored.folder / POLICY) or spaces_of_game(registry, settings)
        policy = build_policy(stored, settings, registry, spaces)
        model = getattr(policy.algorithm, format.method)()
        decisions = decisions_of(policy, make_environment(registry, settings))
        decider, notes = import_module(f".{format.module}", __package__).write(model, policy, decisions[0], file)
        same = agreement(decider, decisions)
        if same.mean() < _LEAST_AGREEMENT:
            raise InputError(
                f"the file would choose the policy's action for only {same.sum():,} of {len(same):,} observations. "
                "Its network draws random numbers, or its algorithm does more in act than the network does; "
                "use load_policy"
            )
    return len(same), int(same.sum()), (*notes, *_cautions(policy))


def _cautions(policy: Policy) -> Iterable[str]:
    if policy.wrappers:
        yield f"It plays the game inside these wrappers, which are not in the file: {policy.wrapper_names}."
    if not policy.settings.evaluation.deterministic:
        yield "The run was scored on sampled actions, so its best actions may score differently."
    if policy.code_changed:
        yield f"Warning: {CODE_CHANGED}."
