import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesprior as bp


@pytest.fixture(scope="module")
def blind(coin):
    """One trial, whose evidence leaves the prior almost nothing to do."""
    return coin.fit(pd.DataFrame({"n": [150], "k": [75], "response": [0.5]}), seed=1)


@pytest.mark.slow
def test_contraction_is_high_only_where_the_data_reach(fit, blind):
    assert fit.contraction().median() > 0.75
    assert blind.contraction().median() < 0.25


def test_sensitivity_is_noted_only_where_the_data_are_weak(fit, blind):
    assert fit.sensitivity()["sigma"] < 0.05 < blind.sensitivity()["sigma"]
    assert "Power scaling the hyperprior moves" in str(blind.check())
    assert az.psense(fit.trace, var_names=["sigma"])["sigma"] == pytest.approx(
        fit.sensitivity()["sigma"]
    )


def test_the_log_hyperprior_is_that_of_the_top_level(trials):
    fit = bp.Model("binomial", nuisance="none").fit(trials, seed=1)
    draws = fit.posterior
    z = [
        np.log(draws["amplitude"]) / 0.6,
        np.log(draws["trend_scale"] / 3) / 0.7,
        np.log(draws["lengthscale"] / 0.125 - 1) / 0.8,
        np.log((draws["sigma"] - 0.001) / 0.05) / 1.2,
        (stats.logistic.ppf(draws["lapse_rate"] / 0.08) - stats.logistic.ppf(1 / 8)) / 1.2,
    ]
    np.testing.assert_allclose(
        fit.trace.log_prior["hyperprior"], -sum(each**2 for each in z) / 2, 1e-6
    )
