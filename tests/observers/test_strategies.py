"""Each strategy's responses, against its definition written out plainly."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayesprior as bp
from bayesprior.analysis.comparison.strategies import standard_set
from bayesprior.model.designing import design_of
from bayesprior.model.files import ready_made
from bayesprior.model.responses import read_responses
from tests import reference

FLIPS = reference.independent_flips(60, np.random.default_rng(0))
N, K = FLIPS.n, FLIPS.k


def respond(observer, design=FLIPS, task="binomial", columns=None, **truth):
    model = bp.Model(task, observer, **(columns or {}))
    return model.simulate(design, sigma=0, seed=0, **truth)["response"].to_numpy()


@pytest.mark.parametrize(
    ("observer", "truth", "expected"),
    [
        ("maximum_likelihood", {}, K / N),
        ("constant", {"anchor": 0.3}, 0.3 + 0 * K),
        ("shrinkage", {"anchor": 0.3, "pull": 0.4}, 0.12 + 0.6 * K / N),
        (
            "log_odds",
            {"slope": 0.6, "intercept": 0.2},
            special.expit(0.2 + 0.6 * special.logit((K + 0.5) / (N + 1))),
        ),
        (
            "conservative",
            {"prior": stats.beta(2, 3), "likelihood_power": 0.4},
            (2 + 0.4 * K) / (5 + 0.4 * N),
        ),
    ],
)
def test_closed_forms(observer, truth, expected):
    np.testing.assert_allclose(respond(observer, **truth), expected, atol=1.5e-3)


def leaky(values, starts, rate, anchor):
    held, estimates = anchor, []
    for value, start in zip(values, starts, strict=True):
        held = (1 - rate) * (anchor if start else held) + rate * value
        estimates.append(held)
    return estimates


def test_the_delta_rule_follows_outcomes_within_interleaved_sequences():
    flips = np.random.default_rng(0).integers(2, size=(12, 3))
    design = pd.DataFrame(
        {
            "run": np.tile([1, 2, 3], 12),
            "n": np.repeat(np.arange(1, 13), 3),
            "k": flips.cumsum(axis=0).ravel(),
        }
    )
    found = respond(
        "delta_rule", design, columns={"sequence": "run"}, learning_rate=0.2, anchor=0.4
    )
    expected = [leaky(run, np.arange(12) == 0, 0.2, 0.4) for run in flips.T]
    np.testing.assert_allclose(found.reshape(12, 3).T, expected)


def test_the_delta_rule_is_drawn_to_each_subjects_previous_stimuli():
    design = FLIPS.assign(who=["a"] * 40 + ["b"] * 20)
    found = respond("delta_rule", design, columns={"subject": "who"}, learning_rate=0.7, anchor=0.5)
    np.testing.assert_allclose(
        found, leaky(K / N, np.isin(FLIPS.index, [0, 40]), 0.7, 0.5), atol=1.5e-3
    )


def test_sampling_draws_from_the_belief():
    drawn = respond("sampling", pd.DataFrame({"n": [6] * 5000, "k": 1}), prior=stats.beta(2, 2))
    assert stats.kstest(drawn, stats.beta(3, 7).cdf).statistic < 0.025


def test_switching_picks_by_precision():
    design = pd.DataFrame({"observation": [-6, 6] + [4.0] * 4000, "sd": 2.0})
    drawn = respond("switching", design, "gaussian", prior=stats.norm(1, 1))[2:]
    assert np.isclose(drawn, 1, atol=0.02).mean() == pytest.approx(0.8, abs=0.02)
    assert np.isclose(drawn, 4, atol=0.02).mean() == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize(
    ("observer", "truth", "mean", "sd"),
    [
        ("maximum_likelihood", {}, 1000, 100),
        ("shrinkage", {"anchor": 800, "pull": 0.5}, 900, 50),
        ("conservative", {"prior": stats.norm(800, 100), "likelihood_power": 1 / 3}, 850, 25),
        ("sampling", {"prior": stats.norm(800, 100)}, 900, np.hypot(50, 100 / 2**0.5)),
        ("switching", {"prior": stats.norm(800, 100)}, 900, np.hypot(100, 100 / 2**0.5)),
    ],
)
@pytest.mark.parametrize("task", [bp.tasks.Magnitude(), bp.tasks.Circular(period=3000)])
def test_hidden_measurements(task, observer, truth, mean, sd):
    design = pd.DataFrame({"stimulus": [500, 1200] + [1000] * 8000})
    drawn = respond(observer, design, task, sensory_sigma=100, **truth)[2:]
    assert (drawn.mean(), drawn.std()) == pytest.approx((mean, sd), abs=5)


@pytest.mark.parametrize("name", ready_made())
@pytest.mark.slow
def test_every_standard_strategy_runs_on_every_paradigm_with_groups(name):
    model, condition = bp.Model.read(name), "block" if name == "coin" else None
    for observer in standard_set(model).values():
        rival = bp.Model(model.task, observer, model.noise, model.response, "subject", condition)
        drawn = rival.simulate(rival.example_design(8, 2, seed=1), seed=1)
        assert np.isfinite(read_responses(rival, drawn, design_of(rival, drawn))).all()


def test_an_observer_with_no_meaning_is_refused():
    with pytest.raises(bp.InputError, match="only a probability has log-odds"):
        bp.Model("gaussian", "log_odds")


def test_a_missing_row_moves_no_earlier_estimate_of_the_delta_rule():
    flips = np.random.default_rng(0).integers(2, size=60)
    design = pd.DataFrame({"n": np.arange(1, 61), "k": flips.cumsum()})
    found = respond("delta_rule", design.drop(index=50), learning_rate=0.2, anchor=0.4)
    seen = np.where(np.isin(np.arange(60), [50, 51]), flips[50:52].mean(), flips)
    np.testing.assert_allclose(found, np.delete(leaky(seen, np.arange(60) == 0, 0.2, 0.4), 50))
