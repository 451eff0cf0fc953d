"""Predicting a total from the part so far."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats

import bayesprior as bp
from bayesprior.analysis.comparison.strategies import standard_set
from bayesprior.fit.fitting import prepare
from bayesprior.graphs import NUMPY_MODE, numpy_function
from bayesprior.model.forward import responses_of
from tests import asked, known
from tests.made_up import made_up_fit

MODEL = bp.Model.read("everyday")
PLAIN = replace(MODEL, nuisance="none")
ELAPSED = np.array([10, 17.3, 30, 46, 70, 100])
TRIALS = pd.DataFrame({"elapsed": ELAPSED, "response": 1.5 * ELAPSED})


@pytest.mark.parametrize(
    ("prior", "expected"),
    [
        (lambda theta: theta**-2.0, 2**0.5 * ELAPSED),
        (stats.gamma(2, scale=30).pdf, ELAPSED + 30 * np.log(2)),
        (asked.two_lengths, asked.median_total(ELAPSED, asked.two_lengths)),
    ],
    ids=["power law", "Erlang", "two humps"],
)
def test_the_median_matches_closed_forms_and_brute_force(prior, expected):
    found = known.estimates(PLAIN, TRIALS, prior=prior, sigma=3)
    np.testing.assert_allclose(found, expected, rtol=0.006)


def test_each_subjects_quantiles_match_brute_force():
    priors = {"a": asked.two_lengths, "b": stats.lognorm(0.3, scale=40).pdf}
    levels = np.resize([0.1, 0.5, 0.9, 0.3], len(TRIALS))
    one = TRIALS.assign(asked="quantile", level=levels, trial=range(len(TRIALS)))
    trials = pd.concat([one.assign(subject=each) for each in priors], ignore_index=True)
    model = replace(PLAIN, subject="subject", questions="asked")
    found = known.estimates(model, trials, prior=priors, sigma=3)
    expected = [asked.median_total(ELAPSED, each, levels) for each in priors.values()]
    np.testing.assert_allclose(found, np.ravel(expected), rtol=0.006)


@pytest.mark.parametrize("log_sd", [0.05, 0.1, 0.2])
def test_far_into_a_priors_tail_the_median_is_just_above_what_has_elapsed(log_sd):
    found = known.estimates(PLAIN, TRIALS, prior=stats.lognorm(log_sd, scale=20).pdf, sigma=3)
    assert (found > ELAPSED).all()
    np.testing.assert_allclose(found[3:], ELAPSED[3:], rtol=0.04)


def test_the_gradient_of_each_subjects_median_is_its_slope():
    model, rng = replace(PLAIN, subject="subject"), np.random.default_rng(0)
    trials = pd.concat([TRIALS.assign(subject=each) for each in "ab"], ignore_index=True)
    design = prepare(model, trials)[0]
    responses, scope = responses_of(model, design, trials)
    prior, total = scope.slots["prior"].values, responses.mean() @ rng.normal(size=len(trials))
    function = numpy_function([prior], [total, pt.grad(total, prior)])
    at = asked.two_lengths(design.axis.theta * [[1], [0.7]]) + 1e-6
    step = 1e-6 * at * rng.normal(size=at.shape)
    rise = (function(at + step)[0] - function(at - step)[0]) / 2
    assert np.vdot(function(at)[1], step) == pytest.approx(rise, rel=1e-5)


def test_the_median_is_the_default_estimate():
    assert bp.Model("everyday") == MODEL
    assert bp.Model("everyday", {"prior": "dirichlet"}).observer.loss == bp.losses.Absolute()
    assert bp.Model("everyday", {"loss": "squared"}).observer.loss == bp.losses.Squared()


@pytest.mark.parametrize("prior", ["gp", "dirichlet"])
def test_more_padding_changes_no_median(prior):
    def predicted(padding):
        task = bp.tasks.Everyday(grid=bp.Grid(padding=padding))
        model = bp.Model(task, {"prior": prior}, nuisance="none")
        return np.ravel([model.simulate(TRIALS, sigma=1e-6, seed=s).response for s in range(3)])

    usual, padded = predicted(5), predicted(10)
    is_inside = padded < 200  # `check` objects to predictions past the window
    assert is_inside.sum() >= 6
    np.testing.assert_allclose(usual[is_inside], padded[is_inside], rtol=0.01)


@pytest.mark.parametrize("trend", [True, False])
def test_every_prior_falls_as_a_power_law_above_the_window(trend):
    model = replace(PLAIN, observer={"prior": bp.priors.GP(trend=trend)})
    axis, padding = prepare(model, TRIALS)[0].axis, model.build(TRIALS)["prior_padding"]
    drawn = pm.draw(padding, 500, random_seed=0, mode=NUMPY_MODE)
    slope = np.diff(np.log(drawn), axis=1) / np.diff(np.log(axis.theta[axis.window.stop :]))
    assert np.ptp(slope, axis=1).max() < 1e-6
    assert slope.max() < 0
    assert slope.mean() == pytest.approx(-3, abs=0.1)


@pytest.mark.parametrize("heaps", [{}, {"heaping_on_10": 0.3, "heaping_on_5": 0.5}])
def test_the_chances_of_responses_match_a_simulation(heaps):
    rng, prior = np.random.default_rng(0), stats.lognorm(0.2, scale=30).pdf
    raw = asked.median_total(47, prior) + 6 * rng.normal(size=200_000)
    step = rng.choice([10, 5, 1], len(raw), p=[0.3, 0.35, 0.35] if heaps else [0, 0, 1])
    sample = np.maximum(step * np.round(raw / step), 47)
    responses = np.arange(47.0, 90)
    trials = pd.DataFrame({"elapsed": [10, *[47] * len(responses)], "response": [20, *responses]})
    terms = [bp.nuisance.Heaping(steps=(10, 5))] if heaps else "none"
    model = replace(MODEL, noise=bp.Noise(resolution=1), nuisance=terms)
    mass = np.exp(known.scored("log_likelihood", model, trials, prior=prior, sigma=6, **heaps))[1:]
    assert mass.sum() == pytest.approx(1, abs=1e-3)
    np.testing.assert_allclose(mass, (sample[:, None] == responses).mean(axis=0), atol=0.02)


def test_no_simulated_response_is_below_what_has_elapsed():
    habits = {"sigma": 30, "lapse_rate": 0.2, "heaping_on_10": 0.5}
    trials = MODEL.simulate(MODEL.example_design(300, seed=1), seed=1, **habits)
    assert (trials.response >= trials.elapsed).all()
    assert (trials.response == trials.elapsed).any()


def test_a_response_below_what_has_elapsed_is_refused_by_row(no_compiling):
    with pytest.raises(bp.InputError, match=r"outside 'elapsed' to inf in rows 5 \(50\), 6"):
        MODEL.fit(TRIALS.assign(response=50))


def test_any_task_can_have_columns_as_bounds():
    trials = pd.DataFrame({"observation": [0, 1, 2], "sd": 1, "low": [-1, 1, 0], "high": [1, 4, 2]})
    trials["response"] = [0.2, 1, 2]
    model = bp.Model("gaussian", "maximum_likelihood", {"bounds": ("low", "high"), "lapse": 0.1})
    found = known.scored("log_likelihood", replace(model, nuisance="none"), trials, sigma=0.5)
    expected = 0.9 * np.array([stats.norm.pdf(0.2, 0, 0.5), 0.5, 0.5])
    expected += 0.1 * np.array([1 / 2, 0.05, 0.05]) / 1.1
    np.testing.assert_allclose(np.exp(found), expected, rtol=1e-6)
    with pytest.raises(bp.InputError, match="leaves no room for a response in row 2"):
        model.fit(trials.assign(high=1))


def test_the_rivals_follow_their_rules():
    rules = {"fixed_multiple": {"multiple": 1.4}, "fixed_amount": {"amount": 12}}
    for (name, truth), expected in zip(rules.items(), (1.4 * ELAPSED, ELAPSED + 12), strict=True):
        found = known.estimates(replace(PLAIN, observer=name), TRIALS, sigma=1, **truth)
        np.testing.assert_allclose(found, expected)
    rivals = standard_set(MODEL)
    assert rivals["bayesian"] == MODEL.observer
    assert rules.keys() <= rivals.keys()
    assert "conservative" not in rivals
    assert not rules.keys() & standard_set(bp.Model("binomial")).keys()


def test_many_short_sorted_runs_are_not_taken_for_history():
    rng = np.random.default_rng(0)
    trials = pd.concat([TRIALS.assign(subject=each) for each in range(60)], ignore_index=True)
    trials["response"] += rng.exponential(40, len(trials))
    model = replace(MODEL, subject="subject")
    assert not prepare(model, trials)[0].has_history
    assert prepare(model, trials.sample(frac=1, random_state=0))[0].has_history


def test_a_fit_is_saved_and_reported(tmp_path):
    trials = asked.everyday(asked.two_lengths, np.random.default_rng(0), 80)
    fit = made_up_fit(MODEL, trials)
    fit.save(tmp_path / "fit.nc")
    again = bp.load(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(again.outliers(), fit.outliers())
    assert (again.predict().response_lower >= trials.elapsed).all()
    assert "adds a margin" in bp.report(again, tmp_path / "report.html").read_text()


@pytest.mark.long
def test_two_humps_are_recovered_from_rounded_predictions():
    trials = asked.everyday(asked.two_lengths, np.random.default_rng(1))
    fit = MODEL.fit(trials, seed=1, chains=2, draws=300, tune=200, retries=0)
    assert asked.error_between(fit, asked.two_lengths, 10, 110) < 0.2


@pytest.mark.long
def test_people_who_differ_are_told_apart_from_five_trials_each():
    rng, elapsed = np.random.default_rng(0), np.array([10, 20, 35, 50, 70])
    usual = rng.lognormal(np.log(35), 0.4, 40)
    medians = [asked.median_total(elapsed, stats.lognorm(0.4, scale=x).pdf) for x in usual]
    trials = pd.DataFrame({"subject": np.arange(40).repeat(5), "elapsed": np.tile(elapsed, 40)})
    noisy = np.ravel(medians) + 3 * rng.normal(size=len(trials))
    trials["response"] = np.maximum(noisy, trials.elapsed)
    model = replace(PLAIN, subject="subject")
    fit = model.fit(trials, seed=1, chains=2, draws=150, tune=150, retries=0)
    assert fit.posterior["population_sigma"].mean() == pytest.approx(3, abs=0.8)
    found = fit.predict().estimate.to_numpy()[::5]
    assert np.corrcoef(found, np.array(medians)[:, 0])[0, 1] > 0.9
