# Every learner, briefly, on four kinds of game. For `python benchmarks/soak.py learners`.
seeds: 1
device: cpu
checkpoint_seconds: 0.2
evaluation: {every: 1m, episodes: 1, max_episode_steps: 50}
environments:
  cartpole: {use: gymnasium, params: {id: CartPole-v1}, steps: 8k}
  gridworld: {steps: 2400}
  hopper: {use: gymnasium, params: {id: Hopper-v5}, steps: 5k}
  breakout:
    use: gymnasium
    params: {id: "ale_py:BreakoutNoFrameskip-v4"}
    steps: 2k
    wrappers: [AtariPreprocessing, {FrameStackObservation: {stack_size: 4}}]
    train_wrappers:
      - stable_baselines3.common.atari_wrappers.EpisodicLifeEnv
      - stable_baselines3.common.atari_wrappers.ClipRewardEnv

x-replay: &replay {n_envs: 2, buffer_size: 500, learning_starts: 100, batch_size: 8, train_freq: 8, net_arch: [32]}
x-rollouts: &rollouts {n_envs: 2, n_steps: 16, batch_size: 32, n_epochs: 1, net_arch: [32]}
x-small: &small {image_encoder: simple, features_dim: 32}
x-discrete: &discrete [cartpole, gridworld, breakout]
x-normalized: &normalized {hopper: {normalize: [observations, rewards]}}

algorithms:
  dqn: {params: {<<: [*replay, *small]}, environments: *discrete}
  ppo: {params: {<<: [*rollouts, *small]}, per_environment: *normalized}
  sac: {params: {<<: [*replay, *small]}}
  q-learning:
    environments: [cartpole, gridworld]
    per_environment:
      cartpole: {steps: 100k, params: {bins: 6, bounds: [[-2, 2], [-2, 2], [-0.2, 0.2], [-2, 2]]}}
      gridworld: {steps: 400k}
  sb3-ppo: {params: *rollouts, per_environment: *normalized}
  sb3-dqn: {params: *replay, environments: *discrete}
  sb3-sac: {params: {<<: *replay, use_sde: true}, environments: [hopper]}
  sb3-td3: {params: {<<: *replay, noise_type: ornstein-uhlenbeck}, environments: [hopper]}
  sb3-a2c: {params: {n_envs: 2}, environments: [cartpole]}
  sb3-qrdqn: {params: {<<: *replay, policy_kwargs: {n_quantiles: 8}}, environments: [cartpole]}
  sb3-maskable-ppo: {params: *rollouts, environments: [cartpole]}
  sb3-recurrent-ppo: {params: {<<: *rollouts, policy_kwargs: {lstm_hidden_size: 8}}, environments: [hopper]}
