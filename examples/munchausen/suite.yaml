# What each half of Munchausen DQN adds: first the soft target, and then the bonus.
name: munchausen
plugins: [munchausen.py]
seeds: 5
steps: 50k
baseline: dqn
environments:
  cartpole: {use: gymnasium, params: {id: CartPole-v1}}
  acrobot: {use: gymnasium, params: {id: Acrobot-v1}}
algorithms:
  dqn: {params: {n_steps: 1, double: false}}
  soft-dqn: {use: munchausen, params: {alpha: 0}}
  munchausen:
