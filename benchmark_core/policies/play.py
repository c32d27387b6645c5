"""Replaying a saved policy, in a worker like the one that trained it."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..errors import InputError
from ..execution.trust import recall
from ..processes.worker import Died, in_fresh_process
from ..store.folder import ResultsFolder
from ..store.records import Stored
from .gif import GIF_EPISODES, Camera
from .restore import find_run, restore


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
    try:
        return in_fresh_process(partial(_replay_safely, stored, files, episodes, Path(gif).resolve() if gif else None))
    except Died as error:
        raise InputError(f"{run_id}: {error} while it replayed the run; see what it printed above") from None


def _replay_safely(stored: Stored, files: tuple[Path, ...], episodes: int | None, gif: Path | None) -> Replay:
    """A record names the modules of its wrappers and its game. They must not be found among files that came with it."""
    if not files and not recall(stored.record):
        sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != Path.cwd().resolve()]
    return replay(stored, files, episodes, gif)


def replay(stored: Stored, files: tuple[Path, ...], episodes: int | None, gif: Path | None) -> Replay:
    with restore(stored, files, episodes, "rgb_array" if gif else None) as (trainer, place, changed):
        camera = Camera(min(GIF_EPISODES, trainer.job.settings.evaluation.episodes))
        score = trainer.evaluator.score(trainer.algorithm, camera if gif else None)[place]
    if gif:
        camera.save(gif)
    won = score.won.tolist() if stored.record.has_wins else None
    return Replay(score.returns.tolist(), won, float(score.returns.mean()), stored.record.final_return or 0.0, changed)
