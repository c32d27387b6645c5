"""Matching jobs to the checkpoints that there are. A checkpoint is of a whole stack, so that stack trains again."""

from collections.abc import Sequence
from dataclasses import replace

from ..hardware import Hardware
from ..records.record import Record
from ..training.checkpoints import Saved
from ..training.job import Job
from .progress import Display, title_of


def regrouped(jobs: Sequence[Job], checkpoints: Sequence[Saved], hardware: Hardware, display: Display) -> list[Job]:
    """Those that can go on come first, on the devices that they had, and with any seeds that are no longer due."""
    due = {run_id: job for job in jobs for run_id in job.run_ids} if checkpoints else {}
    resumed: list[Job] = []
    taken: set[str] = set()
    for saved in sorted(checkpoints, key=lambda saved: saved.steps, reverse=True):
        job = next(filter(None, map(due.get, saved.run_ids)), None)
        fits = job and job.device in (saved.device, saved.device.partition(":")[0]) and not hardware.lacks(saved.device)
        if job and fits and saved.steps and taken.isdisjoint(saved.run_ids):
            resumed.append(job := replace(job, runs=_runs_of(saved, like=job.runs[0])).on(saved.device))
            taken.update(saved.run_ids)
            display.note(f"{title_of(job)}: going on from step {saved.steps:,} of {job.settings.budget:,}")
    others = [rest for job in jobs if (rest := job.without(taken)).runs]
    unused = {identity for saved in checkpoints for identity in saved.identities}
    for job in others:
        if any(run.identity in unused for run in job.runs):
            cause = "its checkpoint is unfinished, or is of other code, another device or another user"
            display.note(f"{title_of(job)}: starting again, as {cause}", "yellow")
    return resumed + others


def _runs_of(saved: Saved, like: Record) -> tuple[Record, ...]:
    rows = zip(saved.run_ids, saved.identities, saved.seeds, strict=True)
    return tuple(like.model_copy(update=dict(zip(("run_id", "identity", "seed"), row, strict=True))) for row in rows)
