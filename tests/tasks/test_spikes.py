import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesprior as bp
from bayesprior.model.build import Observations
from bayesprior.model.compression import compress
from bayesprior.model.designing import design_of
from tests import reference
from tests.reference import CELLS, bimodal, total_variation

CURVES = 0.05 + np.exp(-0.5 * ((CELLS - np.linspace(0, 1, 25)[:, None]) / 0.07) ** 2)
NEURON = np.tile(np.arange(25), 20)
LINKS = {"rectifier": (80, np.asarray), "exponential": (10, np.exp), "power": (20, np.square)}


def population(link="rectifier", noise=None):
    scale, function = LINKS[link]
    task = bp.tasks.Spikes(
        pd.DataFrame(scale * CURVES, columns=CELLS), duration=2.0, link=link, grid=(0, 1)
    )
    mean, rng = (
        2 * function(scale * CURVES @ bimodal(CELLS) / 100)[NEURON],
        np.random.default_rng(1),
    )
    counts = rng.poisson(mean) if noise is None else mean + noise.rvs(len(mean), random_state=rng)
    return task, pd.DataFrame({"neuron": NEURON, "response": counts})


@pytest.mark.parametrize("link", LINKS)
def test_the_convex_optimum_recovers_a_bimodal_distribution(link):
    assert total_variation(bp.convex.decode(*population(link)).prior, bimodal) < 0.06


def test_the_optimum_is_the_penalised_poisson_maximum():
    task, trials = population()
    mass = cp.Variable(100, nonneg=True)
    mean, curvature = 160 * CURVES[NEURON] @ mass, np.diff(np.eye(100), 2, axis=0) * 100**2.5
    likelihood = trials.response.to_numpy() @ cp.log(mean) - cp.sum(mean)
    penalty = cp.sum_squares(np.sqrt(1e-3 / 2) * curvature @ mass)
    cp.Problem(cp.Maximize(likelihood - penalty), [cp.sum(mass) == 1]).solve(cp.CLARABEL)
    np.testing.assert_allclose(
        bp.convex.decode(task, trials, 1e-3).prior, 100 * mass.value, atol=0.01
    )


def test_log_concave_noise():
    task, trials = population(noise=stats.logistic(scale=2))
    found = bp.convex.decode(task, trials, noise="logistic")
    assert total_variation(found.prior, bimodal) < 0.05
    assert found.sigma == pytest.approx(stats.logistic(scale=2).std(), rel=0.1)


@pytest.mark.slow
def test_nuts_recovers_it_and_scores_counts_exactly(tmp_path):
    task, trials = population()
    trials.loc[4, "response"] = 150
    fit = bp.Model(task).fit(trials, seed=1)
    assert fit.check().ok
    assert total_variation(fit.posterior["prior"], bimodal) < 0.06
    assert list(fit.outliers().query("flagged").index) == [4]
    mean = 1.6 * fit.posterior["prior"].to_numpy() @ CURVES[0]
    expected = 2 * min(
        stats.poisson.cdf(trials.response[0], mean).mean(),
        stats.poisson.sf(trials.response[0] - 1, mean).mean(),
    )
    assert fit.outliers().p_value[0] == pytest.approx(min(expected, 1), abs=0.02)
    fit.save(tmp_path / "fit.nc")
    assert "Poisson" in bp.report(bp.load(tmp_path / "fit.nc"), tmp_path / "r.html").read_text()


def test_real_tuning_curves(real_data):
    tuning = bp.tasks.Tuning.measured(
        bp.read_trials(real_data("deangelis_mt_speed.csv")), theta="speed"
    )
    model = bp.Model(bp.tasks.Spikes(tuning, grid=bp.Grid(log=True)))
    trials = model.simulate(model.example_design(5 * 470), prior=reference.two_speeds, seed=1)
    assert (
        reference.log_axis_error(bp.convex.decode(model.task, trials).prior, reference.two_speeds)
        < 0.15
    )


def test_noisy_recordings_with_gaps_serve_as_tuning_curves():
    rng, speeds = np.random.default_rng(0), [0, *np.geomspace(0.5, 32, 7)]
    rows = pd.MultiIndex.from_product(
        [range(200), speeds, range(4)], names=["neuron", "speed", "i"]
    )
    rows, preferred = rows.to_frame(index=False), np.exp(rng.uniform(-1, 4, 200))
    shape = np.exp(-(np.log((rows.speed + 0.1) / preferred[rows.neuron]) ** 2) / 2)
    recordings = rows.assign(rate=rng.poisson(3 + 60 * shape)).sample(frac=0.6, random_state=0)
    task = bp.tasks.Spikes(
        bp.tasks.Tuning.measured(recordings, theta="speed"), grid=bp.Grid(log=True)
    )
    model = bp.Model(task)
    trials = model.simulate(model.example_design(2000), prior=reference.two_speeds, seed=1)
    assert (
        reference.log_axis_error(bp.convex.decode(task, trials).prior, reference.two_speeds) < 0.15
    )


def test_bad_input():
    task, trials = population()
    for table, message in (
        (trials.assign(neuron=99), "no tuning curve"),
        (trials.assign(response=0.5), "not a count"),
    ):
        with pytest.raises(bp.InputError, match=message):
            bp.Model(task).fit(table)
    with pytest.raises(bp.InputError, match="no belief is formed"):
        bp.Model(task, "shrinkage")
    with pytest.raises(bp.InputError, match="for spike counts"):
        bp.Model("binomial", noise="poisson")


def test_neurons_that_are_silent_under_a_flat_prior_are_not_compressed_into_one():
    model = bp.Model(bp.tasks.Spikes(bp.tasks.Tuning.bumps(30, 0, 1, 0.07, 80, baseline=-20)))
    trials = model.simulate(model.example_design(600), prior=stats.beta(10, 10), seed=1)
    few = compress(
        model, design_of(model, trials), trials, Observations.of(trials["response"].to_numpy())
    )
    assert len(few.rows) == 30
