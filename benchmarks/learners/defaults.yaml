# Our learners with no parameter set.
seeds: 2
device: cpu
evaluation: {every: 10k, episodes: 20}

environments:
  cartpole: {use: gymnasium, params: {id: CartPole-v1}}
  pendulum: {use: gymnasium, params: {id: Pendulum-v1}}
  gridworld: {evaluation: {episodes: 100}}

algorithms:
  dqn:
    environments: [cartpole, gridworld]
    per_environment:
      cartpole: {steps: 40k}
      gridworld: {steps: 80k, observation: vector}
  ppo:
    per_environment:
      cartpole: {steps: 40k}
      pendulum: {steps: 80k}
      gridworld: {steps: 120k, observation: vector}
  sac:
    per_environment:
      cartpole: {steps: 20k}
      pendulum: {steps: 10k}
      gridworld: {steps: 80k, observation: vector}
