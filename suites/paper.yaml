# The founding study as published: its games, budgets and plain DQN, and Unity's settings for PPO and SAC.
# docs/paper.md has the results.
description: Q-learning, DQN, SAC and PPO on Basic and GridWorld, with the paper's budgets.
seeds: 5
baseline: random
evaluation: {every: 5k, episodes: 100}
environments:
  basic: {threshold: 0.7}
  gridworld: {threshold: 0.5}
algorithms:
  random:
    per_environment: &budgets
      basic: {steps: 100k}
      gridworld: {steps: 600k, observation: state}
  # The paper gives no values for Q-learning or DQN. Q-learning has Stepmark's defaults.
  q-learning:
    per_environment: *budgets
  # The paper's network, one minibatch after every step, squared error, and a target copied by episodes.
  dqn:
    environments: [gridworld]
    observation: pixels
    steps: 60k
    params:
      image_encoder: nature
      features_dim: 512
      net_arch: []
      n_envs: 1
      train_freq: 1
      gradient_steps: 1
      n_steps: 1
      double: false
      dueling: false
      loss: squared
      max_grad_norm: null
      weight_decay: 0
      scale_rewards: false
      centre_pictures: false
      target_update_unit: episodes
      target_update_interval: 20
      learning_rate: 2.5e-4
      gamma: 0.9
      batch_size: 32
      buffer_size: 50k
      learning_starts: 1000
      exploration_fraction: 0.2
      exploration_final_eps: 0.05
  # Stepmark's SAC and PPO, with the settings that Unity gives its own for GridWorld, whose scene has nine boards.
  sac:
    environments: [gridworld]
    observation: pixels
    steps: 130k
    params:
      <<: &unity
        n_envs: 9
        gamma: 0.9
        image_encoder: simple
        features_dim: 128
        net_arch: [128]
        activation_fn: silu
        layer_norm: false
        max_grad_norm: null
        adam_epsilon: 1e-8
        weight_decay: 0
        scale_rewards: false
        centre_pictures: false
      learning_rate: 3e-4
      batch_size: 128
      buffer_size: 50k
      learning_starts: 1000
      train_freq: 10  # with 9 updates for these 90 steps, one update in 10 steps
      gradient_steps: 9
      n_steps: 1
      tau: 0.005
      ent_coef: auto_0.5
      target_entropy_ratio: 0.2
      relative_entropy: false
  ppo:
    environments: [gridworld]
    observation: pixels
    steps: 250k
    params:
      <<: *unity
      learning_rate: {start: 3e-4, end: 0}
      batch_size: 32
      n_steps: 28  # of each board, for a buffer of 256
      n_epochs: 3
      time_horizon: 5
      gae_lambda: 0.95
      clip_range: {start: 0.2, end: 0.1}
      clip_range_vf: {start: 0.2, end: 0.1}
      ent_coef: {start: 5e-3, end: 1e-5}
      vf_coef: 0.5
      share_features_extractor: false
