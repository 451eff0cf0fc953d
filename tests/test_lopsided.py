"""A loss under which overshooting costs more, or less."""

import numpy as np
import pytest
from scipy import stats

import bayesprior as bp
from bayesprior.analysis.nuisance import trades_off
from tests import asked, known, people, reference


@pytest.mark.parametrize("cost", [0.2, 1, 6])
@pytest.mark.parametrize(("error", "power"), [("squared", 2), ("absolute", 1)])
def test_the_estimate_minimises_the_loss(error, power, cost):
    def loss(estimate, theta):
        return np.where(estimate > theta, cost, 1) * np.abs(estimate - theta) ** power

    trials = reference.coin_trials(40)
    model = bp.Model("binomial", {"loss": bp.losses.Lopsided(error)}, nuisance="none")
    found = known.estimates(model, trials, prior=reference.bimodal, sigma=1, overshoot_cost=cost)
    expected = reference.coin_estimates(trials, reference.bimodal, loss)
    np.testing.assert_allclose(found, expected, atol=0.001)


def test_with_a_hidden_measurement_it_matches_brute_force():
    prior = reference.SKEWED_DURATIONS.pdf
    trials = asked.timing(prior, np.random.default_rng(0), 1500, cost=3)
    model = bp.Model(bp.tasks.Magnitude(scaling="weber"), {"loss": "lopsided"}, nuisance="none")
    truth = {"prior": prior, "sensory_sigma": 0.13, "sigma": 25, "overshoot_cost": 3}
    assert stats.kstest(known.scored("eta", model, trials, **truth), "norm").pvalue > 0.005


def test_an_angle_cannot_be_overshot(no_compiling):
    model = bp.Model("circular", {"loss": "lopsided"})
    with pytest.raises(bp.InputError, match="cannot be overshot"):
        model.fit(model.example_design(20).assign(response=10))


@pytest.mark.long
@pytest.mark.parametrize(("nuisance", "least"), [("none", 1), ("auto", 0)])
def test_the_cost_and_the_prior_are_recovered(nuisance, least):
    """A shift does nearly what the cost does, so allowing for one may leave equal costs open."""
    trials = asked.coin(reference.bimodal, np.random.default_rng(1), cost=3)
    model = bp.Model("binomial", {"loss": "lopsided"}, nuisance=nuisance)
    fit = model.fit(trials, seed=1, chains=2, draws=300, tune=200, retries=0)
    lower, upper = fit.summary().loc["overshoot_cost", ["lower", "upper"]]
    assert least < lower < 3 < upper
    assert people.recovery(fit, reference.bimodal)[0] < 0.1


@pytest.mark.long
def test_one_level_of_noise_cannot_tell_it_and_the_headline_says_so():
    prior = stats.norm(850, 130).pdf
    trials = asked.timing(prior, np.random.default_rng(1), cost=3)
    model = bp.Model(bp.tasks.Magnitude(scaling="weber"), {"loss": "lopsided"})
    fit = model.fit(trials, seed=1, chains=2, draws=300, tune=200, retries=0)
    assert people.recovery(fit, prior)[1] > 0.8
    assert "cost of overshooting looks much like" in " ".join(fit.findings())


def test_a_trade_among_three_is_seen_though_no_pair_shows_it():
    cost, shift, other, slack = np.random.default_rng(0).normal(size=(4, 2000))
    place = 0.3 * cost - shift + 0.05 * slack
    assert abs(np.corrcoef([cost, place, shift])[0, 1:]).max() < 0.35
    assert trades_off(cost, place, shift).all()
    assert trades_off(cost, other, cost + 0.3 * slack).tolist() == [False, True]
    assert not trades_off(cost, other, shift, np.ones(2000)).any()
