# Five MuJoCo tasks, with PPO, SAC and TD3 as RL Zoo tuned them. Needs the `mujoco` extra.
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
algorithms:
  sb3-ppo:
    normalize: [observations, rewards]
    per_environment:
      half-cheetah:
        params:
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
      walker:
        params:
          n_steps: 512
          batch_size: 32
          n_epochs: 20
          learning_rate: 5.05041e-5
          clip_range: 0.1
          ent_coef: 0.000585045
          vf_coef: 0.871923
          max_grad_norm: 1
      swimmer:
        params: {n_envs: 4, n_steps: 1024, batch_size: 256, gamma: 0.9999, gae_lambda: 0.98, learning_rate: 6e-4}
  sb3-sac:
    params: {learning_starts: 10k}
    per_environment:
      swimmer:
        params: {gamma: 0.999}
  sb3-td3:
    params: {learning_starts: 10k, noise_type: normal, noise_std: 0.1, net_arch: [400, 300]}
    per_environment:
      swimmer:
        params: {gamma: 0.9999}
  # Add your algorithm here.
