"""All that one instance of the algorithm can ask of the trainers' process."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch
from warnings import catch_warnings, simplefilter

import mlagents
import numpy as np
from mlagents.torch_utils import set_torch_config, torch
from mlagents.trainers.behavior_id_utils import BehaviorIdentifiers
from mlagents.trainers.settings import TorchSettings
from mlagents.trainers.torch_entities.distributions import TanhGaussianDistInstance
from mlagents.trainers.torch_entities.model_serialization import ModelSerializer

from . import config
from .copies import NAME, readings, spec_of
from .training import Training, factory_of

_ID = BehaviorIdentifiers.from_name_behavior_id(NAME)


class Session:
    _training: Training
    _settings: Any
    _policy: Any
    _memories: Any = None
    """Of evaluation's episodes."""

    def __init__(self) -> None:
        torch.set_num_threads(1)  # as in every job
        set_torch_config(TorchSettings(device="cpu"))

    def review(self, source: dict[str, Any], behavior: dict[str, Any]) -> dict[str, Any]:
        """What a plan should know. The trainer is built, so that it can object."""
        settings, warnings, files = config.read(**source)
        objection = None
        try:
            with _apart(0):
                trainer = factory_of(settings, 0).generate(NAME)
                trainer.add_policy(_ID, trainer.create_policy(_ID, spec_of(behavior)))
        except Exception as error:
            objection = " ".join(str(error).split()).rstrip(".")
        files += [source["source"]] if isinstance(source["source"], str) else []
        package = Path(mlagents.__file__).parent
        if not {"site-packages", "dist-packages"} & set(package.parts):  # a checkout, which may have been edited
            files.append(str(package))
        return {"objection": objection, "warnings": warnings, "files": files, "settings": settings.as_dict()}

    def start(self, source: dict[str, Any], behavior: dict[str, Any], seed: int) -> None:
        self._adopt(Training(config.read(**source).settings, spec_of(behavior), seed))

    def restore(self, state: bytes) -> None:
        self._adopt(Training.restored(state))

    def train(self, method: str, *arguments: Any) -> Any:
        return getattr(self._training, method)(*arguments)

    def act(self, observations: Any, masks: Any, starts: np.ndarray, deterministic: bool, seed: int) -> Any:
        """Through the method that ML-Agents exports, so that a score is the exported file's too."""
        actor, spec = self._policy.actor, self._policy.behavior_spec.action_spec
        if self._memories is None or self._memories.shape[1] != len(starts):
            self._memories = torch.zeros(1, len(starts), actor.memory_size)
        self._memories[:, torch.as_tensor(starts)] = 0
        allowed = np.ones((len(starts), sum(spec.discrete_branches))) if masks is None else masks
        with _apart(seed), _squashed_mean(), torch.no_grad():
            inputs = [torch.as_tensor(each) for each in readings(observations)]
            _, _, *outputs = actor(inputs, torch.as_tensor(allowed, dtype=torch.float32), self._memories)
        if actor.memory_size:
            self._memories = outputs.pop()
        chosen = [each.numpy() for each in outputs[2 if deterministic else 0 :: 3]]  # sample, size, best, for each kind
        return chosen[0] if spec.continuous_size else None, chosen[-1] if spec.discrete_size else None

    def save(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The settings, with every default filled in, and the actor's weights."""
        weights = {name: each.numpy() for name, each in self._policy.actor.state_dict().items()}
        return self._settings.as_dict(), weights

    def load(self, saved: dict[str, Any], weights: dict[str, np.ndarray], behavior: dict[str, Any]) -> None:
        self._settings = config.settings_from(saved)
        with _apart(0):
            self._policy = factory_of(self._settings, 0).generate(NAME).create_policy(_ID, spec_of(behavior))
        self._policy.load_weights({name: torch.as_tensor(each) for name, each in weights.items()})

    def export(self) -> bytes:
        with TemporaryDirectory() as folder, _apart(0), _squashed_mean(), catch_warnings():
            simplefilter("ignore")  # of torch's older exporter, and its tracer
            ModelSerializer(self._policy).export_policy_model(f"{folder}/{NAME}")
            return Path(folder, f"{NAME}.onnx").read_bytes()

    def _adopt(self, training: Training) -> None:
        self._training, self._settings, self._policy = training, training.trainer.parameters, training.trainer.policy


@contextmanager
def _apart(seed: int) -> Iterator[None]:
    """With random numbers that are not training's."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def _squashed_mean() -> Any:
    """ML-Agents' SAC takes its best action to be the mean before tanh, which it never trained on, and may pass ±1."""
    return patch.object(TanhGaussianDistInstance, "deterministic_sample", lambda self: torch.tanh(self.mean))
