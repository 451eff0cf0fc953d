"""One bad cell cannot move the result."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesprior as bp
from bayesprior.fit.fitting import prepare
from bayesprior.model.designing import design_of

RNG = np.random.default_rng(0)
TIMES = pd.DataFrame({"stimulus": RNG.choice(np.linspace(500, 1200, 8), 200), "response": 800.0})
ANGLES = pd.DataFrame(RNG.uniform(0, 360, (200, 2)), columns=["stimulus", "response"])
CUES = bp.Model.read("cue").example_design(200, seed=0).assign(response=0.0)
COUNTS = bp.Model.read("rate").example_design(200, seed=0).assign(response=5.0)


def spoilt(trials, column, value, rows=(6,)):
    return trials.assign(**{column: trials[column].mask(trials.index.isin(rows), value)})


@pytest.mark.parametrize(
    ("task", "trials", "column", "value"),
    [
        *((bp.tasks.Magnitude(scaling="weber"), TIMES, "stimulus", x) for x in (85, 0.85, 8500)),
        *(("magnitude", TIMES, "stimulus", x) for x in (85, 0.85, -999, -6e66)),
        *(("circular", ANGLES, c, x) for c in ANGLES for x in (-999, 999, -6e66)),
        ("gaussian", CUES, "observation", 30),
        ("gaussian", CUES, "sd", 99),
        ("poisson", COUNTS, "count", 999),
    ],
)
def test_a_stray_is_refused_by_row(task, trials, column, value, no_compiling):
    with pytest.raises(bp.InputError, match=rf"'{column}' .* row 7 .* --missing="):
        bp.Model(task).fit(spoilt(trials, column, value))


@pytest.mark.parametrize(("task", "trials"), [("magnitude", TIMES), ("circular", ANGLES)])
def test_a_code_in_many_rows_is_refused_until_it_is_declared(task, trials):
    coded = spoilt(spoilt(trials, "stimulus", -999, range(30)), "response", -6.28e66, [50])
    with pytest.raises(bp.InputError, match=r"rows 1 .* and 27 more"):
        prepare(bp.Model(task), coded)
    declared = bp.Model(task, data=bp.Selection(missing=[-999, "-6.28e66"]))
    with pytest.warns(bp.FitWarning, match="1 of 170 trials have no response.* row 51"):
        design = prepare(declared, coded)[0]
    assert design.axis == design_of(bp.Model(task), trials[30:]).axis


def test_a_stated_window_lets_a_real_extreme_in():
    model = bp.Model(bp.tasks.Magnitude(grid=(0, 1500)))
    assert design_of(model, spoilt(TIMES, "stimulus", 85)).axis.low == 0


@given(st.integers(0, 10_000), st.integers(5, 500), st.sampled_from(["normal", "uniform"]))
def test_ordinary_stimuli_have_no_strays(seed, size, kind):
    stimuli = getattr(np.random.default_rng(seed), kind)(size=size)
    assert (
        design_of(bp.Model("magnitude"), pd.DataFrame({"stimulus": stimuli})).axis.low
        < stimuli.min()
    )


@pytest.mark.long
def test_a_wild_response_on_a_line_is_a_lapse_and_nothing_more():
    model = bp.Model.read("cue")
    trials = model.simulate(CUES, prior=lambda t: np.exp(-(t**2) / 4), sigma=0.1, seed=1)
    clean, wild = (
        model.fit(each, seed=1, draws=500) for each in (trials, spoilt(trials, "response", -6e66))
    )
    assert wild.outliers().flagged[6] and wild.check().ok
    means = [each.summary().loc["prior_mean"] for each in (clean, wild)]
    assert abs(means[0]["mean"] - means[1]["mean"]) < 0.25 * means[0]["sd"]


@pytest.mark.parametrize(
    ("true_period", "extent", "stated", "problem"),
    [
        (360, 360, 360, None),
        (180, 360, 180, None),
        (180, 180, 360, "fill half of the stated period"),
        (180, 360, 360, "seem to repeat every 180"),
        (360, 360, 180, "do not repeat at the stated period"),
    ],
)
@pytest.mark.long
def test_a_wrong_period_is_a_problem(true_period, extent, stated, problem):
    rng = np.random.default_rng(0)
    stimulus, turns = rng.uniform(0, extent, 200), rng.integers(0, 2, 200) * true_period
    response = (stimulus + 8 * rng.normal(size=200) + turns) % extent
    model = bp.Model(bp.tasks.Circular(period=stated), "maximum_likelihood", nuisance="none")
    trials = pd.DataFrame({"stimulus": stimulus, "response": response})
    fit = replace(model, task=replace(model.task, grid=72)).fit(trials, seed=1, draws=300)
    found = [each for each in fit.check().problems if "period" in each]
    assert any(problem in each for each in found) if problem else not found
