import numpy as np
import pytest
import xarray as xr

from bayesprior.inference.sampling.convergence import Convergence


@pytest.mark.parametrize(("target_sd", "ok"), [(0.9, True), (5, False)])
def test_an_approximation_that_is_too_narrow_fails(target_sd, ok):
    z = xr.DataArray(
        np.random.default_rng(0).normal(size=(4, 1000, 3)), dims=["chain", "draw", "i"]
    )
    log_q = -0.5 * (z**2).sum("i")
    assert (
        Convergence.of_laplace(xr.Dataset({"log_p": log_q / target_sd**2, "log_q": log_q})).ok == ok
    )


@pytest.mark.parametrize(("shift", "diverging", "ok"), [(0, 0, True), (1, 0, False), (0, 1, False)])
def test_stray_chains_and_divergences_fail(shift, diverging, ok):
    draws = np.random.default_rng(0).normal(size=(4, 1000)) + np.array([[shift], [0], [0], [0]])
    posterior = xr.Dataset({"sigma": (("chain", "draw"), draws)})
    assert Convergence.of_nuts(posterior, xr.Dataset({"divergences": diverging})).ok == ok


@pytest.mark.parametrize("population_strays", [0, 2])
def test_subjects_who_mix_worse_than_the_population_are_named(population_strays):
    draws = np.random.default_rng(0).normal(size=(4, 1000, 3, 4))
    draws[0, :, 1, 2] += 1
    draws[0, :, 0, 0] += population_strays
    posterior = xr.Dataset(
        {
            "population_sigma": (("chain", "draw"), draws[..., 0, 0]),
            "sigma": (("chain", "draw", "subject", "condition"), draws[..., 1:]),
        },
        {"subject": ["ann", "bo", "cy"]},
    )
    found = Convergence.of_nuts(posterior, xr.Dataset({"divergences": 0}))
    assert not found.ok and found.unmixed_subjects == ("bo",) * (not population_strays)
    assert ("more on subject bo than" in str(found)) == (not population_strays)
