"""Runs one seed's ordinary torch code for a stack of seeds, quickly. It knows nothing of reinforcement learning.

`Stack` is the way in. It runs a method eagerly, seed by seed, and records the operations on a `tape`. If the tapes are
alike and `python_state` has not changed, `batching` gives the tape a seed axis, and `replay` makes it a function that
takes the method's place. On a GPU, `graphs` runs each seed's replay side by side instead. Either way a seed gets the
same numbers, to the last bit, whatever is stacked with it.
"""
