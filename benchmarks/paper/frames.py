"""How often policies trained on our GridWorld pick a shortest-path move on frames recorded in Unity's.

The file holds `frames` (N × 64 × 84 × 3, uint8), and `agent`, `goal` and `obstacle` (N × 2: row and column).
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmark_core import Batch, InputError
from benchmark_core.policies.restore import find_run, restore
from benchmark_core.store.folder import ResultsFolder
from benchmark_plugins.environments.gridworld import GridWorld

from ..pages import markdown
from .study import Study


def shortest_moves(game: GridWorld, position: int) -> set[int]:
    """The first moves of every shortest way to the goal, by the game's own rules."""
    ways = {(move, position, move) for move in range(game.actions)}
    for _ in range(game.cells):
        steps = [(first, *game.advance(place, move)) for first, place, move in ways]
        if winners := {first for first, _, _, _, won in steps if won}:
            return winners
        ways = {(first, place, move) for first, place, _, over, _ in steps if not over for move in range(game.actions)}
    raise ValueError(f"no way leads to the goal from position {position}")


def right_moves(results: Path, run_id: str, frames: np.ndarray, cells: Sequence[np.ndarray]) -> tuple[int, int]:
    """On the frames, and on our own pictures of the same boards."""
    with restore(find_run(ResultsFolder(results), run_id)) as (trainer, place, _):
        game, stack = trainer.environment, len(trainer.job.runs)
        positions = game.position(*(cell.astype(int) @ [game.size, 1] for cell in cells))
        best = [shortest_moves(game, position) for position in positions.tolist()]

        def count(pictures: np.ndarray) -> int:
            seen = trainer.normalizer.observations(np.concatenate([pictures] * stack))
            actions = trainer.algorithm.act(Batch(seen, None, np.ones(len(seen), bool), True, []))
            return sum(a in moves for a, moves in zip(actions.reshape(stack, -1)[place].tolist(), best, strict=True))

        return count(frames), count(game.observe(positions))


def table(study: Study, file: Path) -> str:
    if not file.is_file():
        raise InputError(f"{file}: there is no such file; name the recorded frames, or leave out --frames")
    recorded = np.load(file)
    frames, cells = recorded["frames"], [recorded[piece] for piece in ("agent", "goal", "obstacle")]
    rows = []
    for suite in ("paper", "paper-tuned"):
        for outcome in study.learners(suite):
            if outcome.observation == "pixels":
                counts = np.array([right_moves(study.results, run.run_id, frames, cells) for run in outcome.runs])
                real, drawn = (f"**{np.median(side):g}** ({', '.join(map(str, side))})" for side in counts.T)
                name = {"Suite": f"`{suite}`", "Algorithm": f"`{outcome.algorithm}`"}
                rows.append(
                    name | {f"Of Unity's {len(frames)} frames": real, "Of our pictures of the same boards": drawn}
                )
    return markdown(rows)
