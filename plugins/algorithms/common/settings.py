"""The parameters that the learners share."""

from typing import Annotated, Any, Literal

from pydantic import Field

from benchmark_core import Count, Params, Schedule

from ..network_params import NetworkParams

Positive = Annotated[Count, Field(ge=1)]
Width = Annotated[int, Field(ge=1, le=65_536)]


def default(model: type[Params], name: str, value: object) -> Any:
    """An inherited parameter with another default. Its bounds and description stay declared once."""
    field = model.model_fields[name]
    changed: Any = Field(value, description=field.description)
    changed.metadata.extend(field.metadata)
    return changed


class LearnerParams(NetworkParams):
    learning_rate: Schedule = Field(Schedule(start=2e-3, end=0), description="Adam's step size.")
    gamma: float = Field(0.99, ge=0, le=1, description="The discount.")
    scale_rewards: bool = Field(True, description="Divide rewards by the deviation of the discounted returns so far.")
    batch_size: Positive = Field(64, description="Transitions in a minibatch.")
    n_envs: int = Field(1, ge=1, le=4096, description="Parallel copies of the environment for each seed.")
    max_grad_norm: float | None = Field(None, gt=0, description="Gradients are clipped to this norm; null for never.")
    adam_epsilon: float = Field(1e-8, gt=0, description="What Adam adds to its denominator.")
    weight_decay: float = Field(0.1, ge=0, description="As in AdamW: a step shrinks the weights by this × the rate.")
    net_arch: list[Width] | None = Field(
        None, description="Hidden widths after the encoder; null for `[128, 128]`, or `[]` on a lone image."
    )
    activation_fn: Literal["relu", "tanh", "leaky_relu", "elu", "silu"] = Field(
        "relu", description="What follows each layer of `net_arch`: `relu`, `tanh`, `leaky_relu`, `elu` or `silu`."
    )
    image_encoder: Literal["nature", "simple"] = Field(
        "nature", description="The CNN that reads a picture: DQN's `nature`, or Unity's `simple`."
    )
    grid_encoder: Literal["cnn", "flat"] = Field(
        "cnn", description="What reads a grid, or an image too small for `image_encoder`: a small `cnn`, or `flat`."
    )
    features_dim: Width | None = Field(
        None, description="Width of the dense layer that ends a CNN; null for 512, or 128 on a grid."
    )
    centre_pictures: bool = Field(
        True, description="Subtract the mean of the run's first pictures, and divide by the deviation that remains."
    )
    precision: Literal["float32", "bfloat16"] = Field(
        "float32", description="The arithmetic of convolutions and wide hidden layers: `float32` or `bfloat16`."
    )


class ReplayParams(LearnerParams):
    buffer_size: Positive = Field(100_000, description="Transitions that a seed's replay buffer keeps.")
    learning_starts: Count = Field(1000, description="Steps of uniformly random actions before the first update.")
    train_freq: Positive = Field(1, description="Steps of each copy between two rounds of updates.")
    gradient_steps: int = Field(1, ge=-1, description="Updates in a round; -1 for as many as the round had steps.")
    n_steps: int = Field(3, ge=1, le=1000, description="Rewards summed before the target bootstraps.")
    tau: float = Field(1.0, gt=0, le=1, description="How far a target update moves the target; 1 copies.")
