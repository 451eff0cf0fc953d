"""A new task, loss or observer is one file, and then has a name, a printout and a saved form."""

import subprocess
import sys
import textwrap

import pytest

ADDED = {
    "tasks": """
        @part
        class Waiting(ColumnTask):
            kind, support = "added", (0.0, np.inf)

            def stimuli(self, trials):
                return trials[["wait"]].to_numpy()

            def log_likelihood_of(self, stimuli, theta):
                return np.log(theta) - stimuli * theta

            def extent(self, stimuli, sds):
                return 0.0, 10.0 + 5 * sds
    """,
    "observers": """
        @part
        class Contrary(Observer):
            kind = "added"

            def estimates(self, task, scope):
                return Estimates.single(1 - scope.column("k") / scope.column("n"))

        @part
        class Halved(Squared):
            kind = "halved"

            def estimates(self, beliefs, scope):
                return super().estimates(beliefs, scope).mapped(lambda mean: mean / 2)
    """,
}
IMPORTS = """
import numpy as np
from bayesprior.losses import Squared
from bayesprior.observers import Estimates, Observer
from bayesprior.parts import part
from bayesprior.tasks import ColumnTask
"""
SCRIPT = """
import pandas as pd
import pytest
from scipy import stats

import bayesprior as bp
from bayesprior.analysis.comparison.strategies import standard_set
from bayesprior.parts import to_record

bp.{package}.__path__.append({folder!r})
design = pd.DataFrame(dict(wait=[0.5], n=10, k=2))
for settings, prior, expected in {cases}:
    model = bp.Model(**settings)
    assert bp.Model(**to_record(model)) == model and str(model)
    response = model.simulate(design, sigma=0, **prior)["response"][0]
    assert response == pytest.approx(expected, abs=0.005), response
assert ("added" in standard_set(bp.Model("binomial"))) == {is_observer}
"""
CASES = {
    "tasks": "[(dict(task='added'), dict(prior=stats.gamma(3)), 4 / 1.5)]",
    "observers": """[
        (dict(task='binomial', observer='added'), {}, 0.8),
        (dict(task='binomial', observer=dict(loss='halved')), dict(prior=stats.uniform()), 0.125),
    ]""",
}


@pytest.mark.parametrize("package", ADDED)
@pytest.mark.slow
def test_a_new_file_is_all_that_it_takes(package, tmp_path):
    (tmp_path / "added.py").write_text(IMPORTS + textwrap.dedent(ADDED[package]))
    filled = {"cases": CASES[package], "is_observer": package == "observers"}
    script = SCRIPT.format(package=package, folder=str(tmp_path), **filled)
    subprocess.run([sys.executable, "-c", script], check=True)
