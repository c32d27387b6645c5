# The Unity path without a build: the stand-in player speaks Unity's protocol, and serves Stepmark's own games.
description: Basic and a small GridWorld, played through the stand-in for a Unity player.
seeds: 3
environments:
  basic:
    use: unity
    params: {player: stepmark-stand-in, args: [--game, basic, --areas, 9]}
    steps: 2700
    evaluation: {every: 900, episodes: 9, max_episode_steps: 100}
    threshold: 0.9
    win: {return_above: 0.1}
  gridworld:
    use: unity
    params:
      player: stepmark-stand-in
      args: [--game, gridworld, --areas, 9, --observation, vector]
      environment_parameters: {size: 3}
    steps: 9000
    evaluation: {every: 3000, episodes: 18}
    threshold: 0.5
    win: {return_above: 0}
algorithms:
  q-learning:  # it drives one agent, and the other eight idle
  dqn: {params: {n_envs: 9, train_freq: 1}}
  ppo: {params: {n_envs: 9, n_steps: 32}}
