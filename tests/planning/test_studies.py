"""benchmarks/trust.py has the full calibration."""

import pytest
from scipy import stats

import bayesprior as bp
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


def test_bad_input_is_met_before_any_fit(coin, no_compiling):
    with pytest.raises(bp.InputError, match="Did you mean 'sigma'"):
        bp.recover(coin, sigam=0.02)
    with pytest.raises(bp.InputError, match="trials must be"):
        bp.recover(coin, trials=[0])
