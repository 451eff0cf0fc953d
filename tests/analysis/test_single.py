"""Summaries, outliers, checks and predictions for one subject."""

import warnings

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bayesprior as bp
from bayesprior.analysis.outliers import holm
from bayesprior.analysis.summary import moments
from bayesprior.core.axis import Axis, LogAxis
from tests import reference
from tests.made_up import made_up_fit


@pytest.mark.parametrize(
    ("axis", "truth"),
    [
        (Axis(0, 1, 400), stats.beta(2, 5)),
        (LogAxis(0.01, 80, 3000), stats.gamma(4, scale=2)),
    ],
)
def test_moments_match_scipy(axis, truth):
    found = moments(xr.DataArray(truth.pdf(axis.theta), dims="theta"), axis)
    expected = [truth.mean(), truth.std(), *truth.stats("sk")]
    np.testing.assert_allclose(found.to_dataarray(), expected, atol=2e-3)


@given(st.lists(st.floats(0, 0.1), min_size=1, max_size=12))
def test_holm_lies_between_bonferroni_and_no_correction(p_values):
    p_values = np.array(p_values)
    rejected = holm(p_values, 0.05)
    assert rejected[p_values * len(p_values) <= 0.05].all()
    assert not rejected[p_values > 0.05].any()


def test_a_clean_subject_has_standard_scores_and_no_flags(fit):
    table = fit.outliers()
    assert stats.kstest(table.eta, "norm").pvalue > 0.01
    assert stats.kstest(table.p_value, "uniform").pvalue > 0.01
    assert ((table.eta_lower < table.eta) & (table.eta < table.eta_upper)).all()
    assert not table.flagged.any()


def test_predictions_cover_new_responses(fit):
    new = reference.coin_trials(700, seed=9)
    predicted = fit.predict(new.drop(columns="response"))
    assert (
        np.abs(predicted.estimate - reference.coin_estimates(new, reference.bimodal)).mean() < 0.006
    )
    covered = new.response.between(predicted.response_lower, predicted.response_upper)
    assert covered.mean() == pytest.approx(0.9, abs=0.05)


def test_predicting_past_the_grid_is_refused():
    model = bp.Model("gaussian", nuisance="none")
    fit = made_up_fit(model, model.simulate(model.example_design(seed=1), seed=1))
    with pytest.raises(bp.InputError, match="row 2 lies beyond"):
        fit.predict(pd.DataFrame({"observation": [0, 40], "sd": 1}))


@pytest.mark.parametrize("repulsion", [0, 8])
def test_the_check_finds_errors_that_the_model_cannot_make(repulsion):
    rng = np.random.default_rng(0)
    stimulus = rng.uniform(0, 180, 400)
    # Sensory and response noise at the middle of their hyperpriors, and a flat prior.
    error = rng.normal(0, np.hypot(7.4, 9.2), 400) + repulsion * np.sin(np.deg2rad(4 * stimulus))
    trials = pd.DataFrame({"stimulus": stimulus, "response": (stimulus + error) % 180})
    fit = made_up_fit(bp.Model(bp.tasks.Circular(period=180), nuisance="none"), trials)
    assert ("depend on the stimulus" in str(fit.check())) == bool(repulsion)


def drifting(error):
    return np.convolve(error, np.ones(4) / 2, "same")


@pytest.mark.parametrize(
    ("respond", "advice"),
    [
        (lambda m, e: m + e * np.tile([1, 3], len(m) // 2), "by='hand'"),
        (lambda m, e: m + drifting(e), "resembles the one before"),
        (lambda m, e: 0.5 + 10 * e, "no better than their average"),
    ],
)
@pytest.mark.slow
def test_check_names_what_the_model_missed(coin, respond, advice):
    rng = np.random.default_rng(2)
    design = reference.independent_flips(400, rng).assign(hand=["left", "right"] * 200)
    response = respond(
        reference.coin_estimates(design, stats.beta(3, 3).pdf), 0.02 * rng.normal(size=400)
    )
    check = coin.fit(
        design.assign(response=response.clip(0, 1)), seed=1, draws=400, retries=0
    ).check()
    assert not check.ok
    assert advice in str(check)


@pytest.mark.long
def test_check_seldom_faults_a_right_model(coin):
    fits = (coin.fit(reference.coin_trials(seed=seed), seed=seed, draws=300) for seed in range(6))
    assert [fit.check().problems for fit in fits] == [()] * 6


@pytest.mark.slow
def test_rounding_finer_than_the_noise_is_no_problem(coin, trials):
    fit = coin.fit(trials.assign(response=trials.response.round(2)), seed=1, draws=300)
    assert not fit.check().problems


@pytest.mark.slow
def test_people_fitted_as_one_and_a_wrong_rescaling_are_problems(coin, trials):
    mixed = coin.fit(trials.assign(Participant=["a", "b"] * 75), seed=1, draws=300)
    assert "2 values, and all were fitted as one person" in " ".join(mixed.check().problems)
    with warnings.catch_warnings(action="ignore"):
        tenths = coin.fit(trials.assign(response=trials.response / 10), method="laplace", draws=50)
    assert "Check their units" in " ".join(tenths.check().problems)


def test_choices_are_not_taken_for_responses_in_the_wrong_units():
    model = bp.Model.read("bisection")
    truth = {"prior": stats.norm(850, 200), "sensory_sigma": 0.15}
    trials = model.simulate(model.example_design(200, seed=1), seed=1, **truth)
    assert "units" not in " ".join(made_up_fit(model, trials).check().problems)


def test_loo_is_arvizs(fit):
    ours, theirs = fit.loo(), az.loo(fit.trace, pointwise=True)
    np.testing.assert_allclose(ours.pareto_k, theirs.pareto_k, atol=1e-3)
    np.testing.assert_allclose(ours.elpd_i, theirs.elpd_i, atol=1e-6)


def test_a_pareto_k_that_is_not_a_number_is_flagged(fit, monkeypatch):
    def failed(values, *_):
        return np.zeros_like(values), np.full(len(values), np.nan)

    monkeypatch.setattr("bayesprior.analysis.loo.array_stats.psislw", failed)
    assert fit.loo().warning


def test_observed_angles_are_wrapped_as_predicted_ones_are():
    stimulus = np.arange(-170.0, 180, 10)
    trials = pd.DataFrame({"stimulus": stimulus, "response": stimulus + np.resize([3, -4], 35)})
    model = bp.Model(bp.tasks.Circular(grid=72), "maximum_likelihood", nuisance="none")
    trace = made_up_fit(model, trials, draws=300).trace
    np.testing.assert_allclose(trace.observed_data["response"], trials.response % 360)
    assert 0 <= trace.posterior_predictive["response"].min() < 10
