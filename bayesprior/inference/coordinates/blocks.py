"""The numbers that a `Whitening` needs: a factored precision, in blocks.

The precision of the coefficients at a reference point is factored as UᵀDU, with U unit triangular
and D diagonal. Coefficients are in *reference units*: the SDs of their hyperprior at that point.
Methods whose arguments are `Any` take graphs or NumPy arrays alike.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt

from bayesprior.graphs import Array, Tensor

BEND_REACH = 6.0  # in SDs: where a bend's polynomial levels off, so that it cannot run away


class Block(NamedTuple):
    """Of the population-level coefficients or, with a leading axis, of each subject's."""

    log_scale: Any  # the hyperprior's, at the reference point
    information: Any  # the data's part of D
    pull: Any  # D · U · mode
    unmix: Any  # U⁻¹ − I: how much of each later coefficient is added to each earlier one
    diagonal: Any  # D, as it was when U was measured

    def scales(self, log_scale: Any) -> tuple[Any, Any]:
        """Under other hyperparameters: the model's unit in reference units, and D^-½."""
        shrink = np.exp(self.log_scale - log_scale)
        return shrink, 1 / np.sqrt(self.information + shrink**2)

    def damping(self, log_scale: Any) -> Any:
        """Of each row of `unmix`: a coefficient that the hyperprior holds makes up for less."""
        return self.diagonal * self.scales(log_scale)[1] ** 2

    def scaled(self, z: Any, log_scale: Any, pull: Any, damping: Any = 1.0) -> Any:
        """The coefficients in reference units, from whitened ones.

        The matrix is unit triangular under any damping, so it does not enter the Jacobian.
        """
        sd = self.scales(log_scale)[1]
        mixed = (pull * sd + z) * sd
        later = self.unmix @ mixed if z.ndim == 1 else (self.unmix * mixed[:, None, :]).sum(-1)
        return mixed + damping * later

    def mixing(self, damping: Any = 1.0) -> Array:
        """The inverse of that matrix."""
        identity = np.eye(self.unmix.shape[-1])
        return np.linalg.inv(identity + np.asarray(damping)[..., None] * self.unmix)

    def transform(
        self, z: Tensor, log_scale: Tensor, pull: Tensor, damping: Tensor
    ) -> tuple[Tensor, ...]:
        """The coefficients in reference units, in the model's units, and the log Jacobian."""
        shrink, sd = self.scales(log_scale)
        scaled = self.scaled(z, log_scale, pull, damping)
        return scaled, scaled * shrink, pt.log(sd * shrink).sum(axis=-1)

    def invert(self, values: Array, log_scale: Array, pull: Array, damping: Any) -> Array:
        """From coefficients in the model's units to whitened ones."""
        shrink, sd = self.scales(log_scale)
        mixed = (self.mixing(damping) @ (values / shrink)[..., None])[..., 0]
        return mixed / sd - pull * sd


class Bend(NamedTuple):
    """How the other coefficients' pull follows the last few, along a curved ridge."""

    centre: Any  # of those few, in reference units
    standardise: Any  # from there to SDs
    weights: Any  # population-level coefficients × features

    @classmethod
    def straight(cls, coefficients: int, ridge: int) -> "Bend":
        weights = np.zeros((coefficients, ridge + ridge**2 + ridge**3))
        return cls(np.zeros(ridge), np.eye(ridge), weights)

    def features(self, place: Any) -> Any:
        """The place in SDs, then every product of two or three of them, levelled off far out."""
        z = self.standardise @ (place - self.centre)
        near = z / np.sqrt(1 + (z / BEND_REACH) ** 2)
        squares = (near[:, None] * near).ravel()
        join = np.concatenate if isinstance(place, np.ndarray) else pt.concatenate
        return join([z, squares, (squares[:, None] * near).ravel()])

    def pull(self, place: Any) -> Any:
        return self.weights @ self.features(place)


@dataclass(frozen=True)
class Curvature:
    population: Block
    subject: Block
    coupling: Any  # D · U between each subject's coefficients and the population's
    bend: Bend

    @classmethod
    def symbolic(cls) -> "Curvature":
        population = Block(pt.vector(), pt.vector(), pt.vector(), pt.matrix(), pt.vector())
        subject = Block(pt.matrix(), pt.matrix(), pt.matrix(), pt.tensor3(), pt.matrix())
        return cls(population, subject, pt.matrix(), Bend(pt.vector(), *pt.matrices(2)))

    @property
    def arrays(self) -> list[Any]:
        return [*self.population, *self.subject, self.coupling, *self.bend]


@dataclass(frozen=True)
class Layout:
    """A point is the hyperparameters, the population-level coefficients, then each subject's."""

    hyper: int
    population: int
    subjects: int
    per_subject: int
    ridge: int = 0  # how many of the population's, at their end, a `Bend` follows

    @property
    def size(self) -> int:
        return self.hyper + self.population + self.subjects * self.per_subject

    def split(self, point: Array) -> tuple[Array, Array, Array]:
        hyper, population, subject = np.split(point, [self.hyper, self.hyper + self.population])
        return hyper, population, subject.reshape(self.subjects, self.per_subject)
