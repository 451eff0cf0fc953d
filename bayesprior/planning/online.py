"""A Laplace approximation that follows an experiment, with nothing rebuilt between trials."""

import numpy as np
import pandas as pd
import pytensor.tensor as pt
from pytensor.graph.replace import graph_replace

from bayesprior.core.vectorised import over_draws
from bayesprior.errors import InputError
from bayesprior.graphs import Array, in_double_precision
from bayesprior.inference.coordinates.mode import Mode, find_mode
from bayesprior.inference.coordinates.whitening import Whitening
from bayesprior.model.build import Observations, build
from bayesprior.model.designing import design_of
from bayesprior.model.spec import ModelSpec
from bayesprior.planning.information import Linearised

STEP = 0.05  # in posterior SDs, over which slopes are taken


class Online:
    """The graph covers every candidate, and takes which were shown and their responses."""

    @in_double_precision
    def __init__(self, spec: ModelSpec, candidates: pd.DataFrame, target: str) -> None:
        self.design = design_of(spec, candidates)
        built = build(spec, self.design, candidates, Observations.of(np.zeros(len(candidates))))
        if target not in built.reported or built.latents.is_fixed(built.reported[target][1]):
            raise InputError(
                f"This model has no unknown {target} to learn about. To learn the loss, use "
                'loss="power".'
            )
        shown, response = pt.vector(), pt.vector()
        answers = built.responses.take(shown.astype("int64")).log_likelihood(response)
        self.whitening = Whitening(built, answers.sum(), [shown, response])
        self.density = self.whitening.compile()
        self.size = self.whitening.layout.size
        outputs = {
            "mean": built.responses.mean(),
            "noise": built.responses.variance(),
            "target": built.reported[target][1],
        }
        point = pt.vector()
        graphs = graph_replace(list(outputs.values()), self.whitening.constrained(), strict=False)
        graphs = self.whitening.at(point, self.whitening.identity(np.zeros(self.size)), graphs)
        self._forward = over_draws([point], dict(zip(outputs, graphs, strict=True)))
        self._weights = self.design.axis.inside.widths if target == "prior" else 1.0

    def fit(self, shown: Array, responses: Array) -> Mode:
        """From scratch: an early mode would call every response that surprised it a lapse."""
        flat = self.whitening.identity(np.zeros(self.size))
        return find_mode(self.whitening, self.density.given([*flat.arrays, 0, shown, responses]))

    def target_at(self, mode: Mode) -> Array:
        return self._forward(self.whitening.unconstrained(mode.point, mode.curvature)[None])[
            "target"
        ][0]

    def linearised(self, mode: Mode, worlds: int = 0, seed: int = 0) -> list[Linearised]:
        """About the mode, or else about so many draws from the approximation."""
        # Given the hyperparameters, the whitening is linear.
        moved = mode.point + np.eye(self.size)[self.whitening.layout.hyper :]
        point, *ends = (
            self.whitening.unconstrained(each, mode.curvature) for each in (mode.point, *moved)
        )
        directions = np.array(ends) - point
        noise = np.random.default_rng(seed).normal(size=(worlds, len(directions)))
        centres = point + noise @ directions if worlds else [point]
        return [self._about(each, directions) for each in centres]

    def _about(self, point: Array, directions: Array) -> Linearised:
        found = self._forward(np.vstack([point, point + STEP * directions]))
        mean, target = (
            found["mean"],
            found["target"].reshape(len(directions) + 1, -1) * self._weights,
        )
        slopes = self.design.axis.wrap(mean[1:] - mean[0]).T / STEP
        noise = np.broadcast_to(found["noise"][0], len(slopes)) + 1e-12
        return Linearised(mean[0], slopes, noise, (target[1:] - target[0]).T / STEP)
