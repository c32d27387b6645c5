# The settings that Unity gives its trainers for GridWorld. unity_trainers.py adds max_steps.
x-shared: &shared
  network_settings: {normalize: false, hidden_units: 128, num_layers: 1, vis_encode_type: simple}
  reward_signals: {extrinsic: {gamma: 0.9, strength: 1.0}}
  time_horizon: 5
  summary_freq: 5000
ppo:
  <<: *shared
  trainer_type: ppo
  hyperparameters:
    batch_size: 32
    buffer_size: 256
    learning_rate: 3.0e-4
    learning_rate_schedule: linear
    beta: 5.0e-3
    epsilon: 0.2
    lambd: 0.95
    num_epoch: 3
sac:
  <<: *shared
  trainer_type: sac
  hyperparameters:
    batch_size: 128
    buffer_size: 50000
    buffer_init_steps: 1000
    learning_rate: 3.0e-4
    learning_rate_schedule: constant
    tau: 0.005
    steps_per_update: 10.0
    init_entcoef: 0.5
    reward_signal_steps_per_update: 10.0
