"""Subjects, conditions and drift. benchmarks/groups.py has the error rates over many studies."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesprior as bp
from bayesprior.core.design import Factor
from tests import reference
from tests.plain import plain_model
from tests.reference import coin_group, total_variation

pytestmark = pytest.mark.slow
LOW, HIGH = stats.beta(3, 6), stats.beta(6, 3)


def group_model(**settings):
    return plain_model("binomial", subject="subject", **settings)


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(1)
    priors = {subject: reference.varied_prior(rng) for subject in range(12)}
    return priors, coin_group(priors, 30, rng)


@pytest.fixture(scope="module")
def pooled(people):
    return group_model().fit(people[1], seed=1, draws=500)


def error(fit, priors):
    return np.mean(
        [total_variation(fit.posterior["prior"].sel(subject=s), priors[s]) for s in priors]
    )


def test_pooling_beats_separate_fits_and_no_pooling_equals_them(coin, people, pooled):
    priors, trials = people
    separate = group_model(pooling="none").fit(trials, seed=1, draws=500, retries=0)
    assert error(pooled, priors) < 2 / 3 * error(separate, priors)
    assert "population_prior" not in separate.posterior
    alone = plain_model("binomial").fit(trials.query("subject == 3"), seed=1).summary()
    for name in ("prior_mean", "prior_sd", "sigma"):
        row = separate.summary().loc[f"{name}[3]"]
        assert row["mean"] == pytest.approx(alone.loc[name, "mean"], abs=0.2 * row["sd"])


def test_complete_pooling_is_one_subject(coin, people):
    together = group_model(pooling="complete").fit(people[1], seed=1)
    assert together.posterior.equals(plain_model("binomial").fit(people[1], seed=1).posterior)


def test_an_odd_subject_is_found_among_unbalanced_ones(people, pooled):
    assert not pooled.unusual_subjects().flagged.any()
    rng = np.random.default_rng(2)
    extra = [
        coin_group({50: stats.beta(8, 8).pdf}, 30, rng),
        coin_group({60: reference.bimodal}, 1, rng),
    ]
    fit = group_model().fit(pd.concat([people[1], *extra]), seed=1, draws=500)
    assert list(fit.unusual_subjects().query("flagged").index) == [50]


def test_a_new_subject_is_predicted_less_surely_than_a_known_one(pooled):
    known, new = pooled.predict(pd.DataFrame({"subject": [3, "new"], "n": 2, "k": 1})).itertuples()
    assert new.estimate_upper - new.estimate_lower > known.estimate_upper - known.estimate_lower
    assert new.estimate_lower < 0.5 < new.estimate_upper


def test_a_planted_difference_is_recovered(study_fit):
    assert study_fit.posterior["prior"].dims == ("chain", "draw", "subject", "condition", "theta")
    assert study_fit.posterior["population_prior"].dims == ("chain", "draw", "condition", "theta")
    contrast = study_fit.contrast("high", "low", level=0.99)
    assert contrast.differs
    assert contrast.moments.loc["mean", "lower"] < 1 / 3 < contrast.moments.loc["mean", "upper"]
    assert study_fit.contrast("high", "low", subject="007").moments.loc["mean", "p_positive"] == 1
    with pytest.raises(bp.InputError, match="Did you mean 'high'"):
        study_fit.contrast("hihg", "low")


def test_distances_match_closed_forms(study_fit):
    table = study_fit.distance(LOW)["mean"]
    assert table["wasserstein", "high"] == pytest.approx(1 / 3, abs=0.03)
    assert table["total_variation", "high"] == pytest.approx(LOW.cdf(0.5) - HIGH.cdf(0.5), abs=0.05)
    assert table["total_variation", "low"] < 0.2  # the posterior's own width adds to it
    stimuli = {"low": LOW.rvs(5000, random_state=1), "high": LOW.rvs(5000, random_state=2)}
    np.testing.assert_allclose(study_fit.distance(stimuli)["mean"], table, atol=0.03)
    assert len(study_fit.distance(LOW, subjects=True)) == 2 * 8 * 2


@pytest.mark.long
def test_a_noisier_group_is_not_given_another_prior():
    rng = np.random.default_rng(4)
    controls = coin_group(dict.fromkeys(range(7), LOW.pdf), 40, rng, 0.02).assign(group="control")
    patients = coin_group(dict.fromkeys(range(7, 12), LOW.pdf), 40, rng, 0.07).assign(
        group="patient"
    )
    model = group_model(condition="group", observer=bp.observers.Bayesian("dirichlet"))
    fit = model.fit(pd.concat([controls, patients]), seed=1, draws=500)
    assert not fit.contrast().differs
    assert fit.summary().loc["prior_condition_spread", "ess_bulk"] > 300
    sigma = fit.posterior["population_sigma"].mean(["chain", "draw"])
    np.testing.assert_allclose(sigma, [0.02, 0.07], rtol=0.3)


@pytest.mark.parametrize("planted", [0, 3])
@pytest.mark.long
def test_drift_is_recovered_only_where_it_is_planted(planted, tmp_path):
    rng = np.random.default_rng(5)
    steps = [stats.beta(3 + planted * t, 6 - planted * t).pdf for t in np.linspace(0, 1, 20)]
    trials = pd.concat(coin_group({0: prior}, 15, rng) for prior in steps).assign(trial=range(300))
    fit = plain_model("binomial", drift="trial").fit(trials, seed=1, draws=500, retries=0)
    change = fit.change(level=0.99)
    assert change.differs == bool(planted)
    assert change.moments.loc["mean", "mean"] == pytest.approx(0.95 * planted / 9, abs=0.05)
    distance = fit.distance(HIGH).loc["wasserstein", "mean"]
    assert distance.iloc[0] - distance.iloc[-1] == pytest.approx(0.95 * planted / 9, abs=0.05)
    assert (
        "The prior over time"
        in bp.report(fit, tmp_path / "report.html", reference=HIGH).read_text()
    )


def test_simulation_takes_values_by_level(study):
    model = group_model(condition="block")
    drawn = model.simulate(study, prior={"low": LOW, "high": HIGH}, sigma=0)
    expected = (np.where(study.block == "low", 3, 6) + study.k) / (9 + study.n)
    np.testing.assert_allclose(drawn.response, expected, atol=5e-4)


@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
@pytest.mark.parametrize("share", np.linspace(0, 1, 11))
def test_a_verdict_agrees_with_the_intervals_that_it_quotes(study_fit, level, share):
    """The difference is shrunk until it is on the edge of being found."""
    prior = study_fit.posterior["population_prior"]
    excess = (prior - prior.mean("condition")).mean(["chain", "draw"])
    posterior = study_fit.posterior.assign(population_prior=prior - share**0.2 * excess)
    found = replace(study_fit, groups={**study_fit.groups, "posterior": posterior}).contrast(
        level=level
    )
    ends = np.array(
        re.findall(r"\((\S+) to (\S+)\) in the (?:mean|SD)", found.verdict), dtype=float
    )
    assert len(ends) == 2 and (found.differs or (ends.prod(axis=1) <= 0).all())


def test_a_subject_is_known_however_their_number_is_typed():
    factor = Factor.of_labels("subject", pd.DataFrame({"id": [1.0, 2.0, 3.0]}), "id")
    for cells in ([1, "new", 3], ["1", "new", "3.0"], [1.0, 9.0, 3.0]):
        assert factor.codes(pd.DataFrame({"id": cells})).tolist() == [0, 3, 2]
