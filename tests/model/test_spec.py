import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bayesprior as bp
from bayesprior.model.designing import design_of
from bayesprior.model.files import ready_made
from bayesprior.parts import to_record

NAMES = st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=1, max_size=5)
MODELS = st.builds(
    bp.Model,
    st.builds(bp.tasks.Binomial, NAMES, NAMES, grid=st.none() | st.integers(8, 500))
    | st.builds(bp.tasks.Gaussian, NAMES, st.floats(0.1, 9), grid=st.just((-1.0, 2.0))),
    st.builds(
        bp.observers.Bayesian,
        st.sampled_from(["gp", "dirichlet", "parametric", stats.beta(2, b=3), stats.norm(1, 2)]),
        st.sampled_from(["squared", "absolute", "zero_one"]),
    ),
    st.builds(
        bp.Noise, st.just("laplace"), st.just("infer") | st.floats(0, 0.5), st.just((0, np.inf))
    ),
    subject=st.none() | NAMES,
    data=st.builds(
        bp.Selection,
        st.dictionaries(NAMES, NAMES | st.tuples(st.integers(0, 9), NAMES), max_size=2),
        rescale=st.sampled_from([None, (0, 100)]),
    ),
)


@given(MODELS)
def test_a_model_survives_its_record(model):
    assert bp.Model(**json.loads(json.dumps(to_record(model)))) == model


def as_toml(value):
    if isinstance(value, dict):
        pairs = (
            f"{as_toml(name)} = {as_toml(each)}" for name, each in value.items() if each is not None
        )
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_toml, value)) + "]"
    return "inf" if value == np.inf else json.dumps(value, ensure_ascii=False)


@given(MODELS, st.sampled_from(["utf-8", "utf-8-sig"]), st.sampled_from(["\n", "\r\n"]))
def test_a_model_survives_its_file(tmp_path_factory, model, encoding, ending):
    lines = [f"{name} = {as_toml(each)}" for name, each in to_record(model).items() if each]
    path = tmp_path_factory.mktemp("model") / "study.toml"
    path.write_bytes(ending.join(lines).encode(encoding))
    assert {bp.Model.read(path)} == {model}


def test_a_model_prints_its_hyperpriors(coin):
    words = " ".join(str(coin).split())
    assert all(each in words for each in ("Matérn", "amplitude ~ LogNormal", "σ ~", "lapse rate ~"))


def test_the_design_ignores_the_responses(coin, trials):
    assert design_of(coin, trials) == design_of(coin, trials.drop(columns="response"))


@pytest.mark.parametrize("name", ready_made())
@pytest.mark.slow
def test_every_ready_made_model_simulates_data_that_it_accepts(name):
    model = bp.Model.read(name)
    design = model.example_design(40, seed=1)
    first, again = (model.simulate(design, seed=2) for _ in range(2))
    assert first.equals(again)
    assert model.build(first)["response"].shape.eval(mode="FAST_COMPILE") == 40


def test_column_names_match_regardless_of_case_and_spaces(coin, trials):
    assert design_of(coin, trials.rename(columns={"n": " N ", "k": "K"})) == design_of(coin, trials)


@pytest.mark.slow
def test_the_gp_has_the_matern_covariance(trials):
    coin = bp.Model("binomial", bp.observers.Bayesian(bp.priors.GP(trend=False)), nuisance="none")
    basis = coin.observer.prior.on(design_of(coin, trials).axis, "beta")
    spectrum = 16 / 3 * 5**2.5 / 0.2**5 * (5 / 0.2**2 + basis.frequency**2) ** -3
    difference = basis.basis[:, 40] - basis.basis[:, 55]
    r = 5**0.5 * 0.15 / 0.2
    assert spectrum @ difference**2 == pytest.approx(
        2 - 2 * (1 + r + r**2 / 3) * np.exp(-r), rel=0.02
    )
    drawn = [coin.draw_parameters(trials, seed) for seed in range(60)]
    z = [
        np.log(d["prior"][49] / d["prior"][50]) / d["amplitude"] * d["lengthscale"] / 0.01
        for d in drawn
    ]
    assert np.std(z) == pytest.approx((5 / 3) ** 0.5, rel=0.3)  # the SD of a Matérn 5/2's slope


@pytest.mark.parametrize("lengthscale", [0.08, 0.25, 0.6])
def test_the_basis_functions_that_subjects_share_hold_little_of_an_effect(
    coin, trials, lengthscale
):
    process = bp.priors.GP(lengthscale=lengthscale).on(design_of(coin, trials).axis, "beta")
    variance = (5 / lengthscale**2 + process.frequency**2) ** -3
    assert variance[: process.subject_size].sum() > 0.998 * variance.sum()


def test_simulated_noise_is_independent_of_stimuli_drawn_from_the_same_seed():
    design = pd.DataFrame({"stimulus": np.random.default_rng(1).uniform(500, 1200, 2000)})
    truth = {"prior": stats.norm(850, 100), "sensory_sigma": 100, "sigma": 10}
    trials = bp.Model("magnitude").simulate(design, seed=1, **truth)
    assert np.polyfit(trials.stimulus, trials.response, 1)[0] == pytest.approx(0.5, abs=0.02)
