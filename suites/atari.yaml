# Nine Atari games, with PPO and DQN as RL Zoo tuned them. Needs the `atari` extra.
#
# Settings: RL Baselines3 Zoo 2.9.2 (MIT), https://github.com/DLR-RM/rl-baselines3-zoo.
# A step is four frames, and there are no sticky actions. Returns are the raw scores of whole games.
# The references are the random and human scores in DeepMind's DQN Zoo (Apache 2.0), dqn_zoo/atari_data.py at
# https://github.com/google-deepmind/dqn_zoo, so normalised scores are human-normalised.
seeds: 5
steps: 10m
baseline: sb3-ppo
evaluation: {every: 500k, episodes: 10, deterministic: false, max_episode_steps: 27000}  # 30 minutes of play
x-game: &game
  use: gymnasium
  wrappers:
    - AtariPreprocessing: {noop_max: 30, frame_skip: 4, screen_size: 84}
    - FrameStackObservation: {stack_size: 4}
  train_wrappers:
    - stable_baselines3.common.atari_wrappers.EpisodicLifeEnv
    - stable_baselines3.common.atari_wrappers.ClipRewardEnv
environments:
  asteroids:
    <<: *game
    params: {id: "ale_py:AsteroidsNoFrameskip-v4"}
    reference: {low: 719.1, high: 47388.7}
  beam-rider:
    <<: *game
    params: {id: "ale_py:BeamRiderNoFrameskip-v4"}
    reference: {low: 363.9, high: 16926.5}
  breakout:
    <<: *game
    params: {id: "ale_py:BreakoutNoFrameskip-v4"}
    reference: {low: 1.7, high: 30.5}
  enduro:
    <<: *game
    params: {id: "ale_py:EnduroNoFrameskip-v4"}
    reference: {low: 0.0, high: 860.5}
  pong:
    <<: *game
    params: {id: "ale_py:PongNoFrameskip-v4"}
    reference: {low: -20.7, high: 14.6}
  qbert:
    <<: *game
    params: {id: "ale_py:QbertNoFrameskip-v4"}
    reference: {low: 163.9, high: 13455.0}
  road-runner:
    <<: *game
    params: {id: "ale_py:RoadRunnerNoFrameskip-v4"}
    reference: {low: 11.5, high: 7845.0}
  seaquest:
    <<: *game
    params: {id: "ale_py:SeaquestNoFrameskip-v4"}
    reference: {low: 68.4, high: 42054.7}
  space-invaders:
    <<: *game
    params: {id: "ale_py:SpaceInvadersNoFrameskip-v4"}
    reference: {low: 148.0, high: 1668.7}
# Stepmark's learners, set to stable-baselines3's defaults.
x-plain: &plain {layer_norm: false, weight_decay: 0, scale_rewards: false, centre_pictures: false}
x-ppo: &ppo
  <<: *plain
  n_envs: 1
  n_steps: 2048
  batch_size: 64
  n_epochs: 10
  gae_lambda: 0.95
  learning_rate: 3e-4
  ent_coef: 0
  net_arch: [64, 64]
  activation_fn: tanh
  scale_actions: false
x-dqn: &dqn
  <<: *plain
  learning_rate: 1e-4
  batch_size: 32
  buffer_size: 1m
  learning_starts: 100
  n_steps: 1
  double: false
  dueling: false
  target_update_interval: 10k
  exploration_fraction: 0.1
  exploration_final_eps: 0.05
algorithms:
  sb3-ppo:
    params: &zoo-ppo
      n_envs: 8
      n_steps: 128
      batch_size: 256
      n_epochs: 4
      learning_rate: {start: 2.5e-4, end: 0}
      clip_range: {start: 0.1, end: 0}
      ent_coef: 0.01
  sb3-dqn:
    params: &zoo-dqn {buffer_size: 100k, learning_starts: 100k, target_update_interval: 1000, exploration_final_eps: 0.01}
  ppo:
    params: {<<: [*zoo-ppo, *ppo], net_arch: []}
  dqn:
    params: {<<: [*zoo-dqn, *dqn], net_arch: []}
  # Add your algorithm here.
