"""The sampler's density is the built model's, exactly.

These also guard what the package borrows from nutpie, Numba and PyTensor.
"""

import gc
import re
import subprocess
import sys
import time
import weakref
from itertools import product

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytensor.compile import SharedVariable
from pytensor.compile.mode import get_mode
from pytensor.graph.traversal import ancestors
from scipy.special import erfc

import bayesprior as bp
from bayesprior.graphs import NUMPY_MODE, numpy_function
from bayesprior.inference.backends.base import compile_density
from bayesprior.inference.backends.fast.vector_loops import (
    vector_arctan2,
    vector_erfc,
    vector_exp,
    vector_log,
    with_vector_loops,
)
from bayesprior.inference.coordinates.blocks import Layout
from bayesprior.inference.coordinates.curvature import _precision
from bayesprior.inference.coordinates.mode import Mode, find_mode, for_nuts, scattered
from bayesprior.inference.coordinates.whitening import Whitening
from bayesprior.inference.sampling.nuts import Run, sample_nutpie
from bayesprior.model.build import Observations, build
from bayesprior.model.designing import design_of
from bayesprior.model.responses import read_responses
from tests import reference


def prepared(model, trials):
    design = design_of(model, trials)
    built = build(model, design, trials, Observations.of(read_responses(model, trials, design)))
    return built, Whitening(built)


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.slow
def test_density_gradient_and_jacobian(trials, study, grouped):
    columns = {"subject": "subject", "condition": "block"} if grouped else {}
    model = bp.Model(bp.tasks.Binomial(), bp.observers.Bayesian(bp.priors.GP(size=5)), **columns)
    built, whitening = prepared(model, study if grouped else trials)
    mode, rng = find_mode(whitening, whitening.compile()), np.random.default_rng(0)
    point = mode.point + 0.3 * rng.normal(size=len(mode.point))
    value, gradient = mode.density(point)

    inputs = [whitening.point, *whitening.curvature.arrays]
    values = numpy_function(inputs, list(whitening.values.values()))(point, *mode.curvature.arrays)
    named = {variable.name: each for variable, each in zip(whitening.values, values, strict=True)}
    with np.errstate(all="ignore"):
        plain = sum(map(np.sum, built.model.compile_logp(mode=NUMPY_MODE, sum=False)(named)))
    steps = 1e-6 * np.eye(len(point))
    centre = whitening.unconstrained(point, mode.curvature)
    jacobian = (
        np.array([whitening.unconstrained(point + step, mode.curvature) - centre for step in steps])
        / 1e-6
    )
    assert value == pytest.approx(plain + np.linalg.slogdet(jacobian)[1], abs=1e-3)

    np.testing.assert_allclose(whitening.whitened(centre, mode.curvature), point, atol=1e-9)
    slopes = [
        (mode.density(point + step)[0] - mode.density(point - step)[0]) / 2e-6 for step in steps
    ]
    np.testing.assert_allclose(gradient, slopes, atol=1e-3)


@pytest.mark.slow
def test_other_data_reuse_the_compiled_function_but_other_models_do_not(coin, trials):
    first = prepared(coin, trials)[1].compile()
    other = bp.Model(bp.tasks.Binomial(grid=77), noise=bp.Noise(bounds=(-1, 2)))
    assert (
        prepared(other, reference.coin_trials(31, seed=5))[1].compile().function is first.function
    )
    laplace = bp.Model(bp.tasks.Binomial(), noise="laplace")
    assert prepared(laplace, trials)[1].compile().function is not first.function


@pytest.mark.slow
def test_a_new_process_finds_the_function_on_disk(fit):
    script = (
        "from tests.inference.test_whitening import *\n"
        "found = prepared(bp.Model('binomial'), reference.coin_trials(9))[1].compile()\n"
        "print(found.function.cache_hits)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "1"


def test_compiled_code_calls_no_copy_that_the_process_loaded_earlier():
    """Or a seed would give other draws on the first run. The constant keeps it out of the cache."""
    point = pt.vector()
    density = compile_density(point, [], -(pt.cumsum(point) ** 2).sum() + time.time())
    defined = re.findall(r"^define (\w+)", density.function.inspect_llvm(), re.MULTILINE)
    assert "internal" in defined
    assert "linkonce_odr" not in defined
    np.testing.assert_allclose(density(np.ones(2))[1], [-6, -4])


@pytest.mark.slow
def test_every_kind_of_graph_has_the_same_key_in_a_new_process():
    script = (
        "from benchmarks.cases import CASES\n"
        "from bayesprior.inference.backends.fast import density\n"
        "from tests.inference.test_whitening import prepared\n"
        "density._compile = lambda arguments, graph, key: print(key)\n"
        "for case in (each for each in CASES if each.method == 'nuts'):\n"
        "    density._compiled.clear()\n"
        "    prepared(case.model, case.trials(60))[1].compile()"
    )
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], text=True).split() for _ in "12"
    )
    assert len(first) > 30
    assert first == second


@given(st.floats(-600, 709), st.floats(0, exclude_min=True), st.floats(-30, 24))
@settings(max_examples=500)
def test_the_vector_functions_are_the_functions(x, positive, z):
    assert vector_exp(x) == pytest.approx(np.exp(x), rel=1e-13, abs=0)
    assert vector_log(positive) == pytest.approx(np.log(positive), rel=1e-15, abs=0)
    assert vector_erfc(z) == pytest.approx(erfc(z), rel=1e-12, abs=0)


def test_the_vector_arctan2_is_arctan2():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(5000, 2)) * 10 ** rng.uniform(-3, 3, (5000, 2))
    points = np.vstack([points, list(product((-1.0, 0.0, 1.0, np.nan), repeat=2))])
    found = [vector_arctan2(y, x) for y, x in points]
    np.testing.assert_allclose(found, np.arctan2(*points.T), rtol=1e-14)


def test_the_vector_functions_at_their_ends():
    assert (vector_exp(-np.inf), vector_exp(-800.0), vector_exp(800.0)) == (0, 0, np.inf)
    assert (vector_log(0.0), vector_erfc(np.inf), vector_erfc(-np.inf)) == (-np.inf, 0, 2)
    assert np.isnan(
        [vector_log(-1.0), *(f(np.nan) for f in (vector_exp, vector_log, vector_erfc))]
    ).all()


@pytest.mark.parametrize("kink", [-3e-6, 3e-6])
def test_a_kink_beside_the_mode_is_not_taken_for_curvature(kink):
    def density(point):
        return 0, -5 * point - np.sign(point - kink)

    population, _, _ = _precision(density, np.zeros(2), Layout(0, 2, 0, 0))
    np.testing.assert_allclose(population, 5 * np.eye(2), atol=1e-6)


def test_no_chain_starts_where_the_density_is_zero():
    narrow = Mode(lambda point: (0 if abs(point).max() < 0.01 else -np.inf, point), None, None)
    starts = scattered(narrow, np.zeros((1, 5)), chains=4, seed=0)
    assert ((abs(starts) > 0) & (abs(starts) < 0.01)).all()


@pytest.mark.parametrize("seed", range(4))
def test_each_chain_starts_where_it_is_told(seed):
    point, starts = pt.vector(), 1000.0 * np.arange(1, 5)[:, None] * np.ones(2)
    density = compile_density(point, [], -pt.sqrt(1 + point**2).sum())
    points, _ = sample_nutpie(density, Run(1, 1, 4, 0.999, seed, None, False, starts, 1))
    np.testing.assert_allclose(points[:, 0], starts, atol=300)


def test_a_loop_that_takes_a_scalar_is_not_wrapped_out_of_reach_of_inlining():
    x, y = pt.vector(), pt.vector()
    total = pt.log(1 + pt.exp(-((x / pt.exp(y[0] + y[1])) ** 2))).sum()
    mode = with_vector_loops(get_mode("NUMBA"))
    nodes = pytensor.function([x, y], total, mode=mode).maker.fgraph.apply_nodes
    (loop,) = (
        node
        for node in nodes
        if x.type in [v.type for v in node.inputs] and "Fused" in str(node.op)
    )
    assert all(isinstance(each.type, pt.TensorType) for each in loop.inputs)


@pytest.mark.parametrize("prior", ["gp", "dirichlet"])
def test_the_log_posterior_is_pymcs(study, prior):
    model = bp.Model("binomial", {"prior": prior}, subject="subject", nuisance=["bias"])
    built, rng = prepared(model, study.head(60))[0], np.random.default_rng(0)
    point = {k: 0.3 * rng.normal(size=x.shape) for k, x in built.model.initial_point().items()}
    ours, theirs = (
        built.model.compile_fn(each, inputs=built.model.value_vars, mode=NUMPY_MODE)(point)
        for each in (built.log_posterior(), built.model.logp())
    )
    assert ours == pytest.approx(theirs, rel=1e-10)


STILL_STEEP = pytest.mark.xfail(reason="the nuisance terms leave a curvature near 30", strict=True)


@pytest.mark.parametrize("nuisance", ["none", pytest.param("auto", marks=STILL_STEEP)])
@pytest.mark.slow
def test_a_long_lengthscale_leaves_no_steep_direction(nuisance):
    coin = bp.Model("binomial", nuisance=nuisance)
    rng = np.random.default_rng(0)
    trials = reference.coin_subject(reference.one_coin(400, rng), np.ones_like, 0.015, rng)
    whitening = prepared(coin, trials)[1]
    mode, whitened = find_mode(whitening, whitening.compile()), slice(whitening.layout.hyper, None)
    mode = for_nuts(whitening, mode, mode.point[None])[0]  # the coordinates that NUTS runs in
    far = mode.point + 4 * np.eye(len(mode.point))[1]
    slopes = [
        mode.density(far + step)[1] - mode.density(far)[1] for step in 1e-4 * np.eye(len(far))
    ]
    assert np.linalg.norm(np.array(slopes)[whitened, whitened] / 1e-4, 2) < 5


def test_a_built_model_does_not_outlive_its_user(coin, trials):
    built = build(
        coin, design_of(coin, trials), trials, Observations.of(trials["response"].to_numpy())
    )
    tables = [
        weakref.ref(v) for v in ancestors([built.responses.centre]) if isinstance(v, SharedVariable)
    ]
    del built
    gc.collect()
    assert tables and not any(table() for table in tables)
