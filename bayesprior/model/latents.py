"""The model's random variables, with what a sampler needs to know of their scales."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform
from pytensor.graph.traversal import ancestors
from scipy.special import ndtri

from bayesprior.core.design import SUBJECT
from bayesprior.core.parameters import SLAB_CHANCE, SPIKE, Unknown
from bayesprior.graphs import Tensor, data

SHARPNESS = 4  # of the passage from spike to slab, per SD. A sharper one takes smaller steps


class _Weights(Transform):
    """A transform of the Dirichlet's weights that is linear for all but small ones.

    Estimates are ratios of linear functions of the weights, so the ridges that the data leave are
    straight here, where in logs they would be curved.

    No response depends on their total, which would blur those ridges, so it is squeezed.
    """

    name = "weights"
    ndim_supp = 1
    knee, squeeze = 0.15, 6

    def forward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        squeezed = value * value.mean(axis=-1, keepdims=True) ** (1 / self.squeeze - 1)
        return squeezed + self.knee * pt.log(-pt.expm1(-squeezed / self.knee)) - 1

    def backward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        squeezed = self._positive(value)
        return squeezed * squeezed.mean(axis=-1, keepdims=True) ** (self.squeeze - 1)

    def log_jac_det(self, value: Tensor, *inputs: Tensor) -> Tensor:
        growth = (self.squeeze - 1) * pt.log(self._positive(value).mean(axis=-1, keepdims=True))
        return (growth - pt.softplus(-(value + 1) / self.knee)).sum(axis=-1) + np.log(self.squeeze)

    def _positive(self, value: Tensor) -> Tensor:
        return self.knee * pt.softplus((value + 1) / self.knee)


@dataclass(frozen=True, eq=False)
class Hyperparameter:
    """A standard normal variable on which the scale of some coefficients depends."""

    variable: Tensor
    log_sd: float  # the change in its quantity's log for one SD
    role: Literal["amplitude", "spike"] | None
    owner: str  # the name of its unknown
    effect: tuple[str, ...]  # the factors whose effect it belongs to, or none for the population


@dataclass(frozen=True, eq=False)
class Coefficients:
    """A variable that reaches the likelihood only as `variable · exp(log_scale)`."""

    variable: Tensor
    log_scale: Tensor
    shape: tuple[int, ...]
    per_subject: bool
    per_contrast: bool  # between conditions, times or levels of noise
    owner: str
    effect: tuple[str, ...]


@dataclass(frozen=True)
class PyMCLatents:
    """Makes variables in the current `pm.Model`, each with the leading dimensions `dims`."""

    dims: tuple[str, ...] = ()
    owner: str = ""
    effect: tuple[str, ...] = ()
    hyperparameters: list[Hyperparameter] = field(default_factory=list)
    coefficients: list[Coefficients] = field(default_factory=list)
    top_level: list[Tensor] = field(default_factory=list)  # log densities that follow no other
    normals: dict[str, Tensor] = field(default_factory=dict)
    spikes: dict[str, Tensor] = field(default_factory=dict)

    def over(self, *dims: str) -> "PyMCLatents":
        return replace(self, dims=(*self.dims, *dims))

    def making(self, unknown: Unknown, *effect: str) -> "PyMCLatents":
        """Whatever this makes belongs to an unknown, or to its effect of these factors."""
        return replace(self, owner=unknown.name, effect=effect)

    def of(self, unknown: Unknown, *effect: str) -> Coefficients | None:
        """What was made for that, if it was a single variable."""
        found = [c for c in self.coefficients if (c.owner, c.effect) == (unknown.name, effect)]
        return found[0] if len(found) == 1 else None

    def amplitudes(self, unknown: Unknown) -> list[Hyperparameter]:
        return [h for h in self.hyperparameters if (h.owner, h.role) == (unknown.name, "amplitude")]

    def log_scale(
        self,
        name: str,
        median: float,
        log_sd: float,
        floor: float = 0.0,
        is_amplitude: bool = False,
    ) -> Tensor:
        variable = self._hyperparameter(name, log_sd, "amplitude" if is_amplitude else None)
        log = data(np.log(median)) + log_sd * variable
        log = pt.log(data(floor) + pt.exp(log)) if floor else log
        pm.Deterministic(name, pt.exp(log), dims=self.dims or None)
        return log[..., None]

    def spike_or_slab(self, name: str) -> Tensor:
        if name not in self.spikes:
            variable = self._hyperparameter(name, 1.0, "spike")
            log = np.log(SPIKE) * pt.sigmoid(-SHARPNESS * (variable + ndtri(SLAB_CHANCE)))
            pm.Deterministic(name, pt.exp(log), dims=self.dims or None)
            self.spikes[name] = log[..., None]
        return self.spikes[name]

    def normal(self, name: str, log_scale: Tensor, size: int | None = None) -> Tensor:
        dims = self._dims(name, size)
        variable = pm.Normal(f"{name}_z", dims=dims or None)
        if self.is_fixed(log_scale):
            self.top_level.append(-(variable**2).sum() / 2)
        self._register(variable, log_scale if size else log_scale[..., 0], dims)
        # PyTensor broadcasts an axis only if its type says that the length is 1.
        values = pt.specify_broadcastable(variable, -1) if size == 1 else variable
        self.normals[name] = (values if size else values[..., None]) * pt.exp(log_scale)
        return self.normals[name]

    def made(self, name: str) -> Tensor:
        return self.normals.get(name, 0.0)

    def log_gamma(self, name: str, shape: float, size: int) -> Tensor:
        dims = self._dims(name, size)
        variable = pm.Gamma(
            f"{name}_weight", data(float(shape)), 1.0, dims=dims, default_transform=_Weights()
        )
        self._register(variable, pt.zeros(()), dims)
        # Of the logs, so that a power of it is another concentration.
        self.top_level.append((data(float(shape)) * pt.log(variable) - variable).sum())
        return pt.log(variable)

    def is_fixed(self, graph: Tensor) -> bool:
        """Whether it depends on no random variable."""
        made = {
            each.variable for made in (self.hyperparameters, self.coefficients) for each in made
        }
        return made.isdisjoint(ancestors([graph]))

    def _hyperparameter(
        self, name: str, log_sd: float, role: Literal["amplitude", "spike"] | None
    ) -> Tensor:
        variable = pm.Normal(f"{name}_z", dims=self.dims or None)
        self.hyperparameters.append(Hyperparameter(variable, log_sd, role, self.owner, self.effect))
        self.top_level.append(-(variable**2).sum() / 2)
        return variable

    def _dims(self, name: str, size: int | None) -> tuple[str, ...]:
        if size is None:
            return self.dims
        pm.modelcontext(None).add_coord(f"{name}_basis", range(size))
        return (*self.dims, f"{name}_basis")

    def _register(self, variable: Tensor, log_scale: Tensor, dims: tuple[str, ...]) -> None:
        shape = tuple(len(pm.modelcontext(None).coords[dim]) for dim in dims)
        per_subject, per_contrast = SUBJECT in dims, bool(set(self.dims) - {SUBJECT})
        self.coefficients.append(
            Coefficients(
                variable, log_scale, shape, per_subject, per_contrast, self.owner, self.effect
            )
        )
