"""What `dqn`, `ppo` and `sac` share. `settings`, `shapes` and `declaration` import no torch; the rest do.

A `Model` is one seed's networks and losses. A `Learner` is the loop that drives a stack of them.
"""
