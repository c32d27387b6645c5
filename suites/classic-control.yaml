# Gymnasium's five classic control tasks, with PPO, DQN and SAC as RL Zoo tuned them: stable-baselines3's, and
# Stepmark's wherever the Zoo does not use gSDE, which those lack.
#
# Settings: RL Baselines3 Zoo 2.9.2 (MIT), https://github.com/DLR-RM/rl-baselines3-zoo.
# Each budget is the longest that the Zoo gives any of these algorithms, so none has fewer steps than it was tuned for.
# reference.low is the mean of 100 episodes of `random`; reference.high is the best of their scores in the Zoo's
# benchmark.md. A threshold is Gymnasium's reward_threshold.
seeds: 10
baseline: sb3-ppo
environments:
  cartpole:
    use: gymnasium
    params: {id: CartPole-v1}
    steps: 100k
    threshold: 475
    reference: {low: 21.7, high: 500}
  acrobot:
    use: gymnasium
    params: {id: Acrobot-v1}
    steps: 1m
    threshold: -100
    reference: {low: -500, high: -73.5}
  mountain-car:
    use: gymnasium
    params: {id: MountainCar-v0}
    steps: 1m
    threshold: -110
    reference: {low: -200, high: -100.8}
  mountain-car-continuous:
    use: gymnasium
    params: {id: MountainCarContinuous-v0}
    steps: 50k
    threshold: 90
    reference: {low: -33.3, high: 94.7}
  pendulum:
    use: gymnasium
    params: {id: Pendulum-v1}
    steps: 100k
    reference: {low: -1245.6, high: -157.0}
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
x-sac: &sac
  <<: *plain
  learning_rate: 3e-4
  batch_size: 256
  buffer_size: 1m
  learning_starts: 100
  train_freq: 1
  n_steps: 1
  tau: 0.005
  ent_coef: auto
  net_arch: [256, 256]
algorithms:
  sb3-ppo:
    per_environment:
      cartpole: &ppo-cartpole
        params:
          n_envs: 8
          n_steps: 32
          batch_size: 256
          n_epochs: 20
          gamma: 0.98
          gae_lambda: 0.8
          learning_rate: {start: 1e-3, end: 0}
          clip_range: {start: 0.2, end: 0}
      acrobot: &ppo-acrobot
        normalize: [observations, rewards]
        params: {n_envs: 16, n_steps: 256, n_epochs: 4, gae_lambda: 0.94}
      mountain-car: &ppo-mountain-car
        normalize: [observations, rewards]
        params: {n_envs: 16, n_steps: 16, n_epochs: 4, gae_lambda: 0.98}
      mountain-car-continuous:
        normalize: [observations, rewards]
        params:
          n_steps: 8
          batch_size: 256
          gamma: 0.9999
          gae_lambda: 0.9
          learning_rate: 7.77e-5
          clip_range: 0.1
          ent_coef: 0.00429
          vf_coef: 0.19
          max_grad_norm: 5
          use_sde: true
          policy_kwargs: {log_std_init: -3.29, ortho_init: false}
      pendulum:
        params: {n_envs: 4, n_steps: 1024, gamma: 0.9, learning_rate: 1e-3, use_sde: true, sde_sample_freq: 4}
  sb3-dqn:
    environments: [cartpole, acrobot, mountain-car]
    params: {net_arch: [256, 256]}
    per_environment: &dqn-tasks
      cartpole:
        params:
          learning_rate: 2.3e-3
          batch_size: 64
          buffer_size: 100k
          learning_starts: 1000
          train_freq: 256
          gradient_steps: 128
          target_update_interval: 10
          exploration_fraction: 0.16
          exploration_final_eps: 0.04
      acrobot:
        params:
          learning_rate: 6.3e-4
          batch_size: 128
          buffer_size: 50k
          learning_starts: 0
          gradient_steps: -1
          target_update_interval: 250
          exploration_fraction: 0.12
          exploration_final_eps: 0.1
      mountain-car:
        params:
          learning_rate: 4e-3
          gamma: 0.98
          batch_size: 128
          buffer_size: 10k
          learning_starts: 1000
          train_freq: 16
          gradient_steps: 8
          target_update_interval: 600
          exploration_fraction: 0.2
          exploration_final_eps: 0.07
  sb3-sac:
    environments: [mountain-car-continuous, pendulum]
    per_environment:
      mountain-car-continuous:
        params:
          gamma: 0.9999
          batch_size: 512
          buffer_size: 50k
          learning_starts: 0
          train_freq: 32
          gradient_steps: 32
          tau: 0.01
          ent_coef: 0.1
          use_sde: true
          net_arch: [64, 64]
          policy_kwargs: {log_std_init: -3.67, use_expln: true}
      pendulum: &sac-pendulum
        params: {learning_rate: 1e-3}
  ppo:
    environments: [cartpole, acrobot, mountain-car]
    params: *ppo
    per_environment: {cartpole: *ppo-cartpole, acrobot: *ppo-acrobot, mountain-car: *ppo-mountain-car}
  dqn:
    environments: [cartpole, acrobot, mountain-car]
    params: {<<: *dqn, net_arch: [256, 256]}
    per_environment: *dqn-tasks
  sac:
    environments: [pendulum]
    params: *sac
    per_environment: {pendulum: *sac-pendulum}
  # Add your algorithm here.
