"""The work on which our learners are timed beside their peers."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Row:
    title: str
    algorithm: str
    environment: str
    steps: int
    params: dict
    seeds: int = 1
    precision: str = "float32"
    marks: int = 20
    episodes: int = 20
    """Of each evaluation. These two are Stepmark's defaults."""
    wrappers: tuple[dict, ...] = ()
    library: str = "gymnasium"
    """The module that its environment needs."""

    def suite(self, device: str = "cpu") -> dict:
        plugin = "envpool" if self.library == "envpool" else "gymnasium"
        environment = {"use": plugin, "params": {"id": self.environment}, "wrappers": self.wrappers}
        own = {"precision": self.precision, "weight_decay": 0, "scale_rewards": False} | AS_THE_PEERS[self.algorithm]
        return {
            "seeds": self.seeds,
            "steps": self.steps,
            "device": device,
            "evaluation": {"every": self.steps // self.marks, "episodes": self.episodes},
            "environments": {"game": {"use": "gridworld"} if self.environment == "gridworld" else environment},
            "algorithms": {self.algorithm: {"params": self.params | own}},
        }


# Every setting whose default differs between the sides is given.
REPLAY = {"n_envs": 1, "gamma": 0.99, "n_steps": 1, "gradient_steps": 1, "buffer_size": 100_000, "learning_starts": 100}
DQN = REPLAY | {
    "train_freq": 4,
    "target_update_interval": 500,
    "exploration_fraction": 0.1,
    "exploration_final_eps": 0.05,
}
DQN_MLP = DQN | {"net_arch": [64, 64], "batch_size": 64, "learning_rate": 1e-3}
DQN_CNN = DQN | {"net_arch": [], "batch_size": 32, "learning_rate": 1e-4, "buffer_size": 10_000}
SAC = REPLAY | {"net_arch": [256, 256], "batch_size": 256, "learning_rate": 3e-4, "train_freq": 1, "ent_coef": "auto"}
SAC |= {"tau": 0.005}
PPO = {"n_envs": 1, "n_steps": 2048, "batch_size": 64, "n_epochs": 10, "net_arch": [64, 64]}
PPO |= {"learning_rate": 3e-4, "gamma": 0.99, "gae_lambda": 0.95, "ent_coef": 0.0}
PPO_WIDE = PPO | {"n_envs": 8, "n_steps": 128, "batch_size": 256, "n_epochs": 4}
PPO_CNN = PPO | {"n_steps": 256, "batch_size": 32, "n_epochs": 3, "net_arch": []}
AS_THE_PEERS = {
    "dqn": {"double": False, "dueling": False},
    "ppo": {"activation_fn": "tanh", "scale_actions": False, "layer_norm": False},
    "sac": {},
}

ROWS = {
    "dqn": Row("DQN, CartPole, 64×64, batch 64, update every 4 steps", "dqn", "CartPole-v1", 50_000, DQN_MLP, 10),
    "ppo": Row("PPO, CartPole, SB3's defaults", "ppo", "CartPole-v1", 102_400, PPO, 10),
    "ppo-copies": Row(
        "PPO, CartPole, 8 copies × 128 steps, batch 256, 4 epochs", "ppo", "CartPole-v1", 512_000, PPO_WIDE, 10
    ),
}
ROWS |= {
    f"{name}-envpool": replace(row, title=row.title.replace("CartPole", "EnvPool's CartPole"), library="envpool")
    for name, row in ROWS.items()
    if row.algorithm == "ppo"
}
ROWS |= {f"{name}-one": replace(ROWS[name], seeds=1) for name in ("dqn", "ppo")}
HEAVY = {
    "dqn-pixels": Row("DQN, pixel GridWorld, batch 32, update every 4 steps", "dqn", "gridworld", 10_000, DQN_CNN),
    "ppo-pixels": Row("PPO, pixel GridWorld, 256 steps, batch 32, 3 epochs", "ppo", "gridworld", 20_480, PPO_CNN),
    "sac": Row("SAC, Pendulum, 256×256", "sac", "Pendulum-v1", 10_000, SAC),
}
ATARI = ({"AtariPreprocessing": {}}, {"FrameStackObservation": {"stack_size": 4}})
LONG_EPISODES = {"marks": 2, "episodes": 4}  # or evaluation would be most of the work
REAL = {
    "ppo-hopper": Row("PPO, Hopper, SB3's defaults", "ppo", "Hopper-v5", 20_480, PPO, 10, library="mujoco"),
    "sac-cheetah": Row("SAC, HalfCheetah, 256×256", "sac", "HalfCheetah-v5", 10_000, SAC, library="mujoco"),
    "ppo-atari": Row(
        "PPO, Pong, 8 copies × 128 steps, batch 256, 4 epochs",
        "ppo",
        "ale_py:PongNoFrameskip-v4",
        10_240,
        PPO_WIDE | {"net_arch": []},
        wrappers=ATARI,
        library="ale_py",
    ),
}
ROWS |= HEAVY | {name: replace(row, **LONG_EPISODES) for name, row in REAL.items()}
ROWS |= {f"{name}-bfloat16": replace(row, precision="bfloat16") for name, row in HEAVY.items()}
UNTUNED = {
    "dqn-acrobot": Row("DQN, Acrobot, 128×128", "dqn", "Acrobot-v1", 20_000, DQN_MLP | {"net_arch": [128, 128]}, 10),
    "ppo-pendulum": Row("PPO, Pendulum, 96×96×96", "ppo", "Pendulum-v1", 20_480, PPO | {"net_arch": [96] * 3}, 10),
    "sac-car": Row(
        "SAC, MountainCarContinuous, 400×300", "sac", "MountainCarContinuous-v0", 2_000, SAC | {"net_arch": [400, 300]}
    ),
}
"""Work that played no part in tuning. These rows run only when named."""
