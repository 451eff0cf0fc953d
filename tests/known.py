"""A model's predictions under parameters that are known."""

import numpy as np

from bayesprior.fit.fitting import prepare
from bayesprior.model.forward import responses_of
from bayesprior.model.given import given_values
from bayesprior.model.per_trial import ParameterDraws, PerTrial
from bayesprior.model.record import history_of


def under(model, trials, **truth):
    """The forward model and the responses. A parameter that is left out does nothing."""
    design, trials, response = prepare(model, trials)
    slots = responses_of(model, design, trials)[1].slots
    values = {name: truth.pop(name, slot.unknown.neutral) for name, slot in slots.items()}
    assert not truth
    given = {name: given_values(slots[name], each, design) for name, each in values.items()}
    draws = ParameterDraws({}, {}, given=given)
    return PerTrial(model, design, trials, draws, history_of(model, design, trials)), response


def scored(formula, model, trials, **truth):
    forward, response = under(model, trials, **truth)
    return forward.score(formula, np.arange(len(trials)), response)[0]


def estimates(model, trials, **truth):
    forward = under(model, trials, **truth)[0]
    return forward.compute(lambda r: {"": r.mean()}, np.arange(len(trials)))[""][0]
