"""The trace, as ArviZ and its users meet it."""

import arviz as az
import numpy as np
import pytest
from matplotlib import pyplot
from scipy import stats

from bayesprior.fit.result import Result
from tests import reference
from tests.made_up import made_up_fit


def test_names_and_dimensions(fit):
    assert fit.trace.posterior["prior"].dims == ("chain", "draw", "theta")
    assert fit.trace.posterior["sigma"].shape == (4, 1000)
    np.testing.assert_allclose(fit.trace.posterior["prior"].sum("theta") * 0.01, 1)


def test_per_trial_draws_match_a_plain_calculation(fit, trials):
    draw = fit.posterior.isel(chain=2, draw=17)
    theta, sigma, lapse = (draw[name].to_numpy() for name in ("theta", "sigma", "lapse_rate"))
    terms = {name: float(each) for name, each in draw.items() if not each.ndim}
    likelihood = stats.binom.pmf(trials[["k"]], trials[["n"]], theta) ** terms["likelihood_power"]
    belief = likelihood * draw["prior"].to_numpy()
    estimate = belief @ theta / belief.sum(axis=1)
    estimate += terms["stimulus_pull"] * (np.r_[0.5, fit.history.stimulus[:-1]] - estimate)
    estimate = 0.5 + terms["gain"] * (estimate - 0.5) + terms["bias"]
    estimate += terms["response_pull"] * (trials.response.shift(fill_value=0.5) - estimate)
    eta = (trials.response - estimate) / sigma
    np.testing.assert_allclose(fit.history.stimulus, trials.k / trials.n, atol=0.01)
    np.testing.assert_allclose(fit.trace.scores["eta"][2, 17], eta)
    expected = np.log((1 - lapse) * stats.norm.pdf(eta) / sigma + lapse / 1.1)
    np.testing.assert_allclose(fit.trace.log_likelihood["response"][2, 17], expected)


def test_arviz_takes_the_trace_as_it_is(fit):
    assert "sigma" in az.summary(fit.trace).index
    whole = az.loo(fit.trace, pointwise=True)
    assert fit.loo().elpd == pytest.approx(whole.elpd, abs=0.05)
    assert fit.loo().se == pytest.approx(whole.se, rel=1e-3)
    az.plot_trace(fit.trace, var_names=["sigma"])
    az.plot_rank(fit.trace, var_names=["sigma"])
    az.plot_ppc_dist(fit.trace)
    pyplot.close("all")


def test_large_draws_are_computed_only_where_read_and_agree_across_slices(coin, monkeypatch):
    asked, compute = [], Result.draws_of
    monkeypatch.setattr(Result, "draws_of", lambda *a: asked.append(a[2]) or compute(*a))
    fit = made_up_fit(coin, reference.coin_trials(1200), draws=600)
    predictive = fit.trace.posterior_predictive["response"]
    assert "trial: 1200" in repr(fit.trace)
    assert not asked
    corner = predictive[1, 5:9, [1100, 1001]].to_numpy()
    assert asked == [slice(1000, 1500)]
    np.testing.assert_array_equal(predictive.to_numpy()[1, 5:9][:, [1100, 1001]], corner)
