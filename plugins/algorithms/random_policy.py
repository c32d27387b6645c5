"""The floor of every comparison."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmark_core import Algorithm, Batch, Needs, Task, sample_allowed


class Random(Algorithm):
    """Picks uniformly among the allowed actions, and learns nothing."""

    name = "random"
    learns = False

    @classmethod
    def needs(cls, params: Any, task: Task) -> Needs:
        return Needs(uses_device=False)

    def learn(self, env: Any) -> None:
        while True:
            env.reset()
            ended = False
            while not ended:
                self.run.checkpoint()
                _, _, terminated, truncated, _ = env.step(self._sample(env.action_masks() if self.run.masked else None))
                ended = terminated or truncated

    def act(self, batch: Batch) -> Any:
        masks = batch.action_masks
        return [self._sample(None if masks is None else masks[row]) for row in range(len(batch))]

    def load(self, folder: Path) -> None:
        """There is nothing to restore."""

    def restore_checkpoint(self, state: None) -> None:
        """Nor is there here."""

    def _sample(self, mask: np.ndarray | None) -> Any:
        return sample_allowed(self.run.action_space, mask)  # the harness seeds it, and lends evaluation another stream
