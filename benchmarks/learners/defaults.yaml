# Our learners beside their stable-baselines3 twins, with no parameter set on either side.
seeds: 5
device: cpu
evaluation: {every: 100k, episodes: 20}

environments:
  cartpole: {use: gymnasium, params: {id: CartPole-v1}, steps: 50k}
  acrobot: {use: gymnasium, params: {id: Acrobot-v1}, steps: 50k}
  lunar-lander: {use: gymnasium, params: {id: LunarLander-v3}, steps: 100k}
  pendulum: {use: gymnasium, params: {id: Pendulum-v1}, steps: 100k}
  gridworld: {steps: 100k, evaluation: {episodes: 200}}

x-vectors: &vectors {observation: vector}
x-short: &short {steps: 10k}

algorithms:
  dqn:
    environments: [cartpole, acrobot, lunar-lander, gridworld]
    per_environment: {gridworld: *vectors}
  sb3-dqn:
    environments: [cartpole, acrobot, lunar-lander]
  ppo:
    per_environment: {gridworld: *vectors}
  sb3-ppo:
    environments: [cartpole, acrobot, lunar-lander, pendulum]
  sac:
    environments: [pendulum, gridworld]
    per_environment: {pendulum: *short, gridworld: *vectors}
  sb3-sac:
    environments: [pendulum]
    per_environment: {pendulum: *short}
