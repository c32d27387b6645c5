# PPO on MiniGrid: from its 7×7 grid of codes, and from a picture of the same view, centred and not. Needs minigrid.
seeds: 5
device: cpu
evaluation: {every: 100k, episodes: 20}

environments:
  codes:
    use: gymnasium
    params: {id: "minigrid:MiniGrid-Empty-5x5-v0"}
    wrappers: [minigrid.wrappers.ImgObsWrapper]
    steps: 10k
  picture:
    use: gymnasium
    params: {id: "minigrid:MiniGrid-Empty-Random-6x6-v0"}
    wrappers: [minigrid.wrappers.RGBImgPartialObsWrapper, minigrid.wrappers.ImgObsWrapper]
    steps: 10k

algorithms:
  ppo:
    environments: [codes]
  ppo-simple:
    use: ppo
    environments: [picture]
    params: {image_encoder: simple, features_dim: 128, n_epochs: 3, batch_size: 64, learning_rate: 1e-3}
    sweep: {centre_pictures: [true, false]}
