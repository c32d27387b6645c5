"""The size of each seed's rewards, so that one set of defaults suits games that pay 1 and games that pay 1,000."""

import numpy as np


class RewardScale:
    """The standard deviation of all the discounted returns that a seed's copies have run up so far."""

    def __init__(self, seeds: int, copies: int, gamma: float) -> None:
        self.seeds, self.gamma = seeds, gamma
        self.returns = np.zeros(seeds * copies)
        self.steps, self.sums, self.squares = 0, np.zeros(seeds * copies), np.zeros(seeds * copies)

    @np.errstate(all="ignore")  # a seed that diverges is reported as such
    def add(self, rewards: np.ndarray, ended: np.ndarray) -> None:
        """One step of every copy."""
        returns = self.returns + rewards
        self.steps += 1
        self.sums += returns
        self.squares += returns * returns
        self.returns = np.where(ended, 0, self.gamma * returns)

    @np.errstate(all="ignore")
    def deviations(self) -> np.ndarray:
        """[seeds]. At least a tenth of the returns' typical size, as they may all be alike; and 1 while all are 0."""
        mean, square = (each.reshape(self.seeds, -1).mean(1) / self.steps for each in (self.sums, self.squares))
        deviations = np.sqrt(np.maximum(square - mean * mean, square / 100))
        return np.where(deviations > 0, deviations, 1).astype(np.float32)
