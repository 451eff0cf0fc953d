"""Perceptual tasks recover subjects who were simulated by brute force."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesprior as bp
from tests import reference
from tests.plain import plain_model
from tests.reference import SKEWED_DURATIONS, perceive, total_variation

STIMULI = np.linspace(500, 1200, 8)
PEAKED = stats.vonmises(2, 350, 180 / np.pi)


def assert_covers(fit, truths):
    table = fit.summary(level=0.998)
    for name, truth in truths.items():
        assert table.loc[name, "lower"] < truth < table.loc[name, "upper"], name
        assert table.loc[name, "sd"] < 0.35 * abs(truth), name


def assert_everything_works(fit, folder):
    assert np.isfinite(fit.loo().elpd)
    fit.save(folder / "fit.nc")
    loaded = bp.load(folder / "fit.nc")
    pd.testing.assert_frame_equal(loaded.predict(), fit.predict())
    assert "sensory noise" in bp.report(loaded, folder / "report.html").read_text()


@pytest.mark.slow
def test_magnitude(tmp_path):
    trials = reference.magnitude_trials(1500, 1, STIMULI)
    trials.loc[3, "response"] = 3000
    fit = plain_model(bp.tasks.Magnitude(noise_by="level")).fit(trials, seed=1, draws=500)
    assert fit.check().ok
    assert total_variation(fit.posterior["prior"], SKEWED_DURATIONS.pdf) < 0.1
    assert_covers(fit, {"sensory_sigma[0]": 50, "sensory_sigma[1]": 110, "sigma": 25})
    assert fit.outliers().flagged[3]
    assert stats.kstest(fit.outliers().eta, "norm").pvalue > 0.01
    assert_everything_works(fit, tmp_path)


@pytest.mark.long
def test_circular_and_its_rotation(tmp_path):
    rng = np.random.default_rng(1)
    trials = pd.DataFrame(
        {"stimulus": rng.integers(0, 12, 700) * 30.0, "sd": rng.choice([12, 30], 700)}
    )
    seen = perceive(
        trials.stimulus, trials.sd, PEAKED.pdf, rng, theta=np.arange(720) / 2, period=360
    )
    trials["response"] = (seen + 6 * rng.normal(size=700)) % 360
    model = bp.Model(bp.tasks.Circular(noise_by="sd"))
    fit = model.fit(trials, seed=1, draws=500)
    assert fit.sampling.convergence.mixed and not fit.check().problems
    assert total_variation(fit.posterior["prior"], PEAKED.pdf) < 0.1
    assert_covers(fit, {"sensory_sigma[12]": 12, "sensory_sigma[30]": 30, "prior_mean": 350})
    assert_everything_works(fit, tmp_path)

    turned = trials.assign(
        stimulus=np.deg2rad(trials.stimulus + 140), response=np.deg2rad(trials.response - 220)
    )
    other = bp.Model(bp.tasks.Circular(period=2 * np.pi, noise_by="sd")).fit(
        turned, seed=2, draws=500
    )
    one, two = (each.posterior["prior"].mean(["chain", "draw"]).to_numpy() for each in (fit, other))
    assert np.abs(np.roll(one, 28) / one.sum() - two / two.sum()).sum() / 2 < 0.01
    np.testing.assert_allclose(other.outliers().eta, fit.outliers().eta, atol=0.05)
    if not fit.check().ok:
        pytest.xfail("on some machines a divergence outlasts the retries")


def speed_trials(size):
    rng, speeds = np.random.default_rng(1), np.linspace(0.05, 60, 3000)
    trials = bp.Model.read("speed").example_design(size, seed=1)
    test, standard = (
        perceive(
            trials[f"{side}_speed"],
            trials[f"{side}_contrast"].map({0.8: 0.12, 0.1: 0.35}),
            lambda v: v**-2.5,
            rng,
            theta=speeds,
            encode=np.log,
        )
        for side in ("test", "ref")
    )
    return trials.assign(test_faster=test > standard)


@pytest.mark.long
def test_discrimination(tmp_path):
    fit = bp.Model.read("speed").fit(
        speed_trials(4000), seed=1, draws=100, tune=150, chains=2, retries=0
    )
    assert not fit.check().problems
    assert_covers(fit, {"sensory_sigma[0.8]": 0.12, "sensory_sigma[0.1]": 0.35})
    ends = np.log(fit.posterior["prior"].interp(theta=[1, 8])).diff("theta") / np.log(8)
    assert float(ends.mean()) == pytest.approx(-2.5, abs=0.5)
    assert_everything_works(fit, tmp_path)


@pytest.mark.long
def test_the_exponent_is_found_with_several_levels_and_doubted_with_one():
    """benchmarks/perception.py recovers it with the measurement hidden."""
    model = plain_model("binomial", bp.observers.Bayesian(stats.beta(1.5, 4), "power"))
    trials = reference.coin_trials(300, 1, stats.beta(1.5, 4).pdf, 0.005, loss=reference.power_loss)
    fit = model.fit(trials, seed=1, draws=200, tune=150, retries=0)
    assert_covers(fit, {"exponent": 1.5})
    assert "separate" not in str(fit.check())

    model = plain_model("gaussian", bp.observers.Bayesian(stats.norm(), "power"))
    design = pd.DataFrame({"observation": np.linspace(-2, 2, 30), "sd": 1.0})
    trials = model.simulate(design, prior=stats.norm(), exponent=2, sigma=0.1, seed=1)
    assert "at least two levels" in str(
        model.fit(trials, method="laplace", seed=1, draws=50).check()
    )


def speed_model(noise_order):
    model = bp.Model.read("speed")
    return replace(model, task=replace(model.task, noise_order=noise_order))


@pytest.mark.parametrize(
    ("order", "levels", "noisiest_first"),
    [
        ("falling", [10, 2, 0.5], [0.5, 2, 10]),
        ("rising", [10, 2, 0.5], [10, 2, 0.5]),
        (["mid", "unused", "low", "high"], ["high", "low", "mid"], ["mid", "low", "high"]),
        ([2, 10, 0.5], [10, 2, 0.5], [2, 10, 0.5]),
    ],
)
@pytest.mark.slow
def test_noise_keeps_a_known_order(order, levels, noisiest_first):
    design = bp.Model.read("speed").example_design(30, seed=1)
    design = design.assign(test_contrast=levels * 10, ref_contrast=levels[0])
    for seed in range(3):
        sigma = speed_model(order).draw_parameters(design, seed)["sensory_sigma"]
        assert (np.diff(sigma.sel(noise_level=noisiest_first).squeeze()) < 0).all()


@pytest.mark.parametrize("order", ["falling", ["low"]])
def test_a_level_with_no_place_in_the_order_is_refused(order):
    trials = speed_model(["low", "high"]).example_design(30, seed=1).assign(test_faster=[0, 1] * 15)
    with pytest.raises(bp.InputError, match="does not place the level 'high'"):
        speed_model(order).fit(trials)


@pytest.mark.parametrize("labels", [{0.1: "a", 0.8: "b"}, {0.1: "b", 0.8: "a"}])
@pytest.mark.long
def test_the_better_of_two_mirror_images_is_found_whichever_level_comes_first(labels):
    trials = speed_trials(6000)
    trials = trials.assign(**{x: trials[x].map(labels) for x in ("test_contrast", "ref_contrast")})
    with warnings.catch_warnings(action="ignore"):
        model = replace(speed_model(None), nuisance="none")
        fit = model.fit(trials, method="laplace", seed=1, draws=25)
    assert f"most noise at {labels[0.1]} and least at {labels[0.8]}" in str(fit.check())


@pytest.mark.long
def test_a_forced_choice_is_not_left_in_its_mirror_image(real_data):
    """From a flat prior, the optimiser makes this subject's faint gratings the less noisy ones."""
    trials = bp.read_trials(real_data("stocker2006_speed.csv")).query(
        "subject == 2 & test_speed > 0"
    )
    with pytest.warns(bp.FitWarning, match="rough"):
        fit = replace(speed_model(None), nuisance="none").fit(
            trials, method="laplace", seed=1, draws=25
        )
    slow, fast = fit.posterior["prior"].median(["chain", "draw"]).interp(theta=[0.5, 8])
    assert slow > 10 * fast
    assert "most noise at 0.05 and least at 0.8" in str(fit.check())
