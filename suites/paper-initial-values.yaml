# How Q-learning on GridWorld depends on its table's initial values, which the paper does not give.
# docs/paper.md has the results.
description: Q-learning on GridWorld, from tables drawn between 0 and three different bounds.
seeds: 5
steps: 600k
evaluation: {episodes: 100}
environments:
  gridworld: {threshold: 0.5}
algorithms:
  q-learning:
    sweep: {learning_rate: [0.1, 0.5], initial_high: [0.01, 0.5, 1]}
