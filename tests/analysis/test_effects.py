"""Effects of covariates, and contrasts of every parameter."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import bayesprior as bp
from bayesprior.analysis.comparison.strategies import rivals_of
from bayesprior.inference.sampling.convergence import Convergence
from bayesprior.reporting import tables
from tests import reference
from tests.made_up import made_up_fit
from tests.plain import plain_model

FORMULAS = {"prior": "group * block + score", "sigma": "group + score"}


@pytest.fixture(scope="module")
def known():
    """Its σ grows with the score and is larger in patients. Its prior depends on nothing."""
    model = plain_model("binomial", subject="subject", covariates=FORMULAS)
    trials = reference.scored_study(np.random.default_rng(1), 6, 8)
    return made_up_fit(model, trials, sigma_score=1, sigma_group=-1)


def test_effects_are_in_the_covariates_units(known):
    scores = known.trials.groupby("subject").score.first()
    sd, by_group = scores.std(ddof=0), 0.05 * np.exp(0.4 * np.array([-1, 1]) / 2**0.5)
    slope = known.effect("score").table.loc["sigma", "mean"]
    assert slope == pytest.approx(by_group.mean() * np.sinh(0.4) / sd, rel=0.02)
    ends = {"score": (scores.mean() + 2 * sd, scores.mean()), "group": "patient"}
    slope = known.effect("score", at=ends).table.loc["sigma", "mean"]
    assert slope == pytest.approx(by_group[1] * np.expm1(0.8) / (2 * sd), rel=0.02)
    groups = known.effect("group")
    assert groups.table.loc["sigma", "mean"] == pytest.approx(np.diff(by_group)[0], rel=0.02)
    assert not groups.differs and groups.table.loc["sigma", "differs"]
    assert groups.verdict.startswith("There is a change, patient less control, of +0.02")
    assert known.findings()[0] == groups.verdict
    assert "sigma" not in known.effect("group:block").table.index
    with pytest.raises(bp.InputError, match="has the effect score:block"):
        known.effect("score:block")


def test_a_subject_has_their_own_covariates_and_a_new_one_any(known):
    scores = known.trials.groupby("subject").score.first()
    x = (scores - scores.mean()) / scores.std(ddof=0) + np.resize([-1, 1], 6) / 2**0.5
    sigma = known.posterior["sigma"].mean(["chain", "draw"])
    np.testing.assert_allclose(sigma, 0.001 + 0.05 * np.exp(0.4 * x), rtol=0.02)
    assert known.posterior["prior"].dims[2:] == ("subject", "block", "theta")
    assert known.posterior["population_prior"].dims[2:] == ("group", "block", "theta")
    own = known.effect("group", subject=0).table.loc["sigma", "mean"]
    assert own == pytest.approx((float(sigma[0]) - 0.001) * np.expm1(0.4 * 2**0.5), rel=0.03)
    new = known.trials.head(2).assign(subject="new", n=40, k=20, score=[10, 30])
    low, high = known.predict(new).eval("response_upper - response_lower")
    assert high > 2 * low


@pytest.mark.slow
def test_a_saved_fit_keeps_its_effects(known, tmp_path):
    known.save(tmp_path / "fit.nc")
    loaded = bp.load(tmp_path / "fit.nc")
    assert loaded.model == known.model and loaded.design == known.design
    assert loaded.effect("score").table.equals(known.effect("score").table)
    page = bp.report(loaded, tmp_path / "report.html").read_text()
    assert page.index("The prior<") < page.index("Bias and variability") < page.index("group:block")


def test_a_file_with_covariates_gives_the_likelihoods_that_it_was_saved_with():
    fit = bp.load(Path(__file__).parents[1] / "format_2_covariates.nc")
    saved = fit.groups["log_likelihood"]["response"].to_numpy().reshape(-1, len(fit.trials))
    np.testing.assert_allclose(fit.draws_of("log_likelihood", slice(None)), saved, atol=1e-9)


def test_the_table_of_priors_labels_each_population(known):
    rows = tables.priors(known).query("whose == 'population'")
    assert (rows.groupby(["group", "block"]).size() == 100).sum() == 4


@pytest.mark.parametrize("observer", ["maximum_likelihood", {"prior": stats.beta(2, 2)}])
def test_a_rival_keeps_the_covariates_that_it_can(known, observer):
    rival = rivals_of(known.model, {"rival": observer})["rival"]
    fit = made_up_fit(rival, known.trials, sigma_group=-1)
    assert list(fit.effect("group").table.index) == ["sigma"]
    assert fit.findings()[0].startswith("There is a change, patient less control")


def test_a_summary_shows_the_population_and_only_the_conditions_that_were_met(known):
    fit = made_up_fit(plain_model("binomial", subject="subject", condition="group"), known.trials)
    assert not fit.summary().index.str.startswith("sigma[").any()
    rows = fit.summary(subjects=True).filter(regex=r"^sigma\[", axis=0).index
    assert list(rows) == [f"sigma[{i}, {['control', 'patient'][i % 2]}]" for i in range(6)]


def test_many_effects_that_show_nothing_share_a_sentence(known):
    fit = made_up_fit(known.model, known.trials, 0.5)
    (sentence,) = [each for each in fit.findings() if "no clear" in each]
    assert sentence.count(";") == 3 and "per unit of score" in sentence


def test_no_one_is_unusual_in_a_fit_that_has_not_converged(known):
    own = np.zeros((6, 13))
    own[2, :3] = 6
    odd = made_up_fit(known.model, known.trials, 0.3, prior_subject=own, prior_score=1)
    assert list(odd.unusual_subjects().query("flagged").index) == [2]
    stuck = replace(odd, sampling=replace(odd.sampling, convergence=Convergence(0, 1.5, 10.0)))
    assert not stuck.unusual_subjects()["flagged"].any()
    assert "unusual" not in " ".join(stuck.findings())


@pytest.mark.long
def test_a_planted_slope_and_interaction_are_recovered():
    planted = {"slope": 0.012, "interaction": 0.15, "sigma_slope": 0.06}
    trials = reference.scored_study(np.random.default_rng(2), **planted)
    model = plain_model("binomial", subject="subject", covariates=FORMULAS)
    fit = model.fit(trials, seed=1, draws=500, chains=2, tune=250, retries=0)
    for term, row, truth in (
        ("score", "prior_mean", 0.012),
        ("group:block", "prior_mean", 0.15),
        ("score", "sigma", 0.06 * np.exp(-3.7)),
    ):
        found = fit.effect(term, 0.99).table.loc[row]
        assert found["differs"] and found["lower"] < truth < found["upper"]
    assert not fit.effect("block", at={"group": "control"}).differs
    assert not fit.effect("group").table.loc["sigma", "differs"]
