# Our learners on pixel GridWorld, in both precisions, with settings chosen to learn it in a minute or two.
seeds: 1
device: cpu
evaluation: {every: 10k, episodes: 100}

x-shared: &shared
  image_encoder: simple
  features_dim: 128
  gamma: 0.8
  learning_rate: 1e-3

environments: [gridworld]

algorithms:
  dqn:
    steps: 60k
    params: {<<: *shared, n_envs: 8, train_freq: 1, batch_size: 32, n_steps: 2, exploration_final_eps: 0.2}
    sweep: &precisions {precision: [float32, bfloat16]}
  ppo:
    steps: 80k
    params: {<<: *shared, n_envs: 16, n_steps: 32, n_epochs: 3, batch_size: 64, gae_lambda: 0.7, ent_coef: 0.01}
    sweep: *precisions
  sac:
    steps: 60k
    params: {<<: *shared, n_envs: 8, train_freq: 1, batch_size: 32, n_steps: 2, tau: 0.02, ent_coef: auto_0.2}
    sweep: *precisions
