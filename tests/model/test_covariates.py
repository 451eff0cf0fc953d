"""Formulas, and what they do to a model. benchmarks/questions.py has the error rates."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import bayesprior as bp
from bayesprior.cli import app
from bayesprior.graphs import NUMPY_MODE
from bayesprior.model.covariates import Covariates
from tests import reference
from tests.made_up import made_up_fit
from tests.plain import plain_model


@pytest.fixture(scope="module")
def scored():
    return reference.scored_study(np.random.default_rng(1), 8, 6)


def with_covariates(covariates, **settings):
    return plain_model("binomial", subject="subject", covariates=covariates, **settings)


@pytest.mark.parametrize(
    ("written", "terms"),
    [
        (["a", "b c"], [("a",), ("b c",)]),
        ("a * b", [("a",), ("b",), ("a", "b")]),
        ("a:b", [("a",), ("b",), ("a", "b")]),
        ("~ (a + C(b)) * c - a:c", [("a",), ("b",), ("c",), ("b", "c")]),
    ],
)
def test_a_formula_brings_all_that_it_implies(written, terms):
    found = Covariates.parse(written).terms
    assert set(found) == {"prior", "sigma", "sensory_sigma"}
    assert sorted(map(sorted, found["prior"])) == sorted(map(list, terms))


@pytest.mark.parametrize(
    "formula",
    [
        "open('{path}', 'w')",
        "{{open('{path}', 'w')}}",
        "C(open('{path}', 'w'))",
        "(a + b) ** 99",
        "a +",
        "(a",
        "a | b",
        "y ~ a",
        ".",
    ],
)
def test_a_model_file_never_runs_code(tmp_path, formula):
    text = formula.format(path=tmp_path / "made")
    (tmp_path / "m.toml").write_text(f'task = "binomial"\n[covariates]\nprior = "{text}"')
    with pytest.raises(bp.InputError, match=r"formula|term"):
        bp.Model.read(tmp_path / "m.toml")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("covariates", "change", "message"),
    [
        (["scroe"], {}, "Did you mean 'score'"),
        (["score"], {"score": lambda t: t.score.mask(t.subject == 1)}, "is empty in rows 13"),
        (["score"], {"score": lambda t: t.score.mask(t.subject == 1, -999)}, "--missing=-999"),
        (["score"], {"score": lambda t: t.score.astype(str).mask(t.subject == 1, "?")}, "has text"),
        (["age"], {"age": 30}, "has the one value 30"),
        (
            ["score", "double"],
            {"double": lambda t: 2 * t.score + 1},
            "double is collinear with score",
        ),
        (["group", "ill"], {"ill": lambda t: t.group == "patient"}, "collinear with group"),
        (["name"], {"name": lambda t: "p" + t.subject.astype(str)}, "with the subjects themselves"),
        (
            "group * late",
            {"late": lambda t: (t.block == "late") & (t.group == "control")},
            "has no trials",
        ),
        (["subject"], {}, "another role"),
        ({"sigam": "score"}, {}, "Did you mean 'sigma'"),
        ({"sensory_sigma": "score"}, {}, "infers no such parameter"),
        (3, {}, "a list of columns"),
    ],
)
def test_bad_covariates_are_refused_by_name(scored, no_compiling, covariates, change, message):
    with pytest.raises(bp.InputError, match=message):
        with_covariates(covariates).fit(scored.assign(**change))


def test_a_trials_own_measurement_acts_on_the_noise_alone(trials, no_compiling):
    timed = trials.assign(delay=np.linspace(0, 3, len(trials)))
    names = plain_model("binomial", covariates=["delay"]).build(timed).named_vars
    assert "sigma_delay_z" in names and "prior_delay_z" not in names
    with pytest.raises(bp.InputError, match="over 40 values"):
        plain_model("binomial", covariates={"prior": "delay"}).fit(timed)


def test_only_what_varies_within_subjects_has_slopes_of_their_own(scored):
    names = with_covariates({"prior": "group * block + score"}).build(scored).named_vars
    assert [x for x in names if x.startswith("prior_subject") and x.endswith("spread")] == [
        "prior_subject_spread",
        "prior_subject_block_spread",
    ]


@pytest.mark.parametrize(
    ("task", "observer"),
    [
        ("binomial", {"prior": "dirichlet"}),
        ("binomial", "conservative"),
        ("poisson", {"prior": "parametric"}),
        ("gaussian", "switching"),
        ("magnitude", "sampling"),
        ({"kind": "circular", "precision": "efficient"}, "bayesian"),
        ({"kind": "discrimination", "noise_by": ("a", "b")}, "bayesian"),
        ("binomial", "delta_rule"),
    ],
)
@pytest.mark.slow
def test_draws_give_the_likelihood_that_was_sampled(task, observer):
    """After a fit, values come from stored weights, by another route than in the PyMC model."""
    model = bp.Model(
        task, observer, subject="who", covariates="C(side) * dose + age", nuisance=["bias"]
    )
    design = model.example_design(8, 5, seed=1).assign(dose=np.resize([0.0, 1, 3, 3], 40))
    trials = model.simulate(design, seed=1)
    built = model.build(trials)
    rng = np.random.default_rng(1)
    point = {k: 0.5 * rng.normal(size=v.shape) for k, v in built.initial_point().items()}
    values = built.compile_fn(
        built.replace_rvs_by_values(built.free_RVs), inputs=built.value_vars, mode=NUMPY_MODE
    )(point)
    centres = {x.name.removesuffix("_z"): v for x, v in zip(built.free_RVs, values, strict=True)}
    fit = made_up_fit(model, trials, blur=0, draws=13, **centres)
    expected = built.compile_logp(built["response"], sum=False, mode=NUMPY_MODE)(point)[0]
    np.testing.assert_allclose(fit.log_predictive(trials), expected, atol=1e-8)


def test_simulation_takes_values_by_covariates(scored):
    model = with_covariates("group * block + score")
    cells = scored[["group", "block"]].drop_duplicates().itertuples(index=False, name=None)
    heads = dict(zip(cells, (2, 3, 5, 7), strict=True))
    priors = {cell: stats.beta(a, 9 - a) for cell, a in heads.items()}
    sigma = {score: 0.2 * (score > 20) for score in scored.score}
    drawn = model.simulate(scored, prior=priors, sigma=sigma, seed=1)
    a = pd.Series(zip(scored.group, scored.block, strict=True)).map(heads)
    errors = (drawn.response - (a + scored.k) / (9 + scored.n)).groupby(scored.score > 20).std()
    assert errors[False] < 5e-4 and errors[True] == pytest.approx(0.2, rel=0.3)


def test_the_command_line_takes_formulas(tmp_path):
    line = ["simulate", "coin", "--subjects=6", "--trials=4", f"--out={tmp_path / 't.csv'}"]
    line += ["--covariates", "age,C(arm)", "--covariates", "bias ~ iq"]
    assert CliRunner().invoke(app, line, catch_exceptions=False).exit_code == 0
    per_subject = pd.read_csv(tmp_path / "t.csv").groupby("subject")[["age", "arm", "iq"]]
    assert (per_subject.nunique() == 1).all(axis=None)


def test_simulation_takes_booleans_and_refuses_keys_that_fit_two_columns(trials):
    design = trials.assign(subject=np.arange(150) // 75, late=np.arange(150) % 2 == 1)
    model, sigma = with_covariates([], condition="late"), {False: 0, True: 0.1}
    with pytest.raises(bp.InputError, match=r"any of \['late', 'subject'\]"):
        model.simulate(design, prior=stats.uniform(), sigma=sigma)
    drawn = model.simulate(design, prior=stats.uniform(), sigma={"late": sigma}, seed=1)
    errors = (drawn.response - (1 + design.k) / (2 + design.n)).groupby(design.late).std()
    assert errors[False] < 1e-3 < 0.07 < errors[True]


def test_many_subjects_scores_reach_the_prior_however_they_are_pooled(trials):
    table = trials.assign(subject=np.arange(150) // 3, age=np.arange(150) // 3 + 20.5)
    assert "prior_age_z" in with_covariates(["age"], pooling="complete").build(table).named_vars
    alone = made_up_fit(plain_model("binomial", covariates=["age"]), table)
    assert "not fitted as depending on 'age'" in str(alone.check())
    assert alone.effect("age").verdict.endswith("per unit of age, in the response noise σ.")


def test_a_group_cannot_be_both_a_covariate_and_a_level_of_noise(scored):
    with pytest.raises(bp.InputError, match="cannot be both"):
        with_covariates("group", noise=bp.Noise(by="group")).build(scored)
    with pytest.raises(bp.InputError, match="subjects themselves"):
        with_covariates("group", condition="group", pooling="none").build(scored)


def test_ordered_labels_keep_their_order_and_made_up_groups_are_crossed(scored):
    block = pd.Categorical(scored.block, ["late", "unused", "early"], ordered=True)
    fit = made_up_fit(with_covariates("block"), scored.assign(block=block))
    assert fit.effect("block").label == "early less late"
    design = with_covariates("C(a) * C(b)").example_design(2, 8)
    assert (pd.crosstab(design.a, design.b) == 4).all(axis=None)
