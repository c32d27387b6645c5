# Five MuJoCo tasks, with PPO, SAC and TD3 as RL Zoo tuned them, and PPO as CleanRL sets it. Needs the `mujoco` extra.
#
# Settings: RL Baselines3 Zoo 2.9.2 (MIT), https://github.com/DLR-RM/rl-baselines3-zoo. They are for the v4 tasks.
# reference.low is the mean of 100 episodes of `random`; reference.high is the best of these algorithms' scores in the
# Zoo's benchmark.md, which are of single runs on the v3 tasks.
seeds: 10
steps: 1m
baseline: sb3-ppo
evaluation: {every: 50k, episodes: 10}
environments:
  half-cheetah: {use: gymnasium, params: {id: HalfCheetah-v4}, reference: {low: -278.1, high: 9655.7}}
  hopper: {use: gymnasium, params: {id: Hopper-v4}, reference: {low: 18.7, high: 3606.4}}
  walker: {use: gymnasium, params: {id: Walker2d-v4}, reference: {low: 3.9, high: 4717.8}}
  ant: {use: gymnasium, params: {id: Ant-v4}, reference: {low: -45.2, high: 5813.3}}
  swimmer: {use: gymnasium, params: {id: Swimmer-v4}, reference: {low: 0.9, high: 359.1}}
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
    normalize: [observations, rewards]
    per_environment:
      half-cheetah:
        params:
          <<: &half-cheetah
            n_steps: 512
            n_epochs: 20
            gamma: 0.98
            gae_lambda: 0.92
            learning_rate: 2.0633e-5
            clip_range: 0.1
            ent_coef: 0.000401762
            vf_coef: 0.58096
            max_grad_norm: 0.8
            net_arch: [256, 256]
          policy_kwargs: {log_std_init: -2, ortho_init: false, activation_fn: ReLU}
      hopper:
        params:
          <<: &hopper
            n_steps: 512
            batch_size: 32
            n_epochs: 5
            gamma: 0.999
            gae_lambda: 0.99
            learning_rate: 9.80828e-5
            ent_coef: 0.00229519
            vf_coef: 0.835671
            max_grad_norm: 0.7
            net_arch: [256, 256]
          policy_kwargs: {log_std_init: -2, ortho_init: false, activation_fn: ReLU}
      walker: &walker
        params:
          n_steps: 512
          batch_size: 32
          n_epochs: 20
          learning_rate: 5.05041e-5
          clip_range: 0.1
          ent_coef: 0.000585045
          vf_coef: 0.871923
          max_grad_norm: 1
      swimmer: &swimmer
        params: {n_envs: 4, n_steps: 1024, batch_size: 256, gamma: 0.9999, gae_lambda: 0.98, learning_rate: 6e-4}
  sb3-sac:
    params: {learning_starts: 10k}
    per_environment: &sac-tasks
      swimmer:
        params: {gamma: 0.999}
  sb3-td3:
    params: {learning_starts: 10k, noise_type: normal, noise_std: 0.1, net_arch: [400, 300]}
    per_environment:
      swimmer:
        params: {gamma: 0.9999}
  ppo:
    normalize: [observations, rewards]
    params: *ppo
    per_environment:
      half-cheetah: {params: {<<: *half-cheetah, log_std_init: -2, ortho_init: false, activation_fn: relu}}
      hopper: {params: {<<: *hopper, log_std_init: -2, ortho_init: false, activation_fn: relu}}
      walker: *walker
      swimmer: *swimmer
  sac:
    params: {<<: *sac, learning_starts: 10k}
    per_environment: *sac-tasks
  # CleanRL halves its value loss before it weighs it. It also clips that loss in a way that ours has not.
  ppo-cleanrl:
    use: ppo
    environments: [half-cheetah, hopper, walker]
    normalize: [observations, rewards]
    params: {<<: *ppo, learning_rate: {start: 3e-4, end: 0}, vf_coef: 0.25}
  # Add your algorithm here.
