"""Each term's distribution of responses, against subjects simulated without the package."""

import numpy as np
import pandas as pd
import pytensor.tensor as pt
import pytest
import xarray as xr
from scipy import stats

import bayesprior as bp
from bayesprior.core.axis import Axis
from bayesprior.core.circle import CircleAxis
from bayesprior.core.design import Steps
from bayesprior.fit.fitting import prepare
from bayesprior.graphs import NUMPY_MODE, data, evaluate
from bayesprior.model.build import build
from bayesprior.model.compression import compress
from bayesprior.model.per_trial import ParameterDraws, PerTrial
from bayesprior.model.record import history_of, observations
from bayesprior.noise.families import Gaussian
from bayesprior.noise.heaped import HeapedResponses
from bayesprior.noise.scale import CircleScale, ResponseScale
from tests import people, reference
from tests.people import Habits

PRIOR = stats.beta(3, 5)
PLAIN = {"lapse_rate": 0, "bias": 0, "gain": 1, "likelihood_power": 1}


def forward(model, trials, **values):
    design, trials, response = prepare(model, trials)
    values["prior"] = PRIOR.pdf(design.axis.theta)
    draws = {name: xr.DataArray(np.array(x)[None, None]) for name, x in (PLAIN | values).items()}
    history = history_of(model, design, trials)
    return PerTrial(model, design, trials, ParameterDraws(draws, {}), history), response


def test_the_coins_terms_together_leave_just_the_noise(coin):
    habits = Habits(0.03, 0.8, 0.5, response_pull=0.2, stimulus_pull=0.1, weight=0.6)
    trials = people.coin(PRIOR.pdf, habits, np.random.default_rng(0), 200, sigma=1e-4)
    values = {"bias": 0.03, "gain": 0.8, "response_pull": 0.2, "stimulus_pull": 0.1}
    model, response = forward(coin, trials, sigma=0.01, likelihood_power=0.6, **values)
    eta = model.score("eta", np.arange(1, 200), response[1:])
    assert np.abs(eta).max() < 0.1  # k / n is taken from the grid


def test_errors_linger_where_evidence_builds_up():
    rng = np.random.default_rng(0)
    runs = [reference.one_coin(6, rng).assign(jar=jar) for jar in range(30)]
    trials, noise = pd.concat(runs, ignore_index=True), rng.normal(size=(30, 6))
    error = noise @ np.triu(0.6 ** np.abs(np.arange(6) - np.arange(6)[:, None]))
    trials["response"] = (3 + trials.k) / (8 + trials.n) + 0.02 * error.ravel()
    model = bp.Model("binomial", sequence="jar")
    model, response = forward(model, trials, sigma=0.02, error_carry=0.6)
    rows = np.arange(1, 180, 2)  # so that the rows before are not among them
    np.testing.assert_allclose(
        model.score("eta", rows, response[rows])[0], noise.ravel()[rows], atol=0.01
    )


def heaped(scale, centre, sd, steps, shares, repeat=0.0, previous=0.0):
    columns = (pt.as_tensor(np.array([[each]])) for each in (centre, 1.0, sd, 0.03))
    rest = (pt.as_tensor(np.array([each])) for each in (shares, [repeat], [previous]))
    return HeapedResponses(Gaussian(), scale, True, *columns, *rest, steps)


LINE = ResponseScale(Axis(0, 100, 50), 12.0, 100.0, stated=True)
STATED = ResponseScale(Axis(0, 100, 50), 12.0, 100.0, 1.0, stated=True)
CIRCLE = CircleScale(CircleAxis(0, 180, 72))


@pytest.mark.parametrize(
    ("scale", "centre", "is_coarse"),
    [(LINE, 18.0, False), (LINE, 93.0, True), (STATED, 18.0, False), (CIRCLE, 176.0, False)],
)
def test_heaps_and_repeats_match_a_count_of_rounded_draws(scale, centre, is_coarse):
    steps, rng, size = Steps(1.0, (10.0, 5.0), is_coarse, True), np.random.default_rng(0), 400_000
    step = rng.choice([10, 5, 1], size, p=[0.3, 0.2, 0.5])
    is_exact = (step == 1) & (not is_coarse)
    drawn = centre + np.hypot(6, 0.1 * step * ~is_exact) * rng.normal(size=size)
    drawn = np.where(rng.random(size) < 0.15, 23, np.round(drawn / step) * step)
    drawn = drawn % 180 if scale is CIRCLE else drawn.clip(12, 100)
    values = np.arange(180.0) if scale is CIRCLE else np.arange(12.0, 101)

    responses = heaped(scale, centre, 6.0, steps, [0.3, 0.2, 0.5], 0.15, 23.0)
    lapsing = np.exp(evaluate(responses.log_likelihood(data(values)))[0])
    responses = responses.given(*(responses.parameters | {"lapse": pt.zeros((1, 1))}).values())
    at = data(values)
    log_mass, below, _ = evaluate(responses.log_likelihood(at), *responses.tails(at))
    counted = (drawn[:, None] == values).mean(axis=0)
    # On a continuous scale, half a unit beside each end belongs to no listed value.
    inside = slice(1, -1) if scale is LINE and not is_coarse else slice(None)
    np.testing.assert_allclose(np.exp(log_mass)[inside], counted[inside], atol=2e-3)
    assert lapsing.sum() == pytest.approx(1, abs=0.015)
    if is_coarse or scale is STATED:
        np.testing.assert_allclose(below, counted.cumsum(), atol=3e-3)


def test_simulation_adds_only_what_is_asked_for(coin):
    design = coin.example_design(3000, seed=1)
    estimate = (3 + design.k) / (8 + design.n)
    given = {"prior": PRIOR, "sigma": 0.0, "seed": 1}
    np.testing.assert_allclose(coin.simulate(design, **given).response, estimate, atol=1e-3)

    leaning = coin.simulate(design, response_pull=0.3, **given).response
    np.testing.assert_allclose(leaning[1:], (0.7 * estimate + 0.3 * leaning.shift())[1:], atol=1e-3)

    given |= {"sigma": 0.02, "heaping_on_0.1": 0.4, "repeat_rate": 0.2}
    response = coin.simulate(design, **given).response
    assert (response.diff() == 0).mean() == pytest.approx(0.2 + 0.8 * 0.4**2 * 0.12, abs=0.025)
    assert (response == response.round(1)).mean() == pytest.approx(0.4, abs=0.04)


@pytest.mark.parametrize("habits", [Habits(), Habits(rounding=((100, 0.5),), repeats=0.2)])
@pytest.mark.slow
def test_trials_that_share_a_stimulus_keep_their_own_history(habits):
    prior = reference.SKEWED_DURATIONS.pdf
    trials = people.timing(prior, habits, np.random.default_rng(0), 320)
    model = bp.Model(bp.tasks.Magnitude(noise_by="level"))
    design, trials, response = prepare(model, trials)
    whole = observations(model, design, trials, response)
    few = compress(model, design, trials, whole)
    assert len(few.rows) == 16
    first, second = (build(model, design, trials, each).model for each in (whole, few))
    rng = np.random.default_rng(1)
    point = {name: rng.normal(size=x.shape) for name, x in first.initial_point().items()}
    with np.errstate(all="ignore"):
        values = [each.compile_logp(mode=NUMPY_MODE)(point) for each in (first, second)]
    assert values[0] == pytest.approx(values[1], abs=1e-6)


def test_a_bias_moves_the_boundary_however_many_there_are():
    """With one boundary the median's side is found from log-odds, and with more it is not."""
    design, prior = pd.DataFrame({"stimulus": [500, 1200] + [780] * 20_000}), stats.norm(850, 200)
    shares = []
    for boundaries in [(850,), (850, 1190)]:
        task = bp.tasks.Classification(boundaries=boundaries)
        model = bp.Model(task, bp.observers.Bayesian(loss="absolute"))
        trials = model.simulate(design, prior=prior, sensory_sigma=100, bias=80, seed=1)
        shares.append((trials.response[2:] > 0).mean())
    # The median is 850 + 0.8 (x − 850), and has to pass 770.
    np.testing.assert_allclose(shares, stats.norm.sf(750, 780, 100), atol=0.012)
