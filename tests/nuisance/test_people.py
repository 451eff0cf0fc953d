"""Default fits of people with habits. benchmarks/people.py has the whole study."""

import numpy as np
import pytest
from scipy import stats

import bayesprior as bp
from benchmarks.people import ONE_LEVEL, TWO_LEVELS, durations, one_level_timing, shape
from tests import people, reference
from tests.people import Habits

SHORT = {"chains": 2, "draws": 400, "tune": 250, "retries": 0, "seed": 1}
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:The sampler has not converged")]


def assert_holds(fit, truths):
    table = fit.summary(level=0.995)
    for name, truth in truths.items():
        assert table.loc[name, "lower"] < truth < table.loc[name, "upper"], name


@pytest.mark.parametrize(
    ("habits", "truths", "words"),
    [
        (Habits(shift=0.04), {"bias": 0.04}, "shifted by 0.0"),
        (Habits(gain=0.8, pivot=0.5), {"gain": 0.8}, "a gain of 0."),
        (Habits(response_pull=0.2), {"response_pull": 0.2}, "way to the previous response"),
        (Habits(weight=0.5), {"likelihood_power": 0.5}, "The evidence gets 0."),
        (Habits(lapses=0.25), {"lapse_rate": 0.25}, "lapse rate is 0.2"),
    ],
)
def test_a_habit_is_named_and_leaves_the_prior_alone(coin, habits, truths, words):
    # A band holds or fails over whole stretches, so only an average over subjects tells.
    found = []
    for prior in map(shape, range(3)):
        fit = coin.fit(people.coin(prior, habits, np.random.default_rng(1)), **SHORT)
        found.append(people.recovery(fit, prior))
    error, coverage = np.mean(found, axis=0)
    assert error < 0.1 and coverage > 0.8
    assert_holds(fit, truths)
    assert words in " ".join(fit.findings())
    assert not fit.check().problems


def test_rounding_and_repeats_are_fitted_saved_and_comparable(coin, tmp_path):
    habits = Habits(rounding=((0.1, 0.5),), repeats=0.2)
    trials = people.coin(shape(2), habits, np.random.default_rng(1))
    fit = coin.fit(trials, **SHORT)
    assert people.recovery(fit, shape(2))[0] < 0.1
    assert_holds(fit, {"heaping_on_0.1": 0.5, "repeat_rate": 0.2, "sigma": 0.03})
    assert not fit.check().problems
    fit.save(tmp_path / "fit.nc")
    assert bp.load(tmp_path / "fit.nc").outliers().equals(fit.outliers())
    plain = bp.Model("binomial", nuisance="none").fit(trials, **SHORT)
    verdict = bp.compare({"habits": fit, "plain": plain}).verdict
    assert "best predicted by habits" in verdict and "round numbers (habits only)" in verdict


def test_true_bayesians_are_not_called_conservative():
    model = bp.Model("binomial", "conservative", nuisance="none")
    for seed, prior in enumerate([stats.beta(2, 5), stats.beta(8, 4), stats.beta(3, 3)]):
        fit = model.fit(people.coin(prior.pdf, Habits(), np.random.default_rng(seed)), **SHORT)
        power = fit.summary().loc["likelihood_power"]
        assert power["lower"] < 1 < power["upper"]


@pytest.mark.long
def test_two_levels_of_noise_part_a_gain_from_the_prior():
    trials = people.timing(durations(0), Habits(gain=0.9, weber=True), np.random.default_rng(1))
    fit = TWO_LEVELS.fit(trials, **SHORT)
    error, coverage = people.recovery(fit, durations(0))
    assert error < 0.12 and coverage > 0.8
    assert_holds(fit, {"gain": 0.9, "bias": -0.1 * fit.axis.middle, "noise_growth": 1})


@pytest.mark.long
def test_one_level_gets_wide_bands_and_the_narrower_answer():
    prior = stats.norm(850, 150)
    fit = ONE_LEVEL.fit(
        one_level_timing(prior.pdf, Habits(gain=0.9), np.random.default_rng(1)), **SHORT
    )
    assert people.recovery(fit, prior.pdf)[1] > 0.8
    headline = fit.findings()[1]
    assert "With one level of noise" in headline and "noise_by" in headline
    assert "If responses are unbiased, the prior " in headline and "nuisance=" not in headline


@pytest.mark.long
def test_no_chain_puts_the_differences_between_subjects_down_to_their_gains(real_data):
    # The joint optimum has one prior for all, and gains that differ by over 5 SDs of their
    # hyperprior. Chains stay in that mode, though it has some 30 nats less mass.
    noise = bp.Noise(bounds=(0.1, 0.9))
    model = bp.Model("binomial", noise=noise, subject="subject", sequence="session")
    trials = bp.read_trials(real_data("foucault2024_first6.csv"))
    posterior = model.fit(trials, **SHORT | {"draws": 50, "tune": 100}).posterior
    assert (posterior["prior_subject_spread"].mean("draw") > 0.6).all()
    assert (posterior["gain_subject_spread"].mean("draw") < 0.8).all()


def test_a_table_sorted_by_response_gives_the_same_prior(coin, trials, fit):
    ordered = coin.fit(trials.sort_values("response"), **SHORT)
    assert "sorted or blocked" in str(ordered.check())
    assert float(ordered.posterior["sigma"].mean()) == pytest.approx(0.02, rel=0.15)
    assert reference.total_variation(ordered.posterior["prior"], reference.bimodal) < 0.08
