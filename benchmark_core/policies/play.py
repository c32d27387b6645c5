"""Replaying a saved policy, in a worker like the one that trained it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..errors import InputError
from ..store.folder import ResultsFolder
from ..store.records import Stored
from .access import apart, trusted_imports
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
    with trusted_imports(stored, files):
        return apart(run_id, partial(replay, stored, files, episodes, Path(gif).resolve() if gif else None))


def replay(stored: Stored, files: tuple[Path, ...], episodes: int | None, gif: Path | None) -> Replay:
    with restore(stored, files, episodes, "rgb_array" if gif else None) as (trainer, place, changed):
        camera = Camera(min(GIF_EPISODES, trainer.job.settings.evaluation.episodes))
        score = trainer.evaluator.score(trainer.algorithm, camera if gif else None)[place]
    if gif:
        camera.save(gif)
    won = score.won.tolist() if stored.record.has_wins else None
    return Replay(score.returns.tolist(), won, float(score.returns.mean()), stored.record.final_return or 0.0, changed)
