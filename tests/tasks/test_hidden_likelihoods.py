"""Likelihoods with the measurement summed out, against brute-force Monte Carlo."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesprior as bp
from bayesprior.graphs import data, numpy_function
from bayesprior.model.build import Observations
from bayesprior.model.compression import compress
from bayesprior.model.designing import design_of
from bayesprior.model.forward import responses_of
from bayesprior.model.responses import read_responses
from bayesprior.priors.fixed import as_fixed
from tests import reference
from tests.reference import DURATIONS, SKEWED_DURATIONS, perceive

SAMPLES = 200_000
ANGLES = np.arange(720) / 2
PEAKED = stats.vonmises(2, 225, 180 / np.pi)


def two_humps(theta):
    return stats.norm.pdf(theta, 650, 80) + stats.norm.pdf(theta, 1050, 80)


def rows(slot):
    return (slot.index.max() + 1,) * bool(slot.factors)


def log_likelihood(model, design, trials, response, **truth):
    responses, scope = responses_of(model, design, trials)
    values = [
        np.broadcast_to(as_fixed(truth[name]).mass(design.axis), (*rows(slot), design.axis.cells))
        if slot.unknown.on_grid
        else np.array(truth.get(name, slot.unknown.neutral), float)
        for name, slot in scope.slots.items()
    ]
    inputs = [slot.values for slot in scope.slots.values()]
    return numpy_function(inputs, [responses.log_likelihood(data(response))])(*values)[0]


def largest_gap(model, stimuli, stimulus, sample, points, **truth):
    """Between the sample's CDF and the integral of the model's density."""
    design = design_of(model, pd.DataFrame({"stimulus": stimuli}))
    middles = (points[1:] + points[:-1]) / 2
    trials = pd.DataFrame({"stimulus": np.full(len(middles), stimulus)})
    mass = np.exp(log_likelihood(model, design, trials, middles, **truth)) * np.diff(points)
    return np.abs(np.cumsum(mass - np.histogram(sample, points)[0] / len(sample))).max()


@pytest.mark.parametrize("motor", [2, 40])
@pytest.mark.parametrize("stimulus", [500, 800, 1200])
@pytest.mark.parametrize(
    ("settings", "sensory", "prior", "how"),
    [
        ({}, 90, SKEWED_DURATIONS.pdf, {}),
        ({}, 90, two_humps, {}),
        ({}, 20, two_humps, {}),
        ({"grid": bp.Grid(log=True, size=128)}, 60, two_humps, {}),
        ({"scaling": "weber"}, 0.15, SKEWED_DURATIONS.pdf, {"encode": np.log}),
        ({"scaling": "weber", "grid": bp.Grid(log=False)}, 0.1, two_humps, {"encode": np.log}),
    ],
)
@pytest.mark.slow
def test_magnitude(settings, sensory, prior, how, stimulus, motor):
    rng = np.random.default_rng(0)
    sample = perceive(np.full(SAMPLES, stimulus), sensory, prior, rng, theta=DURATIONS, **how)
    sample += motor * rng.normal(size=SAMPLES)
    model, truth = (
        bp.Model(bp.tasks.Magnitude(**settings)),
        {"prior": prior, "sensory_sigma": sensory, "sigma": motor},
    )
    assert largest_gap(model, [500, 1200], stimulus, sample, np.arange(0.0, 2000), **truth) < 0.02


@pytest.mark.parametrize(("loss", "exponent"), [("absolute", 1), ("power", 1.3), ("power", 3.5)])
def test_other_losses_and_weber_motor_noise(loss, exponent):
    rng = np.random.default_rng(0)
    sample = perceive(
        np.full(SAMPLES, 700), 150, SKEWED_DURATIONS.pdf, rng, theta=DURATIONS, exponent=exponent
    )
    sample *= 1 + 20 / 850 * rng.normal(size=SAMPLES)
    model = bp.Model("magnitude", bp.observers.Bayesian(loss=loss), bp.Noise(scaling="weber"))
    truth = {"prior": SKEWED_DURATIONS, "sensory_sigma": 150, "sigma": 20, "exponent": exponent}
    assert largest_gap(model, [500, 1200], 700, sample, np.arange(0.0, 2000), **truth) < 0.02


def cardinal(theta):
    return 1 + 0.6 * np.cos(np.deg2rad(2 * theta))


def cardinal_cdf(theta):
    return theta + np.rad2deg(0.3 * np.sin(np.deg2rad(2 * theta)))


@pytest.mark.parametrize("stimulus", [5, 100, 230])
@pytest.mark.parametrize(
    ("precision", "sensory", "prior", "how"),
    [
        ("even", 12, PEAKED.pdf, {}),
        ("even", 70, PEAKED.pdf, {}),
        ("efficient", 15, cardinal, {"encode": cardinal_cdf}),
        ("free", 15, PEAKED.pdf, {"encode": cardinal_cdf}),
    ],
)
def test_circular(precision, sensory, prior, how, stimulus):
    rng = np.random.default_rng(0)
    sample = perceive(
        np.full(SAMPLES, stimulus), sensory, prior, rng, theta=ANGLES, period=360, **how
    )
    sample = (sample + 4 * rng.normal(size=SAMPLES)) % 360
    truth = {"prior": prior, "sensory_sigma": sensory, "sigma": 4, "precision": cardinal}
    model = bp.Model(bp.tasks.Circular(precision=precision))
    assert largest_gap(model, [0, 350], stimulus, sample, np.linspace(0, 360, 721), **truth) < 0.02


@pytest.mark.parametrize("loss", ["squared", "absolute", "zero_one"])
def test_every_loss_crosses_the_seam_of_the_circle(loss):
    model = bp.Model(bp.tasks.Circular(), bp.observers.Bayesian(loss=loss))
    design = pd.DataFrame({"stimulus": [-10, 350, 710] * 2000})
    prior = stats.vonmises((180 / np.pi / 15) ** 2, 10, 180 / np.pi)
    drawn = model.simulate(design, prior=prior, sensory_sigma=15, sigma=0, seed=0)["response"]
    error = (drawn + 180) % 360 - 180
    assert drawn.between(0, 360).all()
    assert (error.mean(), error.std()) == pytest.approx((0, 7.5), abs=0.35)


def test_discrimination():
    rng, speeds, slow = (
        np.random.default_rng(0),
        np.linspace(0.05, 40, 2000),
        stats.lognorm(0.7, scale=1.5),
    )
    trials = pd.DataFrame({"test": [2, 3, 4, 5, 6, 8], "reference": 4, "a": "dim", "b": "bright"})
    model = bp.Model(bp.tasks.Discrimination(noise_by=("a", "b"), scaling="weber"))

    def estimate(speed, sd):
        return perceive(np.full(SAMPLES, speed), sd, slow.pdf, rng, theta=speeds, encode=np.log)

    expected = [np.mean(estimate(test, 0.35) > estimate(4, 0.12)) for test in trials.test]
    found = log_likelihood(
        model, design_of(model, trials), trials, np.ones(6), prior=slow, sensory_sigma=[0.12, 0.35]
    )
    np.testing.assert_allclose(np.exp(found), expected, atol=0.01)


@pytest.mark.parametrize("boundaries", [(820,), (750, 900)])
@pytest.mark.parametrize(("loss", "exponent"), [("squared", 2), ("absolute", 1)])
def test_classification(boundaries, loss, exponent):
    rng = np.random.default_rng(0)
    sample = perceive(
        np.full(SAMPLES, 800), 100, SKEWED_DURATIONS.pdf, rng, theta=DURATIONS, exponent=exponent
    )
    expected = np.bincount(np.searchsorted(boundaries, sample)) / SAMPLES
    model = bp.Model(
        bp.tasks.Classification(boundaries=boundaries), bp.observers.Bayesian(loss=loss)
    )
    design, trials = (
        design_of(model, pd.DataFrame({"stimulus": [500, 1200]})),
        pd.DataFrame({"stimulus": 800 + 0 * expected}),
    )
    found = log_likelihood(
        model,
        design,
        trials,
        np.arange(len(expected), dtype=float),
        prior=SKEWED_DURATIONS,
        sensory_sigma=100,
    )
    np.testing.assert_allclose(np.exp(found), expected, atol=0.01)


@pytest.mark.parametrize("motor", [3, 40])
def test_compressed_trials_keep_the_likelihood_ratios(motor):
    trials = reference.magnitude_trials(10_000, 0, np.linspace(500, 1200, 8), (90,), motor)
    trials.loc[::97, "response"] = np.linspace(0, 2000, 104)
    model = bp.Model("magnitude")
    design, response = design_of(model, trials), trials["response"].to_numpy()
    few = compress(model, design, trials, Observations.of(response))
    assert len(few.values) < 1200
    assert few.weights.sum() == 10_000
    errors = []
    for sensory in (88, 92):  # about ± 3 posterior SDs
        truth = {
            "prior": SKEWED_DURATIONS,
            "sensory_sigma": sensory,
            "sigma": motor,
            "lapse_rate": 0.01,
        }
        whole = log_likelihood(model, design, trials, response, **truth).sum()
        errors.append(
            few.weights
            @ log_likelihood(model, design, trials.iloc[few.rows[few.which]], few.values, **truth)
            - whole
        )
    assert abs(errors[0] - errors[1]) < 0.1


@pytest.mark.usefixtures("no_compiling")
@pytest.mark.parametrize(
    ("task", "message"),
    [
        (
            bp.tasks.Magnitude("signed", "weber"),
            r"'signed' is zero or negative in row 1 \(0\). A log",
        ),
        (bp.tasks.Magnitude("signed", grid=bp.Grid(log=True)), "zero or negative"),
        (bp.tasks.Magnitude("a"), "Every stimulus is 1"),
        (bp.tasks.Magnitude("test", grid=(2, 3)), "outside the grid's window"),
        (bp.tasks.Circular("reference", 360), "both in degrees, or both in radians"),
        (bp.tasks.Discrimination(), "equally noisy"),
        (bp.tasks.Discrimination(noise_by=("a", "b")), "equally noisy"),
        (bp.tasks.Discrimination(precision="efficient"), r"not one of \[0, 1\] in row 3"),
    ],
)
def test_designs_that_cannot_work(task, message):
    trials = pd.DataFrame(
        {
            "signed": [0, 1, 2],
            "test": [1, 2, 4],
            "reference": [0.7, 2.1, 3.3],
            "a": 1,
            "b": 1.0,
            "response": [0, 1, 2],
        }
    )
    with pytest.raises(bp.InputError, match=message):
        bp.Model(task).fit(trials)


def test_noise_settings_without_a_meaning():
    with pytest.raises(bp.InputError, match="An angle has no ends"):
        bp.Model("circular", noise=bp.Noise(bounds=(0, 360)))
    with pytest.raises(bp.InputError, match="no motor noise"):
        bp.Model("discrimination", noise="laplace")


def test_a_choice_marked_as_missing_is_unanswered():
    model = bp.Model(bp.tasks.Classification(boundaries=(2,), categories=("short", "None")))
    trials = pd.DataFrame({"stimulus": [1, 2, 3, 3], "response": ["short", "NA", "None", "null"]})
    found = read_responses(model, trials, design_of(model, trials))
    np.testing.assert_array_equal(found, [0, np.nan, 1, np.nan])
