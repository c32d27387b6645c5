"""Following an SB3 model as it learns: its losses, and its checkpoints."""

from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

from benchmark_core import Run

from .vec_env import MeteredVecEnv

_OF_THIS_PROCESS = {"env", "collect_rollouts"}
_OF_THE_EPISODES = {"_last_obs", "_last_episode_starts"}


class Training(BaseCallback):
    """Passes SB3's losses on to `metrics` straight after an update, about a hundred times in a run."""

    def __init__(self, run: Run, env: MeteredVecEnv) -> None:
        super().__init__()
        self.run, self.env, self.next_step = run, env, 0
        self.saved: Any = None
        """The `state` to go on from."""

    def state(self) -> Any:
        return {name: value for name, value in vars(self.model).items() if name not in _OF_THIS_PROCESS}, self.next_step

    def _on_training_start(self) -> None:
        """By now `learn` has done its setting up, which would undo some of a restored state."""
        model: Any = self.model
        if self.saved:
            (attributes, self.next_step), self.saved = self.saved, None
            kept = attributes.keys() - (set() if self.env.continues else _OF_THE_EPISODES)
            vars(model).update({name: attributes[name] for name in kept})
            if hasattr(getattr(model, "replay_buffer", None), "set_env"):  # HER's
                model.replay_buffer.set_env(model.env)
        collect = model.collect_rollouts

        def checkpoint_and_collect(*args: Any, **kwargs: Any) -> Any:
            """No callback comes at the top of SB3's loop: a rollout draws its noise before it tells of its start."""
            self.run.checkpoint()
            return collect(*args, **kwargs)

        model.collect_rollouts = checkpoint_and_collect

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps >= self.next_step:
            self._on_training_end()

    def _on_training_end(self) -> None:
        for key, value in self.logger.name_to_value.items():
            self.run.log(key.rpartition("/")[2], value)
        self.logger.dump()
        self.next_step = self.model.num_timesteps + self.run.budget // 100
