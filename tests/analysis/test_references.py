"""Tables and discrete distributions, as references and as fixed priors."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import bayesprior as bp
from bayesprior.parts import to_record

TRUE = stats.beta(2, 6)
THETA = np.arange(0.0125, 1, 0.025)
CHANCES = TRUE.pdf(THETA) / TRUE.pdf(THETA).sum()


@pytest.mark.parametrize(
    "table",
    [
        pd.Series(CHANCES, THETA),
        pd.Series(7 * CHANCES, THETA),
        pd.DataFrame({"theta": THETA, "p": CHANCES}),
        pd.DataFrame({"probability": CHANCES, "theta": THETA}),
        np.column_stack([THETA, CHANCES]),
        xr.DataArray(TRUE.pdf(THETA), {"theta": THETA}),
        stats.rv_discrete(values=(THETA, CHANCES)),
    ],
)
def test_a_table_stands_for_its_distribution(fit, coin, table):
    np.testing.assert_allclose(fit.distance(table), fit.distance(TRUE), atol=0.01)
    design = pd.DataFrame({"n": [4, 10], "k": [3, 1]})
    response = coin.simulate(design, prior=table, sigma=0).response
    np.testing.assert_allclose(response, [5 / 12, 3 / 18], atol=0.002)


def test_a_discrete_prior_keeps_its_points():
    model = bp.Model(bp.tasks.Gaussian(sd=1.0), bp.observers.Bayesian(stats.poisson(3)))
    assert bp.Model(**to_record(model)) == model
    seen, counts = np.array([0.4, 2.5, 7.0]), np.arange(30)
    belief = stats.norm.pdf(seen[:, None], counts) * stats.poisson.pmf(counts, 3)
    found = model.simulate(pd.DataFrame({"observation": seen}), prior=stats.poisson(3), sigma=0)
    np.testing.assert_allclose(found.response, belief @ counts / belief.sum(axis=1), atol=0.003)


def test_values_closer_together_than_a_cell_are_far_from_a_broad_prior(fit):
    found = fit.distance([0.3001, 0.30011, 0.30012])
    assert found.loc["total_variation", "mean"] == pytest.approx(0.98, abs=0.01)


def test_a_column_is_still_a_sample(fit):
    sample = pd.Series(TRUE.rvs(5000, random_state=1))[::2]
    np.testing.assert_allclose(fit.distance(sample), fit.distance(TRUE), atol=0.03)


@pytest.mark.parametrize(
    ("reference", "message"),
    [(pd.Series(CHANCES), "index gives no values"), (np.ones((5, 3)), "two columns of numbers")],
)
def test_an_unclear_table_is_refused(fit, reference, message):
    with pytest.raises(bp.InputError, match=message):
        fit.distance(reference)
