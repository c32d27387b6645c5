"""Everything that decides a run's numbers, beside its seed and its plugins' code."""

from typing import Any, Literal

from ..plugin.params import Params

Normalized = Literal["observations", "rewards"]


class Wrapper(Params):
    path: str
    arguments: dict[str, Any]


class Evaluation(Params):
    every: int
    episodes: int
    deterministic: bool
    max_episode_steps: int


class Settings(Params):
    """Resolved settings: every default is filled in, and no label is left."""

    algorithm: str
    params: dict[str, Any]
    environment: str
    environment_params: dict[str, Any]
    observation: str
    budget: int
    evaluation: Evaluation
    copies: int = 1
    masked: bool = False
    wrappers: tuple[Wrapper, ...] = ()
    train_wrappers: tuple[Wrapper, ...] = ()
    normalize: tuple[Normalized, ...] = ()
    win_above: float | None = None

    @property
    def marks(self) -> list[int]:
        return [*range(0, self.budget, self.evaluation.every), self.budget]

    def won(self, episode_return: Any, reported: Any) -> Any:
        """Whether episodes were won: by their return if the suite says so, else as the environment reported."""
        return reported if self.win_above is None else episode_return > self.win_above
