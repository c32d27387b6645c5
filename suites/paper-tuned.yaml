# The founding study's games and observations, with the best settings in paper-candidates.
# docs/paper.md has the results.
description: Q-learning, DQN, SAC and PPO on Basic and GridWorld, each the best of six candidates.
seeds: 5
baseline: random
evaluation: {every: 5k, episodes: 200}
environments:
  basic: {threshold: 0.7}
  gridworld: {threshold: 0.5}

x-deep: &deep
  environments: [gridworld]
  observation: pixels
  steps: 100k
  per_environment:
    gridworld: {tuned: {trials: 6, steps: 100k, seeds: [100]}}
x-shared: &shared {image_encoder: simple, features_dim: 128, net_arch: [128], gamma: 0.8, weight_decay: 0, scale_rewards: false}
x-replay: &replay {<<: *shared, n_envs: 8, train_freq: 1, batch_size: 32, n_steps: 1}

algorithms:
  random:
    per_environment:
      basic: {steps: 100k}
      gridworld: {steps: 600k, observation: state}
  q-learning:
    per_environment:
      basic: {steps: 100k}  # with the defaults, as in paper
      gridworld:
        steps: 600k
        params: {learning_rate: 1.0, gamma: 0.8, exploration_fraction: 0.1, exploration_final_eps: 0.01}
        tuned: {trials: 6, steps: 600k, seeds: [100]}
  dqn:
    <<: *deep
    params:
      <<: *replay
      learning_rate: {start: 3e-4, end: 0}
      gradient_steps: 3
      double: true
      dueling: false
      target_update_interval: 250
      exploration_fraction: 0.1
      exploration_final_eps: 0.2
  sac:
    <<: *deep
    params:
      <<: *replay
      learning_rate: {start: 6e-4, end: 0}
      gradient_steps: 2
      tau: 0.02
      target_entropy_ratio: 0.6
      relative_entropy: false
  ppo:
    <<: *deep
    params:
      <<: *shared
      learning_rate: {start: 1e-3, end: 0}
      n_envs: 16
      n_steps: 32
      batch_size: 64
      n_epochs: 3
      gae_lambda: 0.8
      ent_coef: 0.01
