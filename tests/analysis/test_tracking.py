import numpy as np
import pytest
from scipy import stats

import bayesprior as bp
from tests import reference


@pytest.fixture(scope="module")
def flips():
    rng = np.random.default_rng(1)
    return reference.coin_subject(reference.one_coin(150, rng), stats.beta(8, 4).pdf, 0.002, rng)


@pytest.mark.parametrize("later_only", [False, True])
@pytest.mark.parametrize("method", ["convex", pytest.param("nuts", marks=pytest.mark.long)])
@pytest.mark.slow
def test_beliefs_match_the_conjugate_ones(coin, flips, method, later_only):
    if method == "nuts":
        result = coin.fit(flips, seed=1, draws=300)
    else:
        result = bp.convex.error_bars(bp.convex.least_squares(coin.task, flips), "laplace")
    bands = bp.track(result, [0, 50], later_only=later_only)
    for count, heads in ((0, 0), (50, flips.k[49])):
        truth, found = stats.beta(8 + heads, 4 + count - heads), bands.sel(after=count)
        assert reference.total_variation(found["mean"], truth.pdf) < (0.1 if count else 0.2)
        assert (found["upper"] - found["lower"]).max() > 0.01
    assert len(bp.plots.beliefs(result, [0, 50]).lines) == 2


@pytest.mark.slow
def test_a_group_tracks_the_rows_own_subject(study_fit):
    row, own = study_fit.trials.iloc[299], study_fit.posterior["prior"]
    prior = own.sel(subject=row.subject, condition=row.block)
    belief = prior * stats.binom.pmf(row.k, row.n, own["theta"])
    expected = (belief / belief.mean("theta")).mean(["chain", "draw"])
    np.testing.assert_allclose(bp.track(study_fit, 300)["mean"][0], expected, atol=0.1)


def test_rows_that_do_not_exist(fit):
    with pytest.raises(bp.InputError, match="from 0 to 150"):
        bp.track(fit, 151)
    with pytest.raises(bp.InputError, match="No trial"):
        bp.track(fit, 150, later_only=True)
