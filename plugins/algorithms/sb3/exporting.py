"""An SB3 policy's `predict`, all in torch, so that it can be exported."""

from typing import Any

import torch
from gymnasium import spaces
from torch import Tensor, nn

from ..pictures import is_transposed


class BestActions(nn.Module):
    def __init__(self, policy: Any, observation_space: Any) -> None:
        """The space is the environment's. The policy's own has the channels of its pictures first."""
        super().__init__()
        self.policy, self.observation_space = policy, observation_space

    def forward(self, observations: Any, masks: Tensor | None) -> Tensor:
        options = {} if masks is None else {"action_masks": masks}
        actions = self.policy._predict(
            _channels_first(self.observation_space, observations), deterministic=True, **options
        )
        space = self.policy.action_space
        if not isinstance(space, spaces.Box):
            return actions
        low, high = torch.tensor(space.low.ravel()), torch.tensor(space.high.ravel())
        if self.policy.squash_output:
            actions = low + 0.5 * (actions + 1) * (high - low)
        return actions.maximum(low).minimum(high)


def _channels_first(space: Any, observations: Any) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _channels_first(part, observations[key]) for key, part in space.items()}
    return observations.permute(0, 3, 1, 2) if is_transposed(space) else observations
