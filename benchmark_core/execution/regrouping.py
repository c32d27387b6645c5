"""Matching jobs to the checkpoints that there are. A checkpoint is of a whole stack, so that stack trains again."""

from collections.abc import Sequence
from dataclasses import replace

from ..hardware import Hardware
from ..training.checkpoints import Saved
from ..training.job import Job
from .progress import Display, title_of


def regrouped(jobs: Sequence[Job], checkpoints: Sequence[Saved], hardware: Hardware, display: Display) -> list[Job]:
    """The same runs. Those that can go on come first, in the stacks and on the devices that they had."""
    due = {run.run_id: (job, run) for job in jobs for run in job.runs} if checkpoints else {}
    resumed = []
    for saved in sorted(checkpoints, key=lambda saved: saved.steps, reverse=True):
        if saved.steps and saved.run_ids and due.keys() >= set(saved.run_ids):
            job = due[saved.run_ids[0]][0]
            if job.device in (saved.device, saved.device.partition(":")[0]) and not hardware.lacks(saved.device):
                resumed.append(
                    job := replace(job, runs=tuple(due.pop(each)[1] for each in saved.run_ids)).on(saved.device)
                )
                display.note(f"{title_of(job)}: going on from step {saved.steps:,} of {job.settings.budget:,}")
    taken = {run_id for job in resumed for run_id in job.run_ids}
    others = [rest for job in jobs if (rest := job.without(taken)).runs]
    unused = {identity for saved in checkpoints for identity in saved.identities}
    for job in others:
        if any(run.identity in unused for run in job.runs):
            cause = "its checkpoint is unfinished, or is of other code, other seeds, another device or another user"
            display.note(f"{title_of(job)}: starting again, as {cause}", "yellow")
    return resumed + others
