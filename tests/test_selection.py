import numpy as np
import pandas as pd
import pytest

import bayesprior as bp
from bayesprior.model.designing import design_of
from bayesprior.model.responses import read_responses

RAW = pd.DataFrame(
    {
        "Event ": ["intro", "trial", "Trial", "trial", "trial", "trial"],
        "who": [1, 1, 1, 2, 1, 1],
        "jar": [None, "a", "a", "a", "a", "b"],
        "side": [None, "H", "T", "H", "h", "T"],
        "slider": ["press any key", "60", "50", "70", "NA", "35"],
    }
)
DATA = {"keep": {"event": "trial"}, "rescale": (0, 100), "outcome": "side", "success": "H"}


def model(**changes):
    return bp.Model(
        "binomial", response="slider", subject="who", sequence="jar", data=DATA | changes
    )


def test_rows_are_kept_counted_and_rescaled():
    chosen = model().select(RAW)
    assert chosen[["n", "k"]].to_numpy().tolist() == [[1, 1], [2, 1], [1, 1], [3, 2], [1, 0]]
    responses = read_responses(model(), chosen, design_of(model(), chosen))
    np.testing.assert_array_equal(responses, [0.6, 0.5, 0.7, np.nan, 0.35])
    pd.testing.assert_frame_equal(model().select(chosen), chosen)
    assert list(model(drop={"who": ["2.0", 9]}).select(RAW).index) == [1, 2, 4, 5]


def test_simulated_data_are_written_as_the_software_would():
    trials = model().simulate(model().example_design(30, 2, seed=1), prior=np.ones_like, sigma=0)
    np.testing.assert_allclose(trials.slider, 100 * (trials.k + 1) / (trials.n + 2), atol=0.05)
    pd.testing.assert_frame_equal(
        model().select(trials.drop(columns=["n", "k"])), trials, check_like=True
    )


@pytest.mark.parametrize(
    ("changes", "table", "message"),
    [
        ({"keep": {"event": "trail"}}, RAW, "Did you mean 'trial'"),
        ({"success": "heads"}, RAW, "needs two outcomes"),
        ({"drop": {"event": "trial"}}, RAW, "No trial is left"),
        ({}, RAW.assign(n=9), "exists already"),
        ({}, RAW.replace("35", "oops"), r"row 6 \('oops'\)"),
        ({"rescale": (5, 5)}, RAW, "two different ends"),
    ],
)
def test_bad_selections(changes, table, message, no_compiling):
    with pytest.raises(bp.InputError, match=message):
        model(**changes).fit(table)


@pytest.mark.parametrize(
    ("name", "keep", "response", "rows", "within"),
    [
        ("jspsych_tempo_rating.csv", {"event": "response"}, "response", 180, (0, 100)),
        (
            "gorilla_word_rating.csv",
            {"zone type": "response_slider_endValue"},
            "Response",
            144,
            (0, 100),
        ),
        ("psychopy_pitch_discrimination.csv", {"event": "trial"}, "interval", 240, (100, 1000)),
    ],
)
def test_real_exports_become_numbers(real_data, name, keep, response, rows, within):
    trials = bp.Model("binomial", data={"keep": keep}).select(
        bp.read_trials(real_data(f"exports/{name}"))
    )
    assert trials[response].between(*within).sum() == len(trials) == rows


@pytest.mark.parametrize("code", [-999, "timeout", ""])
def test_a_dropped_response_keeps_its_outcome_in_the_count(code):
    marked = RAW.assign(slider=["x", "60", str(code), "70", "55", "35"])
    missing = model(drop={"slider": code})
    chosen = missing.select(marked)
    assert chosen[["n", "k"]].to_numpy().tolist() == [[1, 1], [2, 1], [1, 1], [3, 2], [1, 0]]
    responses = read_responses(missing, chosen, design_of(missing, chosen))
    np.testing.assert_array_equal(responses, [0.6, np.nan, 0.7, 0.55, 0.35])
    pd.testing.assert_frame_equal(missing.select(chosen), chosen)


def test_another_drop_may_not_leave_a_gap_in_a_sequence():
    with pytest.raises(bp.InputError, match="middle of a sequence"):
        model(drop={"late": 1}).select(RAW.assign(late=[0, 0, 1, 0, 0, 0]))
    assert list(model(drop={"late": 1}).select(RAW.assign(late=[0, 0, 0, 0, 1, 1])).n) == [1, 2, 1]


@pytest.mark.parametrize("written", ["CAFÉ ", "cafe\u0301", "café.", "ｃａｆé"])
def test_a_label_is_kept_however_it_was_typed(written):
    trials = pd.DataFrame(
        {"story": ["café", written, "film", "."], "n": 4, "k": 1, "response": 0.3}
    )
    assert len(bp.Model("binomial", data={"keep": {"story": "café"}}).select(trials)) == 2
    assert len(bp.Model("binomial", data={"drop": {"story": ""}}).select(trials)) == 4
