"""A trainer configuration, read by ML-Agents' own code and fitted to a run."""

import io
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from mlagents.plugins.trainer_type import get_default_trainer_types
from mlagents.trainers.cli_utils import _load_config, yaml  # its own copy, which is not Stepmark's
from mlagents.trainers.settings import RewardSignalType, RunOptions, TrainerSettings

from .pipe import Refusal

MOST_BYTES = 1_000_000
MOST_VALUES = 100_000
_SECTIONS = ("behaviors", "default_settings", "environment_parameters", "debug")
_NOT_USED = {
    "env_settings": "the suite's environment, n_envs and seeds stand for them",
    "engine_settings": "the suite's environment has its own params",
    "checkpoint_settings": "Stepmark keeps the results, and resumes runs",
    "torch_settings": "it trains on the CPU",
}


class Config(NamedTuple):
    settings: Any
    """The behaviour's `TrainerSettings`."""
    warnings: list[str]
    demonstrations: list[str]


def read(
    source: Any,
    folder: str,
    trainer_type: str,
    budget: int,
    behavior: str | None,
    learning_rate: float | None,
    gamma: float | None,
) -> Config:
    """`source` is the path of a whole file, or else one behaviour's settings."""
    if isinstance(source, str):
        document = _document(Path(source))
    else:
        document = {"behaviors": {"": {"trainer_type": trainer_type, "max_steps": budget, **source}}}
    options = _options(document)
    settings = _chosen(options, behavior)
    if problems := _problems(options, settings, trainer_type):
        raise Refusal(*problems)
    demonstrations = []
    for part in [settings.behavioral_cloning, *settings.reward_signals.values()]:
        if hasattr(part, "demo_path"):
            part.demo_path = str(Path(folder, part.demo_path.replace("\\", "/")))
            demonstrations.append(part.demo_path)
            if not Path(part.demo_path).exists():
                raise Refusal(f"there is nothing at {part.demo_path}; give demo_path from the suite's folder")
    warnings = _warnings(options, settings, budget)
    warnings += ["it learns from demonstrations too, whose steps are not counted"] if demonstrations else []
    if learning_rate is not None:
        settings.hyperparameters.learning_rate = learning_rate
    if gamma is not None:
        if RewardSignalType.EXTRINSIC not in settings.reward_signals:
            raise Refusal("its reward_signals have no extrinsic, whose discount gamma is; remove gamma")
        settings.reward_signals[RewardSignalType.EXTRINSIC].gamma = gamma
    settings.max_steps, settings.threaded = budget, False
    settings.checkpoint_interval = budget + 1  # so that it writes no files
    return Config(settings, warnings, demonstrations)


def settings_from(saved: dict[str, Any]) -> Any:
    """From their `as_dict`, those that shape the actor. Others may name a file to unpickle."""
    kept = {key: saved[key] for key in ("trainer_type", "hyperparameters", "network_settings", "reward_signals")}
    return _options({"behaviors": {"": kept}}).behaviors[""]


def _document(file: Path) -> Any:
    try:
        with file.open("rb") as stream:
            content = stream.read(MOST_BYTES + 1)
    except OSError as error:
        raise Refusal(f"it cannot be read ({error.strerror}); name a trainer's YAML file") from None
    if len(content) > MOST_BYTES:
        raise Refusal(f"it is larger than the limit of {MOST_BYTES:,} bytes; name a trainer's YAML file")
    try:
        _limit_values(yaml.compose(io.BytesIO(content), yaml.SafeLoader))
        document = _load_config(io.BytesIO(content))
    except Refusal:
        raise
    except Exception as error:
        cause = " ".join(str(error.__cause__ or error).replace(' in "<file>",', "").split())
        raise Refusal(f"it is not YAML in UTF-8 ({cause}); correct it") from None
    if not isinstance(document, dict) or not (document.get("behaviors") or document.get("default_settings")):
        raise Refusal("it has neither behaviors nor default_settings; name a file that mlagents-learn 1.1 takes")
    if unknown := [str(key) for key in document if key not in (*_SECTIONS, *_NOT_USED)]:
        raise Refusal(f"ML-Agents has no section {unknown[0]}; choose from {', '.join([*_SECTIONS, *_NOT_USED])}")
    return document


def _limit_values(root: Any) -> None:
    """Aliases can make a small file hold any number. Those after `<<` are copied out as it loads, so count first."""
    nodes = [root]
    for node in nodes:  # which grows
        if isinstance(node, yaml.CollectionNode):
            nodes += node.value if isinstance(node, yaml.SequenceNode) else chain(*node.value)
        if len(nodes) > MOST_VALUES:
            raise Refusal(f"it holds more than the limit of {MOST_VALUES:,} values; remove some aliases")


def _options(document: Any) -> Any:
    get_default_trainer_types()  # registers them
    TrainerSettings.default_override = None  # an earlier file's
    try:
        return RunOptions.from_dict(document)
    except Exception as error:
        raise Refusal(f"ML-Agents refuses it ({str(error).strip().rstrip('.')}); correct that") from None


def _chosen(options: Any, behavior: str | None) -> Any:
    names = list(options.behaviors)
    if behavior is None and len(names) == 1:
        return options.behaviors[names[0]]
    if behavior in names or (options.default_settings and not names):
        return options.behaviors[behavior]
    cause = "it has several behaviours" if behavior is None else f"it has no behaviour {behavior}"
    raise Refusal(f"{cause}; set the parameter behavior to one of {', '.join(names)}")


def _problems(options: Any, settings: Any, trainer_type: str) -> list[str]:
    problems = []
    if settings.trainer_type != trainer_type:
        other = f", or use mlagents-{settings.trainer_type}" if settings.trainer_type != "poca" else ""
        problems.append(f"its trainer_type is {settings.trainer_type}; give it {trainer_type}'s settings{other}")
    if settings.self_play:
        problems.append("self_play needs opposing teams, and Stepmark's environments have one; remove it")
    starts = {"init_path": settings.init_path, "initialize_from": options.checkpoint_settings.initialize_from}
    problems += [f"{key} brings training from outside the budget; remove it" for key, path in starts.items() if path]
    given, memory = settings.hyperparameters, settings.network_settings.memory
    counts = {"time_horizon": settings.time_horizon, "summary_freq": settings.summary_freq}
    counts |= {"hidden_units": settings.network_settings.hidden_units, **(vars(memory) if memory else {})}
    counts |= {key: value for key, value in vars(given).items() if key.endswith(("_size", "_per_update", "_epoch"))}
    problems += [f"{key} is {value}; it must be above 0" for key, value in counts.items() if not value > 0]
    if not problems and given.batch_size > given.buffer_size:  # it would learn nothing, or loop for ever
        problems.append("batch_size is above buffer_size, so no batch may ever fill; lower it")
    return problems


def _warnings(options: Any, settings: Any, budget: int) -> list[str]:
    warnings, usual = [], RunOptions()
    if settings.max_steps != budget:
        warnings.append(f"its max_steps of {settings.max_steps:,} becomes the budget, {budget:,}; schedules end there")
    if settings.threaded:
        warnings.append("threaded is turned off, since a threaded run does not repeat")
    for section, reason in _NOT_USED.items():
        defaults = vars(getattr(usual, section))
        if keys := [key for key, value in vars(getattr(options, section)).items() if value != defaults[key]]:
            warnings.append(f"its {section} ({', '.join(keys)}) are not used: {reason}")
    if options.environment_parameters:
        warnings.append(
            f"its environment_parameters ({', '.join(options.environment_parameters)}) are not sent, so it has no "
            "curriculum or sampler. Every algorithm plays the suite's environment, with the constants in its params"
        )
    return warnings
