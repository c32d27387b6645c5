"""What `dqn`, `ppo` and `sac` share. `settings`, `shapes` and `declaration` import no torch; the rest do.

A job trains a stack of seeds as one model, so tensors are [seeds, batch, ...] throughout.
"""
