"""Comparing strategies. benchmarks/strategies.py has the confusion matrix."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

import bayesprior as bp
from bayesprior.analysis.comparison import held_out
from bayesprior.analysis.comparison.frequencies import frequencies
from tests import reference
from tests.made_up import made_up_fit
from tests.plain import plain_model

pytestmark = pytest.mark.slow


@bp.part
class Broken(bp.observers.Observer):
    def estimates(self, task, scope):
        raise ZeroDivisionError("oops")


def test_the_true_strategy_wins_and_a_failure_loses_nothing(trials, tmp_path):
    strategies = {"bayes": "bayesian", "counting": "maximum_likelihood", "<b>": Broken()}
    with pytest.warns(bp.FitWarning, match="oops"):
        result = plain_model("binomial").compare(trials, strategies, seed=1)
    assert result.tied == ["bayes"]
    assert not result.misfit
    assert "best predicted by bayes" in result.verdict
    assert result.table.loc["bayes", "elpd"] == pytest.approx(
        result.fits["bayes"].loo().elpd, abs=0.5
    )
    page = bp.report(result, tmp_path / "report.html").read_text()
    assert "Failed to fit: &lt;b&gt;" in page
    assert "Where the strategies miss" in page


@pytest.mark.long
def test_the_true_strategy_wins_with_the_default_terms(coin, trials):
    assert coin.compare(trials, ["bayesian", "maximum_likelihood"], seed=1).tied == ["bayesian"]


def test_the_best_can_still_be_wrong(trials):
    result = plain_model("binomial").compare(trials, ["maximum_likelihood", "constant"], seed=1)
    assert "maximum_likelihood is the best of these and still wrong" in result.verdict


def test_a_gaussian_prior_at_one_noise_level_cannot_be_told_from_shrinkage():
    model = plain_model(bp.tasks.Gaussian(sd=1.0))
    trials = model.simulate(
        model.example_design(seed=1), prior=stats.norm(0.5, 1.5), sigma=0.2, seed=1
    )
    result = model.compare(trials, ["bayesian", "shrinkage", "maximum_likelihood"], seed=1)
    assert set(result.tied) == {"bayesian", "shrinkage"}
    assert "cannot tell apart" in result.verdict


@pytest.mark.parametrize("most_k", [0.7, -np.inf])
def test_sequences_left_out_match_quadrature_by_psis_and_by_refits(monkeypatch, most_k):
    monkeypatch.setattr(held_out, "MAX_PARETO_K", most_k)
    rng = np.random.default_rng(1)
    trials = pd.DataFrame({"observation": rng.normal(size=40), "run": np.arange(40) // 8})
    trials["response"] = trials.observation + 0.3 * rng.normal(size=40)
    fit = plain_model(
        bp.tasks.Gaussian(sd=1.0), "maximum_likelihood", bp.Noise(lapse=0), sequence="run"
    ).fit(trials, seed=1)
    scores = held_out.held_out(
        {"": fit}, held_out.units_of(fit, "sequence"), "sequence", bp.Executor(1)
    )[""]
    assert scores["refitted"].all() == (most_k < 0)

    span, sigma = fit.design.axis.span, np.linspace(0.05, 1.5, 3000)
    each = stats.norm.pdf((trials.response - trials.observation).to_numpy()[:, None], scale=sigma)
    weight = stats.lognorm.pdf(sigma, 1.2, 0.001 * span, 0.05 * span)
    whole, *rest = (
        integrate.simpson(weight * each[trials.run != run].prod(axis=0)) for run in range(-1, 5)
    )
    np.testing.assert_allclose(scores["elpd"], np.log(whole / np.array(rest)), atol=0.06)


def test_fits_that_are_not_comparable(coin, trials, fit):
    with pytest.raises(bp.InputError, match="different trials"):
        bp.compare({"a": fit, "b": made_up_fit(coin, trials.head(100))})
    wider = made_up_fit(plain_model("binomial", noise=bp.Noise(bounds=(-1, 2))), trials)
    with pytest.raises(bp.InputError, match="bounds or resolution"):
        bp.compare({"a": fit, "b": wider})
    with pytest.raises(bp.InputError, match=r"subject=\)"):
        bp.compare({"a": fit, "b": fit}, by="subject")


@pytest.mark.long
def test_each_subjects_strategy_and_their_frequencies():
    rng = np.random.default_rng(1)
    trials = reference.coin_group(dict.fromkeys("abcdef", stats.beta(4, 4).pdf), 40, rng, 0.02)
    counters = trials.subject > "d"
    trials.loc[counters, "response"] = (trials.k / trials.n + 0.02 * rng.normal(size=240)).clip(
        0, 1
    )
    strategies = {
        "ideal": bp.observers.Bayesian(stats.beta(4, 4)),
        "counting": "maximum_likelihood",
    }
    result = plain_model("binomial", subject="subject").compare(trials, strategies, seed=1)
    assert result.subjects["best"].tolist() == ["ideal"] * 4 + ["counting"] * 2
    assert result.frequencies.loc["ideal", "frequency"] == pytest.approx(5 / 8, abs=0.02)
    assert result.frequencies.loc["ideal", "exceedance"] == pytest.approx(
        stats.beta(5, 3).sf(0.5), abs=0.04
    )


def test_subjects_who_show_nothing_leave_the_frequencies_even():
    table = frequencies(pd.DataFrame(0.0, range(6), ["a", "b"]), seed=1)
    np.testing.assert_allclose(table[["frequency", "exceedance"]], 0.5, atol=0.05)


def test_subjects_left_out_match_quadrature():
    """Each subject has just a log σ, which is the population's plus a normal effect."""
    rng = np.random.default_rng(1)
    trials = pd.DataFrame({"observation": rng.normal(size=480), "who": np.arange(480) // 60})
    error = 0.3 * rng.lognormal(0, 0.5, 8)[trials.who] * rng.normal(size=480)
    model = plain_model(
        bp.tasks.Gaussian(sd=1.0), "maximum_likelihood", bp.Noise(lapse=0), subject="who"
    )
    fit = model.fit(trials.assign(response=trials.observation + error), seed=1)
    ours = bp.compare({"a": fit, "b": fit}, by="subject").pointwise["a"]

    span, own = fit.design.axis.span, np.linspace(-4, 2, 600)
    each = (
        stats.norm.logpdf(error[:, None], scale=0.001 * span + np.exp(own))
        .reshape(8, 60, -1)
        .sum(1)
    )
    centre, spread = np.meshgrid(np.linspace(-4, 2, 150), np.geomspace(0.03, 5, 100))
    effect = stats.norm.pdf(own, centre[..., None], spread[..., None]) * (own[1] - own[0])
    subjects = np.log(effect @ np.exp(each).T + 1e-300)
    joint = (
        subjects.sum(-1)
        + stats.norm.logpdf(centre, np.log(0.05 * span), 1.2)
        + stats.norm.logpdf(np.log(spread), np.log(0.4), 0.9)
    )
    expected = [
        special.logsumexp(joint) - special.logsumexp(joint - subjects[..., s]) for s in range(8)
    ]
    np.testing.assert_allclose(ours, expected, atol=0.15)
