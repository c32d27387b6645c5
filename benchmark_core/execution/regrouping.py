"""Fitting stacks to the checkpoints and the workers that there are. A checkpoint's whole stack trains again."""

from collections.abc import Sequence
from dataclasses import replace

from ..hardware import Hardware
from ..records.record import Record
from ..training.checkpoints import Saved
from ..training.job import Job
from .progress import Display, title_of


def regrouped(
    jobs: Sequence[Job], checkpoints: Sequence[Saved], hardware: Hardware, display: Display, workers: int = 1
) -> list[Job]:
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
    return resumed + _split(others, workers - len(resumed))


def _split(jobs: Sequence[Job], workers: int) -> list[Job]:
    """In as few parts as give each worker one. Jobs without torch are soon over, so they keep no worker busy."""
    parts = [1] * len(jobs)
    stacks = [i for i, job in enumerate(jobs) if job.splits and job.device == "cpu"]
    for _ in range(workers - sum("torch" in job.libraries for job in jobs) if stacks else 0):
        largest = max(stacks, key=lambda i: len(jobs[i].runs) / parts[i])
        parts[largest] = min(parts[largest] + 1, len(jobs[largest].runs))
    return [
        replace(job, runs=job.runs[len(job.runs) * part // count : len(job.runs) * (part + 1) // count])
        for job, count in zip(jobs, parts, strict=True)
        for part in range(count)
    ]


def _runs_of(saved: Saved, like: Record) -> tuple[Record, ...]:
    rows = zip(saved.run_ids, saved.identities, saved.seeds, strict=True)
    return tuple(like.model_copy(update=dict(zip(("run_id", "identity", "seed"), row, strict=True))) for row in rows)
