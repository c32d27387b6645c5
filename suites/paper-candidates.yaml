# Every candidate for the settings of paper-tuned, the same number for each learner, on a seed of their own.
# docs/paper.md has the results, and the rule that picks the winners.
description: The candidates for paper-tuned.
seeds: [100]
evaluation: {every: 5k, episodes: 200}
environments:
  gridworld: {threshold: 0.5}

x-deep: &deep
  image_encoder: simple
  features_dim: 128
  net_arch: [128]
  gamma: 0.8
  weight_decay: 0
  scale_rewards: false
x-fast: &fast {learning_rate: {start: 1e-3, end: 0}}
x-replay: &replay
  <<: *deep
  n_envs: 8
  train_freq: 1
  gradient_steps: 2
  batch_size: 32
x-dqn: &dqn {<<: *replay, double: true, target_update_interval: 250, exploration_final_eps: 0.2}
x-ppo: &ppo {<<: *deep, n_envs: 16, n_steps: 32, batch_size: 64, ent_coef: 0.01}

algorithms:
  q-learning:
    steps: 600k
    params: {exploration_final_eps: 0.01}
    sweep: {learning_rate: [0.5, 1.0], exploration_fraction: [0.02, 0.2]}
  ppo:
    steps: 100k
    params: {<<: [*ppo, *fast]}
    sweep: {n_epochs: [3, 6], gae_lambda: [0.5, 0.8]}
  dqn:
    steps: 100k
    params: {<<: [*dqn, *fast], exploration_fraction: 0.2}
    sweep: {n_steps: [1, 3], dueling: [false, true]}
  sac:
    steps: 100k
    params: {<<: [*replay, *fast], tau: 0.02, relative_entropy: false}
    sweep: {n_steps: [1, 3], target_entropy_ratio: [0.3, 0.6]}

  # A second round, chosen after the first. At 1e-3, a DQN and a SAC had never learnt at all.
  q-learning-2:
    use: q-learning
    steps: 600k
    params: {exploration_final_eps: 0.01, exploration_fraction: 0.1, learning_rate: 1.0}
    sweep: {gamma: [0.8, 0.99]}
  ppo-2:
    use: ppo
    steps: 100k
    params: {<<: *ppo, n_epochs: 4, gae_lambda: 0.9}
    sweep: &slower
      learning_rate: [{start: 3e-4, end: 0}, {start: 6e-4, end: 0}]
  dqn-2:
    use: dqn
    steps: 100k
    params: {<<: *dqn, dueling: false, exploration_fraction: 0.1, n_steps: 1, gradient_steps: 3}
    sweep: *slower
  sac-2:
    use: sac
    steps: 100k
    params: {<<: *replay, tau: 0.02, n_steps: 1, target_entropy_ratio: 0.6, relative_entropy: false}
    sweep: *slower
