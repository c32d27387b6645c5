"""All seeds of rejax's PPO at once, on gymnax's version of the game, compiled together with it.

learners_speed.py starts this with a row as JSON. It prints the seconds, the updates and the mean final return.
"""

import json
import sys
import time
from typing import Any

import jax
import rejax
from rejax.evaluate import evaluate


def train(environment: str, steps: int, params: dict, seeds: int, marks: int, episodes: int, **_) -> dict:
    rollout = params["n_envs"] * params["n_steps"]
    marks = max(count for count in range(1, marks + 1) if steps // rollout % count == 0)  # only between rollouts
    learner = rejax.PPO.create(
        env=environment,
        total_timesteps=steps,
        eval_freq=steps // marks,
        num_envs=params["n_envs"],
        num_steps=params["n_steps"],
        num_minibatches=rollout // params["batch_size"],
        num_epochs=params["n_epochs"],
        max_grad_norm=0.5,
        agent_kwargs={"hidden_layer_sizes": params["net_arch"], "activation": "tanh"},
        **{name: params[name] for name in ("learning_rate", "gamma", "gae_lambda", "ent_coef")},
    )
    game, rules = learner.env, learner.env_params

    def evaluation(learner: rejax.PPO, state: Any, key: jax.Array) -> tuple:
        """With the best actions, as on the other sides. rejax would sample them."""

        def act(observation: jax.Array, _: jax.Array) -> jax.Array:
            return learner.actor.apply(state.actor_ts.params, observation[None], method="_action_dist").mode()[0]

        return evaluate(act, key, game, rules, episodes, rules.max_steps_in_episode)

    learner = learner.replace(eval_callback=evaluation)
    state, (_, returns) = jax.jit(jax.vmap(learner.train))(jax.random.split(jax.random.PRNGKey(0), seeds))
    return {"updates": int(state.actor_ts.step[0]), "return": float(returns[:, -1].mean())}


if __name__ == "__main__":
    started = time.perf_counter()
    measured = train(**json.loads(sys.argv[1]))
    print(json.dumps(measured | dict.fromkeys(("seconds", "training_seconds"), time.perf_counter() - started)))
