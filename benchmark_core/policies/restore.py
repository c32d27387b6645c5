"""Finding a stored run, and bringing its saved policy back to life."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from ..discovery.plugins import Plugins
from ..errors import InputError, error_line, traceback_of
from ..execution.trust import recall
from ..execution.work import load_code
from ..hardware import Hardware
from ..identity.codebase import is_part_of
from ..records.record import POLICY, policy_is_damaged
from ..store.folder import ResultsFolder
from ..store.records import Records, Stored, uses
from ..training.job import Job
from ..training.meter import StopLearning
from ..training.saved_policy import load_into
from ..training.trainer import Trainer


def find_run(results: ResultsFolder, run_id: str) -> Stored:
    """By the start of a run's id, or of a training's. The record bears that id, for messages."""
    if results.root.is_file():
        raise InputError(f"{results.root}: a database holds no policies; point --results at the results folder")
    folders = list(results.records.glob("*/*"))
    trainings = {folder.name: folder.name for folder in folders if folder.name.startswith(run_id)}
    planned = [use for use in uses(results) if use.run_id.startswith(run_id)]
    if planned and not trainings and all(use.plan.get("scores") for use in planned):
        raise InputError(f"{run_id}: its scores were imported, so it has no policy; choose a run that was trained here")
    trainings |= {use.run_id: use.training_id for use in planned}
    names = {training: name for name, training in trainings.items()}
    records = Records(results, policies=False)
    records.read(folder.parent.name for folder in folders if folder.name in names)
    found = [stored for stored in records.trainings() if stored.record.run_id in names]
    if len(found) != 1:
        cause = "several runs start so" if found else f"there is no such finished run in {results.root}"
        raise InputError(f'{run_id}: {cause}; see stepmark sql "SELECT run_id, algorithm, environment, seed FROM runs"')
    record = found[0].record
    if record.error:
        cause = error_line(record.error)
        raise InputError(f"{run_id}: the run failed, so it has no policy ({cause}); choose another")
    return Stored(found[0].folder, record.model_copy(update={"run_id": names[record.run_id]}))


class Restored(NamedTuple):
    trainer: Trainer
    """Its algorithm and normalizer hold the run's saved policy, in every place of a stack."""
    place: int
    """The one that the run had when it was scored."""
    code_changed: bool


def job_of(stored: Stored, files: tuple[Path, ...] = (), episodes: int | None = None) -> Job:
    """The job that would replay a run here, with the local files that this user has trained it with or names."""
    record, settings = stored.record, stored.record.settings
    if policy_is_damaged(stored.folder, record):
        raise InputError(f"{record.run_id}: its saved policy is damaged; run its suite again, which trains it anew")
    if home := recall(record):
        settings, files = settings.from_folder(home.folder), files or home.plugin_files
    evaluation = settings.evaluation.model_copy(update={"episodes": episodes or settings.evaluation.episodes})
    device = "cpu" if Hardware().lacks(record.device) else record.device
    record = record.model_copy(
        update={"device": device, "settings": settings.model_copy(update={"evaluation": evaluation})}
    )
    # The last bits of a stack's sums depend on its shape, so the policy fills a stack like the one that scored it.
    return Job((record,) * len(record.group_seeds), Plugins(files, folder=settings.folder))


@contextmanager
def restore(
    stored: Stored, files: tuple[Path, ...] = (), episodes: int | None = None, render_mode: str | None = None
) -> Iterator[Restored]:
    """A run's trained parts, in this process."""
    record, job = stored.record, job_of(stored, files, episodes)
    size, place = len(job.runs), record.group_seeds.index(record.seed)
    try:
        registry, code = load_code(job)
    except InputError as error:
        raise InputError(f"{record.run_id}: {error}. If a local file has the plugin, name it with --plugin") from None
    try:
        with ExitStack() as resources:
            trainer = Trainer(job, list(code.modules))
            trainer.open(registry, resources, render_mode)
            load_into(trainer.algorithm, trainer.normalizer, stored.folder / POLICY, size)
            yield Restored(trainer, place, not is_part_of(code.parts, record.code))
    except (InputError, NotImplementedError) as error:
        raise InputError(f"{record.run_id}: cannot be replayed: {error}") from None
    except StopLearning:
        raise InputError(f"{record.run_id}: cannot be replayed: {trainer.meter.tallies[0].error}") from None
    except Exception as error:
        raise InputError(f"{record.run_id}: cannot be replayed:\n{traceback_of(error)}") from None
