"""Reports of uncertainty: quantiles and chances, alone or about one measurement."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayesprior as bp
from bayesprior.fit.fitting import prepare
from bayesprior.model.record import history_of
from tests import asked, known, people
from tests.made_up import made_up_fit
from tests.people import Habits
from tests.reference import DURATIONS, SKEWED_DURATIONS

COIN = bp.Model("binomial", questions="asked")
TIMING = bp.Model(bp.tasks.Magnitude(scaling="weber"), questions="asked")
EVERY_KIND = (*asked.INTERVAL, ("above", 850))
TRUTH = {"prior": SKEWED_DURATIONS.pdf, "sensory_sigma": 0.13, "sigma": 25}


def timing(size, seed=0, **how):
    return asked.timing(SKEWED_DURATIONS.pdf, np.random.default_rng(seed), size, **how)


@pytest.mark.parametrize("confidence", [1, 1.7])
def test_answers_match_the_beta_distribution(confidence):
    questions = (*asked.INTERVAL, ("above", 0.4))
    trials = asked.coin(np.ones_like, np.random.default_rng(0), 30, questions)
    truth = {"prior": stats.beta(3, 5), "sigma": 0.02, "chance_sigma": 0.05}
    found = known.estimates(COIN, trials, confidence=confidence, **truth)
    belief = stats.beta(3 + trials.k, 5 + trials.n - trials.k)
    expected = np.select(
        [trials.asked == "estimate", trials.asked == "quantile"],
        [belief.mean(), belief.ppf(special.expit(special.logit(trials.level) / confidence))],
        special.expit(confidence * special.logit(belief.sf(0.4))),
    )
    np.testing.assert_allclose(found, expected, atol=0.003)


@pytest.mark.parametrize("sigma", [8, 40])
def test_a_trials_reports_have_the_joint_likelihood_of_brute_force(sigma):
    trials = timing(60, questions=EVERY_KIND, sigma=sigma)
    seen = np.linspace(np.log(250), np.log(2200), 2500)
    belief = stats.norm.pdf(seen[:, None], np.log(DURATIONS), 0.13) * TRUTH["prior"](DURATIONS)
    ideal = np.array([asked.read_out(belief, DURATIONS, *each) for each in EVERY_KIND])
    given = trials.response.to_numpy().reshape(-1, 4, 1)
    noise = stats.norm(ideal, np.array([[sigma]] * 3 + [[0.05]]))
    each = np.select([given == 0, given == 1], [noise.cdf(0), noise.sf(1)], noise.pdf(given))
    weights = stats.norm.pdf(seen, np.log(trials.stimulus.to_numpy()[::4, None]), 0.13)
    expected = np.log((weights * each.prod(axis=1)).sum(axis=1) / weights.sum(axis=1))

    def joint(model):
        found = known.scored("log_likelihood", model, trials, **truth)
        return found.reshape(-1, 4).sum(axis=1)

    model, truth = replace(TIMING, nuisance="none"), TRUTH | {"sigma": sigma, "chance_sigma": 0.05}
    # What error there is comes from the table of beliefs, so a finer grid removes it.
    assert abs((joint(model) - expected).mean()) < 0.02
    fine = replace(model, task=replace(model.task, grid=256))
    assert np.abs(joint(fine) - expected).mean() < 0.02
    apart = replace(model, questions=bp.Questions(trial=None))
    assert (expected - joint(apart)).mean() > 1


def test_scores_are_independent_normals_despite_habits():
    habits = Habits(shift=30, gain=0.9, pivot=0, rounding=((25, 0.5),))
    trials = timing(1000, questions=asked.INTERVAL, habits=habits, confidence=1.3, sigma=20)
    model = replace(TIMING, nuisance=["bias", "gain", "heaping", "confidence"])
    middle = prepare(model, trials)[0].axis.middle
    truth = TRUTH | {"sigma": 20, "gain": 0.9, "bias": 30 - 0.1 * middle, "heaping_on_25": 0.5}
    eta = known.scored("eta", model, trials, confidence=1.3, **truth).reshape(-1, 3)
    np.testing.assert_allclose(eta.mean(axis=0), 0, atol=0.1)
    np.testing.assert_allclose(np.cov(eta.T), np.eye(3), atol=0.15)


def test_simulated_reports_share_a_measurement():
    ours = TIMING.simulate(TIMING.example_design(1500, seed=1), seed=1, **TRUTH)
    theirs = timing(1500, questions=asked.INTERVAL)

    def covariance(trials):
        apart = trials.response - trials.groupby(["stimulus", trials.index % 3]).response.transform(
            "mean"
        )
        return np.cov(apart.to_numpy().reshape(-1, 3).T)

    np.testing.assert_allclose(covariance(ours), covariance(theirs), rtol=0.15)


def test_the_order_of_rows_within_the_table_does_not_matter():
    trials, model = timing(40, questions=asked.INTERVAL), replace(TIMING, nuisance="none")
    melted = trials.sort_values(["asked", "level"], ignore_index=True)
    totals = [known.scored("log_likelihood", model, x, **TRUTH).sum() for x in (trials, melted)]
    assert totals[0] == pytest.approx(totals[1])


def test_a_response_leans_on_the_last_answer_to_its_own_question():
    trials = timing(30, questions=EVERY_KIND)
    previous = history_of(TIMING, prepare(TIMING, trials)[0], trials).previous
    assert previous[4:8].tolist() == [0, 1, 2, -1]


@pytest.mark.parametrize(
    ("row", "column", "value", "message"),
    [
        (6, "response", 100, r"out of order .* in rows 6 .*, 7 \(100.0\)"),
        (1, "level", 10, r"'level' is not between 0 and 1 in row 2 \(10.0\)"),
        (1, "level", 0, "'level' is not between 0 and 1 in row 2"),
        (2, "level", np.nan, "'level' is empty in row 3"),
        (0, "asked", "interval", r"is not one of .* in row 1 \('interval'\)"),
        (2, "asked", "", "'asked' is empty beside a level in row 3"),
        (3, "response", 80, r"outside 0 to 1 in row 4 .* not a percentage"),
        (7, "probe", 0.85, "The probe in row 8 is outside"),
        (1, "stimulus", 640, "'trial' is that of an earlier row with another stimulus in rows 2"),
    ],
)
def test_impossible_input_is_refused_by_row(row, column, value, message, no_compiling):
    trials = timing(20, questions=EVERY_KIND)
    trials.loc[row, column] = value
    with pytest.raises(bp.InputError, match=message):
        TIMING.fit(trials)


def test_questions_need_a_line_and_a_column_of_trials(no_compiling):
    with pytest.raises(bp.InputError, match="values on a line"):
        bp.Model("circular", questions="asked")
    with pytest.raises(bp.InputError, match="which rows are about the same presentation"):
        TIMING.fit(timing(20).drop(columns="trial"))


def test_chances_alone_have_no_parameters_of_estimates():
    fit = made_up_fit(TIMING, timing(40, questions=EVERY_KIND[3:]))
    assert {"chance_sigma", "confidence"} <= set(fit.posterior)
    assert not {"sigma", "bias", "gain"} & set(fit.posterior)
    assert fit.predict().response_upper.max() <= 1


def test_a_rival_with_no_belief_is_as_unsure_as_its_evidence():
    trials = pd.DataFrame({"observation": [0, 0, 1], "sd": 2, "response": 0.5, "trial": range(3)})
    trials = trials.assign(asked=["", "quantile", "above"], level=0.8, probe=1)
    model = bp.Model("gaussian", "maximum_likelihood", nuisance="none", questions="asked")
    found = known.estimates(model, trials, sigma=1, chance_sigma=0.1)
    np.testing.assert_allclose(found, [0, stats.norm.ppf(0.8, 0, 2), 0.5], atol=0.2)


@pytest.mark.parametrize("observer", ["bayesian", "shrinkage"])
@pytest.mark.slow
def test_a_pooled_fit_with_covariates_is_saved_and_reported(observer, tmp_path):
    parts = [timing(12, s, questions=EVERY_KIND).assign(subject=s, age=20 + s**2) for s in range(4)]
    model = replace(TIMING, observer=observer, subject="subject", covariates={"confidence": "age"})
    fit = made_up_fit(model, pd.concat(parts, ignore_index=True), draws=20)
    fit.save(tmp_path / "fit.nc")
    again = bp.load(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(again.outliers(), fit.outliers())
    assert "confidence" in again.effect("age").table.index
    assert "Chances against" in bp.report(again, tmp_path / "report.html").read_text()


@pytest.mark.long
def test_overconfidence_does_not_bend_the_prior():
    trials = timing(400, 1, questions=EVERY_KIND, confidence=1.6)
    fit = TIMING.fit(trials, seed=1, chains=2, draws=300, tune=200, retries=0)
    error, coverage = people.recovery(fit, SKEWED_DURATIONS.pdf)
    assert error < 0.12
    assert coverage > 0.8
    assert fit.posterior["confidence"].mean() == pytest.approx(1.6, abs=0.15)
