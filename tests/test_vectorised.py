import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt

from bayesprior.core.vectorised import over_draws
from bayesprior.graphs import data, with_gradient_of


def test_each_draw_gets_its_own_answer_with_no_loop_in_python(monkeypatch):
    monkeypatch.setattr(ps.Clip, "impl", None)
    monkeypatch.setattr(ps.Softplus, "impl", None)
    x, draws = pt.vector(), np.random.default_rng(0).normal(size=(5, 3))
    fixed = pt.exp(data([0.0, 1.0, -1.0]))
    outputs = {"y": with_gradient_of(pt.softplus(x), pt.clip(x * fixed, -1, 0.5)), "fixed": fixed}
    found = over_draws([x], outputs)(draws)
    np.testing.assert_allclose(found["y"], (draws * np.exp([0, 1, -1])).clip(-1, 0.5))
    np.testing.assert_allclose(found["fixed"], np.tile(np.exp([0, 1, -1]), (5, 1)))
