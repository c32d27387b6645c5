# Unity's own PPO and SAC, with the settings that Unity gives them for each game. It needs stepmark-install-mlagents.
description: ML-Agents' own PPO and SAC on Basic and GridWorld, with the paper's budgets.
seeds: 5
evaluation: {every: 5k, episodes: 100}
environments:
  basic: {threshold: 0.7}
  gridworld: {threshold: 0.5}
algorithms:
  mlagents-ppo:
    per_environment:
      basic:
        steps: 100k
        observation: vector
        params:
          config:
            hyperparameters: &ppo
              batch_size: 32
              buffer_size: 256
              learning_rate: 3e-4
              learning_rate_schedule: linear
              beta: 5e-3
              epsilon: 0.2
              lambd: 0.95
              num_epoch: 3
            network_settings: {hidden_units: 20, num_layers: 1}
            reward_signals: {extrinsic: {gamma: 0.9}}
            time_horizon: 3
            summary_freq: 5000
      gridworld:
        steps: 250k
        observation: pixels
        params:
          n_envs: 9
          config:
            <<: &gridworld
              network_settings: {hidden_units: 128, num_layers: 1, vis_encode_type: simple}
              reward_signals: {extrinsic: {gamma: 0.9}}
              time_horizon: 5
              summary_freq: 5000
            hyperparameters: *ppo
  mlagents-sac:
    per_environment:
      basic:
        steps: 100k
        observation: vector
        params:
          config:
            hyperparameters:
              <<: &sac
                buffer_size: 50000
                learning_rate: 3e-4
                learning_rate_schedule: constant
                tau: 0.005
                steps_per_update: 10
                reward_signal_steps_per_update: 10
              batch_size: 64
              buffer_init_steps: 0
              init_entcoef: 0.01
            network_settings: {hidden_units: 20, num_layers: 2}
            reward_signals: {extrinsic: {gamma: 0.99}}
            time_horizon: 10
            summary_freq: 5000
      gridworld:
        steps: 130k
        observation: pixels
        params:
          n_envs: 9
          config:
            <<: *gridworld
            hyperparameters: {<<: *sac, batch_size: 128, buffer_init_steps: 1000, init_entcoef: 0.5}
