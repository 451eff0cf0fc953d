"""The two backends agree, and the package does not depend on the fast one."""

import ast
import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import numpy as np
import pytest

import bayesprior as bp
from bayesprior.inference.coordinates.mode import find_mode
from tests import reference
from tests.inference.test_whitening import prepared

ROOT = Path(bp.__file__).parents[1]
PRIVATE = [
    "nutpie.compile_pymc.CompiledPyMCModel",
    "nutpie.compile_pymc.address_as_void_pointer",
]


def run(script, **environment):
    done = subprocess.run(
        [sys.executable, "-c", script],
        capture_output=True,
        text=True,
        cwd=ROOT,
        env=os.environ | environment,
    )
    assert not done.returncode, done.stderr
    return done


@pytest.mark.parametrize("case", ["coin", pytest.param("hidden", marks=pytest.mark.long)], ids=str)
@pytest.mark.slow
def test_they_agree_on_density_and_gradient(case, coin, trials):
    if case == "hidden":
        coin = bp.Model(bp.tasks.Magnitude(noise_by="level"), nuisance="none")
        trials = reference.magnitude_trials(100, 1)
    whitening = prepared(coin, trials)[1]
    mode = find_mode(whitening, whitening.compile("fast"))
    portable = whitening.compile("portable").given([*mode.curvature.arrays, 0])
    assert (mode.density.backend, portable.backend) == ("fast", "portable")
    for point in mode.point + np.random.default_rng(0).normal(size=(5, len(mode.point))):
        for ours, theirs in zip(mode.density(point), portable(point), strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-8, atol=1e-8)
    assert portable(np.nan * mode.point)[0] == mode.density(np.nan * mode.point)[0] == -np.inf


@pytest.mark.slow
def test_a_fit_goes_on_with_the_private_names_removed():
    removals = "".join(f"import {x.rpartition('.')[0]}; del {x}\n" for x in PRIVATE)
    done = run(
        removals + "import bayesprior as bp\n"
        "from tests.reference import coin_trials\n"
        "model = bp.Model('binomial', {'prior': 'parametric'}, nuisance='none')\n"
        "fit = model.fit(coin_trials(prior=lambda x: x**2 * (1 - x) ** 5), seed=1, draws=300)\n"
        "print(fit.check().converged, *fit.summary()['mean'][['prior_mean', 'sigma']])\n"
        "print(fit.check())"
    )
    converged, mean, sigma = done.stdout.split()[:3]
    assert converged == "True"
    # Three standard errors. The prior has a third of the weight in each of 150 estimates.
    assert float(mean) == pytest.approx(1 / 3, abs=3 * 0.02 * 3 / 150**0.5)
    assert float(sigma) == pytest.approx(0.02, abs=3 * 0.02 / 300**0.5)
    assert "The fast backend is not available (ImportError" in done.stderr
    assert "the portable one made these draws" in done.stdout


@pytest.mark.slow
def test_loading_reporting_and_least_squares_import_no_backend(tmp_path):
    done = run(
        "import sys; sys.modules['nutpie'] = None\n"
        "import bayesprior as bp\n"
        "fit = bp.load('tests/format_1.nc')\n"
        f"bp.report(fit, {str(tmp_path / 'report.html')!r})\n"
        "bp.convex.least_squares('binomial', bp.read_trials('examples/coin.csv'))\n"
        "print([x for x in sys.modules if 'backends.fast' in x or 'backends.portable' in x])"
    )
    assert done.stdout.strip() == "[]"


def test_the_private_names_are_listed():
    page = (ROOT / "docs/architecture.md").read_text()
    for path in (ROOT / "bayesprior/inference/backends/fast").glob("*.py"):
        pattern = r"from (?:nutpie\.|numba\.core|pytensor\.link)\S* import (.*)"
        for names in re.findall(pattern, path.read_text()):
            assert all(f"`{name}`" in page for name in names.split(", ")), names


def test_every_library_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    listed = " ".join([*project["dependencies"], *(x for each in extras.values() for x in each)])
    declared, owners = set(re.findall(r"[a-z][\w-]+", listed)), packages_distributions()
    imported = set()
    for path in (ROOT / "bayesprior").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                modules = [node.module] if hasattr(node, "module") else [x.name for x in node.names]
                imported |= {each.partition(".")[0] for each in modules}
    for module in imported - sys.stdlib_module_names - {"bayesprior"}:
        assert {each.lower().replace("_", "-") for each in owners[module]} & declared, module
