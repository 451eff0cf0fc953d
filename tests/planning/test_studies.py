"""benchmarks/trust.py has the full calibration."""

import numpy as np
import pytest
from scipy import stats

import bayesprior as bp
from bayesprior.planning.experiment import Experiment
from bayesprior.planning.truth import TruePrior
from tests import reference

SHORT = {"draws": 100, "tune": 100, "retries": 0}


@pytest.mark.long
def test_calibration_passes(coin):
    found = bp.calibrate(coin, coin.example_design(30, seed=1), 40, executor=1, **SHORT)
    assert found.ok and not found.failures
    assert {"prior_mean", "sigma", "amplitude", "log_likelihood"} <= set(found.table.index)
    for kind in ("ecdf", "rank"):
        assert len(bp.plots.calibration(found, kind).viz["plot"].data_vars) == len(found.table)


@pytest.mark.long
def test_a_wrong_likelihood_fails_it(coin):
    """The subject is shown twice the tries that the model is told of."""
    design = coin.example_design(30, seed=1).assign(twice=lambda t: 2 * t.n, more=lambda t: 2 * t.k)
    wrong = bp.Model(bp.tasks.Binomial("twice", "more"))
    found = bp.calibrate(coin, design, 20, simulator=wrong, executor=1, **SHORT)
    assert not found.ok and "fails" in found.verdict


@pytest.mark.long
def test_recovery_improves_with_trials_and_measures_power(coin):
    found = bp.recover(
        coin,
        {"skewed": stats.beta(3, 6)},
        (5, 200),
        designs=reference.independent_flips,
        runs=2,
        rivals=["maximum_likelihood"],
        sigma=0.05,
        executor=1,
        options=SHORT | {"draws": 300},
    )
    few, many = (row for _, row in found.table.iterrows())
    assert many.error < min(few.error, 0.1) and many.coverage > 0.6
    assert few.power < many.power == 1 and (many.runs, many.failed) == (2, 0)
    assert bp.plots.recovery(found).lines[0].get_ydata()[1] == pytest.approx(many.error)


@pytest.mark.slow
def test_recovery_of_a_population_from_a_table_of_stimuli(trials):
    coin = bp.Model("binomial", nuisance="none")
    found = bp.recover(coin, stats.beta(3, 6), 30, 5, trials, runs=1, sigma=0.02, options=SHORT)
    assert found.table.error.item() < 0.15


@pytest.mark.long
def test_recovery_finds_a_planted_effect_and_no_other():
    model = bp.Model("binomial", covariates="C(group)", nuisance="none")
    low, high = stats.beta(3, 6), stats.beta(6, 3)
    priors = {"planted": {"group": {1: low, 2: high}}, "none": low}
    table = bp.recover(model, priors, 30, 6, runs=2, sigma=0.02, executor=1, options=SHORT).table
    assert table.finds_group.tolist() == [1, 0] and table.error.max() < 0.15


@pytest.mark.parametrize("subjects", [1, 4])
def test_a_planted_effect_is_in_the_simulated_responses(subjects):
    model = bp.Model("binomial", subject="subject" if subjects > 1 else None, condition="block")
    truth = TruePrior.parse({"block": {"b": stats.beta(60, 30), "a": stats.beta(30, 60)}})
    experiment = Experiment(model, None, truth, subjects, 40, {"sigma": 1e-3}, {})
    trials, density = experiment.simulate(np.random.default_rng(0))
    expected = (np.where(trials.block == "a", 30, 60) + trials.k) / (90 + trials.n)
    np.testing.assert_allclose(trials.response, expected, atol=0.015)
    peaks = density.argmax("theta") / density.sizes["theta"]
    np.testing.assert_allclose(peaks, [1 / 3, 2 / 3], atol=0.02)


def test_bad_input_is_met_before_any_fit(coin, no_compiling):
    with pytest.raises(bp.InputError, match="Did you mean 'sigma'"):
        bp.recover(coin, sigam=0.02)
    with pytest.raises(bp.InputError, match="trials must be"):
        bp.recover(coin, trials=[0])
    planted = {"block": {"a": stats.beta(2, 3), "c": stats.beta(3, 2)}}
    with pytest.raises(bp.InputError, match="a name and one column"):
        bp.recover(coin, planted)
    with pytest.raises(bp.InputError, match="does not vary with the labels of 'block'"):
        bp.recover(coin, {"planted": planted})
    with pytest.raises(bp.InputError, match=r"has the levels \['a', 'b'\]"):
        bp.recover(bp.Model("binomial", condition="block"), {"planted": planted})
