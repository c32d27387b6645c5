"""The computed result behind every report format. Numbers are unrounded; one that cannot be given is None."""

from dataclasses import dataclass, field
from typing import Any, Literal

Series = tuple[float | None, ...]


@dataclass(frozen=True)
class Estimate:
    """A statistic with its 95% interval. One seed gives no interval; identical scores give one of no width."""

    value: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class RunResult:
    """One run. Fields named like a column of the `runs` view hold that column."""

    run_id: str
    seed: int
    status: str
    steps: int | None
    final_return: float | None
    final_win_rate: float | None
    area_under_curve: float | None
    training_return: float | None
    training_win_rate: float | None
    steps_to_threshold: int | None
    train_seconds: float | None
    eval_seconds: float | None
    capped: int
    """Evaluation episodes that the cap cut, over all marks."""
    final_capped: int
    """Those of them that are part of the last evaluation."""
    has_nan: bool
    """Whether an evaluation or a training episode had a return that is not finite."""
    stale: bool
    fingerprint: str | None
    device: str | None
    group_seeds: tuple[int, ...]
    error: str | None
    torch_version: str | None = None
    gpu: str | None = None
    training_id: str = ""
    resumes: int = 0
    dropped_episodes: int = 0
    inexact_resumes: int = 0


@dataclass(frozen=True)
class Curve:
    """A measure over the course of training. The mean stands only where every finished run has a value."""

    source: Literal["evaluation", "training", "logged"]
    measure: str
    """`return` or `win_rate`; or the name under which the learner logged it."""
    steps: tuple[int, ...]
    seconds: Series
    mean: Series
    low: Series
    high: Series
    by_seed: dict[int, Series]
    seconds_by_seed: dict[int, Series]


@dataclass(frozen=True)
class Trial:
    """One choice of parameters that tuning tried. Its score is from the tuning seeds, so the best one flatters."""

    number: int
    params: dict[str, Any]
    """Those that differ between the trials."""
    budget: int
    final_return: Estimate | None


@dataclass(frozen=True)
class Outcome:
    """One algorithm on one environment. Estimates are means over runs, and None if a run failed."""

    algorithm: str
    environment: str
    observation: str
    budget: int | None
    """None for imported scores that have no steps."""
    n_planned: int
    n_completed: int
    n_failed: int
    n_pending: int
    final_return: Estimate | None
    final_win_rate: Estimate | None
    area_under_curve: Estimate | None
    """Divided by the budget, so in units of return."""
    training_return: Estimate | None
    training_win_rate: Estimate | None
    train_seconds: Estimate | None
    steps_per_second: Estimate | None
    threshold: float | None
    n_reached: int | None
    median_steps_to_threshold: float | None
    """Runs that failed or never reached the threshold count as slowest. None unless over half reached it."""
    reference_low: float | None
    reference_high: float | None
    tuning: str | None
    """Where the parameters came from: defaults, the suite, a sweep, or so many trials of tuning."""
    settings: dict[str, Any] = field(repr=False)
    runs: tuple[RunResult, ...] = field(repr=False)
    curves: tuple[Curve, ...] = field(repr=False)
    suite: str = ""
    """The name of its `Source`."""
    imported: bool = False
    provenance: dict[str, tuple[str, ...]] = field(default_factory=dict, repr=False)
    """As the report has it, for these runs alone."""
    entry: str = ""
    """The algorithm's label less what a sweep added. The variants of one sweep share it."""
    swept: dict[str, Any] = field(default_factory=dict)
    """This variant's value of each swept parameter."""
    environment_entry: str = ""
    environment_swept: dict[str, Any] = field(default_factory=dict)
    trials: tuple[Trial, ...] = field(default=(), repr=False)
    """Of the tuning of this pair, if the results hold it."""
    metrics: tuple[Curve, ...] = field(default=(), repr=False)
    """What the learner logged."""
    rounds: tuple[int, ...] = ()
    """If its seeds were added in rounds, the numbers at which they could have stopped."""
    return_bounds: tuple[float | None, float | None] = (None, None)
    """The least and the most that an evaluation can give, where that is known."""


@dataclass(frozen=True)
class Standing:
    """An algorithm's line in a ranking. Equal scores share a rank."""

    algorithm: str
    observation: str
    rank: int | None
    score: Estimate | None
    unranked_because: str | None


@dataclass(frozen=True)
class Verdict:
    """Whether `algorithm` is better than `other`."""

    algorithm: str
    other: str
    verdict: Literal["better", "worse", "inconclusive"]
    difference: float
    p_value: float
    adjusted_p_value: float
    """By Holm's method, over every verdict in the report."""
    seeds_needed: int | None
    """About how many seeds in all would settle an inconclusive verdict. None if over 1,000, and with rounds."""
    seeds: int | None = None
    """With rounds, the seeds that it was tested on. Its p-values then allow for every round."""
    fixed_seeds: int | None = None
    """Where only one of the two had rounds, the seeds of the other. All of them were tested."""
    twins: bool = False
    """Whether the two share trainings, so that no test was made."""


@dataclass(frozen=True)
class Comparison:
    """A ranking and its verdicts: by mean return on one environment, or by IQM normalised score on several."""

    environments: tuple[str, ...]
    shared_marks: dict[str, int] | None
    """None where final policies are compared. Else budgets differ, and these marks stand in for them."""
    unequal_budgets: bool
    """Whether it compares policies that were given different numbers of steps."""
    standings: tuple[Standing, ...]
    verdicts: tuple[Verdict, ...]
    """Each pair in both directions, in the order of the ranking."""
    test: str | None = None
    """As the report has it."""
    unknown_budgets: bool = False
    """Whether the budgets count as unequal because an imported one is not known."""


@dataclass(frozen=True)
class Scale:
    """The returns that count as normalised scores of 0 and 1 on an environment."""

    environment: str
    low: float
    high: float
    source: Literal["reference", "observed"]


@dataclass(frozen=True)
class Aggregate:
    """An algorithm's final normalised scores across the environments in `Report.scales`."""

    algorithm: str
    observation: str
    iqm: Estimate
    mean: Estimate
    median: Estimate
    optimality_gap: Estimate
    profile: dict[float, Estimate] = field(repr=False)
    """The share of runs that score above each level."""
    probability_of_improvement: dict[str, Estimate] = field(repr=False)
    """The chance that a run beats one of each other algorithm, on an environment drawn at random."""


@dataclass(frozen=True)
class Table:
    """Plain text in rows. Each format escapes it in its own way."""

    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    note: str = ""


@dataclass(frozen=True)
class Source:
    """One of the stored suites that a report compares."""

    name: str
    """Such as `demo`, or `demo@1` for the version before."""
    text: str = field(repr=False)
    """The suite's file; for imported scores, a comment that says where they came from."""
    overrides: tuple[str, ...] = ()
    """Each `--set KEY=VALUE` that it was run with, as `KEY=VALUE`. The text does not show them."""
    imported: bool = False
    left_out: int = 0
    """How many of its pairs `--only` left out."""


@dataclass(frozen=True)
class Report:
    """Everything that is known about the suites that are compared."""

    suite: str
    """The suite's name, or the names of several joined by `+`."""
    baseline: str | None
    algorithms: tuple[str, ...]
    environments: tuple[str, ...]
    answer: tuple[str, ...]
    """The result in words."""
    notes: tuple[str, ...]
    """What a reader must know before relying on it."""
    comparisons: tuple[Comparison, ...] = field(repr=False)
    """The widest and fairest first."""
    outcomes: tuple[Outcome, ...] = field(repr=False)
    scales: tuple[Scale, ...] = field(repr=False)
    aggregates: tuple[Aggregate, ...] = field(repr=False)
    provenance: dict[str, tuple[str, ...]] = field(repr=False)
    """Every value that the runs had for each item, such as a package's version."""
    suite_text: str = field(repr=False)
    sections: tuple[Table, ...] = field(default=(), repr=False)
    """What plugins added."""
    test: str | None = None
    """The test that it ranks on, if any. Final returns and win rates are then that test's, and there are no curves."""
    sources: tuple[Source, ...] = field(default=(), repr=False)
    shortfalls: tuple[str, ...] = ()
    """Why the algorithm that `--fail-if-worse` names does not pass."""
