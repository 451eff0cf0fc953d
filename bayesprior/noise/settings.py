"""The user's description of the response noise."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
import pytensor.tensor as pt
from pydantic import Field, PositiveFloat

from bayesprior import trials as table
from bayesprior.errors import InputError
from bayesprior.estimates import Estimates
from bayesprior.graphs import Array, Tensor, data
from bayesprior.grid import Axis
from bayesprior.noise.families import Family, Gaussian
from bayesprior.noise.responses import Responses
from bayesprior.noise.scale import ResponseScale
from bayesprior.parameters import Parameter
from bayesprior.parts import Parsed, part
from bayesprior.scope import Scope
from bayesprior.tasks import Task

# Hyperpriors as (median, SD on the link scale). Lengths are fractions of the grid's window.
SIGMA = (0.05, 1.2)
LAPSE_RATE = (0.01, 1.2)
MOST_LAPSES = 0.25  # or a tiny σ could fit a few responses and call all the others lapses
BIAS_SD = 0.1
LOG_GAIN_SD = 0.3
# Without a floor, noise-free responses would drive σ down to the grid's own rounding error.
SIGMA_FLOOR = 0.001
SIGMA_FLOOR_IN_STEPS = 0.15


@part
class Noise:
    """How an estimate becomes a response.

    family: "gaussian", "laplace" or "logistic". For each, σ is the SD.
    lapse: "infer", or a fixed rate of responses that ignore the trial.
    bounds: the ends of the response scale, where responses are censored. By default, θ's own.
    resolution: the step to which responses are rounded.
    by: a column with a σ for each of its levels.
    bias, gain: infer a shift of all responses, and a stretch about the middle of the window.
    """

    family: Annotated[Family, Parsed()] = Gaussian()
    lapse: Literal["infer"] | Annotated[float, Field(ge=0, lt=1)] = "infer"
    bounds: tuple[float, float] | None = None
    resolution: PositiveFloat | None = None
    by: str | None = None
    bias: bool = False
    gain: bool = False

    def __post_init__(self) -> None:
        if self.bounds and not self.bounds[0] < self.bounds[1]:
            raise InputError(f"The response's bounds {self.bounds} must run from low to high.")

    @classmethod
    def parse(cls, value: Any) -> "Noise":
        if isinstance(value, Noise):
            return value
        return cls(**value) if isinstance(value, Mapping) else cls(value)

    def describe(self) -> str:
        share = f"LogitNormal(logit {LAPSE_RATE[0] / MOST_LAPSES}, {LAPSE_RATE[1]})"
        lapse = f"lapse rate ~ {MOST_LAPSES} × {share}"
        clauses = [
            f"{self.family.describe()} with σ ~ LogNormal(log {SIGMA[0]}, {SIGMA[1]}) windows, "
            f"above a floor of {SIGMA_FLOOR}",
            self.by and f"one σ for each level of {self.by!r}",
            lapse if self.lapse == "infer" else f"lapse rate fixed at {self.lapse:g}",
            self.bias and f"bias ~ Normal(0, {BIAS_SD}) windows",
            self.gain and f"gain ~ LogNormal(0, {LOG_GAIN_SD})",
            self.bounds and f"censored at {self.bounds[0]:g} and {self.bounds[1]:g}",
            self.resolution and f"rounded to steps of {self.resolution:g}",
        ]
        return "; ".join(clause for clause in clauses if isinstance(clause, str))

    def scale(self, task: Task, axis: Axis) -> ResponseScale:
        low, high = self.bounds or task.support
        return ResponseScale(float(low), float(high), self.resolution, axis)

    def read(self, trials: pd.DataFrame, name: str, task: Task, axis: Axis) -> Array:
        """The checked responses, with NaN where there is none."""
        response = table.numbers(trials, name, missing_ok=True)
        answered = response[~np.isnan(response)]
        if not answered.size:
            raise InputError(f"Column {name!r} is empty, so there are no responses to fit.")
        scale = self.scale(task, axis)
        # Noise can carry a response a little past θ's own range, but not past a slider's end.
        slack = axis.span * (1e-6 if self.bounds else 0.5)
        outside = (response < scale.low - slack) | (response > scale.high + slack)
        percent = scale.high <= 1 < np.median(answered) and answered.max() <= 150
        remedy = (
            "These look like percentages. Divide the column by 100."
            if percent
            else "Correct or empty those cells, or give the true bounds of the response scale."
        )
        table.refuse(trials, name, outside, f"is outside {scale.low:g} to {scale.high:g}", remedy)
        if abs(np.median(answered) - axis.middle) > 3 * axis.span:
            raise InputError(
                f"Column {name!r} has a median of {np.median(answered):.4g}, but the stimuli put θ "
                f"between {axis.low:.4g} and {axis.high:.4g}. Give both in the same units."
            )
        return response

    def responses(self, estimates: Estimates, task: Task, scope: Scope) -> Responses:
        axis = scope.axis

        def per_trial(parameter: Parameter) -> Tensor:
            return pt.atleast_1d(scope.slot(parameter).at())[:, None]

        floor = max(SIGMA_FLOOR * axis.span, SIGMA_FLOOR_IN_STEPS * (self.resolution or 0))
        sd = per_trial(Parameter.positive("sigma", SIGMA[0] * axis.span, SIGMA[1], floor, self.by))
        if self.lapse == "infer":
            lapse = per_trial(Parameter.fraction("lapse_rate", *LAPSE_RATE, MOST_LAPSES))
        else:
            lapse = data(self.lapse)[None, None]
        centre = estimates.values
        if self.gain:
            middle = data(axis.middle)
            centre = middle + (centre - middle) * per_trial(
                Parameter.positive("gain", 1, LOG_GAIN_SD)
            )
        if self.bias:
            centre = centre + per_trial(Parameter.real("bias", 0, BIAS_SD * axis.span))
        weight = pt.ones((1, 1)) if estimates.weights is None else estimates.weights
        scale = self.scale(task, axis)
        return Responses(self.family, scale, self.lapse != 0, centre, weight, sd, lapse)
