# A first comparison, in about a minute.
seeds: 5
baseline: random
evaluation: {episodes: 10}
environments:
  basic: {steps: 5k, threshold: 0.9}
  cartpole:
    use: gymnasium
    params: {id: CartPole-v1}
    steps: 20k
    threshold: 195
    reference: {low: 22, high: 500}
    win: {return_above: 474}
algorithms:
  random:
  q-learning:
    per_environment:
      cartpole:
        params:
          bins: [1, 1, 6, 6]
          bounds: [[-2.4, 2.4], [-3, 3], [-0.21, 0.21], [-1.5, 1.5]]
          learning_rate: {start: 0.5, end: 0.05}
          gamma: 0.99
          exploration_fraction: 0.5
  dqn:
    params: {net_arch: [64, 64], batch_size: 64}
  ppo:
    params: {net_arch: [64, 64]}
  sac:
    params: {net_arch: [64, 64], train_freq: 4}
  sb3-ppo:
    params: {n_envs: 8, n_steps: 32, batch_size: 256, learning_rate: 1e-3, gamma: 0.98, gae_lambda: 0.8}
