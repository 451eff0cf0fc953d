"""Fits against simulated truths and against quadrature."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesprior as bp
from tests import reference
from tests.plain import plain_model
from tests.reference import coin_trials, total_variation

pytestmark = pytest.mark.slow
SKEWED = stats.beta(3, 6)


def mean_prior(fit):
    return fit.posterior["prior"].mean(["chain", "draw"])


def apart(one, other, scale=1.0):
    return total_variation(
        one.posterior["prior"],
        lambda t: np.interp(t * scale, other.posterior["theta"], mean_prior(other)),
    )


def test_the_default_fit_recovers_a_bimodal_prior(fit):
    assert fit.check().ok
    assert total_variation(fit.posterior["prior"], reference.bimodal) < 0.08
    assert fit.summary().loc["sigma", "mean"] == pytest.approx(0.02, rel=0.15)


@pytest.mark.parametrize(
    ("prior", "loss", "noise"),
    [
        ("dirichlet", "squared", "logistic"),
        ("gp", "absolute", "laplace"),
        ("parametric", "zero_one", "gaussian"),
        (SKEWED, reference.power_loss, "gaussian"),
    ],
)
@pytest.mark.long
def test_each_prior_loss_and_noise_recovers_a_subject(prior, loss, noise):
    """benchmarks/recovery.py runs every combination."""
    trials = coin_trials(prior=SKEWED.pdf, loss=loss, noise=noise)
    fit = plain_model("binomial", bp.observers.Bayesian(prior, loss), noise).fit(
        trials, seed=1, draws=500
    )
    assert fit.check().converged
    assert total_variation(fit.posterior["prior"], SKEWED.pdf) < 0.08
    assert float(fit.posterior["sigma"].mean()) == pytest.approx(0.02, rel=0.2)


@pytest.mark.parametrize("options", [{}, {"sampler": "pymc", "cores": 1}, {"method": "laplace"}])
def test_sigma_matches_quadrature(options):
    trials = coin_trials(25, prior=SKEWED.pdf)
    model = plain_model(
        "binomial", bp.observers.Bayesian(SKEWED), bp.Noise(lapse=0, bounds=(-np.inf, np.inf))
    )
    fit = model.fit(trials, seed=1, **options)
    sigma = np.linspace(0.002, 0.1, 2000)
    residual = (trials.response - (3 + trials.k) / (9 + trials.n)).to_numpy()[:, None]
    weight = stats.norm.pdf(residual, scale=sigma).prod(axis=0) * stats.lognorm.pdf(
        sigma, 1.2, 0.001, 0.05
    )
    mean = np.average(sigma, weights=weight)
    sd = np.average((sigma - mean) ** 2, weights=weight) ** 0.5
    slack = 3 if "method" in options else 1
    assert float(fit.posterior["sigma"].mean()) == pytest.approx(mean, rel=0.015 * slack)
    assert float(fit.posterior["sigma"].std()) == pytest.approx(sd, rel=0.08 * slack)


def test_laplace_is_near_nuts_and_says_how_near(trials, recwarn):
    """Nuisance terms make the posterior far from normal, and their Pareto k then says so."""
    model = plain_model("binomial")
    quick, fit = model.fit(trials, method="laplace", seed=1), model.fit(trials, seed=1)
    assert apart(quick, fit) < 0.02
    assert "Pareto k" in str(quick.check())
    assert quick.loo().elpd == pytest.approx(fit.loo().elpd, abs=3)


def test_a_seed_fixes_the_draws_on_any_number_of_cores(coin, trials, fit):
    assert coin.fit(trials, seed=1, cores=1).posterior.equals(fit.posterior)


def test_wild_responses_are_flagged_and_leave_the_prior_alone(coin, trials, fit):
    wild = trials.copy()
    rows = wild.response.nsmallest(3).index
    wild.loc[rows, "response"] = [1.0, 0.93, 0.6]
    spoilt = coin.fit(wild, seed=1)
    assert set(spoilt.outliers().query("flagged").index) == set(rows)
    assert apart(spoilt, fit) < 0.02


def test_doubling_the_grid_changes_nothing(trials, fit):
    assert apart(fit, bp.Model(bp.tasks.Binomial(grid=200)).fit(trials, seed=2)) < 0.005


def test_padding_and_units_change_nothing():
    model = plain_model("gaussian")
    trials = model.simulate(model.example_design(seed=1), prior=stats.t(5, 0.5), sigma=0.1, seed=1)
    fit = model.fit(trials, seed=1)
    assert total_variation(fit.posterior["prior"], stats.t(5, 0.5).pdf) < 0.08
    padded = plain_model(bp.tasks.Gaussian(grid=bp.Grid(padding=10))).fit(trials, seed=2)
    assert apart(fit, padded) < 0.005
    scaled = model.fit(trials * 1000, seed=3)
    assert apart(fit, scaled, 1000) < 0.005
    for name in ("prior_mean", "prior_sd", "sigma"):
        assert scaled.summary().loc[name, "mean"] == pytest.approx(
            1000 * fit.summary().loc[name, "mean"], rel=0.01
        )


def test_noise_free_responses(coin):
    fit = coin.fit(coin_trials(sigma=0), seed=1)
    assert fit.check().converged
    assert total_variation(fit.posterior["prior"], reference.bimodal) < 0.015


def test_censoring_recovers_sigma_from_a_short_slider():
    trials = coin_trials(300, sigma=0.05)
    trials["response"] = trials.response.clip(0.3, 0.7)
    fit = plain_model("binomial", noise=bp.Noise(bounds=(0.3, 0.7))).fit(trials, seed=1)
    assert float(fit.posterior["sigma"].mean()) == pytest.approx(0.05, rel=0.15)


@pytest.mark.long
def test_rounding_bias_gain_and_sigma_by_level():
    rng = np.random.default_rng(1)
    design = reference.independent_flips(600, rng).assign(room=["quiet", "loud"] * 300)
    exact = 0.5 + 0.85 * (reference.coin_estimates(design, SKEWED.pdf) - 0.5) + 0.04
    noisy = exact + np.where(design.room == "loud", 0.05, 0.015) * rng.normal(size=600)
    noise = bp.Noise(resolution=0.05, by="room", bias=True, gain=True)
    fit = plain_model("binomial", noise=noise).fit(
        design.assign(response=(noisy * 20).round() / 20), seed=1
    )
    table = fit.summary(level=0.99)
    for name, truth in {
        "bias": 0.04,
        "gain": 0.85,
        "sigma[loud]": 0.05,
        "sigma[quiet]": 0.015,
    }.items():
        assert table.loc[name, "lower"] < truth < table.loc[name, "upper"]
        assert table.loc[name, "sd"] < truth / 5


def test_unanswered_trials_are_counted_and_keep_their_place(coin, trials):
    gappy = trials.set_axis([f"t{i}" for i in trials.index])
    gappy.loc[["t0", "t7"], "response"] = np.nan
    with pytest.warns(bp.FitWarning, match="2 of 150 trials have no response.*rows 1, 8"):
        fit = coin.fit(gappy, seed=1)
    assert list(fit.outliers().index[fit.outliers().eta.isna()]) == ["t0", "t7"]
    assert fit.trace.log_likelihood.sizes["trial"] == 148


def test_a_poor_run_tries_harder_and_otherwise_says_so(coin, trials):
    rescued = coin.fit(trials, seed=1, draws=500, target_accept=0.4)
    assert rescued.sampling.attempts > 1
    assert rescued.check().converged
    assert "Earlier attempts had" in str(rescued.check())
    assert rescued.posterior.sizes["draw"] == 500
    with pytest.warns(bp.FitWarning, match="has not converged"):
        poor = coin.fit(trials, seed=1, draws=20, retries=0)
    assert not poor.check().ok


def test_one_trial_is_enough_to_run(coin):
    fit = coin.fit(pd.DataFrame({"n": [3], "k": [1], "response": [0.4]}), seed=1)
    assert "mostly the hyperprior" in str(fit.check())


@pytest.mark.long
def test_a_real_subject_converges(real_data):
    trials = bp.read_trials(real_data("foucault2024_first6.csv")).query("subject == 1")
    assert (
        bp.Model("binomial", noise=bp.Noise(bounds=(0.1, 0.9)))
        .fit(trials, seed=1)
        .check()
        .converged
    )


@pytest.mark.long
def test_a_subject_who_nudges_a_slider_after_each_of_six_flips_converges():
    rng, rows = np.random.default_rng(1), []
    for session in range(15):
        slider, heads = 0.5, np.cumsum(rng.random(6) < rng.uniform(0.1, 0.9))
        for n, k in enumerate(heads, 1):
            moved = slider + 0.7 * ((k + 2) / (n + 4) - slider) + 0.04 * rng.normal()
            slider = slider if rng.random() < 0.2 else round(np.clip(moved, 0.1, 0.9), 3)
            rows.append({"session": session, "n": n, "k": k, "response": slider})
    model = bp.Model("binomial", noise=bp.Noise(bounds=(0.1, 0.9)))
    assert model.fit(pd.DataFrame(rows), seed=1).check().converged


def test_chains_that_have_not_mixed_are_extended_not_thrown_away(coin, trials, monkeypatch):
    monkeypatch.setattr("bayesprior.inference.sampling.convergence.MIN_ESS", np.inf)
    with pytest.warns(bp.FitWarning):
        short, longer = (coin.fit(trials, seed=1, draws=200, retries=retries) for retries in (0, 1))
    assert longer.sampling.thinning == 2
    np.testing.assert_array_equal(
        longer.posterior["sigma"][:, :100], short.posterior["sigma"][:, ::2]
    )


def waiting(trials, theta):
    return stats.expon.logpdf(trials[["wait"]].to_numpy(), scale=1 / theta)


@pytest.mark.parametrize("task", [bp.tasks.Poisson(), bp.tasks.Custom(waiting, grid=(0, 12))])
@pytest.mark.long
def test_counts_and_custom_likelihoods_recover_a_gamma_prior(task):
    rng, truth = np.random.default_rng(1), stats.gamma(4, scale=0.75)
    rate, exposure = truth.rvs(200, random_state=rng), rng.choice([0.5, 1, 3], 200)
    count, wait = rng.poisson(rate * exposure), rng.exponential(1 / rate)
    poisson = isinstance(task, bp.tasks.Poisson)
    mean = (4 + count) / (4 / 3 + exposure) if poisson else 5 / (4 / 3 + wait)
    trials = pd.DataFrame({"count": count, "exposure": exposure, "wait": wait})
    fit = plain_model(task).fit(trials.assign(response=mean + 0.1 * rng.normal(size=200)), seed=1)
    assert fit.check().ok
    assert total_variation(fit.posterior["prior"], truth.pdf) < 0.15
    assert float(fit.posterior["sigma"].mean()) == pytest.approx(0.1, rel=0.15)
