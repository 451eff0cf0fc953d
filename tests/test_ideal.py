import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bayesprior as bp


def test_the_textbook_values():
    seen = bp.IdealObserver("binomial", lambda t: 6 * t * (1 - t)).observe(n=10, k=8)
    assert seen.maximum_likelihood == pytest.approx(0.8, abs=1e-6)
    assert seen.mode == pytest.approx(3 / 4, abs=1e-6)
    assert seen.mean == pytest.approx(10 / 14, abs=1e-6)
    assert seen.median == pytest.approx(stats.beta(10, 4).median(), abs=1e-6)
    assert seen.marginal_likelihood == pytest.approx(stats.betabinom.pmf(8, 10, 2, 2), rel=1e-6)
    np.testing.assert_allclose(seen.belief, stats.beta(10, 4).pdf(seen.belief["theta"]), atol=1e-5)
    firmer = bp.IdealObserver("binomial", stats.beta(3, 3)).observe(n=10, k=8)
    assert firmer.mode == pytest.approx(10 / 14, abs=1e-6)


@given(st.lists(st.integers(0, 1), min_size=1, max_size=12))
def test_flip_by_flip_is_all_at_once(flips):
    start = stepwise = bp.IdealObserver("binomial", stats.beta(2, 5))
    for flip in flips:
        stepwise = stepwise.observe(n=1, k=flip)
    np.testing.assert_allclose(stepwise.belief, start.observe(n=len(flips), k=sum(flips)).belief)


def test_a_million_flips():
    seen = bp.IdealObserver("binomial", stats.beta(2, 2)).observe(n=10**6, k=123_456)
    assert seen.mean == pytest.approx(123_458 / 1_000_004, abs=1e-8)
    assert seen.log_marginal_likelihood == pytest.approx(
        stats.betabinom.logpmf(123_456, 10**6, 2, 2)
    )


def test_conjugate_gaussian_and_poisson():
    rows = pd.DataFrame({"observation": [4.0, 5.0], "sd": 1.0})
    seen = bp.IdealObserver("gaussian", stats.norm(0, 2)).observe(rows)
    assert (seen.mean, seen.maximum_likelihood) == pytest.approx((4, 4.5))
    assert seen.marginal_likelihood == pytest.approx(
        stats.multivariate_normal.pdf([4, 5], cov=4 + np.eye(2)), rel=1e-4
    )
    counted = bp.IdealObserver("poisson", stats.gamma(3)).observe(count=7, exposure=2)
    assert counted.marginal_likelihood == pytest.approx(stats.nbinom.pmf(7, 3, 1 / 3), rel=1e-4)


def test_bad_observations():
    observer = bp.IdealObserver("binomial", stats.beta(2, 2))
    with pytest.raises(bp.InputError, match="greater than"):
        observer.observe(n=2, k=3)
    with pytest.raises(bp.InputError, match="no observations"):
        _ = observer.maximum_likelihood
