"""The forward model against closed forms and brute force."""

import numpy as np
import pandas as pd
import pytensor.tensor as pt
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bayesprior as bp
from bayesprior.graphs import NUMPY_MODE, numpy_function
from bayesprior.model.designing import design_of
from bayesprior.model.forward import responses_of
from tests import reference
from tests.plain import plain_model

FLIPS = pd.DataFrame([(n, k) for n in (0, 1, 4, 10, 40) for k in range(n + 1)], columns=["n", "k"])
SHAPES = st.floats(2, 12)


def estimates(task, design, prior, loss="squared"):
    model = plain_model(task, bp.observers.Bayesian(loss=loss))
    return model.simulate(design, prior=prior, sigma=0, seed=0)["response"].to_numpy()


@given(SHAPES, SHAPES)
@pytest.mark.slow
def test_beta_binomial_mean_median_and_mode(a, b):
    heads, tails = a + FLIPS.k, b + FLIPS.n - FLIPS.k
    exact = {
        "squared": (heads / (heads + tails), 6e-4),
        "absolute": (stats.beta.median(heads, tails), 1e-3),
        "zero_one": ((heads - 1) / (heads + tails - 2), 3e-3),
    }
    for loss, (expected, tolerance) in exact.items():
        found = estimates(bp.tasks.Binomial(), FLIPS, stats.beta(a, b), loss)
        np.testing.assert_allclose(found, expected, atol=tolerance)


@pytest.mark.parametrize(("shape", "mode"), [(1, 0.8), (2, 3 / 4), (3, 10 / 14)])
def test_textbook_modes_after_eight_heads_in_ten(shape, mode):
    design = pd.DataFrame({"n": [10], "k": [8]})
    found = estimates(bp.tasks.Binomial(), design, stats.beta(shape, shape), "zero_one")
    assert found == pytest.approx(mode, abs=3e-4)


@pytest.mark.parametrize("loss", ["squared", "absolute", "zero_one", reference.power_loss])
def test_gaussian_shrinks_by_precision_even_at_the_edge(loss):
    design = pd.DataFrame({"observation": np.linspace(-30, 50, 17), "sd": [8, 16] * 8 + [8]})
    pull = design.sd**2 / (design.sd**2 + 20**2)
    found = estimates(bp.tasks.Gaussian(), design, stats.norm(5, 20), loss)
    np.testing.assert_allclose(found, pull * 5 + (1 - pull) * design.observation, atol=0.02)


def test_gamma_poisson():
    design = pd.DataFrame({"count": np.arange(30), "exposure": [0.5, 1, 2] * 10})
    found = estimates(bp.tasks.Poisson(), design, stats.gamma(3, scale=4))
    np.testing.assert_allclose(found, (3 + design["count"]) / (0.25 + design.exposure), rtol=5e-3)


def test_on_a_log_grid_the_mode_is_still_of_the_density_per_unit():
    design = pd.DataFrame({"count": np.arange(1, 20), "exposure": 1.0})
    task = bp.tasks.Poisson(grid=bp.Grid(window=(0.5, 30), log=True))
    found = estimates(task, design, stats.gamma(3, scale=4), "zero_one")
    np.testing.assert_allclose(found, (2 + design["count"]) / 1.25, rtol=5e-3)


def test_an_asymmetric_loss_gives_a_quantile():
    def pinball(estimate, theta):
        return np.where(theta > estimate, 3 * (theta - estimate), estimate - theta)

    found = estimates(bp.tasks.Binomial(), FLIPS, stats.beta(3, 4), pinball)
    expected = stats.beta.ppf(0.75, 3 + FLIPS.k, 4 + FLIPS.n - FLIPS.k)
    np.testing.assert_allclose(found, expected, atol=4e-3)


def lopsided(estimate, theta):
    return np.exp(4 * (estimate - theta)) - 4 * (estimate - theta)


def capped(estimate, theta):
    return 1 - np.exp(-((estimate - theta) ** 2) / 0.5)


def forgiving(estimate, theta):
    return np.maximum(np.abs(estimate - theta) - 0.02, 0) ** 2


@pytest.mark.parametrize("loss", ["absolute", reference.power_loss, lopsided])
def test_the_gradient_of_a_root_is_its_slope(loss):
    model = plain_model("binomial", bp.observers.Bayesian(loss=loss))
    responses, scope = responses_of(model, design_of(model, FLIPS), FLIPS)
    prior, rng = scope.slots["prior"].values, np.random.default_rng(0)
    total = responses.mean() @ rng.normal(size=len(FLIPS))
    function = numpy_function([prior], [total, pt.grad(total, prior)])
    at = reference.bimodal(reference.CELLS) + 0.01
    step = 1e-6 * at * rng.normal(size=100)
    rise = (function(at + step)[0] - function(at - step)[0]) / 2
    assert function(at)[1] @ step == pytest.approx(rise, rel=1e-5)


@pytest.mark.parametrize(
    "loss", ["squared", "absolute", reference.power_loss, lopsided, capped, forgiving]
)
def test_a_bimodal_prior_matches_brute_force(loss):
    found = estimates(bp.tasks.Binomial(), FLIPS, reference.bimodal, loss)
    expected = reference.coin_estimates(FLIPS, reference.bimodal, loss)
    np.testing.assert_allclose(found, expected, atol=3e-3)


def test_two_equal_modes_share_the_responses():
    design = pd.DataFrame({"n": [0] * 400, "k": 0})
    found = estimates(bp.tasks.Binomial(), design, reference.bimodal, "zero_one")
    np.testing.assert_allclose(np.abs(found - 0.5), 0.5 - 5 / 18, atol=5e-3)
    assert np.mean(found > 0.5) == pytest.approx(0.5, abs=0.08)


def test_likelihoods_that_underflow():
    design = pd.DataFrame({"n": 20_000, "k": [3, 6000, 10_001, 19_990]})
    found = estimates(bp.tasks.Binomial(), design, stats.beta(2, 2))
    np.testing.assert_allclose(found, (design.k + 2) / (design.n + 4), atol=5e-4)
    walled = estimates(bp.tasks.Binomial(), design, stats.uniform(0.4, 0.2))
    np.testing.assert_allclose(walled, [0.4, 0.4, 0.5, 0.6], atol=0.01)


def test_a_custom_likelihood_matches_its_conjugate():
    def waiting(trials, theta):
        return stats.expon.logpdf(trials[["wait"]].to_numpy(), scale=1 / theta)

    design = pd.DataFrame({"wait": np.linspace(0.1, 3, 9)})
    found = estimates(bp.tasks.Custom(waiting, grid=(0, 15)), design, stats.gamma(4, scale=0.5))
    np.testing.assert_allclose(found, 5 / (2 + design.wait), rtol=2e-3)


def test_rare_events_in_a_narrow_window():
    design = pd.DataFrame({"n": 5000, "k": np.arange(0, 40, 4)})
    found = estimates(bp.tasks.Binomial(grid=(0, 0.01)), design, stats.beta(3, 800))
    np.testing.assert_allclose(found, (design.k + 3) / 5803, atol=5e-6)  # a twentieth of a cell


def test_a_custom_likelihood_sees_unanswered_trials():
    def so_far(trials, theta):
        return stats.binom.logpmf(trials[["flip"]].cumsum(), trials[["n"]], theta)

    trials = pd.DataFrame({"flip": [1, 1, 1], "n": [1, 2, 3], "response": [0.6, np.nan, 0.7]})
    model = plain_model(bp.tasks.Custom(so_far, grid=(0, 1)))
    responses, scope = responses_of(model, design_of(model, trials), trials, np.array([0, 2]))
    found = responses.mean().eval({scope.slots["prior"].values: np.ones(100)}, mode=NUMPY_MODE)
    np.testing.assert_allclose(found, [2 / 3, 4 / 5], atol=1e-3)


@pytest.mark.parametrize("most", [40, 100])
@pytest.mark.parametrize("subject", [None, "subject"])
@pytest.mark.parametrize("loss", ["squared", "power", lambda z, theta: (z - theta) ** 2])
def test_evidence_far_out_in_the_priors_tail(loss, subject, most):
    design = pd.DataFrame(
        {"n": most, "k": [0, 1, most // 2, most - 1, most], "subject": [*"ababa"]}
    )
    model = plain_model("binomial", bp.observers.Bayesian(loss=loss), subject=subject)
    exponent = {"exponent": 2} if loss == "power" else {}
    found = model.simulate(design, prior=stats.beta(10, 40), sigma=0, seed=0, **exponent)
    np.testing.assert_allclose(found.response, (10 + design.k) / (50 + most), atol=2e-3)


@pytest.mark.parametrize("steepness", [-6, 4])
def test_a_steep_linex_loss_shifts_the_mean_by_its_closed_form(steepness):
    def linex(estimate, theta):
        return np.exp(steepness * (estimate - theta)) - steepness * (estimate - theta) - 1

    design = pd.DataFrame({"observation": np.linspace(-4, 4, 9), "sd": 0.5})
    variance = 1 / (4 + 1 / 4)
    expected = variance * (4 * design.observation - steepness / 2)
    found = estimates(bp.tasks.Gaussian(grid=bp.Grid(padding=8)), design, stats.norm(0, 2), linex)
    np.testing.assert_allclose(found, expected, atol=0.02)
