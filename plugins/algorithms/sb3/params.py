"""The parameters of the `sb3-*` algorithms. Names and defaults are stable-baselines3's, as a test checks."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from benchmark_core import Count, ImportPath, Params, Schedule

from ..network_params import NetworkParams

Widths = list[Annotated[int, Field(ge=1)]]
LearningRate = Annotated[Schedule, Field(description="The optimiser's step size.")]
BatchSize = Annotated[Count, Field(ge=1, description="The transitions in one minibatch.")]
Rollout = Annotated[Count, Field(ge=1, description="The steps of each copy between two updates.")]
GaeLambda = Annotated[float, Field(ge=0, le=1, description="λ of generalised advantage estimation.")]
NormalizeAdvantage = Annotated[bool, Field(description="Standardise the advantages of each minibatch.")]
MaxGradNorm = Annotated[float, Field(gt=0, description="The norm at which gradients are clipped.")]
Tau = Annotated[float, Field(gt=0, le=1, description="How far the target network moves at each of its updates.")]
TrainFreq = Annotated[Count, Field(ge=1, description="The steps of each copy between two rounds of updates.")]
FinalEps = Annotated[float, Field(ge=0, le=1, description="ε once it has decayed.")]
EpsFraction = Annotated[float, Field(gt=0, le=1, description="The part of the budget over which ε decays.")]


def _options() -> Any:
    return Field({}, description="Options of the policy.")


class PolicyKwargs(Params):
    """What is left unset keeps SB3's default."""

    activation_fn: Literal["ReLU", "Tanh", "ELU", "GELU", "LeakyReLU", "SiLU"] | None = None
    normalize_images: bool | None = None
    optimizer_class: ImportPath | None = None
    optimizer_kwargs: dict[str, Any] | None = None


class SharedExtractor(PolicyKwargs):
    share_features_extractor: bool | None = None


class MaskablePolicyKwargs(SharedExtractor):
    ortho_init: bool | None = None


class ActorCriticKwargs(MaskablePolicyKwargs):
    log_std_init: float | None = None


class RecurrentKwargs(ActorCriticKwargs):
    lstm_hidden_size: int | None = Field(None, ge=1)
    n_lstm_layers: int | None = Field(None, ge=1)
    shared_lstm: bool | None = None
    enable_critic_lstm: bool | None = None


class Td3Kwargs(SharedExtractor):
    n_critics: int | None = Field(None, ge=1)


class SacKwargs(Td3Kwargs):
    log_std_init: float | None = None
    use_expln: bool | None = None


class QuantileKwargs(PolicyKwargs):
    n_quantiles: int | None = Field(None, ge=1)


class Common(NetworkParams):
    n_envs: int = Field(1, ge=1, le=4096, description="Parallel copies of the environment. They share the budget.")
    net_arch: Widths | None = Field(None, description="The widths of the hidden layers. By default, SB3's.")
    gamma: float = Field(0.99, ge=0, le=1, description="The discount.")


class Sde(Params):
    use_sde: bool = Field(False, description="Explore with state-dependent noise (gSDE). For continuous actions.")
    sde_sample_freq: int = Field(-1, ge=-1, description="The steps between draws of that noise; -1 for each rollout.")


class OnPolicy(Common):
    net_arch: Widths | dict[Literal["pi", "vf"], Widths] | None = Field(  # type: ignore[assignment]
        None, description="The widths of the hidden layers, or {pi: […], vf: […]}. By default, SB3's."
    )
    ent_coef: float = Field(0.0, ge=0, description="The weight of the entropy bonus.")
    vf_coef: float = Field(0.5, ge=0, description="The weight of the value loss.")
    max_grad_norm: MaxGradNorm = 0.5


class A2cParams(Sde, OnPolicy):
    learning_rate: LearningRate = Schedule.constant(7e-4)
    n_steps: Rollout = 5
    gae_lambda: GaeLambda = 1.0
    normalize_advantage: NormalizeAdvantage = False
    use_rms_prop: bool = Field(True, description="Optimise with RMSprop rather than Adam.")
    rms_prop_eps: float = Field(1e-5, gt=0, description="RMSprop's ε.")
    policy_kwargs: ActorCriticKwargs = _options()


class Clipped(OnPolicy):
    learning_rate: LearningRate = Schedule.constant(3e-4)
    n_steps: Rollout = 2048
    batch_size: BatchSize = 64
    n_epochs: int = Field(10, ge=1, description="The passes over each rollout.")
    gae_lambda: GaeLambda = 0.95
    normalize_advantage: NormalizeAdvantage = True
    clip_range: Schedule = Field(Schedule.constant(0.2), description="How far the probability ratio may leave 1.")
    clip_range_vf: Schedule | None = Field(None, description="How far a value may move, if limited.")
    target_kl: float | None = Field(None, gt=0, description="The divergence at which an update stops early, if any.")

    @model_validator(mode="after")
    def _can_standardise(self) -> Self:
        if self.normalize_advantage and min(self.batch_size, self.n_steps * self.n_envs) < 2:
            raise ValueError("normalize_advantage needs batch_size and n_steps × n_envs of at least 2")
        return self


class PpoParams(Sde, Clipped):
    policy_kwargs: ActorCriticKwargs = _options()


class MaskablePpoParams(Clipped):
    policy_kwargs: MaskablePolicyKwargs = _options()


class RecurrentPpoParams(Sde, Clipped):
    n_steps: Rollout = 128
    batch_size: BatchSize = 128
    policy_kwargs: RecurrentKwargs = _options()


class OffPolicy(Common):
    buffer_size: Count = Field(1_000_000, ge=1, description="The transitions kept for replay.")
    learning_starts: Count = Field(100, description="The random steps before the first update.")
    gradient_steps: int = Field(1, ge=-1, description="The updates in each round; -1 for one for each step taken.")
    n_steps: int = Field(1, ge=1, description="The rewards in each target, before it bootstraps.")
    replay_buffer_class: ImportPath | None = Field(
        None, description="Another replay buffer, such as `stable_baselines3.HerReplayBuffer`."
    )
    replay_buffer_kwargs: dict[str, Any] | None = Field(None, description="That class's own arguments.")

    @model_validator(mode="after")
    def _keeps_its_n_steps(self) -> Self:
        if self.replay_buffer_class and self.n_steps > 1:
            raise ValueError("SB3 ignores n_steps with a replay_buffer_class; set n_steps to 1")
        return self


class DqnParams(OffPolicy):
    learning_rate: LearningRate = Schedule.constant(1e-4)
    batch_size: BatchSize = 32
    tau: Tau = 1.0
    train_freq: TrainFreq = 4
    target_update_interval: Count = Field(10_000, ge=1, description="The steps between updates of the target network.")
    exploration_initial_eps: float = Field(1.0, ge=0, le=1, description="ε at step 0.")
    exploration_final_eps: FinalEps = 0.05
    exploration_fraction: EpsFraction = 0.1
    max_grad_norm: MaxGradNorm = 10
    policy_kwargs: PolicyKwargs = _options()


class QrDqnParams(DqnParams):
    learning_rate: LearningRate = Schedule.constant(5e-5)
    exploration_final_eps: FinalEps = 0.01
    exploration_fraction: EpsFraction = 0.005
    max_grad_norm: float | None = Field(  # type: ignore[assignment]
        None, gt=0, description="The norm at which gradients are clipped, if any."
    )
    policy_kwargs: QuantileKwargs = _options()


class Continuous(OffPolicy):
    net_arch: Widths | dict[Literal["pi", "qf"], Widths] | None = Field(  # type: ignore[assignment]
        None, description="The widths of the hidden layers, or {pi: […], qf: […]}. By default, SB3's."
    )
    batch_size: BatchSize = 256
    tau: Tau = 0.005
    train_freq: TrainFreq = 1
    noise_type: Literal["normal", "ornstein-uhlenbeck"] | None = Field(None, description="Noise added to actions.")
    noise_std: float = Field(0.1, gt=0, description="Its standard deviation, on actions scaled to ±1.")


class SacParams(Sde, Continuous):
    learning_rate: LearningRate = Schedule.constant(3e-4)
    ent_coef: Annotated[float, Field(gt=0)] | Annotated[str, Field(pattern=r"^auto(_\d*\.?\d+)?$")] = Field(
        "auto", description="The temperature: a number, or auto to learn it, or auto_0.1 to learn it from 0.1."
    )
    target_entropy: float | Literal["auto"] = Field("auto", description="auto is minus the number of actions.")
    target_update_interval: Count = Field(1, ge=1, description="The updates between those of the target network.")
    use_sde_at_warmup: bool = Field(False, description="Use gSDE rather than uniform actions before learning starts.")
    policy_kwargs: SacKwargs = _options()


class Td3Params(Continuous):
    learning_rate: LearningRate = Schedule.constant(1e-3)
    policy_delay: int = Field(2, ge=1, description="The critic's updates for each of the actor's.")
    target_policy_noise: float = Field(0.2, ge=0, description="The noise on the target's actions.")
    target_noise_clip: float = Field(0.5, ge=0, description="The limit on that noise.")
    policy_kwargs: Td3Kwargs = _options()
