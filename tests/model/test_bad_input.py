"""Each mistake gets an error that names its cause, before anything is compiled."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesprior as bp

pytestmark = pytest.mark.usefixtures("no_compiling")


def with_cell(trials, column, row, value):
    changed = trials.astype({column: object})
    changed.loc[row, column] = value
    return changed


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda t: t.rename(columns={"response": "respnse"}),
            "no column 'response'. Did you mean 'respnse'",
        ),
        (lambda t: with_cell(t, "k", 4, 99), r"'k' is greater than 'n' in row 5 \(99\)"),
        (lambda t: with_cell(t, "n", 2, "ten"), r"'n' has text .* row 3 \('ten'\)"),
        (lambda t: with_cell(t, "n", 2, None), "'n' is empty in row 3"),
        (lambda t: with_cell(t, "k", 0, 0.5), "'k' is not a count in row 1"),
        (lambda t: with_cell(t, "response", 0, np.inf), "'response' is infinite"),
        (lambda t: with_cell(t, "response", 6, 45), r"outside 0 to 1 in row 7 \(45\)"),
        (lambda t: t.assign(response=100 * t.response), "run from .*--rescale 0 100"),
        (lambda t: t.assign(response=np.nan), "no responses"),
        (lambda t: t.iloc[:0], "no trials"),
        (lambda t: pd.concat([t, t["k"]], axis=1), "More than one column"),
        (lambda t: t.to_numpy(), "must be a pandas DataFrame"),
    ],
)
def test_bad_trials(coin, trials, spoil, message):
    with pytest.raises(bp.InputError, match=message):
        coin.fit(spoil(trials))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bp.observers.Bayesian(prior="dirichlett"), "Did you mean 'dirichlet'"),
        (lambda: bp.observers.Bayesian(prior=3), "not a prior"),
        (lambda: bp.Noise("cauchy"), "'gaussian', 'poisson', 'laplace', 'logistic'"),
        (lambda: bp.Noise(bounds=(1, 0)), "low to high"),
        (lambda: bp.Noise(lapse=2), "lapse=2"),
        (lambda: bp.Noise(bonds=(0, 1)), "Did you mean 'bounds'"),
        (lambda: bp.tasks.Binomial(grid=10**6), "5000"),
        (lambda: bp.tasks.Custom(np.add), "range of θ"),
        (lambda: bp.Model("binomial", subject="id", condition="id"), "different columns"),
        (lambda: bp.Model.read("con"), "Did you mean 'coin'"),
    ],
)
def test_bad_models(make, message):
    with pytest.raises(bp.InputError, match=message):
        make()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"subject": "lab"}, "one value 'x', so it cannot serve as subject"),
        ({"condition": "lab"}, "Leave condition out"),
        ({"noise": bp.Noise(bounds=(0.3, 0.7))}, "outside 0.3 to 0.7"),
        ({"observer": bp.observers.Bayesian(stats.uniform(10, 80))}, "no mass between 0 and 1"),
        ({"observer": bp.observers.Bayesian(loss=max)}, "failed on NumPy arrays"),
    ],
)
def test_models_that_do_not_suit_the_trials(trials, settings, message):
    with pytest.raises(bp.InputError, match=message):
        bp.Model(bp.tasks.Binomial(), **settings).fit(trials.assign(lab="x"))


def test_an_impossible_observation():
    def at_most_theta(trials, theta):
        return stats.uniform.logpdf(trials[["x"]].to_numpy(), 0, theta)

    trials = pd.DataFrame({"x": [1, 2, 30], "response": [2, 3, 4]})
    with pytest.raises(bp.InputError, match="row 3 is impossible"):
        bp.Model(bp.tasks.Custom(at_most_theta, grid=(0, 10))).fit(trials)


def test_responses_in_other_units():
    trials = pd.DataFrame({"observation": [0.5, 1, 2], "sd": 0.2, "response": [600, 1000, 1900]})
    with pytest.raises(bp.InputError, match="same units"):
        bp.Model(bp.tasks.Gaussian()).fit(trials)


def test_misspelt_options(coin, trials):
    with pytest.raises(bp.InputError, match="Did you mean 'draws'"):
        bp.recover(coin, options={"drawz": 10})
    with pytest.raises(bp.InputError, match="Did you mean 'sigma'"):
        coin.simulate(trials, sigm=0.1)


@pytest.mark.parametrize("slip", ["Low", "low.", "ｌｏｗ"])
def test_a_label_spelt_two_ways_is_not_taken_for_two(trials, slip, no_compiling):
    blocks = [slip] + ["low"] * 74 + ["high"] * 75
    with pytest.raises(bp.InputError, match="Spell them alike"):
        bp.Model("binomial", condition="block").fit(trials.assign(block=blocks))


def test_too_few_draws_to_weigh_are_refused(coin, trials):
    with pytest.raises(bp.InputError, match="25 or more draws"):
        coin.fit(trials, method="laplace", draws=20, chains=1)


@pytest.mark.parametrize(
    ("prior", "message"), [(stats.norm(50, 15), "Check its units"), (stats.beta, "frozen")]
)
def test_a_distribution_that_cannot_be_the_prior(coin, trials, prior, message):
    with pytest.raises(bp.InputError, match=message):
        coin.simulate(trials, prior=prior)
    with pytest.raises(bp.InputError, match=message):
        bp.IdealObserver("binomial", prior)


@pytest.mark.parametrize(
    "model",
    [
        bp.Model("magnitude", condition="rt"),
        bp.Model("magnitude", subject="rt"),
        bp.Model(bp.tasks.Magnitude(noise_by="rt")),
        bp.Model("magnitude", noise=bp.Noise(by="rt")),
    ],
)
def test_a_measurement_cannot_serve_as_labels(model, no_compiling):
    trials = model.task.example_design(300, rng := np.random.default_rng(0)).assign(response=800)
    with pytest.raises(bp.InputError, match="'rt' has 300 different values"):
        model.fit(trials.assign(rt=rng.random(300)))
    with pytest.raises(bp.InputError, match="'rt' has 300 different values"):
        bp.Model("magnitude").fit_each(trials.assign(rt=rng.random(300)), "rt")


def test_too_many_levels_or_too_large_a_model(no_compiling):
    trials = pd.DataFrame({"n": 4, "k": 1, "response": 0.3, "who": np.arange(4000) // 2})
    with pytest.raises(bp.InputError, match="limit of 40 levels"):
        bp.Model("binomial", condition="who").fit(trials)
    with pytest.raises(bp.InputError, match="2,000 of 'who' × 4 of 'block' × 100 cells"):
        bp.Model("binomial", subject="who", condition="block").fit(
            trials.assign(block=trials.index % 4)
        )
