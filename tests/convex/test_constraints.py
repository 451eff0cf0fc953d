import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import bayesprior as bp
from tests import reference
from tests.reference import CELLS, bimodal, coin_trials, power_loss, total_variation

TASK = bp.tasks.Binomial(grid=100)


def squared(estimate, theta):
    return (estimate - theta) ** 2


@given(st.integers(0, 1000), st.sampled_from([0, 0.03]))
@settings(max_examples=6)
def test_the_literal_slack_is_that_of_every_constraint(seed, sigma):
    trials = coin_trials(30, seed, sigma=sigma)
    expected = reference.slack_with_every_constraint(trials, power_loss)
    found = bp.convex.max_slack(TASK, trials, power_loss, literal=True)
    assert found.slack == pytest.approx(expected, rel=1e-4, abs=1e-9)


@pytest.mark.parametrize("loss", ["squared", "absolute", "zero_one", power_loss])
@pytest.mark.slow
def test_an_optimal_subject_has_slack(loss):
    found = bp.convex.max_slack(TASK, coin_trials(sigma=0, loss=loss), loss)
    assert found.optimal and found.slack >= 0
    allowed = bp.convex.feasible(TASK, found.trials, loss, ranges=False)
    assert total_variation(allowed.prior, bimodal) < 0.15


def test_the_slack_of_two_answers_to_one_stimulus_is_in_closed_form():
    """With the mean at 0.505, each answer is 0.1 from it and loses 0.1² more than 0.505 does."""
    trials = pd.DataFrame({"n": [9, 4, 4], "k": [0, 2, 2], "response": [np.nan, 0.405, 0.605]})
    found = bp.convex.max_slack(TASK, trials)
    assert found.slack == pytest.approx(-0.01, rel=1e-2)
    assert list(found.binding.index) == [1, 2]
    assert "No prior makes" in found.verdict and "rows 2, 3" in found.verdict


def test_mass_cannot_hide_from_a_fair_coin():
    rng = np.random.default_rng(0)
    n = rng.integers(30, 41, 100)
    fair = pd.DataFrame({"n": n, "k": rng.binomial(n, 0.5)})
    contrary = fair.assign(response=1 - fair.k / fair.n)
    assert bp.convex.max_slack(TASK, contrary).slack < -0.01
    assert bp.convex.max_slack(TASK, reference.coin_subject(fair, bimodal, 0, rng)).slack >= 0
    assert "hides its mass" in bp.convex.max_slack(TASK, contrary, literal=True).verdict
    refused = bp.convex.feasible(TASK, contrary)
    assert not refused.optimal and refused.prior is None


@pytest.mark.parametrize("program", ["least_squares", "feasible", "max_slack", "soft"])
@pytest.mark.slow
def test_mass_stays_out_of_the_padding(program):
    rng = np.random.default_rng(1)
    trials = pd.DataFrame({"observation": rng.uniform(-3, 3, 100), "sd": rng.choice([0.5, 1], 100)})
    trials["response"] = trials.observation * 4 / (4 + trials.sd**2)
    if program in ("least_squares", "soft"):
        trials["response"] += 0.05 * rng.normal(size=100)
    found = getattr(bp.convex, program)("gaussian", trials)
    assert found.outside < 0.1
    assert total_variation(found.prior, stats.norm(0, 2).pdf) < 0.1


@pytest.mark.parametrize(
    ("regulariser", "objective"),
    [
        ("entropy", lambda p: cp.sum(cp.entr(p))),
        ("smoothness", lambda p: -1e4 * cp.sum_squares(cp.diff(p))),
        (lambda p: cp.sum(cp.sqrt(p)), lambda p: cp.sum(cp.sqrt(p))),
    ],
)
def test_regularisers_match_a_program_with_every_constraint(regulariser, objective):
    trials, mass = coin_trials(12, sigma=0), cp.Variable(100, nonneg=True)
    limits = [1000 * reference.every_constraint(trials, squared) @ mass <= 0, cp.sum(mass) == 1]
    cp.Problem(cp.Maximize(objective(mass)), limits).solve(cp.CLARABEL)
    found = bp.convex.feasible(TASK, trials, regulariser=regulariser, ranges=False)
    np.testing.assert_allclose(found.prior, 100 * mass.value, atol=0.02)


@pytest.mark.slow
def test_ranges_match_linear_programs():
    trials = coin_trials(12, sigma=0)
    found, rows = bp.convex.feasible(TASK, trials), reference.every_constraint(trials, squared)
    mass, weights = cp.Variable(100, nonneg=True), cp.Parameter(100)
    limits = [rows / np.abs(rows).max(axis=1, keepdims=True) @ mass <= 0, cp.sum(mass) == 1]
    program = cp.Problem(cp.Minimize(weights @ mass), limits)
    for cell in (10, 30, 50):
        for sign, ours in ((1, found.lowest), (-1, found.highest)):
            weights.value = sign * np.eye(100)[cell]
            assert ours[cell] == pytest.approx(100 * sign * program.solve(cp.CLARABEL), abs=0.05)
    assert ((found.lowest <= bimodal(CELLS)) & (bimodal(CELLS) <= found.highest)).all()


def test_an_unbounded_regulariser_is_a_result_and_a_convex_one_an_error():
    trials = coin_trials(12, sigma=0)
    found = bp.convex.feasible(TASK, trials, regulariser=cp.sum, mass_penalty=0)
    assert found.prior is None and "without limit" in found.verdict
    improper = bp.convex.feasible(TASK, trials, regulariser=cp.sum, mass_penalty=0.5, ranges=False)
    assert improper.mass.sum() == pytest.approx(2, rel=1e-3)
    with pytest.raises(bp.InputError, match="concave"):
        bp.convex.feasible(TASK, trials, regulariser=cp.sum_squares)


def test_two_classes_bound_the_prior_odds():
    def evidence(trials, theta):
        return stats.norm.logpdf(trials[["x"]].to_numpy(), theta)

    task = bp.tasks.Custom(evidence, grid=bp.Grid(2, (-0.5, 1.5)))
    trials = pd.DataFrame({"x": [0.2, 1.5, 1.7, 3], "response": [0, 0, 1, 1]})
    least = bp.convex.ratios(task, trials)
    assert least.sel(answer=0, theta=1) == pytest.approx(np.exp(1.0))
    assert least.sel(answer=1, theta=0) == pytest.approx(np.exp(-1.2))
    found = bp.convex.feasible(task, trials, "zero_one")
    np.testing.assert_allclose([found.lowest[0], found.highest[0]], stats.logistic.cdf([1, 1.2]))


def test_soft_tends_to_the_hard_solution():
    trials = coin_trials(30, sigma=0)
    hard = bp.convex.feasible(TASK, trials, ranges=False).mass
    gaps = [
        np.abs(bp.convex.soft(TASK, trials, sigma=s).mass - hard).sum() / 2
        for s in (1e-3, 1e-5, 1e-8)
    ]
    assert gaps == sorted(gaps, reverse=True) and gaps[-1] < 0.002


def test_soft_measures_suboptimality_and_finds_the_worst_trial():
    quiet, noisy = (bp.convex.soft(TASK, coin_trials(sigma=s)) for s in (0.01, 0.04))
    assert noisy.sigma / quiet.sigma == pytest.approx(16, rel=0.4)  # the loss is squared
    trials = coin_trials()
    trials.loc[7, "response"] += 0.2
    found = bp.convex.soft(TASK, trials)
    estimate = reference.coin_estimates(trials, lambda t: np.interp(t, CELLS, found.prior))
    assert found.eta.idxmax() == 7
    assert found.eta[7] * found.sigma == pytest.approx(
        (trials.response[7] - estimate[7]) ** 2, 0.02
    )
