# The script's DQN beside the built-in one, on its defaults.
name: script
plugins: [plugin.py]
seeds: 5
steps: 50k
environments:
  cartpole:
    use: gymnasium
    params: {id: CartPole-v1}
algorithms: [my-dqn, dqn]
