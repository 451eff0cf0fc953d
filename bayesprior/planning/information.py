"""How much each candidate stimulus would tell, under a normal approximation to the posterior."""

from dataclasses import dataclass

import numpy as np

from bayesprior.graphs import Array


@dataclass(frozen=True)
class Linearised:
    """Slopes along independent, standard normal directions in which the parameters are unknown."""

    mean: Array  # each candidate's mean response
    responses: Array  # of each candidate's mean response: candidates × directions
    noise: Array  # the variance of each candidate's response
    target: Array  # of what is to be learned: values × directions

    def gain(self) -> Array:
        """The share of the target's variance that one response to each candidate would remove."""
        covariance = self.responses @ self.target.T
        spread = (self.responses**2).sum(axis=1) + self.noise
        return (covariance**2).sum(axis=1) / spread / ((self.target**2).sum() + 1e-300)

    def after(self, candidate: int) -> "Linearised":
        """Once that candidate has been answered, whatever the answer."""
        slope = self.responses[candidate]
        size = slope @ slope + 1e-300
        shrink = 1 - np.sqrt(self.noise[candidate] / (self.noise[candidate] + size))
        narrow = np.eye(len(slope)) - shrink * np.outer(slope, slope) / size
        return Linearised(self.mean, self.responses @ narrow, self.noise, self.target @ narrow)


def greedy(worlds: list[Linearised], count: int) -> list[int]:
    """Candidates, each the best on average over the worlds given those before it."""
    chosen = []
    for _ in range(count):
        chosen.append(int(np.argmax(sum(world.gain() for world in worlds))))
        worlds = [world.after(chosen[-1]) for world in worlds]
    return chosen
