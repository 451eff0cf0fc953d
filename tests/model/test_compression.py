"""Merging close responses keeps log-likelihood ratios, and can be switched off."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesprior as bp
from bayesprior.fit.fitting import prepare
from bayesprior.model.build import Observations
from bayesprior.model.compression import compress
from tests import people, reference
from tests.people import Habits
from tests.plain import plain_model
from tests.tasks.test_hidden_likelihoods import PEAKED, log_likelihood

SKEWED = stats.beta(3, 6)


def few_stimuli(rng, size, sigma):
    design = pd.DataFrame({"n": 5, "k": rng.integers(0, 6, size)})
    noisy = reference.coin_estimates(design, SKEWED.pdf) + sigma * rng.normal(size=size)
    return design.assign(response=noisy)


def group(rng):
    sigmas = np.array([0.02, 0.04, 0.08])
    trials = pd.concat(few_stimuli(rng, 3000, x).assign(subject=i) for i, x in enumerate(sigmas))
    model = plain_model("binomial", bp.observers.Bayesian(SKEWED), subject="subject")
    return model, trials.reset_index(drop=True), {"sigma": sigmas, "lapse_rate": [0.01] * 3}


def circle(rng):
    trials = people.direction(PEAKED.pdf, Habits(), rng, 10_000, sds=(15,)).drop(columns="level")
    model = plain_model("circular", bp.observers.Bayesian(PEAKED))
    return model, trials, {"sigma": 6, "sensory_sigma": 15, "lapse_rate": 0.01}


def censored(rng):
    trials = few_stimuli(rng, 10_000, 0.05)
    model = plain_model("binomial", bp.observers.Bayesian(SKEWED), bp.Noise(bounds=(0.25, 0.5)))
    trials = trials.assign(response=trials.response.clip(0.25, 0.5))
    return model, trials, {"sigma": 0.05, "lapse_rate": 0.01}


@pytest.mark.parametrize("case", [group, circle, censored])
def test_likelihood_ratios_are_kept(case):
    model, trials, truth = case(np.random.default_rng(0))
    design, trials, response = prepare(model, trials)
    few = compress(model, design, trials, Observations.of(response))
    assert len(few.values) < len(trials) / 5 and few.weights.sum() == len(trials)
    errors, prior = [], model.observer.prior
    for factor in (0.97, 1.03):  # 2 to 4 posterior SDs each way
        given = truth | {"sigma": factor * np.array(truth["sigma"]), "prior": prior}
        whole = log_likelihood(model, design, trials, response, **given).sum()
        merged = log_likelihood(model, design, trials.iloc[few.own_rows], few.values, **given)
        errors.append(few.weights @ merged - whole)
    assert abs(errors[0] - errors[1]) < 0.1


@pytest.mark.slow
def test_it_can_be_switched_off(monkeypatch):
    trials, model = few_stimuli(np.random.default_rng(0), 600, 0.03), plain_model("binomial")
    merged = model.fit(trials, seed=1).posterior["sigma"]
    monkeypatch.setattr("bayesprior.fit.fitting.compress", None)
    exact = model.fit(trials, seed=1, compress=False).posterior["sigma"]
    assert abs(merged.mean() - exact.mean()) < 0.15 * exact.std()
