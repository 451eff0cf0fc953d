"""What holds for a line, a log axis and a circle alike."""

import numpy as np
import pytest
from scipy import stats

from bayesprior.core.axis import Axis, LogAxis
from bayesprior.core.circle import CircleAxis
from bayesprior.core.grid import as_axis
from bayesprior.graphs import data, evaluate
from bayesprior.parts import to_record

pytestmark = pytest.mark.parametrize(
    "axis", [Axis(100, 460, 720), LogAxis(100, 460, 720), CircleAxis(100, 460, 720)], ids=repr
)


def test_it_is_saved_and_opened_as_what_it_is(axis):
    assert as_axis(to_record(axis)) == axis


def test_positions_and_coordinates_lead_back_to_theta(axis):
    np.testing.assert_allclose(axis.position_of(axis.theta), axis.position)
    np.testing.assert_allclose(axis.projected(*axis.embedded(axis.theta)), axis.theta)


def test_a_narrow_normal_has_its_mean_and_sd(axis):
    density = stats.norm.pdf(axis.theta, 250, 10)
    mass = data(density * axis.widths)
    mean = axis.mean_from(*(mass @ data(each) for each in axis.mean_terms))
    np.testing.assert_allclose(evaluate(mean, axis.variance(mass)), [250, 100], 1e-3)
    moments = axis.moments(density[None, None])
    np.testing.assert_allclose([moments["mean"].item(), moments["sd"].item()], [250, 10], 1e-3)


def test_splines_sum_to_one(axis):
    np.testing.assert_allclose(axis.spline_basis(9).sum(axis=0), 1)
