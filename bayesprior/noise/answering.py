"""Estimates on their way to being responses: what nuisance terms act on."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytensor.tensor as pt

from bayesprior.core.estimates import Estimates
from bayesprior.core.parameters import Parameter
from bayesprior.core.scope import Scope
from bayesprior.graphs import Array, Tensor, data, take_rows
from bayesprior.noise.counts import CountResponses, CountScale
from bayesprior.noise.families import Family
from bayesprior.noise.heaped import HeapedResponses
from bayesprior.noise.mixed import WithChances
from bayesprior.noise.responses import Responses
from bayesprior.noise.scale import OVERSHOOT, ResponseScale
from bayesprior.noise.sharing import Earlier, given_earlier

CHANCE_SIGMA = (0.07, 0.8, 0.005)  # the median, log SD and floor of its hyperprior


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
    unmoved: Estimates  # as the observer made them
    sigma: Parameter | float
    lapse: Parameter | float
    growth: Tensor = None  # the power of the estimate by which the noise grows: inferred, or 1.0
    shares: Tensor = None  # of responses rounded to each of the design's steps, then of the rest
    repeat: Tensor = None  # the chance of giving the previous response again
    carried: tuple[Carried, ...] = ()
    chances: Estimates | None = None  # for rows that ask for one, as no term moves it
    # Every shift and stretch so far, as one straight line, so that members are gone over once.
    gain: Tensor = 1
    offset: Tensor = 0

    @property
    def estimates(self) -> Estimates:
        """As the terms so far have left them."""
        values, variance = self.gain * self.unmoved.values + self.offset, self.unmoved.variance
        variance = None if variance is None else self.gain**2 * variance
        return Estimates(values, self.unmoved.weights, variance)

    def shifted(self, by: Tensor) -> "Answering":
        return replace(self, offset=self.offset + by)

    def stretched(self, gain: Tensor) -> "Answering":
        """About the middle of the window."""
        middle = data(self.scale.axis.middle)
        offset = middle + (self.offset - middle) * gain
        carried = tuple(each._replace(weight=gain * each.weight) for each in self.carried)
        return replace(self, gain=gain * self.gain, offset=offset, carried=carried)

    def carrying(self, weight: Tensor, values: Array, less: Tensor = None) -> "Answering":
        """With one more shift, which is none where a value is NaN."""
        return replace(self, carried=(*self.carried, Carried(weight, np.nan_to_num(values), less)))

    def before_history(self, scope: Scope) -> tuple[Responses, Tensor]:
        """With the part of each member's variance that is not the response noise's, if any."""
        estimates = self.estimates
        centre, variance = estimates.values, estimates.variance
        sd, lapse = (
            scope.value(each)[:, None] if isinstance(each, Parameter) else data(each)[None, None]
            for each in (self.sigma, self.lapse)
        )
        if self.growth is not None:
            square = (centre * data(1 / self.scale.axis.middle)) ** 2 + 1e-4
            is_weber = isinstance(self.growth, float)
            sd *= pt.sqrt(square) if is_weber else pt.exp(self.growth / 2 * pt.log(square))
        if self.chances and scope.asked:
            either = partial(pt.switch, data(1.0 * scope.asked.is_chance)[:, None])
            noise = scope.value(Parameter.positive("chance_sigma", *CHANCE_SIGMA))[:, None]
            centre, sd = either(self.chances.values, centre), either(noise, sd)
            variance = None if variance is None else either(self.chances.variance, variance)
        sd = sd if variance is None else pt.sqrt(sd**2 + variance)
        weight = pt.ones((1, 1)) if estimates.weights is None else estimates.weights
        form, ends = (self.family, self.scale, self.lapse != 0), self._ends(scope.current)
        if isinstance(self.scale, CountScale):
            return CountResponses(*form, centre, weight, pt.sqrt(centre), lapse), None
        if (steps := scope.design.steps) is None:
            return Responses(*form, centre, weight, sd, lapse, ends=ends), variance
        none = pt.zeros((1, 1))
        shares = none + 1 if self.shares is None else self.shares
        heaps = shares, none if self.repeat is None else self.repeat, none, steps
        return HeapedResponses(*form, centre, weight, sd, lapse, *heaps, ends=ends), variance

    def responses(self, scope: Scope, rows: Array, known: Array, which: Array) -> Responses:
        """Of these `rows` of the table. Each of the `known` rows is like `which` of the scope's."""
        like = np.full(len(scope.trials), -1)
        like[known] = which
        (plain, variance), history = self.before_history(scope), scope.history
        responses = self._after_the_last(plain, scope, like, rows)
        if history and history.earlier is not None and variance is not None:
            columns = history.earlier[rows].T
            earlier = [self._earlier(plain, variance, scope, like, rows, x) for x in columns]
            responses = given_earlier(responses, variance[data(like[rows])], earlier)
        if self.chances and scope.asked:
            return WithChances.of(responses, data(1.0 * scope.asked.is_chance[like[rows]])[:, None])
        return responses

    def _ends(self, trials: pd.DataFrame) -> Tensor:
        """Drawn in to the nearest responses that the scale allows."""
        if not any(self.scale.columns):
            return None
        ends = self.scale.ends_in(trials)
        if step := self.scale.resolution:
            ends = np.ceil(ends / [step, -step] - 1e-9) * [step, -step]
        return pt.specify_shape(data(ends), (None, 2))

    def _after_the_last(
        self, plain: Responses, scope: Scope, like: Array, rows: Array
    ) -> Responses:
        which = data(like[rows])
        responses = plain.take(which)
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

    def _earlier(
        self, plain: Responses, variance: Tensor, scope: Scope, like: Array, own: Array, rows: Array
    ) -> Earlier:
        """The reports in `rows`, which came before those in `own`."""
        assert scope.history and scope.asked
        is_there = (rows >= 0) & (like[rows] >= 0)
        rows = np.where(is_there, rows, own)
        given, is_chance = scope.history.response[rows], scope.asked.is_chance[like[rows]]
        ends = np.where(is_chance[:, None], [0, 1], self.scale.ends_in(scope.trials)[rows])
        side = is_there * (1 * (given >= ends[:, 1]) - (given <= ends[:, 0]))
        stray = np.where(side, OVERSHOOT, np.where(is_chance, 1, 1 / self.scale.axis.span))
        responses = self._after_the_last(plain, scope, like, rows)
        rounding = responses.rounding_variance() * data(1.0 * ~is_chance)[:, None]
        variance, given = variance[data(like[rows])], np.nan_to_num(given)
        return Earlier(responses, variance, rounding, given, is_there, side, stray)
