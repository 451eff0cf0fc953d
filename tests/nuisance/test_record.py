"""What is read from the record: steps, repeats and order; and which terms a model gets."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bayesprior as bp
from bayesprior.analysis.comparison.strategies import rivals_of
from bayesprior.core.axis import Axis
from bayesprior.fit.fitting import prepare
from bayesprior.model.record import history_of
from bayesprior.model.spec import terms_of
from bayesprior.noise.scale import ResponseScale
from bayesprior.noise.steps import read_steps
from bayesprior.parts import to_record
from tests import people, reference
from tests.people import Habits

TIMING = bp.Model(bp.tasks.Magnitude(scaling="weber"))


def flips(seed=0, **habits):
    return people.coin(stats.beta(3, 3).pdf, Habits(**habits), np.random.default_rng(seed))


def timed(**habits):
    return people.timing(stats.norm(850, 200).pdf, Habits(**habits), np.random.default_rng(0), 600)


@pytest.mark.parametrize(
    ("rounding", "unit", "heaps", "is_coarse"),
    [
        (((0.1, 0.3),), 0.001, (0.1,), False),
        (((0.1, 0.3), (0.05, 0.4)), 0.001, (0.1, 0.05), False),
        (((0.25, 0.3), (0.01, 0.7)), 0.01, (0.25,), False),
        (((0.05, 1.0),), 0.05, (), True),
        (((1 / 6, 1.0),), 1 / 6, (), True),
    ],
)
def test_steps_are_read_from_the_responses(coin, rounding, unit, heaps, is_coarse):
    steps = prepare(coin, flips(rounding=rounding))[0].steps
    assert (steps.heaps, steps.is_coarse, steps.repeats) == (heaps, is_coarse, False)
    assert steps.unit == pytest.approx(unit)


@pytest.mark.parametrize("span", np.geomspace(300, 3000, 25))
def test_a_timers_ticks_are_no_heap_and_hide_none(span):
    rng, scale = np.random.default_rng(0), ResponseScale(Axis(0, span, 50))
    ticks = np.round(rng.uniform(0, span, 5000) * 2) / 2 + rng.choice([0, 0, 0, 0.1], 5000)
    assert read_steps(ticks, scale).heaps == ()
    rounded = np.where(rng.random(5000) < 0.2, np.round(ticks / 50) * 50, ticks)
    assert read_steps(rounded, scale).heaps == (50,)


def test_whole_numbers_have_a_unit_of_exactly_one():
    assert read_steps(np.arange(1.0, 90), ResponseScale(Axis(7.3, 131.9, 50))).unit == 1


@given(st.integers(0, 10_000), st.sampled_from([(), ((0.01, 1.0),), ((1 / 85, 1.0),)]))
@pytest.mark.slow
def test_a_fine_scale_and_a_shuffled_order_show_nothing(seed, rounding):
    design = prepare(bp.Model("binomial"), flips(seed, rounding=rounding))[0]
    assert design.steps is None and design.has_history


def test_repeats_are_found(coin):
    assert prepare(coin, flips(repeats=0.1))[0].steps.repeats


@pytest.mark.parametrize("ascending", [True, False])
@pytest.mark.parametrize("by", [["stimulus"], ["response"], ["level", "response"], ["error"]])
def test_a_sorted_table_has_no_history(by, ascending):
    trials = timed().eval("error = response - stimulus").sort_values(by, ascending=ascending)
    assert not prepare(TIMING, trials)[0].has_history


def test_only_the_sorted_subject_loses_theirs():
    both = pd.concat([flips().assign(who=1), flips(1).sort_values("response").assign(who=2)])
    model = bp.Model("binomial", subject="who")
    design, trials, _ = prepare(model, both)
    previous = history_of(model, design, trials).previous
    np.testing.assert_array_equal(previous, np.r_[-1, :399, [-1] * 400])


def test_a_running_coin_is_in_order_however_steadily_it_falls(coin):
    rng = np.random.default_rng(0)
    trials = reference.coin_subject(reference.one_coin(200, rng, 0.05), np.ones_like, 0, rng)
    assert prepare(coin, trials)[0].accumulates


def kinds(model):
    return {each.kind for each in terms_of(model)}


def test_each_task_gets_the_terms_that_have_a_meaning_for_it():
    assert kinds(bp.Model.read("speed")) == {"bias", "frequent_lapses"}
    assert kinds(bp.Model("binomial")) - kinds(bp.Model("binomial", subject="s")) == {
        "evidence_weight"
    }
    assert kinds(bp.Model.read("spikes")) == set()
    assert {"gain", "noise_growth", "evidence_weight"}.isdisjoint(kinds(bp.Model("circular")))
    assert "noise_growth" in kinds(TIMING) - kinds(bp.Model.read("interval"))
    assert kinds(bp.Model("binomial", noise=bp.Noise(gain=True), nuisance="none")) == {"gain"}
    assert kinds(bp.Model("binomial", nuisance=["bias", "heaping"])) == {"bias", "heaping"}


@pytest.mark.parametrize(
    ("task", "nuisance", "message"),
    [
        ("binomial", ["bais"], "Did you mean 'bias'"),
        ("binomial", True, "a list of terms"),
        ("circular", ["gain"], "a circle cannot be stretched"),
    ],
)
def test_a_wrong_term_is_refused(task, nuisance, message):
    with pytest.raises(bp.InputError, match=message):
        bp.Model(task, nuisance=nuisance)


def test_a_model_with_listed_terms_survives_its_record():
    model = bp.Model("binomial", nuisance=["auto", bp.nuisance.Heaping(steps=[0.1])])
    assert bp.Model(**to_record(model)) == model


def test_no_rival_keeps_a_term_that_would_turn_it_into_another(coin):
    rivals = rivals_of(coin, ["bayesian", "maximum_likelihood", "shrinkage", "conservative"])
    assert {frozenset(kinds(each)) for each in rivals.values()} == {
        frozenset(kinds(coin) - {"gain", "evidence_weight"})
    }
    assert kinds(rivals_of(coin, ["bayesian", "sampling"])["sampling"]) == kinds(coin)
