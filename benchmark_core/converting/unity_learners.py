"""Our `ppo` and `sac`, set as Unity's trainers are, in what their keys say and in what their code fixes."""

import math
from fractions import Fraction
from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium import spaces

from ..plugin.spaces import parts_of
from ..suite.yaml import KeyPath
from .draft import PLAIN, Draft, Heading, filled
from .trainer_keys import BehaviorKeys, Decay, PpoKeys, SacKeys

_ENCODERS = {"simple": "simple", "nature_cnn": "nature"}


class Scene(NamedTuple):
    """What a trainer file does not say. Unless the scene has been looked at, it may have anything."""

    agents: int
    continuous: int | None = None
    branches: int | None = None
    goals: bool | None = None
    buffers: bool | None = None

    @classmethod
    def of(cls, lanes: Any) -> Self:
        actions = parts_of(lanes.action_space).values() or [lanes.action_space]
        sizes = {isinstance(each, spaces.Box): int(np.prod(each.shape or ())) for each in actions}
        sensors = getattr(lanes.observation_space, "sensors", [])
        goals, buffers = any(each["goal"] for each in sensors), any(len(each["shape"]) == 2 for each in sensors)
        return cls(lanes.agents, sizes.get(True, 0), sizes.get(False, 0), goals, buffers)


def counterpart(draft: Draft, keys: BehaviorKeys, path: KeyPath, scene: Scene, copies: int) -> dict[str, Any]:
    """The entry of our learner for this behaviour, or an empty one. What differs is noted."""
    network, given, extrinsic = keys.network_settings, keys.hyperparameters, keys.reward_signals.extrinsic
    is_ppo = isinstance(given, PpoKeys)
    if not is_ppo and scene.continuous and scene.branches:
        draft.note(Heading.LACKING, path, "sac lacks continuous and discrete actions together, so only Unity's runs")
        return {}
    params = {
        "n_envs": copies,
        "learning_rate": _schedule(given.learning_rate, given.learning_rate_schedule, 1e-10),
        "gamma": extrinsic.gamma if extrinsic else 0.99,
        "batch_size": given.batch_size,
        **(_ppo(given, keys.time_horizon, scene, copies) if is_ppo else _sac(given, copies)),
        "net_arch": [network.hidden_units] * max(network.num_layers, 1),
        "activation_fn": "silu",
        "image_encoder": _ENCODERS.get(network.vis_encode_type, "simple"),
        "features_dim": network.hidden_units,
        "max_grad_norm": None,
        "adam_epsilon": 1e-8,
        **PLAIN,
    }
    if network.vis_encode_type not in _ENCODERS:
        text = f"ours have no {network.vis_encode_type} encoder; they use simple, or on a small grid one convolution"
        draft.note(Heading.LACKING, (*path, "network_settings", "vis_encode_type"), text)
    if not extrinsic:
        text = "it has no extrinsic signal, but ours learn from the game's rewards, with gamma 0.99"
        draft.note(Heading.LACKING, (*path, "reward_signals"), text)
    differences = _of_networks(keys, scene) | (_of_ppo(scene) if is_ppo else _of_sac(scene))
    for text in (text for text, applies in differences.items() if applies):
        draft.note(Heading.DIFFERS, keys.trainer_type, text)
    return filled({"params": params, "normalize": ["observations"] * network.normalize})


def _schedule(start: float, decay: Decay, end: float) -> Any:
    return {"start": start, "end": end} if decay == "linear" else start


def _ppo(keys: PpoKeys, time_horizon: int, scene: Scene, copies: int) -> dict[str, Any]:
    """Unity's policy loss is a mean over an action's numbers, where ours follows their sum.

    Its entropy is a mean over continuous dimensions too, so the two cancel there. Over branches it is a sum, so its
    weight against the policy loss grows with the numbers in an action, as the value loss's does.
    """
    numbers = (scene.continuous or 0) + (scene.branches or 0) or 1
    weight = numbers / (scene.continuous or 1)
    clip = _schedule(keys.epsilon, keys.epsilon_schedule, 0.1)
    return {
        "n_steps": max(round(keys.buffer_size / copies), 1),
        "n_epochs": keys.num_epoch,
        "time_horizon": time_horizon,
        "gae_lambda": keys.lambd,
        "clip_range": clip,
        "clip_range_vf": clip,
        "ent_coef": _schedule(_tidy(weight * keys.beta), keys.beta_schedule, _tidy(weight * 1e-5)),
        "vf_coef": 0.5 * numbers,
        "log_std_init": _tidy(-math.log(3)),  # Unity's deviation starts at 1, and its actions are divided by 3
        "share_features_extractor": keys.shared_critic,
    }


def _sac(keys: SacKeys, copies: int) -> dict[str, Any]:
    pace = Fraction(keys.steps_per_update).limit_denominator(1000) / copies
    return {
        "buffer_size": keys.buffer_size,
        "learning_starts": max(keys.buffer_init_steps, keys.batch_size),
        "train_freq": pace.numerator,
        "gradient_steps": pace.denominator,
        "n_steps": 1,
        "tau": keys.tau,
        "ent_coef": f"auto_{keys.init_entcoef}",
        "target_entropy_ratio": 0.2,
        "relative_entropy": False,
    }


def _tidy(number: float) -> float:
    return float(f"{number:.6g}")


def _of_networks(keys: BehaviorKeys, scene: Scene) -> dict[str, bool]:
    network = keys.network_settings
    return {
        "the first weights are drawn differently": True,
        "Unity clamps normalised observations to ±5, and ours to ±10": network.normalize,
        "Unity's nature_cnn has leaky ReLUs, and ours plain ones": network.vis_encode_type == "nature_cnn",
        "Unity reads a goal signal with a hypernetwork, and ours as any other input": (
            scene.goals is not False and network.goal_conditioning_type == "hyper"
        ),
        "Unity reads a buffer sensor with attention, and ours as one vector": scene.buffers is not False,
    }


def _of_ppo(scene: Scene) -> dict[str, bool]:
    return {
        "Unity standardises advantages over the whole buffer, and ours over each minibatch": True,
        "Unity's value loss is the larger of the clipped and the unclipped one, and ours the clipped one": True,
        "Unity updates once whole trajectories pass buffer_size, and skips a last minibatch that is not full; ours "
        "updates after n_steps × n_envs steps, and uses them all": True,
        "Unity clamps a continuous action to ±3 and divides it by 3. Ours starts with the same spread and the same "
        "bounds, but a step of its weights moves the mean three times as far": scene.continuous != 0,
        "Unity clips the probability ratio of each number in an action, and ours that of the whole action": (
            scene.continuous is None or scene.continuous + (scene.branches or 0) > 1
        ),
        "with several branches of actions, multiply ent_coef by their number to weigh entropy as Unity does": (
            scene.branches is None
        ),
        "Unity weighs the entropy of branches above that of continuous actions; ent_coef has the weight of the "
        "continuous ones": (scene.continuous or 0) > 1 and bool(scene.branches),
    }


def _of_sac(scene: Scene) -> dict[str, bool]:
    return {
        "Unity learns a state-value network and bootstraps from its target, and ours from target Q networks": True,
        "Unity's policy follows the first Q network, and ours the lower of the two": True,
        "before the first update Unity acts with its untrained policy, and ours uniformly at random": True,
        "Unity stores an agent's steps once its episode ends or time_horizon of them are done, and ours at once": True,
        "Unity drops the oldest fifth of a full buffer at once, and ours one step at a time": True,
        "Unity has a temperature for each branch, and aims at a share of the entropy of all its actions; ours has "
        "one, and counts the actions that the mask allows": scene.branches != 0,
    }
