"""The checks of an algorithm."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from ..discovery.plugins import import_all
from ..errors import InputError, error_line
from ..identity.fingerprint import code_of
from ..plugin.algorithm import BaseAlgorithm
from ..training.resuming import can_resume
from .puzzles import Puzzle, PuzzleParams
from .result import CheckResult, Finding, Skip, attempt, explain, result_of
from .trial import Logs, Overran, Setup, Strayed, Trial

PATIENCE = (4, 16)
"""A learner that has not solved a puzzle starts again, with another seed and so many times the steps."""
SOLVED = 0.75
"""The accuracy that counts as knowing every state's answer. Below 1, so that a little exploring is told apart."""
_FIXED = Skip("it declares that it does not learn")


def check_algorithm(plugin: type[BaseAlgorithm], params: Any, steps: int) -> Iterator[CheckResult]:
    """Every check, with each kind of action that the algorithm takes, on the first observation that it takes."""
    import_all(sorted(code_of(plugin, plugin.dependencies).libraries))
    setups = [
        Setup(plugin, params, observation, PuzzleParams(actions=actions), steps)
        for actions in ("discrete", "continuous")
        for observation in Puzzle.observations
    ]
    reasons = [plugin.unsupported(params, setup.task) for setup in setups]
    if all(reasons):
        why = "; ".join(dict.fromkeys(map(str, reasons)))
        raise InputError(f"{plugin.name} cannot be checked, as it refuses each of the tasks: {why}")
    # One that does not say what it supports claims nothing, so it is checked on whatever it can run.
    declares = _overrides(plugin, "unsupported")
    examined: set[str] = set()
    crashes: dict[str, tuple[str, str]] = {}
    for setup, reason in zip(setups, reasons, strict=True):
        if reason or setup.puzzle.actions in examined:
            continue
        exam = _Exam(setup)
        if not declares and exam.crash:
            crashes.setdefault(setup.puzzle.actions, (exam.case, exam.crash))
        else:
            examined.add(setup.puzzle.actions)
            crashes.pop(setup.puzzle.actions, None)
            yield from exam.results()
    for case, crash in crashes.values():
        cure = "If it is not meant for these spaces, say so in unsupported, and suites will refuse them."
        finding = Skip(f"it raised {error_line(crash)}. {cure}") if examined else crash
        yield result_of(plugin.name, case, "runs", finding)


def _overrides(plugin: type[BaseAlgorithm], *methods: str) -> bool:
    return any(name in vars(cls) for cls in plugin.__mro__ if cls is not BaseAlgorithm for name in methods)


class _Exam:
    """The checks on one pair of spaces. They share their trials."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self.plugin = setup, setup.plugin
        self.case = f"{setup.observation} observations, {setup.puzzle.actions} actions"

    def results(self) -> Iterator[CheckResult]:
        gates: dict[str, Callable[[], Finding]] = {
            "runs": lambda: self.crash,
            "action-space": self.action_space,
            "budget": self.budget,
        }
        checks = gates | {
            "repeats": self.repeats,
            "undisturbed": self.undisturbed,
            "action-mask": self.action_mask,
            "learns": self.learns,
            "acts-as-trained": self.acts_as_trained,
            "deterministic": self.deterministic,
            "time-limits": self.time_limits,
            "save-load": self.save_load,
            "resumes": self.resumes,
        }
        for name, check in checks.items():
            result = result_of(self.plugin.name, self.case, name, attempt(check))
            yield result
            if name in gates and result.status == "failed":
                return

    @cached_property
    def first(self) -> Trial:
        return Trial(self.setup)

    @cached_property
    def crash(self) -> str | None:
        try:
            _ = self.first
        except (Overran, Strayed):
            return None  # the next checks' business
        except (Exception, SystemExit) as error:
            return explain(error)
        return None

    @cached_property
    def trained(self) -> Trial:
        return _until_solved(self.first)

    @cached_property
    def same_with_more_marks(self) -> bool:
        return _same(self.first, Trial(replace(self.setup, marks=5)))

    @cached_property
    def repeatable(self) -> bool:
        return _same(self.first, Trial(self.setup))

    def budget(self) -> Finding:
        if self.first.meter.steps or not self.plugin.learns:
            return None
        return (
            f"learn returned without a step of the {self.setup.budget:,} that it had. Train on the environment that "
            "learn is given, never on one from gymnasium.make: only its steps are counted."
        )

    def repeats(self) -> Finding:
        if self.same_with_more_marks or self.repeatable:
            return None
        return (
            "two runs with one seed differed. Seed every generator from self.run.seed, as in "
            "np.random.default_rng(self.run.seed), and keep no state in the class or the module."
        )

    def undisturbed(self) -> Finding:
        if self.same_with_more_marks:
            return None
        if not self.repeatable:
            return Skip("it does not repeat")
        return (
            "evaluating more often changed its training. act must leave no trace: no counter, decay of ε, running "
            "statistic or eval() mode may outlast it, and its memory must be apart from learn's."
        )

    def action_space(self) -> Finding:
        with suppress(Overran):
            _ = self.first  # raises `Strayed`
        return None

    def action_mask(self) -> Finding:
        if self.setup.puzzle.actions != "discrete":
            return Skip("continuous actions have no masks")
        masked = _on(self.setup, masked=True)
        if reason := self.plugin.unsupported(masked.params, masked.task):
            return Skip(reason)
        if not self.plugin.uses_masks:
            return Skip("it declares that it ignores masks")
        if method := _forbidden_by(Trial(masked)):
            source = "env.action_masks(), also when exploring" if method == "learn" else "batch.action_masks"
            return (
                f"{method} chose an action that the mask forbade. Choose among those that are True in {source}; "
                "or declare uses_masks = False, and plans will warn of it."
            )
        return None

    def learns(self) -> Finding:
        if not self.plugin.learns:
            return _FIXED
        if max(self.trained.accuracy, self.trained.training_accuracy) >= SOLVED:
            return None
        return (
            f"after {self.trained.meter.steps:,} steps it had not learnt which of two actions pays in each of eight "
            "states. Check the update's sign, that it is applied, and that act uses what it changes. If it is only "
            "slow, give it quicker check_params or more check_steps."
        )

    def acts_as_trained(self) -> Finding:
        if not (skip := self._unless_solved()) or self.learns():
            return skip
        return (
            "it had solved the task in training, but act had not. act gets raw observations: whatever learn does to "
            "them, such as normalising, act must do too, with the weights that learn updates. "
            "To normalise, prefer the suite's normalize: [observations]."
        )

    def deterministic(self) -> Finding:
        if skip := self._unless_solved():
            return skip
        if self.trained.accuracy == 1:
            return None
        return (
            "act chose differently in one and the same state, though batch.deterministic was true. "
            "Then it must take its best action, and neither explore nor sample."
        )

    def time_limits(self) -> Finding:
        if not self.plugin.bootstraps:
            return Skip("it declares that it does not bootstrap")
        if skip := self._unless_solved():
            return skip
        if _until_solved(Trial(_on(self.setup, game="forks"))).accuracy >= SOLVED:
            return None
        return (
            "it took 0.2 and an end over a time limit with 1 to follow. Bootstrap unless terminated, so also when "
            'truncated, and from the true last observation: in a vector environment, info["final_obs"]. '
            "If it does, it may settle before it has explored: lower the learning rate in check_params. "
            "If it has no value function, declare bootstraps = False."
        )

    def save_load(self) -> Finding:
        if not _overrides(self.plugin, "save", "load", "save_stack", "load_stack"):
            return Skip("it has no save and load, so stepmark play cannot replay its runs")
        if (self.trained if self.plugin.learns else self.first).survives_saving():
            return None
        return (
            "a new instance acted differently after load. Save and restore all that act uses: weights, running "
            "statistics, ε. learn is not called before load, so build the model in __init__ or in load."
        )

    def resumes(self) -> Finding:
        if not can_resume(self.plugin):
            return Skip("it has no restore_checkpoint, so an interrupted run starts again")
        if not (self.same_with_more_marks or self.repeatable):
            return Skip("it does not repeat")
        if (same := self.first.survives_resuming()) is None:
            return "learn never offered a checkpoint. Call self.run.checkpoint() at the top of its loop."
        if same:
            return None
        return (
            "a run that was resumed halfway differed from an unbroken one. checkpoint_state must give all that learn "
            "changes: weights, optimisers, buffers and its count of steps. learn must go on from that count, and call "
            "self.run.checkpoint() where no local variable holds anything but the observation."
        )

    def _unless_solved(self) -> Skip | None:
        if not self.plugin.learns:
            return _FIXED
        return None if self.trained.accuracy >= SOLVED else Skip("act has not solved the first task")


def _on(setup: Setup, **puzzle: Any) -> Setup:
    return replace(setup, puzzle=setup.puzzle.model_copy(update=puzzle))


def _until_solved(trial: Trial) -> Trial:
    setup = trial.setup
    for factor in PATIENCE:
        if trial.accuracy < 1:
            trial = Trial(replace(setup, budget=setup.budget * factor, seed=factor))
    return trial


def _same(one: Trial, other: Trial) -> bool:
    return (one.training, one.best) == (other.training, other.best)


def _forbidden_by(trial: Trial) -> str | None:
    """The method that first chose an action which the mask forbade."""
    phases: dict[str, Logs] = {"learn": trial.training, "act": trial.evaluation}
    return next((name for name, logs in phases.items() if any(each.forbidden for log in logs for each in log)), None)
