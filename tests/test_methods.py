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
    [("coin", "a gain, a shift"), ("everyday", "the median"), ("orientation", "efficient coding")],
)
def test_it_is_prose_with_a_reference_for_each_citation(name, words):
    model = bp.Model.read(name)
    fit = made_up_fit(model, model.simulate(model.example_design(30, seed=0), seed=1))
    text, *works = fit.methods().split("\n\n")
    assert words in text
    assert not set("~θσ=") & set(text)
    cited = re.findall(r"\(([^()]+, \d{4})\)", text)
    assert works == [REFERENCES[each] for each in sorted(cited)]


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "cvxpy", None)
    with pytest.raises(bp.InputError, match=r'needs cvxpy.*extra "convex"'):
        bp.convex.feasible("binomial", reference.coin_trials(30, sigma=0))
