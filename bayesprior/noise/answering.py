"""Estimates on their way to being responses: what nuisance terms act on."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pytensor.tensor as pt

from bayesprior.core.estimates import Estimates
from bayesprior.core.parameters import Parameter
from bayesprior.core.scope import Scope
from bayesprior.graphs import Array, Tensor, data, take_rows
from bayesprior.noise.counts import CountResponses, CountScale
from bayesprior.noise.families import Family
from bayesprior.noise.heaped import HeapedResponses
from bayesprior.noise.responses import Responses
from bayesprior.noise.scale import ResponseScale


class Carried(NamedTuple):
    """A shift of weight · (value − the previous trial's `less`, if there is any)."""

    weight: Tensor
    values: Array  # by row of the table
    less: Tensor


@dataclass(frozen=True)
class Answering:
    """Each tensor has a row for each of the scope's trials, or one for all of them.

    Trials that differ only in their history share all of it but `carried`, so the costly part is
    worked out once for each distinct stimulus.
    """

    family: Family
    scale: ResponseScale
    estimates: Estimates
    sigma: Parameter | float
    lapse: Parameter | float
    growth: Tensor = None  # the power of the estimate by which the noise grows: inferred, or 1.0
    shares: Tensor = None  # of responses rounded to each of the design's steps, then of the rest
    repeat: Tensor = None  # the chance of giving the previous response again
    carried: tuple[Carried, ...] = ()

    def shifted(self, by: Tensor) -> "Answering":
        return replace(self, estimates=replace(self.estimates, values=self.estimates.values + by))

    def stretched(self, gain: Tensor) -> "Answering":
        """About the middle of the window."""
        middle, variance = data(self.scale.axis.middle), self.estimates.variance
        estimates = Estimates(
            middle + (self.estimates.values - middle) * gain,
            self.estimates.weights,
            None if variance is None else gain**2 * variance,
        )
        carried = tuple(each._replace(weight=gain * each.weight) for each in self.carried)
        return replace(self, estimates=estimates, carried=carried)

    def carrying(self, weight: Tensor, values: Array, less: Tensor = None) -> "Answering":
        """With one more shift, which is none where a value is NaN."""
        return replace(self, carried=(*self.carried, Carried(weight, np.nan_to_num(values), less)))

    def before_history(self, scope: Scope) -> Responses:
        centre, variance = self.estimates.values, self.estimates.variance
        sd, lapse = (
            scope.value(each)[:, None] if isinstance(each, Parameter) else data(each)[None, None]
            for each in (self.sigma, self.lapse)
        )
        if self.growth is not None:
            square = (centre * data(1 / self.scale.axis.middle)) ** 2 + 1e-4
            is_weber = isinstance(self.growth, float)
            sd *= pt.sqrt(square) if is_weber else pt.exp(self.growth / 2 * pt.log(square))
        sd = sd if variance is None else pt.sqrt(sd**2 + variance)
        weight = pt.ones((1, 1)) if self.estimates.weights is None else self.estimates.weights
        form = self.family, self.scale, self.lapse != 0
        if isinstance(self.scale, CountScale):
            return CountResponses(*form, centre, weight, pt.sqrt(centre), lapse)
        if scope.design.steps is None:
            return Responses(*form, centre, weight, sd, lapse)
        none, steps = pt.zeros((1, 1)), scope.design.steps
        shares = none + 1 if self.shares is None else self.shares
        repeat = none if self.repeat is None else self.repeat
        return HeapedResponses(*form, centre, weight, sd, lapse, shares, repeat, none, steps)

    def responses(self, scope: Scope, rows: Array, known: Array, which: Array) -> Responses:
        """Of these `rows` of the table. Each of the `known` rows is like `which` of the scope's."""
        like = np.full(len(scope.trials), -1)
        like[known] = which
        which, responses = data(like[rows]), self.before_history(scope)
        responses = responses.take(which)
        if scope.history is None:
            return responses
        shift, previous = 0, scope.history.previous[rows]
        for weight, values, less in self.carried:
            past = data(values[rows])
            if less is not None:
                is_known = (previous >= 0) & (like[previous] >= 0)
                past = (past - less[data(like[previous] * is_known)]) * data(1.0 * is_known)
            shift += take_rows(weight, which) * past[:, None]
        responses = replace(responses, centre=responses.centre + shift)
        if isinstance(responses, HeapedResponses) and self.repeat is not None:
            return responses.after(scope.history.previous_response[rows])
        return responses
