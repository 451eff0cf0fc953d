"""The changes of variables that straighten ridges are exact."""

import warnings

import numpy as np
import pandas as pd
import pytensor.tensor as pt
import pytest
from scipy import stats

import bayesprior as bp
from bayesprior.graphs import NUMPY_MODE, numpy_function
from tests import people, reference
from tests.inference.test_whitening import prepared

TINY_GP = bp.observers.Bayesian(bp.priors.GP(size=4))


@pytest.mark.parametrize(
    "model",
    [
        bp.Model("magnitude", TINY_GP),
        bp.Model(bp.tasks.Magnitude(scaling="weber"), TINY_GP, subject="subject"),
        bp.Model("magnitude", TINY_GP, subject="subject", pooling="none"),
        bp.Model(
            bp.tasks.Circular(period=2000),
            # PyTensor's Python mode adds at most 32 terms, which leaves no room for more variables.
            bp.observers.Bayesian(bp.priors.GP(size=4, trend=False)),
            subject="subject",
            condition="level",
            nuisance="none",
        ),
        bp.Model("magnitude", bp.observers.Bayesian("parametric"), subject="subject"),
    ],
)
@pytest.mark.slow
def test_the_density_is_the_models_times_the_jacobian(model):
    trials = reference.magnitude_trials(20, 1).assign(subject=[0, 1] * 10)
    built, whitening = prepared(model, trials)
    at = 0.5 * np.random.default_rng(0).normal(size=whitening.layout.size)
    inputs, flat = [whitening.point, *whitening.curvature.arrays], whitening.identity(at).arrays
    outputs = [pt.concatenate([each.ravel() for each in whitening.values.values()])]
    joined = numpy_function(inputs, outputs)
    steps = 1e-6 * np.eye(len(at))
    jacobian = [joined(at + h, *flat)[0] - joined(at - h, *flat)[0] for h in steps]
    assert not np.allclose(np.sort(joined(at, *flat)[0]), np.sort(at))

    outputs = [whitening.log_density, *whitening.values.values()]
    density, *values = numpy_function(inputs, outputs)(at, *flat)
    named = {variable.name: each for variable, each in zip(whitening.values, values, strict=True)}
    with np.errstate(all="ignore"):
        terms = built.model.compile_logp(mode=NUMPY_MODE, sum=False)(named)
    plain = sum(map(np.sum, terms))
    assert density == pytest.approx(
        plain + np.linalg.slogdet(np.divide(jacobian, 2e-6))[1], abs=1e-5
    )


def test_the_dirichlets_transform_has_its_jacobian_and_inverse(trials):
    model = bp.Model("binomial", bp.observers.Bayesian("dirichlet")).build(trials)
    transform, value = model.rvs_to_transforms[model["prior_weight"]], pt.vector()
    outputs = [transform.backward(value), transform.log_jac_det(value)]
    function = numpy_function([value], [*outputs, transform.forward(outputs[0])])
    at = np.random.default_rng(0).normal(size=6)
    jacobian = [function(at + h)[0] - function(at - h)[0] for h in 1e-6 * np.eye(6)]
    assert function(at)[1] == pytest.approx(np.linalg.slogdet(np.divide(jacobian, 2e-6))[1])
    np.testing.assert_allclose(function(at)[2], at)


def laplace_fit_of_a_group(trials, stimulus, response):
    """With a trend the mode lies further up the ridge, and a pilot run corrects that."""
    observer = bp.observers.Bayesian(bp.priors.GP(amplitude=2, amplitude_log_sd=0.5, trend=False))
    task = bp.tasks.Magnitude(stimulus, "weber")
    model = bp.Model(task, observer, response=response, subject="subject", nuisance="none")
    with warnings.catch_warnings(action="ignore"):
        return model.fit(trials, method="laplace", seed=1, draws=25).posterior.median()


@pytest.mark.long
def test_the_optimiser_stays_out_of_a_funnel_when_motor_noise_rivals_sensory_noise():
    rng, prior = np.random.default_rng(0), stats.norm(850, 150).pdf
    subjects = [
        people.timing(prior, people.Habits(), rng, 280, (0.2 * sensory,), 90 * motor)
        for sensory, motor in rng.lognormal(0, [0.45, 0.3], (24, 2))
    ]
    trials = pd.concat(subjects, keys=range(24), names=["subject"]).reset_index("subject")
    found = laplace_fit_of_a_group(trials.reset_index(drop=True), "stimulus", "response")
    assert 0.14 < found["population_sensory_sigma"] < 0.3
    assert 0.25 < found["sensory_sigma_subject_spread"] < 0.75


@pytest.mark.long
def test_the_same_on_published_data(real_data):
    trials = bp.read_trials(real_data("wu2025_duration.csv"))
    found = laplace_fit_of_a_group(trials, "stimulus_s", "response_s")
    # NUTS finds 0.21 and 0.5.
    assert 0.15 < found["population_sensory_sigma"] < 0.3
    assert 0.25 < found["sensory_sigma_subject_spread"] < 0.75
