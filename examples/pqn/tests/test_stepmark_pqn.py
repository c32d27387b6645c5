import numpy as np
from stepmark_pqn import lambda_returns

import benchmark_core as stepmark


def test_it_conforms():
    stepmark.assert_conforms("pqn")


def test_a_return_stops_at_a_terminal_state_and_bootstraps_at_a_time_limit():
    rewards, values = np.ones((2, 3)), np.full((2, 3), 10.0)
    terminated = np.array([[False, True, False], [False] * 3])
    truncated = np.array([[False, False, True], [False] * 3])
    returns = lambda_returns(rewards, values, terminated, truncated, gamma=0.5, mix=0.5)
    assert returns.tolist() == [[5, 1, 6], [6, 6, 6]]
