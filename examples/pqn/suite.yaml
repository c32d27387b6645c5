# pqn beside the built-in dqn and ppo, all on their defaults.
name: pqn
seeds: 5
steps: 50k
environments:
  cartpole:
    use: gymnasium
    params: {id: CartPole-v1}
    threshold: 475
algorithms: [pqn, dqn, ppo]
