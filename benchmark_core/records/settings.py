"""Everything that decides a run's numbers, beside its seed and its plugins' code."""

from pathlib import Path
from typing import Any, Literal, Self

from ..plugin.environment import Seeding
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


class Handling(Params):
    """The help that an environment's seeding needs. It follows from the environment's code."""

    seed_np_random: bool = False
    """For a game that does not pass its seed on to Gymnasium."""
    private_generators: bool = False
    """Each copy gets streams of its own for the global generators, and for all that it can reach."""
    seed_every_reset: bool = False
    new_copies: bool = False
    """Each evaluation has new copies, since a used one rounds differently."""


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
    seeding: Seeding = "episode"
    algorithm_wrappers: tuple[Wrapper, ...] = ()
    handling: Handling = Handling()
    discount: float | None = None
    _folder: Path | None = None

    def as_identity(self) -> dict[str, Any]:
        """Without what follows from the code, and as format 1 had it unless a later key is in use."""
        unused = {key for key in ("seeding", "algorithm_wrappers") if getattr(self, key) in ("episode", ())}
        return self.model_dump(mode="json", exclude={"handling", "discount", *unused})

    @property
    def folder(self) -> Path | None:
        """The suite's folder. It travels to workers, but is no part of a run's identity and never in a record."""
        return self._folder

    def from_folder(self, folder: Path) -> Self:
        located = self.model_copy()
        located._folder = folder
        return located

    @property
    def marks(self) -> list[int]:
        return [*range(0, self.budget, self.evaluation.every), self.budget]

    def won(self, episode_return: Any, reported: Any) -> Any:
        """Whether episodes were won: by their return if the suite says so, else as the environment reported."""
        return reported if self.win_above is None else episode_return > self.win_above
