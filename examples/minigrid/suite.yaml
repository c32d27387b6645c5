# Built-in algorithms on two small MiniGrid tasks.
name: minigrid
seeds: 5
steps: 50k
evaluation: {every: 5k, episodes: 10}
environments:
  empty:
    use: minigrid
    params: {id: MiniGrid-Empty-5x5-v0}
    reference: {low: 0, high: 1}
  lava-gap:
    use: minigrid
    params: {id: MiniGrid-LavaGapS5-v0}
    reference: {low: 0, high: 1}
algorithms: [random, dqn, ppo]
