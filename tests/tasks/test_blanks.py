"""Trials that show nothing, and noise that the experimenter added."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesprior as bp
from tests import asked, known, people
from tests.made_up import made_up_fit
from tests.reference import SKEWED_DURATIONS

TRUTH = {"prior": SKEWED_DURATIONS.pdf, "sensory_sigma": 0.13, "sigma": 25}
TASK = bp.tasks.Magnitude(scaling="weber", added_noise="added_noise", blank="blank")


def timing(size, seed=0, added=(0, 0.2), **how):
    rng = np.random.default_rng(seed)
    return asked.timing(SKEWED_DURATIONS.pdf, rng, size, added=added, blanks=0.2, **how)


@pytest.mark.parametrize("padding", [5, 10])
@pytest.mark.parametrize(
    ("task", "prior", "mean", "truth"),
    [
        (bp.tasks.Gaussian("stimulus", 100), SKEWED_DURATIONS, SKEWED_DURATIONS.mean(), {}),
        (bp.tasks.Magnitude(), SKEWED_DURATIONS, SKEWED_DURATIONS.mean(), {"sensory_sigma": 90}),
        (bp.tasks.Circular(period=1440), stats.norm(900, 99), 900, {"sensory_sigma": 90}),
    ],
)
def test_a_blank_trial_shows_the_prior_alone(task, prior, mean, truth, padding):
    trials = timing(40)
    task = replace(task, blank="blank", grid=bp.Grid(padding=padding))
    model, blank = bp.Model(task, nuisance="none"), trials[trials.blank]
    found = known.scored("log_likelihood", model, trials, prior=prior, sigma=25, **truth)
    expected = stats.norm.logpdf(blank.response, mean, 25)
    np.testing.assert_allclose(found[blank.index], expected, atol=0.03)


def test_blanks_can_be_a_level_of_noise_and_get_no_sensory_noise(tmp_path):
    trials = timing(60)
    trials["blur"] = np.where(trials.blank, "all", np.where(trials.added_noise, "some", "none"))
    model = bp.Model(bp.tasks.Magnitude(noise_by="blur", blank=("blur", "all")))
    made_up_fit(model, trials).save(tmp_path / "fit.nc")
    fit = bp.load(tmp_path / "fit.nc")
    assert fit.posterior["sensory_sigma"]["blur"].to_numpy().tolist() == ["none", "some"]
    assert fit.predict(trials[trials.blank].drop(columns="response")).estimate.std() < 1e-6
    assert "nothing was shown" in bp.report(fit, tmp_path / "report.html").read_text()
    assert set(model.example_design(50, seed=0).blur) == {"high", "low", "all"}


@pytest.mark.parametrize(("scale", "truth"), [(0.5, {}), ("infer", {"added_noise_scale": 0.5})])
def test_added_noise_matches_brute_force(scale, truth):
    trials = timing(4000)
    trials["added_noise"] *= 2
    task = replace(TASK, added_noise=bp.tasks.AddedNoise("added_noise", scale))
    eta = known.scored("eta", bp.Model(task, nuisance="none"), trials, **TRUTH, **truth)
    for _, each in pd.Series(eta).groupby([trials.blank, trials.added_noise]):
        assert stats.kstest(each, "norm").pvalue > 0.005


def test_recorded_noise_widens_the_belief_but_not_the_measurement():
    trials = pd.DataFrame({"stimulus": [-2, 0, 2, 1], "sd": [0, 1, 0, 1], "response": 0.3})
    task = bp.tasks.Magnitude(added_noise=bp.tasks.AddedNoise("sd", recorded=True))
    truth = {"prior": stats.norm(0, 0.8), "sensory_sigma": 0.5, "sigma": 0.1}
    found = known.scored("log_likelihood", bp.Model(task, nuisance="none"), trials, **truth)
    weight = 0.64 / (0.64 + 0.25 + 1)
    expected = stats.norm.logpdf(0.3, weight * np.array([0, 1]), np.hypot(0.5 * weight, 0.1))
    np.testing.assert_allclose(found[[1, 3]], expected, atol=0.01)


def test_a_rival_with_no_prior_makes_a_guess():
    trials, model = timing(30), bp.Model(TASK, "maximum_likelihood", nuisance="none")
    found = known.estimates(model, trials, guess=777, sensory_sigma=0.1, sigma=20)
    np.testing.assert_allclose(found[trials.blank], 777)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"blank": False}, "'stimulus' is empty in rows"),
        ({"blank": "sometimes"}, "neither true nor false in rows 1"),
        ({"blank": 1}, "Every trial is blank"),
        ({"added_noise": -0.1}, "'added_noise' is negative in rows"),
        ({"added_noise": np.linspace(0, 0.2, 100)}, "not each draw of it"),
    ],
)
def test_bad_input_is_refused(change, message, no_compiling):
    with pytest.raises(bp.InputError, match=message):
        bp.Model(TASK).fit(timing(100).assign(**change))


def test_added_noise_needs_even_precision(no_compiling):
    with pytest.raises(bp.InputError, match="cannot be summed"):
        bp.Model(replace(TASK, precision="efficient")).fit(timing(50))


@pytest.mark.parametrize("name", ["interval", "numerosity", "direction", "bisection"])
def test_example_designs_have_two_levels_that_a_table_may_lack(name):
    model = bp.Model.read(name)
    design = model.example_design(40, seed=0)
    assert model.task.noise_levels(design) == 2
    assert model.task.noise_levels(design.drop(columns="added_noise")) == 1


@pytest.mark.long
def test_a_shifted_subject_is_recovered():
    trials = timing(1200, 1, habits=people.Habits(shift=50))
    fit = bp.Model(TASK).fit(trials, seed=1, chains=2, draws=300, tune=200, retries=0)
    assert people.recovery(fit, SKEWED_DURATIONS.pdf)[0] < 0.12
    assert fit.posterior["bias"].mean() == pytest.approx(50, abs=15)
