"""Our `dqn`, `ppo` and `sac`, set to do what stable-baselines3's do."""

from typing import Any

from gymnasium import spaces

from ..discovery.registry import Registry
from ..errors import InputError
from ..plugin.algorithm import Task
from ..plugin.spaces import is_image, parts_of
from ..suite.validation import check
from ..suite.yaml import Document
from .draft import PLAIN
from .zoo_entries import fits_cnn

_FIXED: dict[str, dict[str, Any]] = {
    "dqn": {"activation_fn": "relu", "adam_epsilon": 1e-8, "loss": "huber", "double": False, "dueling": False},
    "ppo": {"activation_fn": "tanh", "adam_epsilon": 1e-5, "scale_actions": False},
    "sac": {"activation_fn": "relu", "adam_epsilon": 1e-8, "max_grad_norm": None},
}
"""What is SB3's default or its only way, and not ours."""
_AS_OURS = {
    "use_sde": False,
    "target_kl": None,
    "noise_type": None,
    "replay_buffer_class": None,
    "replay_buffer_kwargs": None,
    "target_update_interval": 1,
    "n_critics": 2,
    "share_features_extractor": False,
    "normalize_images": True,
}
"""The values at which a setting that our learner lacks does what it does."""
_FOLLOWERS = {"sde_sample_freq", "use_sde_at_warmup", "use_expln", "log_std_init", "noise_std"}
"""Where our learner lacks them, they count only with gSDE or with noise."""
_ACTIVATIONS = {"ReLU": "relu", "Tanh": "tanh", "ELU": "elu", "LeakyReLU": "leaky_relu", "SiLU": "silu"}


def counterpart(name: str, theirs: dict[str, Any], task: Task) -> dict[str, Any] | None:
    """Our parameters, from all of theirs. None if we have no such learner; `InputError` if it lacks a setting."""
    if name not in _FIXED:
        return None
    plugin, space = Registry().algorithms[name], task.observation_space
    fields = plugin.Params.model_fields
    given = {key: value for key, value in theirs.items() if key != "policy_kwargs"}
    given |= {key: value for key, value in theirs["policy_kwargs"].items() if value is not None}
    foreign = {key: value for key, value in given.items() if key not in fields.keys() | _FOLLOWERS}
    lacking = [key for key, value in foreign.items() if _AS_OURS.get(key, ...) != value]
    params = PLAIN | _FIXED[name] | {key: value for key, value in given.items() if key in fields}
    if activation := given.get("activation_fn"):
        params["activation_fn"] = _ACTIVATIONS.get(activation)
        lacking += [f"the activation {activation}"] * (activation not in _ACTIVATIONS)
    params["net_arch"] = _widths(name, given["net_arch"], space)
    lacking += ["a net_arch for each network"] * (params["net_arch"] is None)
    parts = parts_of(space).values() or [space]
    pictures = [part for part in parts if is_image(part)]
    lacking += ["SB3's way to read so small a picture"] * (not all(map(fits_cnn, pictures)))
    if lacking:
        raise InputError(f"{name} lacks {', '.join(lacking)}")
    if pictures and isinstance(space, spaces.Dict):
        params["features_dim"] = 256
    if any(len(part.shape or ()) == 3 and not is_image(part) for part in parts):
        params["grid_encoder"] = "flat"
    document = Document(name)
    checked = check(document, plugin.Params, params, lambda path: path, "parameter")
    if refusal := plugin.unsupported(checked, task) if checked else document.problems[0].partition(": ")[2]:
        raise InputError(f"{name} refuses it ({refusal})")
    return {key: value for key, value in params.items() if value or value != fields[key].default}


def _widths(name: str, given: Any, space: spaces.Space) -> list[int] | None:
    """None if the policy and the value have different ones."""
    if isinstance(given, dict):
        policy, value = given.get("pi", []), given.get("vf", given.get("qf", []))
        return policy if policy == value else None
    if given is None:
        return [256, 256] if name == "sac" else [] if fits_cnn(space) else [64, 64]
    return given
