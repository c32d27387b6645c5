"""Where the time of a row of learners_speed.py goes, and how near that is to its limit. For docs/speed.md.

Usage: python benchmarks/learners_profile.py ROW ...

The row trains in this process, on one core, for a quarter of its steps and marks. The limit is the time of the game's
steps alone, plus that of the networks' multiplications at the best rate that this core reaches on large matrices.
"""

import json
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from learners_speed import described, keep_to_one_core
from pages import record
from workloads import ROWS, UNTUNED, Row

import benchmark_core as stepmark
from benchmark_core.processes.worker import Worker
from benchmark_core.training.copies import Copies
from benchmark_core.training.evaluation import Evaluator
from benchmark_core.training.trainer import Trainer
from benchmark_plugins.algorithms.common.learner import Learner
from benchmark_plugins.algorithms.engine import kernels, stack
from benchmark_plugins.algorithms.engine.tape import Step, Tape


def multiplications(step: Step) -> int:
    if step.function in (kernels.product, kernels.large_product):
        return step.result.numel() * step.args[-1].shape[-2]
    if step.name == "convolution":
        return step.result.numel() * step.args[1][0].numel()
    if step.name == "convolution_backward":
        return step.args[0].numel() * step.args[2][0].numel() * sum(step.args[-1][:2])
    return 0


def best_seconds(work: Callable[[], object], repeats: int) -> float:
    def once() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return min(once() for _ in range(repeats))


def seconds_per_multiplication() -> float:
    matrix = torch.rand(512, 512)
    product = kernels.kernel_for(kernels.aten.mm.default, (matrix, matrix), {})
    return best_seconds(lambda: product(matrix, matrix), 50) / 512**3


def seconds_per_step(trainer: Trainer) -> float:
    """Of one copy among the run's, under random actions, with no meter and no resets."""
    settings, seconds, steps = trainer.job.settings, 0.0, 0
    with closing(
        Copies(trainer.environment, settings.wrappers).lanes(settings.copies * len(trainer.job.runs))
    ) as lanes:
        lanes.reset(everyone := np.arange(lanes.count), range(lanes.count))
        while seconds < 1:
            actions = np.array([lanes.action_space.sample() for _ in everyone])
            started = time.perf_counter()
            if isinstance(lanes, stepmark.EnvLanes):
                results = [env.step(action)[2:4] for env, action in zip(lanes.envs, actions, strict=True)]
            else:
                results = np.transpose(lanes.step(everyone, actions)[2:4])
            seconds, steps = seconds + time.perf_counter() - started, steps + lanes.count
            if (ended := np.flatnonzero(np.any(results, 1))).size:
                lanes.reset(ended)
    return seconds / steps


def profile(row: Row) -> dict[str, str]:
    seconds, counts, trainers = Counter[str](), Counter[str](), []

    def timing(owner: type, method: str) -> Any:
        original = getattr(owner, method)

        def timed(self: Any, *arguments: Any, **options: Any) -> Any:
            trainers.extend([self] if owner is Trainer else [])
            started, evaluating = time.perf_counter(), seconds["score"]
            try:
                return original(self, *arguments, **options)
            finally:  # an evaluation comes from inside a step
                seconds[method] += time.perf_counter() - started - (seconds["score"] - evaluating) * (method == "step")

        return patch.object(owner, method, timed)

    def counting(tape: Tape, replayer: Callable = stack.replayer) -> Callable:
        each, replay = sum(map(multiplications, tape.steps)), replayer(tape)
        return lambda *inputs: counts.update(multiplications=each) or replay(*inputs)

    def watched(evaluator: Evaluator, *arguments: Any, score: Callable = Evaluator.score, **options: Any) -> Any:
        return score(evaluator, *arguments, watch=lambda _, lanes: counts.update(steps=len(lanes)), **options)

    def here(worker: Worker, call: Callable, *_: Any) -> Future:
        (future := Future()).set_result(call())
        return future

    with tempfile.TemporaryDirectory() as folder, ExitStack() as patches:
        (file := Path(folder, "speed.yaml")).write_text(json.dumps(row.suite()), encoding="utf-8")
        stepmark.validate(file)
        for each in (patch.object(Worker, "submit", here), patch("benchmark_core.execution.work._send_output_to")):
            patches.enter_context(each)
        patches.enter_context(patch.object(stack, "replayer", counting))
        patches.enter_context(patch.object(Evaluator, "score", watched))
        for owner, method in [(Trainer, "train"), (Evaluator, "score"), (Learner, "step"), (Learner, "update")]:
            patches.enter_context(timing(owner, method))
        assert not stepmark.run(file, folder, jobs=1, quiet=True).errors
    games = (counts["steps"] + row.seeds * row.steps) * seconds_per_step(trainers[0])
    arithmetic = counts["multiplications"] * seconds_per_multiplication()
    shares = {"Updates": seconds["update"], "Training steps": seconds["step"], "Evaluation": seconds["score"]}
    shares["Acting and the rest"] = seconds["train"] - sum(shares.values())
    shares |= {"Limit: the game": games, "Limit: arithmetic": arithmetic, "Share of the limit": games + arithmetic}
    title = {key: cell for key, cell in described(row, 0).items() if key in ("Work", "Seeds")}
    return title | {name: f"{part / seconds['train']:.0%}" for name, part in shares.items()}


if __name__ == "__main__":
    keep_to_one_core()
    torch.set_num_threads(1)
    rows = [(ROWS | UNTUNED)[name] for name in sys.argv[1:]]
    quarters = (replace(row, steps=row.steps // 4, marks=max(row.marks // 4, 1)) for row in rows)
    record("learners-profile", map(profile, quarters), keys=2)
