"""From an ML-Agents trainer file to a suite: an environment for each behaviour, with Unity's trainer and ours."""

from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from ..discovery.registry import Registry
from ..errors import InputError, suggest, traceback_of
from ..processes.worker import Died, in_fresh_process
from ..store.naming import seen_from
from ..suite.validation import check
from ..suite.yaml import KeyPath
from .draft import Draft, Heading, filled
from .trainer_keys import BehaviorKeys, PpoBehavior, SacBehavior, TrainerFile, Unconverted
from .unity_learners import Scene, counterpart

Keys = TypeVar("Keys", bound=BaseModel)
_TRAINERS: dict[str, type[BehaviorKeys]] = {"ppo": PpoBehavior, "sac": SacBehavior}
_MOST_AGENTS = 4096
_SOURCES: dict[KeyPath, KeyPath] = {
    ("args",): ("env_settings", "env_args"),
    ("time_scale",): ("engine_settings", "time_scale"),
    ("environment_parameters",): ("environment_parameters",),
}
"""The keys behind those parameters of `unity` that it may refuse."""


def is_trainer_file(data: object) -> bool:
    return isinstance(data, dict) and not data.keys().isdisjoint({"behaviors", "default_settings"})


def draft_of(draft: Draft, folder: Path, player: str | Path | None) -> Draft:
    """Paths are written as seen from `folder`."""
    file = _read(draft, TrainerFile, draft.document.data, ())
    behaviors, settings = _behaviors(draft, file), file.env_settings
    seeds = None if settings.seed < 0 else [settings.seed]
    draft.keys = filled({"seeds": seeds, "device": file.torch_settings.device})
    params = _player_params(draft, file)
    for path, keys in behaviors.items():
        name = str(path[1]) if path[1:] else None
        label = name or Path(draft.document.source).stem
        build = _build(str(player or settings.env_path or folder / "builds" / label), folder)
        own = filled({"player": build, "behavior": name}) | params
        try:
            _check_trainer(keys)
            scene = _look_at(own, settings.num_areas, folder) if player else Scene(settings.num_areas)
        except InputError as error:
            draft.note(Heading.LEFT_OUT, path, str(error))
            continue
        copies = min(agents := settings.num_envs * scene.agents, _MOST_AGENTS)
        if copies < agents:
            draft.note(Heading.TO_CHECK, path, f"it has {agents:,} agents, and n_envs is at most {_MOST_AGENTS:,}")
        theirs: dict[str, Any] = {"config": seen_from(folder, Path(draft.document.source)), "behavior": name}
        if keys.init_path or file.checkpoint_settings.initialize_from:  # the trainer would be refused with the file
            theirs = {"config": keys.model_dump(exclude={"init_path"}, exclude_none=True)}
        algorithms = {
            f"mlagents-{keys.trainer_type}": {"params": filled(theirs) | {"n_envs": copies}},
            keys.trainer_type: counterpart(draft, keys, path, scene, copies),
        }
        draft.add(label, {"use": "unity", "params": own, "steps": keys.max_steps}, filled(algorithms))
    _ask_to_check(draft, file, looked=bool(player))
    return draft


def _check_trainer(keys: BehaviorKeys) -> None:
    if keys.trainer_type not in _TRAINERS:
        raise InputError(f"its trainer_type is {keys.trainer_type}, and only ppo and sac convert")
    if keys.self_play is not None:
        raise InputError("it needs self_play, but a run has one policy, and no opponents made from it")


def _read(draft: Draft, model: type[Keys], data: Any, path: KeyPath) -> Keys:
    keys = check(draft.document, model, data, lambda rest: path + rest)
    if keys is not None:
        _account_for(draft, keys, path)
    draft.document.raise_problems()
    assert keys is not None
    return keys


def _account_for(draft: Draft, keys: BaseModel, path: KeyPath) -> None:
    """Refuse the keys that Unity's trainer would, and note those that are set here and do not convert."""
    fields = type(keys).model_fields
    for name in keys.model_extra or ():
        draft.document.complain((*path, name), f"mlagents 1.1.0 has no such key here; {suggest(name, fields)}")
    for name, field in fields.items():
        value = getattr(keys, name)
        if isinstance(value, BaseModel):
            _account_for(draft, value, (*path, name))
        elif value != field.default and (*path, name) in draft.document.places:
            for mark in (each for each in field.metadata if isinstance(each, Unconverted)):
                draft.note(mark.heading, (*path, name), mark.text)


def _behaviors(draft: Draft, file: TrainerFile) -> dict[KeyPath, BehaviorKeys]:
    """As in Unity, a behaviour inherits `default_settings` with all its defaults filled in."""

    def read(data: dict[str, Any], path: KeyPath) -> BehaviorKeys:
        return _read(draft, _TRAINERS.get(str(data.get("trainer_type") or "ppo"), BehaviorKeys), data, path)

    if file.default_settings is None:
        if not file.behaviors:
            draft.document.complain(("behaviors",), "it is empty; add a behaviour, under its Behavior Name")
            draft.document.raise_problems()
        return {("behaviors", name): read(own or {}, ("behaviors", name)) for name, own in file.behaviors.items()}
    defaults, behaviors = read(file.default_settings, ("default_settings",)), {}
    for name, own in file.behaviors.items():
        inherited, path = defaults.model_dump(), ("behaviors", name)
        if (kind := (own or {}).get("trainer_type") or defaults.trainer_type) != defaults.trainer_type:
            cause = f"default_settings is for {defaults.trainer_type}, whose hyperparameters {kind} would inherit"
            draft.document.complain((*path, "trainer_type"), f"{cause}; give them one trainer_type, or a file each")
            draft.document.raise_problems()
        behaviors[path] = read(_merged(inherited, own or {}), path)
    return behaviors or {("default_settings",): defaults}  # type: ignore[return-value]


def _merged(base: Any, over: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    return base | {key: _merged(base.get(key), value) for key, value in over.items()}


def _player_params(draft: Draft, file: TrainerFile) -> dict[str, Any]:
    settings, engine = file.env_settings, file.engine_settings
    constants = {name: _constant(value) for name, value in file.environment_parameters.items()}
    for name in (name for name, value in constants.items() if value is None):
        text = "only constants convert, not samplers or curricula, so the scene keeps its own value for both trainers"
        draft.note(Heading.LEFT_OUT, ("environment_parameters", name), text)
    if engine.time_scale < 1:
        draft.note(Heading.TO_CHECK, _SOURCES["time_scale",], "Unity runs any time_scale under 1 as 1, so it is 1")
    params = {
        "args": settings.env_args,
        "time_scale": max(engine.time_scale, 1),
        "no_graphics": engine.no_graphics,
        "environment_parameters": filled(constants),
        "timeout": settings.timeout_wait,
    }
    model = Registry().environments["unity"].Params
    check(draft.document, model, params | {"player": "any"}, lambda path: _SOURCES.get(path[:1], ()) + path[1:])
    draft.document.raise_problems()
    return {name: value for name, value in params.items() if value != model.model_fields[name].default}


def _constant(parameter: Any) -> float | None:
    """A number, also in the longer forms in which `mlagents-learn` saves it."""
    match parameter:
        case int() | float() if not isinstance(parameter, bool):
            return parameter
        case {"curriculum": [{"value": value}]}:
            return _constant(value)
        case {"sampler_type": "constant", "sampler_parameters": dict(arguments)}:
            return _constant(arguments.get("value", 0))
    return None


def _build(path: str, folder: Path) -> str:
    """`mlagents-learn` reads its path from the working directory. The stand-in has a name, and no path."""
    if path == "stepmark-stand-in" or Path(path).expanduser().is_absolute():
        return path
    return seen_from(folder, Path(path.replace("\\", "/")))


def _look_at(params: dict[str, Any], areas: int, folder: Path) -> Scene:
    try:
        return in_fresh_process(partial(_launch, params, areas, folder.resolve()))
    except Died as error:
        raise InputError(f"{error} while it launched the player") from None


def _launch(params: dict[str, Any], areas: int, folder: Path) -> Scene:
    try:
        plugin = Registry().environments["unity"]
        environment = plugin(plugin.Params.model_validate(params))
        environment.folder = folder
        with closing(environment.launch(areas, 0, None, lambda name, value: None)) as lanes:
            return Scene.of(lanes)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"its player cannot be launched: {error or traceback_of(error)}") from None


def _ask_to_check(draft: Draft, file: TrainerFile, looked: bool) -> None:
    draft.note(Heading.TO_CHECK, "Unity's trainers", "they need their own Python; stepmark-install-mlagents makes it")
    if not looked:
        guess = "" if file.env_settings.env_path else "names no build, so the suite looks in builds/; and it "
        text = (
            f"the file {guess}does not say how many agents and branches of actions the scene has, on which n_envs "
            "and some settings depend. To read them from the scene, convert it with --player BUILD"
        )
        draft.note(Heading.TO_CHECK, "player", text)
