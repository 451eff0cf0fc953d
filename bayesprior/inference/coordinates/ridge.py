"""Straightening the ridges that a model's parts have declared.

With one level of sensory noise, responses show little more than two things: the sum of the sensory
and the response variance, and a bias, which is the sensory variance times the slope of the log
prior. These exact changes of variables hold both still while the split between the two noises
moves. Where the evidence is recorded, its weight trades off against the prior's in the same way.

The *bend* of a noise ridge is the log of the two noises' joint SD over the sensory one's. It is
near 0 where sensory noise dominates, and the ridge turns a corner as it grows.
"""

from typing import cast

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.replace import graph_replace

from bayesprior.core.design import SUBJECT
from bayesprior.core.parameters import Parameter, Unknown
from bayesprior.core.ridges import NoiseRidge, WeightRidge
from bayesprior.graphs import Array, Tensor, data
from bayesprior.model.build import Built
from bayesprior.model.latents import Coefficients

PINNED_FUNCTIONS = 5  # about how many of a subject's basis functions the responses determine
CORNER = 0.05  # the bend at which response noise is a third of sensory noise, and starts to count
MOST_BEND = 0.75  # at which it is twice sensory noise, and the hyperprior holds the prior instead
# Subjects who differ by less than these SDs are held by the population, and not by their own data.
LEAST_NOISE_SD, LEAST_PRIOR_SD = 0.1, 0.5
SLOPES = (0.2, 2.0)  # of responses on stimuli. Outside them a subject is not doing the task

type Values = dict[Tensor, Tensor]


def long_ridge(built: Built) -> list[Coefficients]:
    """The coefficients of one subject that responses may leave almost as free as the hyperprior."""
    mimics, motor = _with_role(built, "mimics_prior"), _with_role(built, "response_noise")
    # Once a noise ridge is straightened, the response noise's coordinate is the one along it.
    has_split = mimics and any(isinstance(each, NoiseRidge) for each in built.scope.ridges)
    found = (built.latents.of(each) for each in (motor if has_split else []) + mimics)
    return [each for each in found if each and each.shape == ()]


def straightened(built: Built, values: Values) -> tuple[Values, Tensor]:
    """New values for some of the variables, and each subject's log Jacobian."""
    is_group, motor = built.scope.design.has_population, _with_role(built, "response_noise")
    match built.scope.ridges:
        # In a group, the search for the mode would take this for a way to widen all priors freely.
        case [WeightRidge(weight, prior), *_] if not is_group and (z := built.latents.of(weight)):
            x = values[z.variable] * pt.exp(z.log_scale)
            return _scaled(built, prior, values, pt.log(weight.value(x[..., None]))), 0.0
        case [NoiseRidge() as ridge, *_] if motor:
            split = _NoiseSplit(built, ridge, motor[0], values)
            return split.of_subjects() if is_group else (split.of_one(), 0.0)
    return {}, 0.0


def _with_role(built: Built, role: str) -> list[Unknown]:
    return [slot.unknown for slot in built.scope.slots.values() if slot.unknown.role == role]


def _scaled(built: Built, prior: Unknown, values: Values, by: Tensor) -> Values:
    """The amplitudes that multiply the log of the prior by exp(by)."""
    return {
        each.variable: values[each.variable] + by / each.log_sd
        for each in built.latents.amplitudes(prior)
    }


class _NoiseSplit:
    def __init__(self, built: Built, ridge: NoiseRidge, motor: Unknown, values: Values) -> None:
        self.built, self.values, self.prior = built, values, ridge.prior
        self.noises = ridge.sensory, motor
        self.typical_split = data(_typical_split(built, ridge, motor))

    def of_one(self) -> Values:
        sensory, motor = noises = [self._variable(each) for each in self.noises]
        bend, moved = self._bend(self._effect(sensory), self._effect(motor)), dict[Tensor, Tensor]()
        for each in noises:
            moved |= self._set(each, self._effect(each) - bend)
        # Effects on the sensory noise could undo a change in its typical value: a false mode.
        if (
            self.prior
            and sum(c.owner == sensory.owner for c in self.built.latents.coefficients) == 1
        ):
            by = -2 * (self._effect(sensory) - bend)
            moved |= _scaled(self.built, self.prior, self.values, by)
        return moved

    def of_subjects(self) -> tuple[Values, Tensor]:
        typical = [self._effect(self._variable(each)) for each in self.noises]
        noises = [self._variable(each, SUBJECT) for each in self.noises]
        usual, effects = self._bend(*typical), list(map(self._effect, noises))
        bend = self._bend(typical[0] + effects[0], typical[1] + effects[1]) - usual
        # This is for the few who reach the corner. A population in it moves along the ridge as one.
        bend = bend / (1 + (usual / CORNER) ** 2)
        for each in noises:
            bend = bend * self._room(each, LEAST_NOISE_SD)
        moved: Values = {}
        for each, effect in zip(noises, effects, strict=True):
            moved |= self._set(each, effect - bend)
        grown, log_jacobian = self._grown_priors(bend)
        return moved | grown, log_jacobian

    def _grown_priors(self, bend: Tensor) -> tuple[Values, Tensor]:
        """Each subject's log prior, steepened to make up for less sensory noise."""
        prior, latents = self.prior, self.built.latents
        if not (prior and any(not each.effect for each in latents.amplitudes(prior))):
            return {}, 0.0
        population, subject = latents.of(prior), latents.of(prior, SUBJECT)
        if not (population and subject and population.shape == (prior.size,)):
            return {}, 0.0
        # Levelled off, as growth that the hyperprior resists would make a funnel.
        bend = bend - pt.softplus(4 * (bend - MOST_BEND)) / 4 + np.logaddexp(0, -4 * MOST_BEND) / 4
        bend = bend * self._room(subject, LEAST_PRIOR_SD)
        pinned = 1 / (1 + (np.arange(subject.shape[1]) / PINNED_FUNCTIONS) ** 4)
        log_growth = bend[:, None] * data(2 * pinned)
        common = self._effect(population) @ data(prior.as_subject_effect())
        grown = (common + self._effect(subject)) * pt.exp(log_growth) - common
        return self._set(subject, grown), log_growth.sum(axis=1)

    def _bend(self, sensory: Tensor, motor: Tensor) -> Tensor:
        return pt.log(1 + pt.exp(2 * (motor - sensory + self.typical_split))) / 2

    def _room(self, subjects: Coefficients, least: float) -> Tensor:
        """From 0 where subjects differ by much less than `least`, to 1 where by much more."""
        return 1 / (1 + (least / self._scale(subjects).ravel()[0]) ** 2)

    def _variable(self, unknown: Unknown, *effect: str) -> Coefficients:
        found = self.built.latents.of(unknown, *effect)
        assert found, "a noise is a number that varies over subjects"
        return found

    def _effect(self, of: Coefficients) -> Tensor:
        return self.values[of.variable] * self._scale(of)

    def _set(self, of: Coefficients, effect: Tensor) -> Values:
        return {of.variable: effect / self._scale(of)}

    def _scale(self, of: Coefficients) -> Tensor:
        return pt.exp(graph_replace(of.log_scale, self.values, strict=False))


def _typical_split(built: Built, ridge: NoiseRidge, motor: Unknown) -> Array:
    """For each subject, the log of response over sensory noise in a response, were both typical."""
    scope, observed = built.scope, built.observed
    axis, subject = scope.axis, scope.design.factor(SUBJECT)
    owner = subject.codes(scope.current)[observed.which] if subject else 0 * observed.which
    slope = np.ones(len(subject.levels) if subject else 1)
    if ridge.position is not None:
        x = ridge.position[observed.which]
        y = (observed.values.clip(axis.low, axis.high) - axis.low) / axis.span
        n, sx, sy, sxx, sxy = (
            np.bincount(owner, observed.weights * each, len(slope))
            for each in (1, x, y, x * x, x * y)
        )
        slope = np.clip((n * sxy - sx * sy) / (n * sxx - sx * sx + 1e-9), *SLOPES)
    log_motor, log_sensory = (cast("Parameter", each).centre for each in (motor, ridge.sensory))
    split = log_motor - log_sensory - np.log(slope * axis.span / ridge.window)
    return split if subject else split[0]
