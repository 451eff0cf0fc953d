import pickle
import shutil
import warnings
from dataclasses import replace
from pathlib import Path

import arviz as az
import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import bayesprior as bp
from bayesprior.data.trials import row_numbers
from bayesprior.model.spec import terms_of
from tests import reference
from tests.made_up import made_up_fit
from tests.plain import plain_model


@pytest.fixture(scope="module")
def small(trials):
    return made_up_fit(plain_model("binomial", "constant"), trials, draws=13)


@pytest.fixture(scope="module")
def saved(fit, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "fit.nc"
    fit.save(path)
    return path


@pytest.mark.slow
def test_a_loaded_fit_does_all_that_a_fresh_one_does(fit, saved, trials):
    loaded = bp.load(saved)
    assert loaded.model == fit.model
    assert loaded.trace.equals(fit.trace)
    assert loaded.check() == fit.check()
    for question in (bp.Fit.summary, bp.Fit.outliers, bp.Fit.predict):
        pd.testing.assert_frame_equal(question(loaded), question(fit))
    assert loaded.model.fit(loaded.trials, seed=1).posterior.equals(fit.posterior)


def test_arviz_opens_the_file_alone(fit, saved):
    assert az.loo(az.from_netcdf(saved)).elpd == pytest.approx(fit.loo().elpd, abs=0.05)


@pytest.mark.slow
def test_large_per_trial_draws_are_left_out_and_come_back(study_fit, tmp_path, monkeypatch):
    monkeypatch.setattr("bayesprior.fit.storage.MOST_STORED_VALUES", {"log_likelihood": 10})
    study_fit.save(tmp_path / "fit.nc")
    assert "log_likelihood" not in az.from_netcdf(tmp_path / "fit.nc")
    loaded = bp.load(tmp_path / "fit.nc")
    assert loaded.trace.equals(study_fit.trace)
    pd.testing.assert_frame_equal(loaded.unusual_subjects(), study_fit.unusual_subjects())


def test_any_table_comes_back_whole(coin, trials, tmp_path):
    table = trials.assign(
        when=pd.date_range("2020-01-01", periods=150),
        kind=pd.Categorical(["b", "a"] * 75, ["b", "a"]),
        note=["é/\n", None, "007"] * 50,
        mixed=[1, "x"] * 75,
    ).set_axis(pd.Index([5] * 150, name="run"))
    made_up_fit(coin, table).save(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(bp.load(tmp_path / "fit.nc").trials, table.astype({"mixed": str}))


@pytest.mark.slow
def test_user_code_is_asked_for_by_name_and_verified(trials, tmp_path):
    observer = bp.observers.Bayesian(stats.beta(3, 6), reference.power_loss)
    fit = plain_model("binomial", observer).fit(trials, seed=1)
    fit.save(tmp_path / "fit.nc")
    with pytest.warns(bp.FitWarning, match="loss=power_loss"):
        bare = bp.load(tmp_path / "fit.nc")
    assert bare.trace.equals(fit.trace.drop_nodes("prior"))
    with pytest.raises(bp.InputError, match="loss=power_loss"):
        bare.predict(trials)
    bare.save(tmp_path / "copy.nc")
    whole = bp.load(tmp_path / "copy.nc", loss=reference.power_loss)
    pd.testing.assert_frame_equal(whole.predict(), fit.predict())
    with pytest.raises(bp.InputError, match="not the one fitted"):
        bp.load(tmp_path / "copy.nc", loss=lambda estimate, theta: (estimate - theta) ** 4)


def test_an_existing_file_survives_a_refusal_and_an_interruption(fit, tmp_path, monkeypatch):
    path = tmp_path / "fit.nc"
    path.write_text("precious")
    with pytest.raises(bp.InputError, match="already exists"):
        fit.save(path)

    def interrupted(scratch, content):
        scratch.write_text("half")
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "write_bytes", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fit.save(path, overwrite=True)
    assert path.read_text() == "precious"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "damage",
    [
        lambda b: b[: len(b) // 2],
        lambda b: b"",
        lambda b: b[: len(b) // 2] + bytes(64) + b[len(b) // 2 + 64 :],
    ],
)
def test_a_damaged_file_is_refused(saved, tmp_path, damage):
    (tmp_path / "bad.nc").write_bytes(damage(saved.read_bytes()))
    with pytest.raises(bp.InputError, match="damaged"):
        bp.load(tmp_path / "bad.nc")


def test_other_files_and_later_formats_are_refused(saved, tmp_path):
    xr.Dataset({"x": ("i", np.arange(3))}).to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    with pytest.raises(bp.InputError, match="not a fit"):
        bp.load(tmp_path / "other.nc")
    with h5py.File(shutil.copy(saved, tmp_path / "later.nc"), "a") as file:
        file.attrs["bayesprior_format"] = 99
    with pytest.raises(bp.InputError, match="Upgrade"):
        bp.load(tmp_path / "later.nc")


def test_a_file_in_format_1_gives_the_likelihoods_that_it_was_saved_with():
    fit = bp.load(Path(__file__).parent / "format_1.nc")
    stored = fit.trace.log_likelihood["response"].to_numpy()
    again = fit.draws_of("log_likelihood", slice(None))
    np.testing.assert_allclose(again.reshape(stored.shape), stored, rtol=1e-6)


def test_format_1_opens_as_the_plain_model_that_it_was():
    fit = bp.load(Path(__file__).parent / "format_1.nc")
    assert fit.model.nuisance == "none" and not fit.design.has_history
    assert {each.kind for each in terms_of(fit.model)} <= {"bias", "gain"}


def test_a_file_in_format_2_gives_the_likelihoods_that_it_was_saved_with():
    fit = bp.load(Path(__file__).parent / "format_2.nc")
    stored = fit.trace.log_likelihood["response"].to_numpy()
    again = fit.draws_of("log_likelihood", slice(None))
    np.testing.assert_allclose(again.reshape(stored.shape), stored, rtol=1e-6)
    assert fit.design.steps.repeats and "heaping_on_0.1" in fit.posterior


@pytest.mark.slow
def test_an_estimate_and_a_design_in_format_1_carry_on():
    estimate = bp.load(Path(__file__).parent / "format_1_estimate.nc")
    again = bp.convex.least_squares(
        estimate.model.task, estimate.trials, smoothness=1e-7, literal=True
    )
    np.testing.assert_allclose(estimate.prior, again.prior, atol=1e-5)
    design = bp.load(Path(__file__).parent / "format_1_design.nc")
    assert design.trials.to_dict("list") == {"n": [2], "k": [0], "response": [0.3]}
    assert design.next()["n"] == 2


CELLS = st.sampled_from(
    [
        st.integers(-9, 9),
        st.floats(),
        st.booleans(),
        st.text(st.characters(exclude_categories=["Cs"]), max_size=4),
    ]
)


@given(
    st.dictionaries(
        st.text("aé =$_", min_size=1, max_size=3),
        CELLS.flatmap(lambda cell: st.lists(cell, min_size=3, max_size=3)),
        max_size=3,
    )
)
@settings(max_examples=10)
@pytest.mark.slow
def test_a_fit_with_any_other_columns_survives_its_file(small, tmp_path_factory, columns):
    extra = {name: np.resize(np.array(each, dtype=object), 150) for name, each in columns.items()}
    wider = replace(small, trials=small.trials.assign(**extra).infer_objects())
    wider.save(path := tmp_path_factory.mktemp("fit") / "fit.nc")
    back = bp.load(path)
    pd.testing.assert_frame_equal(back.trials, wider.trials)
    assert back.posterior.equals(small.posterior) and back.sampling == small.sampling


def test_a_selection_predicts_and_numbers_its_rows_alike_when_saved_or_pickled(tmp_path):
    data = bp.Selection(keep={"event": "trial"}, outcome="side")
    model = plain_model(bp.tasks.Binomial(grid=(0.2, 0.9)), data=data)
    sides = np.resize([1, 1, 0], 45)
    raw = pd.DataFrame({"event": ["practice"] * 5 + ["trial"] * 40, "side": sides})
    raw["response"] = model.simulate(raw, prior=stats.beta(3, 3), sigma=0.02, seed=1)["response"]
    raw["bin"] = pd.cut(raw["response"], 3)
    with warnings.catch_warnings(action="ignore"):
        fit = model.fit(raw, method="laplace", seed=1, draws=25)
    fit.save(tmp_path / "fit.nc")
    for each in (fit, bp.load(tmp_path / "fit.nc"), pickle.loads(pickle.dumps(fit))):
        assert list(row_numbers(each.trials)) == list(range(6, 46))
        pd.testing.assert_frame_equal(each.predict(raw), fit.predict())
        assert each.predict(fit.trials.tail(5)).estimate.tolist() == pytest.approx(
            fit.predict().estimate.tail(5).tolist()
        )
