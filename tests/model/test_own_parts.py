"""Parts that users write, and models that they extend by hand. docs/extending.md has more."""

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
import xarray as xr

import bayesprior as bp
from bayesprior.graphs import NUMPY_MODE, data, numpy_function
from tests import reference
from tests.inference.test_whitening import prepared


class OddlyNamed(bp.priors.GridPrior):
    size = 4

    def __init__(self, axis, is_amplitude):
        self.basis, self.is_amplitude = axis.fourier_basis(self.size)[1], is_amplitude

    def population(self, latents):
        height = latents.log_scale("amplitude", 1, 0.5, is_amplitude=self.is_amplitude)
        return latents.normal("wiggles", height, self.size)

    def value(self, coefficients):
        return pt.exp(coefficients @ data(self.basis))


@bp.part
class Wiggly(bp.priors.Prior):
    is_amplitude: bool

    def on(self, axis, usual_family):
        return OddlyNamed(axis, self.is_amplitude)


@pytest.mark.parametrize("is_amplitude", [False, True])
def test_a_priors_variables_may_have_any_names(is_amplitude):
    observer = bp.observers.Bayesian(Wiggly(is_amplitude))
    model = bp.Model("magnitude", observer, subject="subject", nuisance="none")
    whitening = prepared(model, reference.magnitude_trials(20, 1).assign(subject=[0, 1] * 10))[1]
    at = np.full(whitening.layout.size, 0.1)
    density = numpy_function(
        [whitening.point, *whitening.curvature.arrays], [whitening.log_density]
    )
    assert np.isfinite(density(at, *whitening.identity(at).arrays)[0])


@bp.part
class Fixated(bp.observers.Observer):
    parameter: object

    def estimates(self, task, scope):
        return bp.observers.Estimates.single(scope.value(self.parameter) + 0 * scope.column("n"))


@pytest.mark.parametrize("make", ["real", "positive", "fraction"])
@pytest.mark.parametrize("column", ["room", "target"])
@pytest.mark.slow
def test_any_parameter_may_vary_by_a_column(make, column):
    model = bp.Model("binomial", Fixated(getattr(bp.Parameter, make)("target", 0.5, 1, by=column)))
    design = pd.DataFrame({"n": 4, "k": 2, column: ["a", "b", "a"]})
    found = model.simulate(design, target={"a": 0.2, "b": 0.7}, sigma=0)
    np.testing.assert_allclose(found.response, [0.2, 0.7, 0.2])
    assert model.draw_parameters(design, 1)["target"].shape == (2,)
    with pytest.raises(bp.InputError, match=column):
        model.fit(found.drop(columns=column))


def as_if_sampled(pymc_model):
    """Draws from the hyperprior, in the form that pm.sample gives."""
    variables = pymc_model.free_RVs
    drawn = pm.draw(variables, 80, random_seed=1, mode=NUMPY_MODE)
    posterior = {
        v.name: (
            ("chain", "draw", *(f"{v.name}_{i}" for i in range(x.ndim - 1))),
            np.array(np.split(x, 2)),
        )
        for v, x in zip(variables, drawn, strict=True)
    }
    stats = {"diverging": (("chain", "draw"), np.zeros((2, 40), bool))}
    return xr.DataTree.from_dict(
        {"posterior": xr.Dataset(posterior), "sample_stats": xr.Dataset(stats)}
    )


@pytest.mark.filterwarnings("ignore:The sampler has not converged")
def test_a_group_that_was_sampled_by_hand_is_a_whole_fit(study, tmp_path):
    model = bp.Model("binomial", subject="subject", nuisance="none")
    with model.build(study) as extended:
        pm.Normal("age_effect")
    fit = model.as_fit(study, extended, as_if_sampled(extended))
    assert "age_effect" in fit.summary().index and "extended by hand" in str(fit.check())
    assert fit.predict(study.head(1).assign(subject="new")).notna().all(axis=None)
    fit.save(tmp_path / "fit.nc")
    assert bp.load(tmp_path / "fit.nc").posterior.equals(fit.posterior)


@pytest.mark.filterwarnings("ignore:The sampler has not converged")
def test_draws_of_another_likelihood_or_another_model_are_refused(trials):
    model = bp.Model("binomial", nuisance="none")
    other = model.build(trials.assign(response=trials.response[::-1].to_numpy()))
    trace = as_if_sampled(other)
    with pytest.raises(bp.InputError, match="another likelihood"):
        model.as_fit(trials, other, trace)
    with pytest.raises(bp.InputError, match="The trace has no"):
        bp.Model("binomial").as_fit(trials, other, trace)
