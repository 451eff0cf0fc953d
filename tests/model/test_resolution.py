"""Answers do not depend on the grid."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayesprior as bp
from tests import people, reference

SHORT = {"chains": 2, "draws": 150, "tune": 150, "retries": 0, "seed": 1}
pytestmark = pytest.mark.filterwarnings("ignore:The sampler has not converged")


def peaked(theta):
    return 0.3 + np.exp(25 * (np.cos(np.deg2rad(4 * theta)) - 1)) * 8


@pytest.mark.long
def test_a_coarse_grid_is_refined_unasked_or_else_is_a_problem():
    """Under efficient coding, a cell at a peak of the prior spans several sensory SDs."""
    rng, theta = np.random.default_rng(0), np.arange(1440) / 8
    cdf = 180 * np.cumsum(peaked(theta)) / peaked(theta).sum()
    stimulus = 3.0 * rng.integers(0, 60, 1500)
    seen = reference.perceive(
        stimulus, 3, peaked, rng, theta=theta, encode=lambda x: np.interp(x, theta, cdf), period=180
    )
    trials = pd.DataFrame({"stimulus": stimulus, "response": seen + 0.7 * rng.normal(size=1500)})
    model = replace(bp.Model.read("orientation"), nuisance="none")
    fit = model.fit(trials, **SHORT)
    assert fit.axis.size > 72
    held, fine = (
        replace(model, task=replace(model.task, grid=grid)).fit(trials, **SHORT)
        for grid in (72, 288)
    )
    unasked, coarse, best = (people.recovery(each, peaked)[0] for each in (fit, held, fine))
    assert abs(unasked - best) < 0.01 < coarse - best
    assert held.axis.size == 72 and "72 cells is too coarse" in str(held.check())


def test_a_posterior_far_outside_its_hyperprior_is_a_problem(trials, fit):
    assert "hyperprior" not in " ".join(fit.check().problems)
    cramped = bp.observers.Bayesian(bp.priors.GP(amplitude=0.01))
    problems = bp.Model("binomial", cramped).fit(trials, **SHORT).check().problems
    assert "The posterior of amplitude lies" in " ".join(problems)
