# The paper's future work: PPO and SAC beside TD3, on continuous states and actions.
# Nothing here is tuned. All three have the same networks, step size and discount. docs/paper.md has the results.
description: PPO, SAC and TD3 on Pendulum and MountainCarContinuous.
seeds: 5
steps: 25k
evaluation: {every: 2500, episodes: 20}
environments:
  pendulum:
    use: gymnasium
    params: {id: Pendulum-v1}
    threshold: -200
  # Noise drawn anew at every tick almost never brings the car up the hill, and all three explore with such noise.
  # So an action is held for eight ticks. The returns are the game's own.
  mountain-car:
    use: gymnasium
    params: {id: MountainCarContinuous-v0}
    threshold: 90
    wrappers:
      - RepeatAction: {num_repeats: 8}
      - RescaleObservation: {min_obs: -1, max_obs: 1}

x-shared: &shared {net_arch: [64, 64], learning_rate: 1e-3, gamma: 0.95}
x-replay: &replay {<<: *shared, batch_size: 128, learning_starts: 1000, train_freq: 1, n_steps: 1, tau: 0.005}

algorithms:
  random:
  ppo:
    normalize: [rewards]  # its gradient is clipped as a whole, so large errors of the value would drown the policy's
    params:
      <<: *shared
      n_envs: 4
      n_steps: 128
      batch_size: 64
      n_epochs: 10
      gae_lambda: 0.95
      ent_coef: 0
      weight_decay: 0
      layer_norm: false
      scale_actions: false
      scale_rewards: false
  sac:
    params: {<<: *replay, ent_coef: auto, weight_decay: 0, scale_rewards: false}
  sb3-td3:
    params: {<<: *replay, noise_type: normal, noise_std: 0.1}
