"""Straightening the ridge along which sensory noise trades off against motor noise and the prior.

With one level of sensory noise, responses show little more than two things: the sum of the two
variances, and a bias, which is the sensory variance times the slope of the log prior. These exact
changes of variables hold both still while the split between the two noises moves. Where the
evidence is recorded, its weight trades off against the prior's in the same way.
"""

import re
from typing import cast

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.replace import graph_replace

from bayesprior.design import SUBJECT
from bayesprior.graphs import Array, Tensor, data
from bayesprior.model.build import Built
from bayesprior.model.latents import Coefficients
from bayesprior.parameters import Parameter
from bayesprior.tasks.hidden import HiddenTask
from bayesprior.tasks.recorded import LIKELIHOOD_POWER, RecordedTask

PINNED_WAVES = 5  # about how many of a subject's own the responses determine
CORNER, MOST_BEND = 0.05, 0.75  # as bends
LEAST_NOISE_SPREAD, LEAST_PRIOR_SPREAD = 0.1, 0.5
LEAST_SLOPE = 0.2  # of responses on stimuli

_NOISES = ("sensory_sigma", "sigma")
_SCALES_OF_THE_PRIOR = re.compile(r"amplitude_z|trend_scale_z|prior_\w+_spread_z")

type Values = dict[Tensor, Tensor]


def long_ridge(built: Built, shared: list[Coefficients]) -> list[Coefficients]:
    """The shared coefficients that responses may leave almost as free as the hyperprior."""
    named = {each.variable.name[:-2]: each for each in shared if each.shape == ()}
    found = [named[name] for name in (LIKELIHOOD_POWER, "gain", "bias") if name in named]
    # Once the ridge of the two noises is straightened, σ's coordinate is the one along it.
    has_split = found and isinstance(built.task, HiddenTask) and "sigma" in named
    return [named["sigma"], *found] if has_split else found


def straightened(built: Built, values: Values) -> tuple[Values, Tensor]:
    """New values for some of the variables, and each subject's log Jacobian."""
    named = {each.variable.name: each for each in built.latents.coefficients}
    # In a group, the search for the mode would take this for a way to widen every prior for free.
    is_one = isinstance(built.task, RecordedTask) and not built.scope.design.has_population
    if is_one and (power := named.get(f"{LIKELIHOOD_POWER}_z")):
        x = values[power.variable] * pt.exp(power.log_scale)
        log_power = pt.log(built.scope.slots[LIKELIHOOD_POWER].unknown.value(x[..., None]))
        return _scaled_prior(built.latents.hyperparameters, values, log_power), 0.0
    if not (isinstance(built.task, HiddenTask) and "sigma" in built.scope.slots):
        return {}, 0.0
    ridge = _Ridge(built, built.task, values)
    return ridge.of_subjects() if built.scope.design.has_population else (ridge.of_one(), 0.0)


def _scaled_prior(hyperparameters: dict[Tensor, float], values: Values, by: Tensor) -> Values:
    """An estimate stays put if the log prior and the log-likelihood grow by one factor, exp(by)."""
    return {
        variable: values[variable] + by / spread
        for variable, spread in hyperparameters.items()
        if _SCALES_OF_THE_PRIOR.fullmatch(variable.name)
    }


class _Ridge:
    def __init__(self, built: Built, task: HiddenTask, values: Values) -> None:
        self.values, self.hyperparameters = values, built.latents.hyperparameters
        self.named = {each.variable.name[:-2]: each for each in built.latents.coefficients}
        # With efficient coding the prior sets the thresholds too, which hold its scale.
        self.prior_follows = task.precision != "efficient"
        self.slots = built.scope.slots
        self.typical_split = data(_typical_split(built, task))

    def of_one(self) -> Values:
        bend = self._bend(*map(self._effect, _NOISES))
        moved: Values = {}
        for name in _NOISES:
            moved |= self._set(name, self._effect(name) - bend)
        # Effects on the sensory noise could undo a change in its typical value: a false mode.
        if self.prior_follows and sum(name.startswith("sensory_sigma") for name in self.named) == 1:
            sensory = self._effect("sensory_sigma") - bend
            moved |= _scaled_prior(self.hyperparameters, self.values, -2 * sensory)
        return moved

    def of_subjects(self) -> tuple[Values, Tensor]:
        typical = [self._effect(name) for name in _NOISES]
        own = [self._effect(f"{name}_subject") for name in _NOISES]
        usual = self._bend(*typical)
        bend = self._bend(typical[0] + own[0], typical[1] + own[1]) - usual
        # This is for the few who reach the corner. A population in it moves along the ridge as one.
        bend = bend / (1 + (usual / CORNER) ** 2)
        for name in _NOISES:
            bend = bend * self._room(f"{name}_subject", LEAST_NOISE_SPREAD)
        moved: Values = {}
        for name, effect in zip(_NOISES, own, strict=True):
            moved |= self._set(f"{name}_subject", effect - bend)
        if not (self.prior_follows and any(v.name == "amplitude_z" for v in self.hyperparameters)):
            return moved, 0.0
        waves = self.named["prior_subject"].shape[1]
        # With little sensory noise the hyperprior holds the waves, and growth would make a funnel.
        bend = bend - pt.softplus(4 * (bend - MOST_BEND)) / 4 + np.logaddexp(0, -4 * MOST_BEND) / 4
        bend = bend * self._room("prior_subject", LEAST_PRIOR_SPREAD)
        log_growth = bend[:, None] * data(2 / (1 + (np.arange(waves) / PINNED_WAVES) ** 4))
        shared = self._effect("prior") @ data(self.slots["prior"].unknown.as_own())
        grown = (shared + self._effect("prior_subject")) * pt.exp(log_growth) - shared
        return moved | self._set("prior_subject", grown), log_growth.sum(axis=1)

    def _bend(self, sensory: Tensor, motor: Tensor) -> Tensor:
        """The log of the two noises' joint SD, over the sensory one's."""
        return pt.log(1 + pt.exp(2 * (motor - sensory + self.typical_split))) / 2

    def _room(self, name: str, least: float) -> Tensor:
        """Near 0 where subjects are so alike that the population holds them, not their data."""
        return 1 / (1 + (least / self._scale(name).ravel()[0]) ** 2)

    def _effect(self, name: str) -> Tensor:
        return self.values[self.named[name].variable] * self._scale(name)

    def _set(self, name: str, effect: Tensor) -> Values:
        return {self.named[name].variable: effect / self._scale(name)}

    def _scale(self, name: str) -> Tensor:
        return pt.exp(graph_replace(self.named[name].log_scale, self.values, strict=False))


def _typical_split(built: Built, task: HiddenTask) -> Array:
    """For each subject, the log of motor over sensory noise in the responses, were both typical."""
    scope, observed = built.scope, built.observed
    axis, subject = scope.axis, scope.design.factor(SUBJECT)
    sensory, motor = (cast("Parameter", scope.slots[name].unknown).centre for name in _NOISES)
    stimulus = task.face_value(scope.current, axis)[observed.which]
    owner = subject.codes(scope.current)[observed.which] if subject else 0 * observed.which
    slope = np.ones(len(subject.levels) if subject else 1)
    if not axis.is_circle:
        x = task.even_scale(axis).position_of(stimulus)
        y = (observed.values.clip(axis.low, axis.high) - axis.low) / axis.span
        n, sx, sy, sxx, sxy = (
            np.bincount(owner, observed.weights * each, len(slope))
            for each in (1, x, y, x * x, x * y)
        )
        slope = np.clip((n * sxy - sx * sy) / (n * sxx - sx * sx + 1e-9), LEAST_SLOPE, 2)
    split = motor - sensory - np.log(slope * axis.span / task.sensory_sigma(axis)[1])
    return split if subject else split[0]
