"""The public API can be learned from its docstrings."""

import doctest
import inspect
import re

import pytest
from scipy import stats

import bayesprior as bp

# The names of their keywords are the user's, or ArviZ's.
OPEN_ENDED = {"plots.calibration", "Model.simulate", "recover", "load", "IdealObserver.observe"}
# Their methods are for users to call. Those of a part are for the package to call.
HELD = (bp.Model, bp.Fit, bp.AdaptiveDesign, bp.IdealObserver, bp.convex.Estimate)
CONSTRUCTORS = {
    bp.Parameter: ("real", "positive", "fraction"),
    bp.tasks.Tuning: ("measured", "bumps"),
}
NOT_MADE_BY_USERS = (bp.Fit, bp.convex.Estimate, bp.nuisance.Term, bp.InputError, bp.FitWarning)
MAIN = ["Model", "Model.fit", "Model.simulate", "Model.compare", "Fit", "load", "report", "recover"]


def public():
    for name in bp.__all__:
        each = getattr(bp, name)
        if inspect.ismodule(each):
            yield from ((f"{name}.{x}", getattr(each, x)) for x in each.__all__)
        else:
            yield name, each
    for cls in (*HELD, *CONSTRUCTORS):
        names = CONSTRUCTORS.get(cls) or [x for x in vars(cls) if not x.startswith("_")]
        methods = ((f"{cls.__name__}.{x}", getattr(cls, x)) for x in names)
        yield from (
            (name, each) for name, each in methods if inspect.isroutine(each) and callable(each)
        )
    yield "Model.select", bp.Model.select


PUBLIC = dict(public())


def section(text, title):
    found = re.search(rf"^{title}\n-+\n(.*?)(?=^\w[\w ]*\n-+\n|\Z)", text, re.MULTILINE | re.DOTALL)
    return found[1] if found else ""


@pytest.mark.parametrize("name", PUBLIC)
def test_every_argument_and_result_is_described(name):
    each = PUBLIC[name]
    text = inspect.cleandoc(each.__doc__)
    assert not text.startswith(f"{name.rpartition('.')[2]}(")
    if inspect.isabstract(each) or each in NOT_MADE_BY_USERS:
        return
    signature = inspect.signature(each)
    arguments = [x for x in signature.parameters.values() if x.name != "self"]
    listed = re.findall(r"^([*\w][*\w, ]*?)(?: :.*)?$", section(text, "Parameters"), re.MULTILINE)
    assert {x.strip("* ") for line in listed for x in line.split(",")} == {
        x.name for x in arguments
    }
    assert name in OPEN_ENDED or all(x.kind != x.VAR_KEYWORD for x in arguments)
    if not inspect.isclass(each) and signature.return_annotation is not None:
        assert section(text, "Returns")


@pytest.mark.parametrize("name", MAIN)
def test_the_main_ones_have_an_example(name):
    assert ">>>" in section(inspect.getdoc(PUBLIC[name]), "Examples")


@pytest.mark.parametrize(
    "name", [name for name, each in PUBLIC.items() if ">>>" in (each.__doc__ or "")]
)
@pytest.mark.slow
def test_the_examples_are_true(name, coin, trials, fit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trials.to_csv("trials.csv", index=False)
    names = {"bp": bp, "stats": stats, "model": coin, "trials": trials, "fit": fit}
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, names, name, None, 0)
    assert not doctest.DocTestRunner().run(example).failed
