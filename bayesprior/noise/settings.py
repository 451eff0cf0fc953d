"""The user's description of the response noise."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Annotated, Any, Literal

import pytensor.tensor as pt
from pydantic import Field, PositiveFloat

from bayesprior.errors import InputError
from bayesprior.estimates import Estimates
from bayesprior.graphs import Tensor, data
from bayesprior.grid import Axis
from bayesprior.noise.counts import CountResponses, CountScale
from bayesprior.noise.families import Family, Gaussian, Poisson
from bayesprior.noise.responses import Responses
from bayesprior.noise.scale import CategoryScale, CircleScale, ResponseScale
from bayesprior.parameters import Parameter
from bayesprior.parts import Parsed, part
from bayesprior.scope import Scope
from bayesprior.tasks import Circular, Task

# Hyperpriors as (median, SD on the link scale). Lengths are fractions of the grid's window.
SIGMA = (0.05, 1.2)
LAPSE_RATE = (0.01, 1.2)
MOST_LAPSES = 0.08  # or a tiny σ could fit a few responses and call all the others lapses
# Free to spread widely, subjects' rates split into none and most, and chains stick at either.
LAPSE_SPREAD_LOG_SD = 0.2
BIAS_SD = 0.1
LOG_GAIN_SD = 0.3
# Without a floor, noise-free responses would drive σ down to the grid's own rounding error.
SIGMA_FLOOR = 0.001
SIGMA_FLOOR_IN_STEPS = 0.15


@part
class Noise:
    """How an estimate becomes a response.

    family: "gaussian", "laplace" or "logistic", for each of which σ is the SD; or "poisson".
    lapse: "infer", or a fixed rate of responses that ignore the trial.
    bounds: the ends of the response scale, where responses are censored. By default, θ's own.
    resolution: the step to which responses are rounded.
    by: a column with a σ for each of its levels.
    bias, gain: infer a shift of all responses, and a stretch about the middle of the window.
    scaling: "weber" makes the noise proportional to the estimate, with σ its SD at that middle.
    """

    family: Annotated[Family, Parsed()] = Gaussian()
    lapse: Literal["infer"] | Annotated[float, Field(ge=0, lt=1)] = "infer"
    bounds: tuple[float, float] | None = None
    resolution: PositiveFloat | None = None
    by: str | None = None
    bias: bool = False
    gain: bool = False
    scaling: Literal["constant", "weber"] = "constant"

    def __post_init__(self) -> None:
        if self.bounds and not self.bounds[0] < self.bounds[1]:
            raise InputError(f"The response's bounds {self.bounds} must run from low to high.")

    @classmethod
    def parse(cls, value: Any) -> Any:
        if value is None or isinstance(value, Noise):
            return value
        return cls(**value) if isinstance(value, Mapping) else cls(value)

    def check_suits(self, task: Task) -> None:
        if task.choices():
            kind, usable = "A choice has no motor noise", ["lapse", "bias"]
        elif isinstance(self.family, Poisson):
            if task.usual_noise != "poisson":
                raise InputError("Poisson noise is for spike counts. Choose another family.")
            kind, usable = "A Poisson count has its own variance and steps", ["family", "lapse"]
        elif isinstance(task, Circular):
            kind, usable = "An angle has no ends", ["family", "lapse", "resolution", "by", "bias"]
        else:
            return
        for each in fields(self):
            if each.name not in usable and getattr(self, each.name) != each.default:
                raise InputError(
                    f"{kind}, so the noise's {each.name} has no meaning. Leave it out."
                )

    def describe(self, task: Task) -> str:
        share = f"LogitNormal(logit {LAPSE_RATE[0] / MOST_LAPSES:g}, {LAPSE_RATE[1]})"
        lapse = f"lapse rate ~ {MOST_LAPSES} × {share}"
        clauses = [
            "Poisson"
            if isinstance(self.family, Poisson)
            else f"{self.family.describe()} with σ ~ LogNormal(log {SIGMA[0]}, {SIGMA[1]}) "
            f"windows, above a floor of {SIGMA_FLOOR}",
            self.scaling == "weber" and "in proportion to the estimate",
            self.by and f"one σ for each level of {self.by!r}",
            lapse if self.lapse == "infer" else f"lapse rate fixed at {self.lapse:g}",
            self.bias and f"bias ~ Normal(0, {BIAS_SD}) windows",
            self.gain and f"gain ~ LogNormal(0, {LOG_GAIN_SD})",
            self.bounds and f"censored at {self.bounds[0]:g} and {self.bounds[1]:g}",
            self.resolution and f"rounded to steps of {self.resolution:g}",
        ]
        return "; ".join(
            clause for clause in clauses[bool(task.choices()) :] if isinstance(clause, str)
        )

    def scale(self, task: Task, axis: Axis) -> ResponseScale:
        axis = task.response_axis(axis)
        if isinstance(self.family, Poisson):
            return CountScale(axis, 0.0, resolution=1.0, has_units=False)
        if categories := task.choices():
            return CategoryScale(axis, has_units=False, categories=categories)
        if axis.is_circle:
            return CircleScale(axis, resolution=self.resolution, has_units=False)
        low, high = self.bounds or task.support
        stated = bool(self.bounds)
        return ResponseScale(
            axis, float(low), float(high), self.resolution, stated, task.has_beliefs
        )

    def sigma_floor(self, axis: Axis) -> float:
        return max(SIGMA_FLOOR * axis.span, SIGMA_FLOOR_IN_STEPS * (self.resolution or 0))

    def responses(self, estimates: Estimates, task: Task, scope: Scope) -> Responses:
        axis, centre = task.response_axis(scope.axis), estimates.values
        is_count = isinstance(self.family, Poisson)
        middle, floor = data(axis.middle), self.sigma_floor(axis)

        def per_trial(parameter: Parameter) -> Tensor:
            return scope.value(parameter)[:, None]

        if task.choices():
            sd = data(floor / 10)[None, None]
        elif is_count:
            sd = pt.sqrt(centre)
        else:
            sd = per_trial(
                Parameter.positive("sigma", SIGMA[0] * axis.span, SIGMA[1], floor, self.by)
            )
        if self.lapse == "infer":
            rate = Parameter.fraction("lapse_rate", *LAPSE_RATE, MOST_LAPSES)
            lapse = per_trial(replace(rate, spread_log_sd=LAPSE_SPREAD_LOG_SD))
        else:
            lapse = data(self.lapse)[None, None]
        gain = per_trial(Parameter.positive("gain", 1, LOG_GAIN_SD)) if self.gain else 1
        centre = middle + (centre - middle) * gain if self.gain else centre
        if self.bias:
            centre = centre + per_trial(Parameter.real("bias", 0, BIAS_SD * axis.span))
        if self.scaling == "weber":
            if axis.middle <= 0:
                raise InputError("Noise in proportion to the estimate needs estimates above 0.")
            sd = sd * pt.sqrt((centre / middle) ** 2 + 1e-4)
        if estimates.variance is not None:
            sd = pt.sqrt(sd**2 + gain**2 * estimates.variance)
        weight = pt.ones((1, 1)) if estimates.weights is None else estimates.weights
        kind, scale = CountResponses if is_count else Responses, self.scale(task, scope.axis)
        return kind(self.family, scale, self.lapse != 0, centre, weight, sd, lapse)
