"""Maximising a density over some of its coordinates."""

import numpy as np
from scipy.optimize import Bounds, minimize

from bayesprior.graphs import Array
from bayesprior.inference.backends.base import Density


def maximise(
    density: Density, start: Array, leeway: Array, most_steps: int = 200, flat: float = 0.01
) -> Array:
    """Each coordinate moves by its `leeway` at most, until no slope is above `flat`."""
    # A cliff of bounded height lets the line search back off, where an infinite one would end it.
    cliff, free, point = 1000 - density(start)[0], leeway > 0, start.copy()

    def objective(moved: Array) -> tuple[float, Array]:
        point[free] = moved
        value, gradient = density(point)
        return (-value, -gradient[free]) if -value < cliff else (cliff, np.zeros_like(moved))

    if free.any():
        is_bounded = np.isfinite(leeway[free]).any()
        bounds = Bounds((start - leeway)[free], (start + leeway)[free]) if is_bounded else None
        options = {"maxiter": most_steps, "ftol": 1e-8, "gtol": flat}
        point[free] = minimize(
            objective, start[free], jac=True, method="L-BFGS-B", bounds=bounds, options=options
        ).x
    return point
