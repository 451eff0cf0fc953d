"""The user's description of the response noise."""

from dataclasses import fields, replace
from math import inf
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat

from bayesprior.core.axis import Axis
from bayesprior.core.estimates import Estimates
from bayesprior.core.parameters import Parameter
from bayesprior.errors import InputError
from bayesprior.noise.answering import Answering
from bayesprior.noise.counts import CountScale
from bayesprior.noise.families import Family, Gaussian, Poisson
from bayesprior.noise.scale import CategoryScale, CircleScale, ResponseScale
from bayesprior.parts import Parsed, Settings, part
from bayesprior.tasks import Circular, Task

# Hyperpriors as (median, SD on the link scale). Lengths are fractions of the grid's window.
SIGMA = (0.05, 1.2)
LAPSE_RATE = (0.01, 1.2)
MOST_LAPSES = 0.08  # or a tiny σ could fit a few responses and call all the others lapses
# Free to spread widely, subjects' rates split into none and most, and chains stick at either.
LAPSE_SPREAD_LOG_SD = 0.2
# Without a floor, noise-free responses would drive σ down to the grid's own rounding error.
SIGMA_FLOOR = 0.001
SIGMA_FLOOR_IN_STEPS = 0.15

type Bound = Annotated[float | str, Field(union_mode="left_to_right")]


@part
class Noise(Settings):
    """How an estimate becomes a response.

    Parameters
    ----------
    family : {"gaussian", "laplace", "logistic", "poisson"}
        For each of the first three, σ is the SD. The last is for spike counts.
    lapse : "infer" or float
        The rate of responses that ignore the trial.
    bounds : (float or str, float or str), optional
        The ends of the response scale, where responses are censored. Either may be a column. By
        default, θ's own.
    resolution : float, optional
        The step to which responses are rounded.
    by : str, optional
        A column with a σ for each of its levels.
    bias, gain : bool
        Whether to expect a shift of all responses, and a stretch about the middle of the window.
        Each adds that nuisance term, whatever the model's `nuisance`, with no spike at none.
    scaling : {"constant", "weber"}
        The latter makes the noise proportional to the estimate, with σ its SD at that middle.

    Examples
    --------
    >>> bp.Noise("laplace", bounds=(0.1, 0.9), resolution=0.01).lapse
    'infer'
    """

    family: Annotated[Family, Parsed()] = Gaussian()
    lapse: Literal["infer"] | Annotated[float, Field(ge=0, lt=1)] = "infer"
    bounds: tuple[Bound, Bound] | None = None
    resolution: PositiveFloat | None = None
    by: str | None = None
    bias: bool = False
    gain: bool = False
    scaling: Literal["constant", "weber"] = "constant"

    def __post_init__(self) -> None:
        low, high = _numbers(self.bounds or (0, 1))
        if not low < high:
            raise InputError(f"The response's bounds {self.bounds} must run from low to high.")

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

    def describe(self, task: Task, with_lapses: bool = True) -> str:
        lapse = with_lapses and describe_lapses()
        clauses = [
            "Poisson"
            if isinstance(self.family, Poisson)
            else f"{self.family.describe()} with σ ~ LogNormal(log {SIGMA[0]}, {SIGMA[1]}) "
            f"windows, above a floor of {SIGMA_FLOOR}",
            self.scaling == "weber" and "in proportion to the estimate",
            self.by and f"one σ for each level of {self.by!r}",
            lapse if self.lapse == "infer" else f"lapse rate fixed at {self.lapse:g}",
            self.bounds and "censored at " + " and ".join(map(_describe_bound, self.bounds)),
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
        if axis.period:
            return CircleScale(axis, resolution=self.resolution, has_units=False)
        bounds = self.bounds or task.response_bounds()
        low, high = (each if isinstance(each, str) else None for each in bounds)
        stated = bool(self.bounds or low or high)
        ends = _numbers(bounds)
        return ResponseScale(axis, *ends, self.resolution, stated, task.has_beliefs, 0, (low, high))

    def columns(self) -> list[str]:
        return [each for each in (self.by, *(self.bounds or ())) if isinstance(each, str)]

    def sigma_floor(self, axis: Axis) -> float:
        return max(SIGMA_FLOOR * axis.span, SIGMA_FLOOR_IN_STEPS * (self.resolution or 0))

    def answering(self, estimates: Estimates, task: Task, axis: Axis) -> Answering:
        scale = self.scale(task, axis)
        floor, span = self.sigma_floor(scale.axis), scale.axis.span
        sigma: Parameter | float = floor / 10
        if not (task.choices() or isinstance(self.family, Poisson)):
            noise = Parameter.positive("sigma", SIGMA[0] * span, SIGMA[1], floor, self.by)
            sigma = replace(noise, role="response_noise")
        lapse = lapse_rate() if self.lapse == "infer" else self.lapse
        if self.scaling == "weber" and scale.axis.middle <= 0:
            raise InputError("Noise in proportion to the estimate needs estimates above 0.")
        growth = 1.0 if self.scaling == "weber" else None
        return Answering(self.family, scale, estimates, sigma, lapse, growth)


def _numbers(bounds: tuple[Bound, Bound]) -> tuple[float, float]:
    """A column could hold any."""
    low, high = bounds
    return -inf if isinstance(low, str) else float(low), inf if isinstance(high, str) else float(
        high
    )


def _describe_bound(bound: Bound) -> str:
    return repr(bound) if isinstance(bound, str) else f"{bound:g}"


def lapse_rate(most: float = MOST_LAPSES, logit_sd: float = LAPSE_RATE[1]) -> Parameter:
    rate = Parameter.fraction("lapse_rate", LAPSE_RATE[0], logit_sd, most)
    return replace(rate, spread_log_sd=LAPSE_SPREAD_LOG_SD, neutral=0.0)


def describe_lapses(most: float = MOST_LAPSES, logit_sd: float = LAPSE_RATE[1]) -> str:
    return f"lapse rate ~ {most} × LogitNormal(logit {LAPSE_RATE[0] / most:g}, {logit_sd})"
