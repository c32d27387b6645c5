# A first comparison, in about a minute: with few steps, does a neural network beat a table, and which network?
# There is no baseline, so every two algorithms are tested against each other.
seeds: 10
environments:
  cartpole:
    use: gymnasium
    params: {id: CartPole-v1}
    steps: 16k
    evaluation: {every: 2k, episodes: 5}
    threshold: 195
    reference: {low: 22, high: 500}
    win: {return_above: 474}
  gridworld:
    params: {size: 4}
    steps: 28k
    evaluation: {every: 4k, episodes: 20}
    reference: {low: -1, high: 1}
algorithms:
  random:
    observation: vector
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
    observation: vector
    params: {net_arch: [64, 64], batch_size: 64, n_envs: 4, train_freq: 2}
    per_environment: {gridworld: {params: {gamma: 0.9}}}
  ppo:
    observation: vector
    params: {net_arch: [64, 64]}
    per_environment: {gridworld: {params: {gamma: 0.9}}}
