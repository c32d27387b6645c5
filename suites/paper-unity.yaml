# The paper's comparison, with its budgets, on your own builds of Unity's Basic and GridWorld.
# Run it from a folder that has them in builds/. docs/unity.md says how to build them.
#
# Since package 2.0, Unity's GridWorld is another game than the paper's: each episode draws which piece is the goal, and
# a second sensor tells. `observation: pixels` refuses such a build. Remove the Vector Sensor component from its agent.
description: Q-learning, DQN, PPO and SAC on Unity builds of Basic and the one-goal GridWorld.
seeds: 5
environments:
  basic:
    use: unity
    params: {player: builds/Basic, no_graphics: true}
    evaluation: {every: 10k, max_episode_steps: 100}
    threshold: 0.7
    win: {return_above: 0.1}
  gridworld:
    use: unity
    params: {player: builds/GridWorld}
    evaluation: {every: 10k, episodes: 45}
    threshold: 0.5
    win: {return_above: 0}
algorithms:
  # The paper's 600k steps on GridWorld need a build that reports the board as one-hot vectors, not as a picture.
  q-learning:
    environments: [basic]
    steps: 100k
  # The paper's DQN: its network, one minibatch after every step, squared error, a target copied by episodes.
  # It gives no values, so the numbers are Stepmark's.
  dqn:
    environments: [gridworld]
    observation: pixels  # alone: the two-goal GridWorld of package 2.0 and later is not the paper's game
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
  # Stepmark's PPO and SAC, with the settings that Unity gives its own for GridWorld, on the scene's nine agents.
  ppo:
    environments: [gridworld]
    observation: pixels  # alone: the two-goal GridWorld of package 2.0 and later is not the paper's game
    steps: 250k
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
      learning_rate: {start: 3e-4, end: 0}
      batch_size: 32
      n_steps: 28  # of each agent, for a buffer of 256
      n_epochs: 3
      time_horizon: 5
      gae_lambda: 0.95
      clip_range: {start: 0.2, end: 0.1}
      clip_range_vf: {start: 0.2, end: 0.1}
      ent_coef: {start: 5e-3, end: 1e-5}
      vf_coef: 0.5
      share_features_extractor: false
  sac:
    environments: [gridworld]
    observation: pixels  # alone: the two-goal GridWorld of package 2.0 and later is not the paper's game
    steps: 130k
    params:
      <<: *unity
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
