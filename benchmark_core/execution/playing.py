"""Replaying a saved policy, in a worker like the one that trained it."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import loky
import numpy as np
from PIL import Image

from ..errors import InputError
from ..hardware import Hardware
from ..store.folder import ResultsFolder
from ..store.records import Records, Stored
from ..training.code import is_part_of
from ..training.job import Job, Trainer, describe
from ..training.record import POLICY
from . import worker
from .processes import new_executor
from .trust import recall

GIF_EPISODES, GIF_FRAMES = 5, 1000
_GIF_WIDTH = 320


@dataclass(frozen=True)
class Replay:
    returns: list[float]
    won: list[bool] | None
    mean_return: float
    stored_return: float
    code_changed: bool


def play(
    run_id: str,
    results: str | Path = "results",
    *,
    episodes: int | None = None,
    gif: str | Path | None = None,
    plugins: Iterable[str | Path] = (),
) -> Replay:
    """Play a run's evaluation episodes again with its saved policy, or as many `episodes` as asked."""
    if episodes is not None and not 1 <= episodes <= 100_000:
        raise InputError(f"--episodes {episodes}: must be from 1 to 100,000")
    if gif and (Path(gif).is_dir() or not Path(gif).parent.is_dir()):
        raise InputError(f"{gif}: cannot write a GIF there; name a file in a folder that exists")
    stored = find_run(ResultsFolder(results), run_id)
    files = tuple(Path(file).resolve() for file in plugins)
    executor = new_executor()
    try:
        executor.submit(os.dup2, 2, 1)  # what plugins print is no result
        if not files and not recall(stored.record):
            executor.submit(_import_nothing_from_here)
        return executor.submit(replay, stored, files, episodes, gif and Path(gif).resolve()).result()
    except loky.BrokenProcessPool:
        raise InputError(f"{run_id}: the process that was replaying it died; see what it printed above") from None
    finally:
        executor.shutdown(kill_workers=True)


def _import_nothing_from_here() -> None:
    """A record names the modules of its wrappers and its game. They must not be found among files that came with it."""
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != Path.cwd().resolve()]


def find_run(results: ResultsFolder, run_id: str) -> Stored:
    if results.root.is_file():
        raise InputError(f"{results.root}: a database holds no policies; point --results at the results folder")
    folders = results.records.glob(f"*/{run_id}*") if re.fullmatch("[0-9a-f]+", run_id) else []
    records = Records(results)
    records.read(folder.parent.name for folder in folders)
    found = [stored for key, stored in records.latest.items() if key.startswith(run_id)]
    if len(found) != 1:
        cause = "several runs start so" if found else f"there is no such finished run in {results.root}"
        raise InputError(f'{run_id}: {cause}; see stepmark sql "SELECT run_id, algorithm, environment, seed FROM runs"')
    if error := found[0].record.error:
        raise InputError(f"{run_id}: the run failed, so it has no policy ({error.splitlines()[-1]}); choose another")
    return found[0]


class Restored(NamedTuple):
    trainer: Trainer
    """Its algorithm and normalizer hold the run's saved policy, in every place of a stack."""
    place: int
    """The one that the run had when it was scored."""
    code_changed: bool


@contextmanager
def restore(
    stored: Stored, files: tuple[Path, ...] = (), episodes: int | None = None, render_mode: str | None = None
) -> Iterator[Restored]:
    """A run's trained parts, in this process."""
    record, settings = stored.record, stored.record.settings
    if home := recall(record):
        settings, files = settings.from_folder(home.folder), files or home.plugin_files
    evaluation = settings.evaluation.model_copy(update={"episodes": episodes or settings.evaluation.episodes})
    device = "cpu" if Hardware().lacks(record.device) else record.device
    record = record.model_copy(
        update={"device": device, "settings": settings.model_copy(update={"evaluation": evaluation})}
    )
    # The last bits of a stack's sums depend on its shape, so the policy fills a stack like the one that scored it.
    size, place = len(record.group_seeds), record.group_seeds.index(record.seed)
    job = Job((record,) * size, files)
    try:
        registry, code = worker.prepare(job)
    except InputError as error:
        raise InputError(f"{record.run_id}: {error}. If a local file has the plugin, name it with --plugin") from None
    try:
        with ExitStack() as resources:
            trainer = Trainer(job, list(code.modules))
            trainer.open(registry, resources, render_mode)
            trainer.algorithm.load_stack([stored.folder / POLICY] * size)
            trainer.normalizer.load([stored.folder / POLICY] * size)
            yield Restored(trainer, place, not is_part_of(code.parts, record.code))
    except (InputError, NotImplementedError) as error:
        raise InputError(f"{record.run_id}: cannot be replayed: {error}") from None
    except Exception as error:
        raise InputError(f"{record.run_id}: cannot be replayed:\n{describe(error)}") from None


def replay(stored: Stored, files: tuple[Path, ...], episodes: int | None, gif: Path | None) -> Replay:
    with restore(stored, files, episodes, "rgb_array" if gif else None) as (trainer, place, changed):
        camera = _Camera(min(GIF_EPISODES, trainer.job.settings.evaluation.episodes))
        score = trainer.evaluator.score(trainer.algorithm, camera if gif else None)[place]
    if gif:
        camera.save(gif)
    won = score.won.tolist() if stored.record.has_wins else None
    return Replay(score.returns.tolist(), won, float(score.returns.mean()), stored.record.final_return or 0.0, changed)


class _Camera:
    """Films the first lanes side by side in time, and saves their episodes one after another."""

    def __init__(self, episodes: int) -> None:
        self._films: list[list[Image.Image]] = [[] for _ in range(episodes)]
        self._ended: set[int] = set()
        self._fps = 30

    def __call__(self, lanes: Any, active: np.ndarray) -> None:
        self._ended |= set(range(len(self._films))) - set(active.tolist())
        for lane, film in enumerate(self._films):
            if lane not in self._ended and sum(map(len, self._films[: lane + 1])) < GIF_FRAMES:
                self._fps = lanes.envs[lane].metadata.get("render_fps") or self._fps
                film.append(_picture(lanes.envs[lane]))

    def save(self, file: Path) -> None:
        first, *rest = [frame for film in self._films for frame in film][:GIF_FRAMES]
        try:
            first.save(file, "GIF", save_all=True, append_images=rest, duration=max(1000 // self._fps, 20), loop=0)
        except OSError as error:
            raise InputError(f"{file}: cannot write the GIF ({error.strerror}); choose another path") from None


def _picture(env: Any) -> Image.Image:
    try:
        picture = Image.fromarray(np.asarray(env.render(), dtype=np.uint8)).convert("RGB")
    except Exception as error:
        cure = 'env.render() must return an RGB array when self.render_mode is "rgb_array"'
        raise InputError(f"the environment draws no pictures ({error}); {cure}") from error
    zoom = -(-_GIF_WIDTH // picture.width)
    return picture.resize((picture.width * zoom, picture.height * zoom), Image.Resampling.NEAREST).quantize(64)
