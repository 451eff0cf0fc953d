import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesprior as bp
from bayesprior.planning.information import Linearised
from tests import reference
from tests.plain import plain_model

CANDIDATES = pd.DataFrame([(n, k) for n in range(25) for k in range(n + 1)], columns=["n", "k"])


def run(design, count, rng):
    for _ in range(count):
        shown = design.next()
        design.update((shown["k"] + 3) / (shown["n"] + 9) + 0.02 * rng.normal())


def test_gains_are_those_of_bayesian_linear_regression():
    rng = np.random.default_rng(0)
    slopes, target, noise = rng.normal(size=(5, 3)), rng.normal(size=(2, 3)), rng.uniform(1, 2, 5)

    def left(*shown):
        rows = slopes[list(shown)] / np.sqrt(noise[list(shown), None])
        return np.trace(target @ np.linalg.inv(np.eye(3) + rows.T @ rows) @ target.T)

    found = Linearised(np.zeros(5), slopes, noise, target).after(1).gain()
    np.testing.assert_allclose(found, [1 - left(1, each) / left(1) for each in range(5)])


@pytest.mark.slow
def test_a_session_learns_the_prior_and_resumes_exactly(coin, tmp_path):
    design = bp.AdaptiveDesign(coin, CANDIDATES)
    run(design, 15, np.random.default_rng(0))
    design.update(None, {"n": 3, "k": 1})
    design.update(0.99, {"n": 20, "k": 0})
    design.next()
    design.save(tmp_path / "session.nc")
    resumed = bp.load(tmp_path / "session.nc")
    for each in (design, resumed):
        run(each, 25, np.random.default_rng(1))
    pd.testing.assert_frame_equal(resumed.trials, design.trials)
    assert design.trials.response.isna().tolist() == [row == 15 for row in range(42)]
    assert reference.total_variation(design.estimate, stats.beta(3, 6).pdf) < 0.1


@pytest.mark.slow
def test_designs_avoid_stimuli_that_tell_nothing(coin):
    candidates = pd.DataFrame({"n": [2000, 2000, 2, 2], "k": [600, 1400, 0, 2]})
    assert bp.AdaptiveDesign(coin, candidates).next()["n"] == 2
    assert (bp.best_design(plain_model("binomial"), candidates, 10).n == 2).all()
    # A response to overwhelming evidence shows a bias, which would otherwise pass for the prior.
    assert set(bp.best_design(coin, candidates, 10).n) == {2, 2000}


@pytest.mark.long
def test_learning_the_loss():
    model = plain_model("binomial", bp.observers.Bayesian(stats.beta(2, 2), "power"))
    candidates = pd.DataFrame({"n": [4, 4], "k": [2, 0]})  # all losses agree on a symmetric belief
    design = bp.AdaptiveDesign(model, candidates, "loss")
    assert design.next() == {"n": 4, "k": 0}
    for _ in range(8):
        design.update(stats.beta(2, 6).median(), {"n": 4, "k": 0})
    assert float(design.estimate) == pytest.approx(1, abs=0.15)


def test_misuse(coin):
    design = bp.AdaptiveDesign(coin, CANDIDATES)
    with pytest.raises(bp.InputError, match="Call next"):
        design.update(0.5)
    design.next()
    with pytest.raises(bp.InputError, match="percentages"):
        design.update(55)
    assert design.trials.empty
    with pytest.raises(bp.InputError, match='loss="power"'):
        bp.AdaptiveDesign(coin, CANDIDATES, "loss")
