"""The likelihood of a response, against SciPy and against the package's own random draws."""

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats

import bayesprior as bp
from bayesprior.core.axis import Axis
from bayesprior.graphs import NUMPY_MODE, data, evaluate
from bayesprior.noise.responses import Responses
from bayesprior.noise.scale import ResponseScale
from tests.plain import plain_model

FAMILIES = {
    "gaussian": stats.norm(),
    "laplace": stats.laplace(scale=2**-0.5),
    "logistic": stats.logistic(scale=3**0.5 / np.pi),
}
SIGMA = 0.051  # the hyperprior's median, floor included, where PyMC starts
FIXED = bp.observers.Bayesian(prior=stats.beta(2, 2))


def likelihood(noise, responses, k=8):
    trials = pd.DataFrame({"n": 10, "k": k, "response": responses})
    model = plain_model(bp.tasks.Binomial(), FIXED, noise).build(trials)
    logp = model.compile_logp([model["response"]], sum=False, mode=NUMPY_MODE)
    with np.errstate(all="ignore"):
        return logp({variable.name: np.array(0.0) for variable in model.value_vars})[0]


@pytest.mark.parametrize("family", FAMILIES)
def test_density_inside_and_mass_on_the_bounds(family):
    shape, z = FAMILIES[family], (np.array([0.6, 0.7, 0.8]) - 10 / 14) / SIGMA
    on_task = [shape.cdf(z[0]), shape.pdf(z[1]) / SIGMA, shape.sf(z[2])]
    lapse = np.array([0.01, 1, 0.01]) / 0.22
    found = likelihood(bp.Noise(family, lapse=0.1, bounds=(0.6, 0.8)), [0.6, 0.7, 0.8])
    np.testing.assert_allclose(np.exp(found), 0.9 * np.array(on_task) + 0.1 * lapse, rtol=5e-3)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("lapse", [0, 0.2])
def test_rounded_responses_sum_to_one_and_match_simulation(family, lapse):
    noise = bp.Noise(family, lapse=lapse, bounds=(0.5, 0.8), resolution=0.05)
    steps = np.linspace(0.5, 0.8, 7).round(2)
    mass = np.exp(likelihood(noise, steps))
    assert mass.sum() == pytest.approx(1, abs=1e-9)
    model, sigma = plain_model(bp.tasks.Binomial(), FIXED, noise), 0.05 + 0.15 * 0.05
    drawn = model.simulate(pd.DataFrame({"n": [10] * 20_000, "k": 8}), sigma=sigma, seed=1)
    counts = drawn["response"].value_counts().reindex(steps, fill_value=0)
    assert stats.chisquare(counts, 20_000 * mass).pvalue > 0.001


def test_far_tails_stay_finite_without_lapses():
    found = likelihood(bp.Noise(lapse=0, bounds=(-3, 3)), [-3.0, -1.9, 3.0])
    z = (np.array([-3.0, -1.9, 3.0]) - 10 / 14) / SIGMA
    expected = [
        stats.norm.logcdf(z[0]),
        stats.norm.logpdf(z[1]) - np.log(SIGMA),
        stats.norm.logsf(z[2]),
    ]
    np.testing.assert_allclose(found, expected, rtol=1e-3)


def test_bias_and_gain_act_about_the_middle():
    model = plain_model(bp.tasks.Binomial(), FIXED, bp.Noise(bias=True, gain=True))
    drawn = model.simulate(pd.DataFrame({"n": [10], "k": 8}), sigma=0, bias=0.05, gain=0.5)
    assert drawn["response"][0] == pytest.approx(0.5 + 0.5 * (10 / 14 - 0.5) + 0.05, abs=2e-4)


def test_the_built_model_is_generative(trials):
    with plain_model(bp.tasks.Binomial()).build(trials) as model:
        drawn = pm.sample_prior_predictive(30, random_seed=1, compile_kwargs={"mode": NUMPY_MODE})
    assert not model.potentials
    np.testing.assert_allclose(drawn.prior["prior"].mean("theta"), 1)
    responses = drawn.prior_predictive["response"].mean(["chain", "draw"])
    assert np.corrcoef(responses, trials.k / trials.n)[0, 1] > 0.9


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("ends", [(-np.inf, np.inf), (0.2, 0.9)])
def test_tails_and_lapse_probabilities_of_a_mixture(family, ends):
    shape, centres, weights = FAMILIES[family], np.array([[0.4, 0.5]]), np.array([[0.3, 0.7]])
    scale, answers = ResponseScale(Axis(0, 1, 10), *ends), np.array([0.2, 0.4, 0.47, 0.88])
    given = map(pt.as_tensor, (centres, weights, [[0.02]], [[0.05]]))
    responses = Responses(bp.Noise(family).family, scale, True, *given)
    z = (answers[:, None] - centres) / 0.02
    below, above, on_task = (f(z) @ weights[0] for f in (shape.cdf, shape.sf, shape.pdf))
    lapse, on_task = stats.cauchy.pdf(answers, 0.5, 0.5), on_task / 0.02
    if ends[0] == 0.2:  # the first answer stands for all below it
        lapse, above[0], on_task[0] = np.array([0.035, 1, 1, 1]) / 0.77, 1, below[0]
    found = evaluate(*responses.tails(data(answers)), responses.lapse_probability(data(answers)))
    expected = below, above, 0.05 * lapse / (0.05 * lapse + 0.95 * on_task)
    np.testing.assert_allclose(found, expected, rtol=1e-6)
