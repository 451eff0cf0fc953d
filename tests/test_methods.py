"""The paragraph for a paper says what was done, to which file, and cites what it names."""

import re
import sys

import pytest

import bayesprior as bp
from bayesprior.reporting.methods import REFERENCES
from tests import reference
from tests.made_up import made_up_fit


@pytest.mark.slow
def test_the_file_is_named_without_its_folder_even_after_saving(trials, tmp_path):
    trials.assign(part=["practice"] * 10 + ["test"] * 140).to_csv(tmp_path / "a&b.csv")
    model = bp.Model("binomial", data={"keep": {"part": "test"}})
    made_up_fit(model, bp.read_trials(tmp_path / "a&b.csv")).save(tmp_path / "fit.nc")
    fit = bp.load(tmp_path / "fit.nc")
    assert fit.methods().startswith("We analysed 140 responses (a&b.csv) with bayesprior")
    page = bp.report(fit, tmp_path / "report.html").read_text()
    assert "Data: a&amp;b.csv" in page
    assert str(tmp_path) not in page


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("coin", "a gain, a shift"),
        ("everyday", "report the median"),
        ("orientation", "efficient coding"),
        ("bisection", "choose the category that held the median"),
    ],
)
def test_it_is_prose_with_a_reference_for_each_citation(name, words):
    model = bp.Model.read(name)
    fit = made_up_fit(model, model.simulate(model.example_design(30, seed=0), seed=1))
    text, *works = fit.methods().split("\n\n")
    assert words in text
    assert not set("~θσ=") & set(text)
    cited = re.findall(r"\(([^()]+, \d{4})\)", text)
    assert works == [REFERENCES[each] for each in sorted(cited)]


def test_a_subclass_is_not_given_its_parents_words(trials):
    class Halving(bp.observers.Bayesian):
        def estimates(self, task, scope):
            return super().estimates(task, scope).mapped(lambda mean: mean / 2)

    text = made_up_fit(bp.Model("binomial", Halving()), trials).methods()
    assert "The observer [describe Halving here]." in text
    assert "Bayes' rule" not in text


@pytest.mark.parametrize(("asked", "is_said"), [("estimate", False), ("quantile", True)])
def test_only_what_was_asked_is_said_to_have_been(trials, asked, is_said):
    model = bp.Model("binomial", questions={"trial": None})
    text = made_up_fit(model, trials.assign(asked=asked, level=0.5)).methods()
    assert ("stated quantiles." in text) == is_said
    assert "chances" not in text


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "cvxpy", None)
    with pytest.raises(bp.InputError, match=r'needs cvxpy.*extra "convex"'):
        bp.convex.feasible("binomial", reference.coin_trials(30, sigma=0))
