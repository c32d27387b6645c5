"""The keys of an ML-Agents trainer file, with the defaults of mlagents 1.1.0. Those that do not convert say so."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from ..plugin.params import Count
from ..suite.keys import Positive, Section, Text, read_device
from .draft import Heading


@dataclass(frozen=True)
class Unconverted:
    """Marks a key, which is then listed if the file sets it to anything but its default."""

    heading: Heading
    text: str


def _ours(text: str) -> Unconverted:
    return Unconverted(Heading.LACKING, text)


def _neither(text: str) -> Unconverted:
    return Unconverted(Heading.LEFT_OUT, text)


Idle = Annotated[Any, Unconverted(Heading.IDLE, "Stepmark has its own logs, checkpoints, ports and results")]
_Fresh = Annotated[Any, _neither("every run trains, and from scratch")]
_Engine = Annotated[Any, _neither("players run with mlagents-learn's default")]
_Signal = Annotated[Any, _ours("ours learn from the game's rewards alone")]
Decay = Literal["constant", "linear"]
Rate = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
_DEFAULTS: Any = {}


class Keys(Section):
    model_config = ConfigDict(extra="allow")  # refused later, without the advice that is meant for suites


class PpoKeys(Keys):
    batch_size: Positive = 1024
    buffer_size: Positive = 10240
    learning_rate: Rate = 3e-4
    beta: Rate = 5e-3
    epsilon: Rate = 0.2
    lambd: Share = 0.95
    num_epoch: Positive = 3
    shared_critic: Annotated[bool, _ours("ours share the encoder of pictures, but not the hidden layers")] = False
    learning_rate_schedule: Decay = "linear"
    beta_schedule: Decay = "linear"
    epsilon_schedule: Decay = "linear"

    @model_validator(mode="before")
    @classmethod
    def _schedules_follow_the_rate(cls, data: Any) -> Any:
        decay = data.get("learning_rate_schedule") if isinstance(data, dict) else None
        return {"beta_schedule": decay, "epsilon_schedule": decay} | data if decay in ("constant", "linear") else data


class SacKeys(Keys):
    batch_size: Positive = 128
    buffer_size: Positive = 50_000
    learning_rate: Rate = 3e-4
    learning_rate_schedule: Decay = "constant"
    buffer_init_steps: Count = 0
    tau: Annotated[Share, Field(gt=0)] = 0.005
    steps_per_update: float = Field(1, ge=0.001)
    init_entcoef: float = Field(1.0, gt=0)
    save_replay_buffer: Idle = False
    reward_signal_steps_per_update: Annotated[
        Any, Unconverted(Heading.IDLE, "it paces only curiosity, gail and rnd")
    ] = None


class NetworkKeys(Keys):
    normalize: bool = False
    hidden_units: Positive = Field(128, le=65_536)
    num_layers: Count = Field(2, le=100)
    vis_encode_type: Literal["simple", "nature_cnn", "resnet", "match3", "fully_connected"] = "simple"
    goal_conditioning_type: Literal["hyper", "none"] = "hyper"
    deterministic: Annotated[bool, _ours("ours always explore in training")] = False
    memory: Annotated[Any, _ours("ours have no memory; sb3-recurrent-ppo has one")] = None


class ExtrinsicKeys(Keys):
    gamma: Share = 0.99
    strength: Annotated[float, _ours("ours take rewards as they come")] = 1.0
    network_settings: Annotated[Any, Unconverted(Heading.IDLE, "this reward has no network")] = None


class SignalKeys(Keys):
    extrinsic: ExtrinsicKeys | None = None
    curiosity: _Signal = None
    gail: _Signal = None
    rnd: _Signal = None


class BehaviorKeys(Keys):
    trainer_type: Text = "ppo"
    hyperparameters: Any = None
    """Those of a trainer that does not convert are not read."""
    network_settings: NetworkKeys = _DEFAULTS
    reward_signals: SignalKeys = SignalKeys(extrinsic=_DEFAULTS)
    max_steps: Positive = 500_000
    time_horizon: Positive = 64
    self_play: Any = None
    behavioral_cloning: Annotated[Any, _ours("ours learn from no demonstrations")] = None
    init_path: _Fresh = None
    summary_freq: Idle = 50_000
    keep_checkpoints: Idle = 5
    checkpoint_interval: Idle = 500_000
    even_checkpoints: Idle = False
    threaded: Annotated[Any, _neither("the game waits for each update, so that runs repeat")] = False


class PpoBehavior(BehaviorKeys):
    hyperparameters: PpoKeys = _DEFAULTS


class SacBehavior(BehaviorKeys):
    hyperparameters: SacKeys = _DEFAULTS


class EnvironmentKeys(Keys):
    env_path: Text | None = None
    env_args: list[Text] = Field([])
    num_envs: Positive = Field(1, le=4096)
    num_areas: Positive = Field(1, le=4096)
    timeout_wait: float = Field(60, gt=0)
    seed: int = Field(-1, ge=-1, lt=2**32)
    base_port: Idle = 5005
    max_lifetime_restarts: Annotated[Any, _neither("a player that crashes fails its run")] = 10
    restarts_rate_limit_n: Annotated[Any, _neither("a player that crashes fails its run")] = 1
    restarts_rate_limit_period_s: Annotated[Any, _neither("a player that crashes fails its run")] = 60


class EngineKeys(Keys):
    time_scale: float = Field(20, gt=0)
    no_graphics: bool = False
    no_graphics_monitor: _Engine = False
    width: _Engine = 84
    height: _Engine = 84
    quality_level: _Engine = 5
    target_frame_rate: _Engine = -1
    capture_frame_rate: _Engine = 60


class CheckpointKeys(Keys):
    run_id: Idle = "ppo"
    results_dir: Idle = "results"
    force: Idle = False
    train_model: Idle = False
    initialize_from: _Fresh = None
    load_model: _Fresh = False
    resume: _Fresh = False
    inference: _Fresh = False


class TorchKeys(Keys):
    device: Annotated[str, BeforeValidator(read_device)] | None = None


class TrainerFile(Keys):
    behaviors: dict[str, dict[str, Any] | None] = Field({})
    default_settings: dict[str, Any] | None = None
    env_settings: EnvironmentKeys = _DEFAULTS
    engine_settings: EngineKeys = _DEFAULTS
    environment_parameters: dict[str, Any] = Field({})
    checkpoint_settings: CheckpointKeys = _DEFAULTS
    torch_settings: TorchKeys = _DEFAULTS
    debug: Idle = False
