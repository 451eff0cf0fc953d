"""The prior's shape, the curves of errors, and held-out scores."""

import arviz as az
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import signal, special, stats

import bayesprior as bp
from bayesprior.analysis.curves import bias_parts, error_curves
from bayesprior.analysis.shape import Humps
from bayesprior.core.axis import Axis
from bayesprior.core.circle import CircleAxis
from tests import reference
from tests.made_up import made_up_fit, with_prior
from tests.plain import plain_model


def with_density(task, density):
    model = plain_model(task)
    fit = made_up_fit(model, model.simulate(model.example_design(30, seed=1), seed=1))
    return with_prior(fit, density(fit.axis.inside.theta))


def test_quantiles_modes_and_own_functions_match_closed_forms():
    truth, mine = stats.beta(3, 6), {"low": lambda theta, density: density[theta < 0.3].sum() / 100}
    found = with_density("binomial", truth.pdf).shape(quantiles=[0.1], functions=mine)["mean"]
    names = ["median", "quantile_0.1", "mode_1", "low", "trough_depth", "chance_of_1_hump"]
    expected = [truth.median(), truth.ppf(0.1), 2 / 7, truth.cdf(0.3), 0, 1]
    np.testing.assert_allclose(found[names], expected, atol=5e-4)
    two, theta = (
        with_density("binomial", reference.bimodal).shape()["mean"],
        np.linspace(0, 0.5, 5001),
    )
    top = theta[reference.bimodal(theta).argmax()]
    expected = [top, 1 - top, 1 - reference.bimodal(0.5) / reference.bimodal(top)]
    np.testing.assert_allclose(two[["mode_1", "mode_2", "trough_depth"]], expected, atol=2e-3)


@given(st.integers(0, 10_000))
def test_humps_are_scipys_prominent_peaks_and_turn_with_a_circle(seed):
    rng = np.random.default_rng(seed)
    curves = np.exp(rng.normal(size=(5, 6)) @ CircleAxis(0, 1, 60).fourier_basis(6)[1] / 2)
    for curve, count in zip(curves, Humps.of(curves, Axis(0, 1, 60)).count, strict=True):
        padded = np.r_[0, curve / curve.max(), 0]
        peaks, found = signal.find_peaks(padded, prominence=0.1)
        assert count == (found["prominences"] >= 0.25 * padded[peaks]).sum()
    before, after = (Humps.of(np.roll(curves, by, 1), CircleAxis(0, 60, 60)) for by in (0, 17))
    np.testing.assert_allclose((before.places + 17) % 60, after.places, atol=1e-6)


def test_a_headline_suits_the_prior():
    orientation = bp.tasks.Circular(period=180)
    cardinal = with_density(orientation, lambda x: np.exp(np.cos(np.pi * (x - 2) / 45))).findings()[
        0
    ]
    assert "two, at 2 (2 to 2) and 92 (92 to 92)" in cardinal and "mean" not in cardinal
    falling = with_density(bp.tasks.Magnitude(scaling="weber"), lambda x: x**-2.0).findings()[0]
    assert "slope of -2 (" in falling and "lower end" in falling and "a mean of" not in falling
    assert "a mean of 850 " in with_density("magnitude", stats.norm(850, 99).pdf).findings()[0]


def test_arviz_sets_the_hyperprior_against_the_posterior(fit):
    before, after = (fit.trace[group]["prior_mean"] for group in ("prior", "posterior"))
    assert float(before.mean()) == pytest.approx(0.5, abs=0.04) and before.std() > 10 * after.std()
    assert float(fit.trace.prior["sigma"].median()) == pytest.approx(0.051, rel=0.2)
    assert float((fit.trace.posterior["prior_humps"] == 2).mean()) > 0.9
    az.plot_prior_posterior(fit.trace, var_names=["prior_mean", "prior_median", "sigma"])


def test_held_out_scores_are_the_density_averaged_over_draws(trials):
    model = plain_model("binomial", bp.observers.Bayesian(stats.beta(2, 2)), bp.Noise(lapse=0))
    fit = made_up_fit(model, trials, blur=0.5)
    new = pd.DataFrame({"n": [3, 9, 4], "k": [1, 7, 2], "response": [0.4, 0.6, None]}, [7, 8, 9])
    error = (new.response - (2 + new.k) / (4 + new.n)).to_numpy(float)
    each = stats.norm.logpdf(error, scale=fit.posterior["sigma"].to_numpy().reshape(-1, 1))
    found = fit.log_predictive(new)
    assert list(found.index) == [7, 8, 9]
    np.testing.assert_allclose(found, special.logsumexp(each, 0) - np.log(len(each)), atol=1e-3)


def test_curves_show_the_data_and_a_band_that_holds_them(fit):
    found = error_curves(fit)
    errors = fit.trials.response - fit.trials.k / fit.trials.n
    assert np.average(found["mean"], weights=found["trials"]) == pytest.approx(
        errors.mean(), abs=2e-3
    )
    for name in ("mean", "sd"):
        assert found[name].between(found[f"{name}_lower"], found[f"{name}_upper"]).mean() > 0.7


def test_a_wild_response_does_not_set_a_bins_sd(trials):
    model = plain_model("gaussian", "maximum_likelihood")
    clean = model.simulate(model.example_design(200, seed=1), sigma=0.3, seed=1)
    wild = clean.assign(response=clean.response.mask(clean.index == 5, 500))
    assert error_curves(made_up_fit(model, wild))["sd"].max() < 0.6


def test_in_small_noise_the_parts_of_the_bias_are_those_of_hahn_and_wei():
    """Attraction is (log p)' / J and, for the mean, repulsion is (1 / J)'."""
    model = plain_model(bp.tasks.Circular(precision="efficient", grid=360))
    trials = pd.DataFrame({"stimulus": np.repeat(np.arange(0.0, 360, 20), 30)})
    fit = made_up_fit(model, trials.assign(response=trials.stimulus), blur=0, sensory_sigma=-2.5)
    fit = with_prior(fit, 1 + 0.4 * np.cos(np.radians(fit.axis.theta)))
    found, sd = bias_parts(fit), float(fit.posterior["sensory_sigma"].mean())
    angle = np.radians(found["stimulus"])
    precision = 1 + 0.4 * np.cos(angle)
    attraction = sd**2 / precision**2 * np.radians(-0.4 * np.sin(angle)) / precision
    np.testing.assert_allclose(found["attraction_model"], attraction, atol=0.1 * attraction.max())
    np.testing.assert_allclose(
        found["repulsion_model"], -2 * attraction, atol=0.2 * attraction.max()
    )


@pytest.mark.slow
def test_a_legend_stays_within_its_panel_and_above_the_data(study_fit):
    figure = Figure((8, 3))
    for plot, ax in zip((bp.plots.prior, bp.plots.bias), figure.subplots(1, 2), strict=True):
        box, panel = plot(study_fit, ax=ax).get_legend().get_window_extent(), ax.get_window_extent()
        assert panel.padded(1).contains(*box.min) and panel.padded(1).contains(*box.max)
        main = [line for line in ax.lines if line.get_linewidth() > 1]
        assert box.y0 > max(ax.transData.transform(x.get_xydata())[:, 1].max() for x in main)


def test_a_custom_task_names_its_axis(trials):
    def flips(table, theta):
        return stats.binom.logpmf(table[["k"]].to_numpy(), table[["n"]].to_numpy(), theta)

    fit = made_up_fit(plain_model(bp.tasks.Custom(flips, "chance of rain", grid=(0, 1))), trials)
    assert bp.plots.prior(fit).get_xlabel() == "chance of rain"
