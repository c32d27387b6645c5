"""What to say of an unknown key. Many come from RL Zoo, CleanRL or ML-Agents, and a near spelling would mislead."""

from collections.abc import Collection

from ..errors import nearest, suggest

_PARAMETERS = {
    "clip_range": ["epsilon", "clip_coef"],
    "ent_coef": ["beta", "init_entcoef", "alpha"],
    "gae_lambda": ["lambd", "lambda"],
    "n_epochs": ["num_epoch", "update_epochs"],
    "n_envs": ["num_envs"],
    "n_steps": ["num_steps"],
    "learning_rate": ["lr"],
    "gamma": ["discount"],
    "learning_starts": ["buffer_init_steps"],
    "train_freq": ["train_frequency"],
    "target_update_interval": ["target_network_frequency"],
    "exploration_final_eps": ["end_e"],
    "exploration_initial_eps": ["start_e"],
}
"""Other tools' names for the same number. They apply only where the plugin has that parameter."""
_ADVICE = {
    "the budget is the key steps, of the suite or of an entry": [
        "n_timesteps",
        "total_timesteps",
        "max_steps",
        "steps",
    ],
    "write normalize: [observations, rewards] in the algorithm's entry, beside params": ["normalize"],
    "the policy follows from the observation, so remove it": ["policy"],
    "name wrappers under the environment's wrappers or train_wrappers": ["env_wrapper"],
    "write wrappers: [{FrameStackObservation: {stack_size: N}}] in the algorithm's entry": ["frame_stack"],
    "give the layers' widths in params, as net_arch: [128, 128]": ["hidden_units", "num_layers", "net_arch"],
    "write a schedule as the value itself, such as learning_rate: {start: 3e-4, end: 0}": [
        "learning_rate_schedule",
        "beta_schedule",
        "epsilon_schedule",
        "anneal_lr",
    ],
    "the suite's seeds decide it": ["seed"],
}


def hint(key: object, known: Collection[str], of_environment: bool) -> tuple[str, str | None]:
    """The cure, and the known key that was meant, if one was."""
    for name, others in _PARAMETERS.items():
        if key in others and name in known:
            return f"here it is called {name}", name
    if key == "buffer_size" and "n_epochs" in known:
        return "a rollout holds n_steps × n_envs steps, so set those", None
    for advice, keys in _ADVICE.items():
        if key in keys and not of_environment and (key == "steps" or not nearest(key, known)):
            return advice, "steps" if "max_steps" in keys else None
    return suggest(key, known), nearest(key, known)
