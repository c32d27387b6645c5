# SAC and PPO on pixel GridWorld: the first steps of paper-tuned, whose learning rates fall to 0 at 100,000.
# PPO differs in ent_coef and vf_coef, which were chosen on seeds 100 to 102.
seeds: 5
device: cpu
evaluation: {every: 100k, episodes: 100}
environments:
  gridworld:

x-shared: &shared
  image_encoder: simple
  features_dim: 128
  net_arch: [128]
  gamma: 0.8
  weight_decay: 0
  scale_rewards: false

algorithms:
  sac:
    steps: 25k
    params:
      <<: *shared
      learning_rate: {start: 6e-4, end: 4.5e-4}
      n_envs: 8
      train_freq: 1
      gradient_steps: 2
      batch_size: 32
      n_steps: 1
      tau: 0.02
      target_entropy_ratio: 0.6
      relative_entropy: false
  ppo:
    steps: 50k
    params:
      <<: *shared
      learning_rate: {start: 1e-3, end: 5e-4}
      n_envs: 16
      n_steps: 32
      batch_size: 64
      n_epochs: 3
      gae_lambda: 0.8
      ent_coef: 0.1  # or it learns to stand still before it has learnt to see
      vf_coef: 5  # returns are small here, and it is the value that teaches the encoder
