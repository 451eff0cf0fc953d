import cvxpy as cp
import numpy as np
import pytest
from scipy import stats

import bayesprior as bp
from tests import reference
from tests.reference import CELLS, bimodal, coin_trials, total_variation

TASK = bp.tasks.Binomial(grid=100)
PAPER = {"smoothness": 1e-7, "literal": True}
SLOPE = np.diff(np.eye(100), axis=0) * 100**1.5


def paper_rows(trials, pull=np.asarray):
    likelihood = stats.binom.pmf(trials[["k"]], trials[["n"]], CELLS)
    return likelihood * pull(CELLS - trials[["response"]].to_numpy())


def running(seed, sigma):
    rng = np.random.default_rng(seed)
    return reference.coin_subject(reference.one_coin(150, rng), bimodal, sigma, rng)


def test_the_literal_form_is_the_papers(trials):
    found = bp.convex.least_squares(TASK, trials, **PAPER)
    np.testing.assert_allclose(found.prior, reference.paper_least_squares(trials), atol=1e-4)


def test_the_median_and_an_improper_prior_match_a_general_solver():
    trials, mass = coin_trials(loss="absolute"), cp.Variable(100, nonneg=True)
    rows = paper_rows(trials, lambda error: np.clip(200 * error, -1, 1))
    cost = cp.sum_squares(rows @ mass) + 1e-3 * cp.sum_squares(SLOPE @ mass)
    cp.Problem(cp.Minimize(cost + 0.1 * (cp.sum(mass) - 1) ** 2)).solve(cp.CLARABEL)
    found = bp.convex.least_squares(TASK, trials, "absolute", 1e-3, mass_penalty=0.1, literal=True)
    assert mass.value.sum() < 0.9
    np.testing.assert_allclose(found.prior, 100 * mass.value, atol=2e-3)


def test_laplace_noise_matches_a_general_solver(trials):
    found = bp.convex.least_squares(TASK, trials, noise="laplace", smoothness=1e-5, literal=True)
    rows, mass = paper_rows(trials), cp.Variable(100, nonneg=True)
    sigma = np.sqrt(np.mean((rows @ found.mass) ** 2))
    cost = np.sqrt(8) / sigma * cp.norm1(rows @ mass) + 1e-5 / sigma**2 * cp.sum_squares(
        SLOPE @ mass
    )
    cp.Problem(cp.Minimize(cost), [cp.sum(mass) == 1]).solve(cp.CLARABEL)
    assert np.abs(found.mass - mass.value).sum() / 2 < 0.01


@pytest.mark.parametrize(
    ("make", "sigma", "most"),
    [
        (running, 0, 0.073),
        (running, 0.02, 0.345 * 2 / 3),
        (lambda seed, sigma: coin_trials(seed=seed, sigma=sigma), 0, 0.009),
        (lambda seed, sigma: coin_trials(seed=seed, sigma=sigma), 0.02, 0.072 * 2 / 3),
    ],
)
@pytest.mark.slow
def test_the_default_beats_the_papers_fixed_smoothness(make, sigma, most):
    found = [bp.convex.least_squares(TASK, make(seed, sigma)) for seed in range(10)]
    assert np.median([total_variation(each.prior, bimodal) for each in found]) <= most
    assert np.mean([each.sigma for each in found]) == pytest.approx(sigma, abs=0.002)


def test_likelihoods_that_underflow():
    n = np.tile([5, 20, 4000], 20)
    k = np.random.default_rng(0).binomial(n, np.linspace(0.05, 0.95, 60))
    trials = coin_trials(60).assign(n=n, k=k, response=(k + 3) / (n + 9))
    for program in (bp.convex.least_squares, bp.convex.max_slack):
        found = program(bp.tasks.Binomial(grid=200), trials)
        assert total_variation(found.prior, stats.beta(3, 6).pdf) < 0.08
    assert found.optimal


@pytest.mark.parametrize("method", ["importance", "laplace"])
def test_error_bars_far_from_zero_are_the_gaussians(method):
    trials = coin_trials(prior=np.ones_like)
    found = bp.convex.least_squares(TASK, trials, smoothness=1e-3, literal=True)
    barred, rows = bp.convex.error_bars(found, method), paper_rows(trials)
    precision = (rows.T @ rows + 1e-3 * SLOPE.T @ SLOPE) / found.sigma**2 + 1e12
    assert barred.bars == method
    np.testing.assert_allclose(barred.se, 100 * np.sqrt(np.diag(np.linalg.inv(precision))), 0.06)


def test_collapsed_weights_give_way_to_nuts_which_matches_rejection_sampling():
    task, trials = (
        bp.tasks.Binomial(grid=12),
        coin_trials(25, sigma=0.05).assign(n=lambda t: t.n % 4),
    )
    trials = reference.coin_subject(
        trials.assign(k=trials.k % (trials.n + 1)),
        stats.beta(2, 4).pdf,
        0.03,
        np.random.default_rng(0),
    )
    found = bp.convex.least_squares(task, trials, smoothness=1e-5, literal=True)
    barred, theta = bp.convex.error_bars(found), found.prior["theta"].to_numpy()
    assert barred.bars == "nuts"

    rows = stats.binom.pmf(trials[["k"]], trials[["n"]], theta) * (
        theta - trials[["response"]].to_numpy()
    )
    slope = np.diff(np.eye(12), axis=0) * 12**1.5
    covariance = np.linalg.inv((rows.T @ rows + 1e-5 * slope.T @ slope) / found.sigma**2 + 1e8)
    draws = np.random.default_rng(0).multivariate_normal(
        1e8 * covariance.sum(axis=1), covariance, 2_000_000
    )
    kept = draws[(draws > 0).all(axis=1)]
    assert len(kept) > 200
    np.testing.assert_allclose(barred.se, 12 * kept.std(axis=0), rtol=0.25)


def test_an_estimate_saves_plots_and_reports(trials, tmp_path):
    gappy = trials.assign(response=trials.response.mask(trials.index == 3))
    found = bp.convex.error_bars(bp.convex.least_squares("binomial", gappy), "laplace")
    found.save(tmp_path / "estimate.nc")
    back = bp.load(tmp_path / "estimate.nc")
    assert (back.verdict, back.sigma, back.model.task) == (
        found.verdict,
        found.sigma,
        found.model.task,
    )
    assert back.prior.equals(found.prior) and back.se.equals(found.se)
    assert list(back.eta.index[back.eta.isna()]) == [3]
    np.testing.assert_array_equal(bp.plots.prior(back).lines[0].get_ydata(), found.prior)
    assert "1 of 150 trials have no response" in bp.report(back, tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": "zero_one"}, "use soft"),
        ({"smoothness": -1}, "above 0"),
        ({"task": "magnitude"}, "evidence is recorded"),
        ({"response": "answer"}, "no column 'answer'"),
        ({"noise": bp.Noise(bias=True)}, "no bias"),
    ],
)
def test_bad_input(trials, settings, message):
    with pytest.raises(bp.InputError, match=message):
        bp.convex.least_squares(**{"task": TASK, "trials": trials} | settings)
