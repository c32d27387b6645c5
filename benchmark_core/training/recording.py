"""Writing a run's record from what the meter has counted."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from ..records.record import SUMMARY, TABLES, Record, checksum
from .meter import Tally


def write_record(job_folder: Path, planned: Record, tally: Tally, **measured: Any) -> None:
    """Write a run that has ended, well or badly."""
    outcome: dict[str, Any] = {"status": "failed", "error": tally.error}
    if not tally.error:
        _, _, score = tally.evaluations[-1]
        outcome = {"status": "completed", "final_return": score.returns.mean(), "final_win_rate": score.won.mean()}
    outcome |= {"has_wins": tally.has_wins, "finished_at": datetime.now(UTC), **measured}
    folder = job_folder / planned.run_id
    folder.mkdir(exist_ok=True)
    np.savez(folder / TABLES, **_tables(tally, planned.settings.evaluation.episodes))
    outcome["checksum"] = checksum(folder)
    (folder / SUMMARY).write_text(planned.model_copy(update=outcome).model_dump_json(indent=1), encoding="utf-8")


def _tables(tally: Tally, episodes: int) -> dict[str, Any]:
    episode = [("step", "i8"), ("episode_return", "f8"), ("length", "i8"), ("won", "?"), ("truncated", "?")]
    evaluation = [("step", "i8"), ("seconds", "f8"), ("mean_return", "f8"), ("win_rate", "f8"), ("capped", "i4")]
    longest_name = max((len(name) for _, name, _ in tally.metrics), default=1)
    scores = [
        (mark, seconds, s.returns.mean(), s.won.mean(), s.capped.sum(), s.returns)
        for mark, seconds, s in tally.evaluations
    ]
    return {
        "episodes": np.frombuffer(tally.episodes, [(name, "f8") for name, _ in episode]).astype(episode),
        "evaluations": np.array(scores, [*evaluation, ("returns", "f8", (episodes,))]),
        "metrics": np.array(tally.metrics, [("step", "i8"), ("name", f"U{longest_name}"), ("value", "f8")]),
    }
