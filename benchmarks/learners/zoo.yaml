# Our learners beside SB3's, with the settings that RL Baselines3 Zoo 2.9 ships. Each pair shares one mapping.
# Where the Zoo names no value, it is SB3's default. Pendulum's PPO leaves out the Zoo's gSDE, which `ppo` lacks.
seeds: 5
device: cpu
evaluation: {every: 10k, episodes: 20}

x-dqn: &dqn
  environments: [cartpole]
  steps: 50k
  params: &dqn-params
    net_arch: [256, 256]
    learning_rate: 2.3e-3
    gamma: 0.99
    batch_size: 64
    buffer_size: 100k
    learning_starts: 1000
    train_freq: 256
    gradient_steps: 128
    n_steps: 1
    target_update_interval: 10
    exploration_fraction: 0.16
    exploration_final_eps: 0.04

x-ppo: &ppo
  steps: 100k
  params: &ppo-params {net_arch: [64, 64], ent_coef: 0}
  per_environment:
    cartpole:
      params:
        n_envs: 8
        n_steps: 32
        batch_size: 256
        n_epochs: 20
        gamma: 0.98
        gae_lambda: 0.8
        learning_rate: {start: 1e-3, end: 0}
        clip_range: {start: 0.2, end: 0}
    pendulum:
      params:
        n_envs: 4
        n_steps: 1024
        batch_size: 64
        n_epochs: 10
        gamma: 0.9
        gae_lambda: 0.95
        learning_rate: 1e-3
        clip_range: 0.2

x-sac: &sac
  environments: [pendulum]
  steps: 20k
  params: &sac-params
    net_arch: [256, 256]
    learning_rate: 1e-3
    gamma: 0.99
    batch_size: 256
    buffer_size: 1m
    learning_starts: 100
    train_freq: 1
    n_steps: 1
    tau: 0.005
    ent_coef: auto

environments:
  cartpole: {use: gymnasium, params: {id: CartPole-v1}}
  pendulum: {use: gymnasium, params: {id: Pendulum-v1}}

# What only ours have is set as SB3's behave.
algorithms:
  dqn: {<<: *dqn, params: {<<: *dqn-params, weight_decay: 0, scale_rewards: false, double: false, dueling: false}}
  sb3-dqn: *dqn
  ppo:
    <<: *ppo
    params:
      <<: *ppo-params
      weight_decay: 0
      scale_rewards: false
      activation_fn: tanh
      scale_actions: false
      layer_norm: false
  sb3-ppo: *ppo
  sac: {<<: *sac, params: {<<: *sac-params, weight_decay: 0, scale_rewards: false}}
  sb3-sac: *sac
