"""The keys of a suite, each declared once: validation, the JSON Schema and the reference all come from here."""

import re
from collections import Counter
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    TypeAdapter,
    model_validator,
)

from ..plugin.environment import Reference, Seeding
from ..plugin.params import Count, Params, Search
from ..records.settings import Normalized, Wrapper

MOST_RUNS = 100_000
MOST_MARKS = 10_000
MOST_ROUNDS = 50
_ALL_DEFAULTS: Any = {}
_FIVE: Any = 5
"""Defaults as a suite would write them, which is how the schema and the manual show them."""
DEVICE = r"auto|cpu|mps|cuda(:\d+)?"


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _text(value: object) -> object:
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


def _seeds(value: object) -> object:
    if isinstance(value, dict):
        return value
    if isinstance(value, str) and "," in value:
        raise ValueError(f"expected a count or a list; for these seeds write [{value}]")
    if isinstance(value, list):
        if any(isinstance(seed, bool) for seed in value):
            raise ValueError("expected whole numbers, not true or false")
        return value
    count = TypeAdapter(Count).validate_python(value)
    if not 1 <= count <= MOST_RUNS:
        raise ValueError(f"a count of seeds must be from 1 to the limit of {MOST_RUNS:,}; for seed 0 alone write [0]")
    return list(range(count))


def _distinct(values: list[Any]) -> list[Any]:
    if repeated := [value for value, times in Counter(map(repr, values)).items() if times > 1]:
        raise ValueError(f"{repeated[0]} is listed twice; remove one")
    return values


def read_device(value: object) -> str:
    if not re.fullmatch(DEVICE, device := str(value).strip().lower()):
        raise ValueError(f"unknown device {value!r}; choose from auto, cpu, cuda, cuda:N, mps")
    return device


def _wrapper(value: object) -> object:
    if isinstance(value, str):
        return {"path": value, "arguments": {}}
    if isinstance(value, dict) and len(value) == 1:
        ((path, arguments),) = value.items()
        if isinstance(arguments, dict | None):
            return {"path": path, "arguments": arguments or {}}
    raise ValueError(
        "expected a wrapper's name, or a name with its arguments, such as TimeLimit: {max_episode_steps: 9}"
    )


Text = Annotated[str, Field(min_length=1), BeforeValidator(_text)]
Names = Annotated[list[Text], BeforeValidator(_listed, json_schema_input_type=list[str] | str)]
_FILES = "Data files, folders or patterns that define it. An edit to one makes runs stale."
Sweep = dict[str, Annotated[list[Any], Field(min_length=1), AfterValidator(_distinct)]]
_SWEEP = "Lists of values for parameters. Each combination becomes a labelled variant."
Positive = Annotated[Count, Field(ge=1)]
Normalize = Annotated[list[Normalized], BeforeValidator(_listed, json_schema_input_type=list[Normalized] | Normalized)]
Wrappers = Annotated[
    list[Annotated[Wrapper, BeforeValidator(_wrapper, json_schema_input_type=str | dict[str, dict[str, Any] | None])]],
    BeforeValidator(_listed),
]


class Section(Params):
    model_config = ConfigDict(allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _blank_means_default(cls, data: object) -> object:
        if not isinstance(data, dict):
            return {} if data is None else data
        return {key: value for key, value in data.items() if value is not None or key not in cls.model_fields}


class EvaluationKeys(Section):
    every: Positive | None = Field(None, description="The steps between marks. By default, a twentieth of the budget.")
    episodes: Positive = Field(20, le=100_000, description="The episodes of each evaluation.")
    deterministic: bool = Field(True, description="Whether the policy takes its best action, rather than sampling.")
    max_episode_steps: Positive | None = Field(
        None, description="Where an evaluation episode is cut. By default the environment's limit, or else 30,000."
    )


class RoundKeys(Section):
    first: Count = Field(5, ge=2, description="The seeds of the first round. Each later round adds as many.")
    most: Count = Field(le=1000, description="The seeds at which a verdict that is still open is left so.")

    @property
    def counts(self) -> tuple[int, ...]:
        return (*range(self.first, self.most, self.first), self.most)

    @model_validator(mode="after")
    def _has_rounds(self) -> Self:
        if self.most <= self.first:
            raise ValueError(
                f"most must be above first, which is {self.first}; for one round, write seeds: {self.most}"
            )
        if len(self.counts) > MOST_ROUNDS:
            raise ValueError(f"more rounds than the limit of {MOST_ROUNDS}; raise first, or lower most")
        return self


SeedList = Annotated[list[Annotated[int, Field(ge=0, lt=2**32)]], Field(min_length=1), AfterValidator(_distinct)]
Seeds = Annotated[
    Annotated[SeedList, Tag("list")] | Annotated[RoundKeys, Tag("rounds")],
    Discriminator(lambda value: "list" if isinstance(value, list) else "rounds"),
    BeforeValidator(_seeds, json_schema_input_type=int | list[int] | RoundKeys),
]


class ReturnBounds(Section):
    low: float | None = Field(None, description="No episode can return less.")
    high: float | None = Field(None, description="No episode can return more.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low is not None and self.high is not None and self.high < self.low:
            raise ValueError("high is below low; swap them")
        return self


class Win(Section):
    return_above: float = Field(description="An episode is won if its return is above this.")


class TestKeys(Section):
    params: dict[str, Any] = Field({}, description="Parameters to change. The others stay as in training.")
    wrappers: Wrappers | None = Field(None, description="The wrappers to use in place of the environment's.")
    episodes: Positive | None = Field(None, le=100_000, description="As under evaluation.")
    deterministic: bool | None = Field(None, description="As under evaluation.")
    max_episode_steps: Positive | None = Field(None, description="As under evaluation.")
    reference: Reference | None = Field(
        None, description="By default the environment's, unless the test has params or wrappers."
    )
    return_bounds: ReturnBounds | None = Field(
        None, description="By default the environment's, unless the test has params, wrappers or max_episode_steps."
    )
    win: Win | None = Field(None, description="By default the environment's.")
    seeding: Seeding | None = Field(None, description="By default the environment's.")
    files: Names = Field([], description="Further data files. An edit to one runs the test again, and trains nothing.")


class EnvironmentEntry(Section):
    use: Text | None = Field(None, description="The plugin. By default, the label.")
    params: dict[str, Any] = Field({}, description="The plugin's parameters.")
    steps: Positive | None = Field(None, description="The budget on this environment.")
    evaluation: EvaluationKeys = Field(_ALL_DEFAULTS, description="Overrides the suite's, key by key.")
    threshold: float | None = Field(None, description="The mean return that counts as solved.")
    reference: Reference | None = Field(
        None, description="{low, high}, for normalised scores. A plugin may have its own."
    )
    return_bounds: ReturnBounds | None = Field(
        None, description="{low, high}, or one of them: no episode can pass these, so no interval does."
    )
    win: Win | None = Field(None, description='{return_above: R}, where the environment has no info["is_success"].')
    wrappers: Wrappers = Field([], description="Wrappers that define the task, for training and evaluation.")
    train_wrappers: Wrappers = Field([], description="Wrappers for training alone. Recorded returns stay raw.")
    files: Names = Field([], description=_FILES)
    seeding: Seeding | None = Field(
        None,
        description="episode, start or none: how far a seed decides what follows. By default the plugin's: episode.",
    )
    sweep: Sweep = Field({}, description=_SWEEP)
    tests: dict[Text, TestKeys] = Field({}, description="Further evaluations of the final policies, by name.")


class Tuned(Section):
    trials: Positive = Field(description="The settings that were tried.")
    steps: Positive = Field(description="The budget of each trial.")
    seeds: list[int] = Field(description="The seeds that they were tried on.")
    searched: list[str] | None = Field(None, description="The parameters that were searched.")


class TuneKeys(Section):
    trials: Positive = Field(20, le=10_000, description="The settings to try, for each algorithm on each environment.")
    steps: Positive | None = Field(None, description="The budget of each trial. By default, the suite's.")
    seeds: Positive = Field(1, le=100, description="The runs of each trial. They never use the suite's seeds.")


class AlgorithmKeys(Section):
    params: dict[str, Any] = Field({}, description="The plugin's parameters.")
    steps: Positive | None = Field(None, description="The budget.")
    observation: Text | None = Field(None, description="Which observation to learn from. By default, the first it can.")
    normalize: Normalize | None = Field(None, description="What to normalise: observations, rewards or both.")
    wrappers: Wrappers | None = Field(None, description="Wrappers that change what it observes, and nothing else.")


class PerEnvironment(AlgorithmKeys):
    tuned: Tuned | None = Field(None, description="The tuning that these parameters had. `stepmark tune` writes it.")


class AlgorithmEntry(AlgorithmKeys):
    use: Text | None = Field(None, description="The plugin. By default, the label.")
    environments: Names | None = Field(None, min_length=1, description="The environments to run on. By default, all.")
    per_environment: dict[str, PerEnvironment] = Field(
        {}, description="params, steps, observation, normalize and wrappers for one environment. These win."
    )
    files: Names = Field([], description=_FILES)
    sweep: Sweep = Field({}, description=_SWEEP)
    search: dict[str, Search] | None = Field(
        None,
        description="For `stepmark tune`: each parameter's choices, or its {low, high, log}. By default, the plugin's.",
    )

    def on(self, names: list[str]) -> PerEnvironment:
        """What `per_environment` says under an environment's names. The later wins, key by key."""
        parts = [self.per_environment[name] for name in names if name in self.per_environment]
        keys = {key: value for part in parts for key, value in part if value is not None}
        params = {name: value for part in parts for name, value in part.params.items()}
        return PerEnvironment().model_copy(update=keys | {"params": params})


class Suite(Section):
    """A comparison of algorithms on environments, for the same number of steps."""

    name: Text | None = Field(None, description="The name in the results. By default, the file's stem.")
    description: Text | None = Field(None, description="What the suite is for.")
    seeds: Seeds = Field(
        _FIVE, description="A count (from seed 0), a list, or {first, most} to add seeds until verdicts are settled."
    )
    steps: Positive | None = Field(None, description="The budget of each run.")
    device: Annotated[str, BeforeValidator(read_device)] = Field("auto", description="auto, cpu, cuda, cuda:N or mps.")
    timeout: float = Field(3600, gt=0, description="The seconds that a job may go without a step before it fails.")
    checkpoint_seconds: float = Field(300, gt=0, description="The seconds between two checkpoints of a job.")
    tune: TuneKeys = Field(_ALL_DEFAULTS, description="The effort that `stepmark tune` gives every algorithm.")
    folder: Text | None = Field(None, description="Where its files and modules are, if not beside it.")
    plugins: Names = Field([], description="Local plugin files.")
    baseline: Text | None = Field(None, description="The algorithm that reports compare the others with.")
    evaluation: EvaluationKeys = Field(_ALL_DEFAULTS, description="When and how policies are scored.")
    environments: dict[str, Any] = Field({}, description="Entries by label, or a list of names.")
    algorithms: dict[str, Any] = Field({}, description="Entries by label, or a list of names.")

    @property
    def rounds(self) -> tuple[int, ...]:
        return self.seeds.counts if isinstance(self.seeds, RoundKeys) else ()

    @property
    def all_seeds(self) -> tuple[int, ...]:
        """Including those that only a last round would reach."""
        return tuple(range(self.seeds.most) if isinstance(self.seeds, RoundKeys) else self.seeds)
