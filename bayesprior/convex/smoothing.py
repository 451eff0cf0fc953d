"""Penalised least squares over masses, with the penalty's weight chosen from the data."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar, nnls

from bayesprior.graphs import Array

MOST_ROUNDS = 150
TOLERANCE = 2e-4  # in the sum of the masses' changes
CHOOSING_ROUNDS = (1, 3, 6)
DECADES = (-16, 2)  # of the smoothness, about the value at which both terms are equally large


@dataclass(frozen=True)
class Quadratic:
    """‖rows · mass − target‖² + smoothness · ‖roughness · mass‖², with counted · mass = 1."""

    rows: Array
    target: Array
    roughness: Array
    counted: Array

    def matrix(self, smoothness: float) -> tuple[Array, Array]:
        """With a last row, so heavy that it holds the masses' sum."""
        heavy = 1e3 * np.abs(self.rows).max() + 1e-300
        matrix = np.vstack([self.rows, np.sqrt(smoothness) * self.roughness, heavy * self.counted])
        return matrix, np.r_[self.target, np.zeros(len(self.roughness)), heavy]

    def solve(self, smoothness: float) -> Array:
        mass = nnls(*self.matrix(smoothness), maxiter=50 * len(self.counted))[0]
        return mass / (mass @ self.counted)

    def cost(self, mass: Array, smoothness: float) -> float:
        misfit, rough = self.rows @ mass - self.target, self.roughness @ mass
        return float(misfit @ misfit + smoothness * rough @ rough)

    @property
    def balance(self) -> float:
        """The smoothness at which one slow wave costs as much in either term."""
        wave = np.cos(np.linspace(0, 2 * np.pi, len(self.counted))) * self.counted
        return float(((self.rows**2).sum() / 2 + 1e-300) / ((self.roughness @ wave) ** 2).sum())

    def best_smoothness(self) -> float:
        """By the marginal likelihood, with the penalty read as a Gaussian and σ at its best."""
        count, rank = len(self.rows), min(len(self.roughness), len(self.counted) - 1)
        root = np.linalg.qr(np.column_stack([self.rows, self.target]), mode="r")
        small = Quadratic(root[:, :-1], root[:, -1], self.roughness, self.counted)

        def deviance(decades: float) -> float:
            smoothness = self.balance * 10**decades
            cost = small.cost(small.solve(smoothness), smoothness) + 1e-300
            diagonal = np.diag(np.linalg.qr(small.matrix(smoothness)[0], mode="r"))
            volume = np.log(diagonal**2 + 1e-300).sum() - rank * np.log(smoothness)
            return count * np.log(cost) + volume

        best = minimize_scalar(deviance, bounds=DECADES, options={"xatol": 0.2})
        return float(self.balance * 10**best.x)


def reweighted(
    about: Callable[[Array], Quadratic], start: Array, smoothness: float | None
) -> tuple[Array, float, bool]:
    """Solve the problem that is built `about` the last answer, until that stops changing.

    Gives the mass, the smoothness, and whether it did stop.
    """
    mass, step, last = start, 0.85, np.inf
    for turn in range(MOST_ROUNDS):
        quadratic = about(mass)
        if turn == 0:
            weight = smoothness or quadratic.balance
        if smoothness is None and turn in CHOOSING_ROUNDS:
            weight, last = quadratic.best_smoothness(), np.inf
        solved = quadratic.solve(weight)
        change = float(np.abs(solved - mass) @ quadratic.counted)
        if step * change < TOLERANCE and (smoothness or turn > CHOOSING_ROUNDS[-1]):
            return (solved if step > 0.5 else mass), weight, True
        step = step / 2 if change >= last and turn > 2 else step  # it has begun to go in circles
        mass, last = mass + step * (solved - mass), change
    return mass, weight, False
