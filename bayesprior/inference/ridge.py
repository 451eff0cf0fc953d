"""Straightening the ridge along which sensory noise trades off against motor noise and the prior.

With one level of sensory noise, responses show little more than two things: the sum of the two
variances, and a bias, which is the sensory variance times the slope of the log prior. Both changes
of variables here move one variable by a function of others, so their Jacobian is 1.
"""

import re

import pytensor.tensor as pt

from bayesprior.graphs import Tensor
from bayesprior.model.build import Built
from bayesprior.tasks.hidden import HiddenTask

_NOISES = ("sensory_sigma_z", "sigma_z")
_SCALES_OF_THE_PRIOR = re.compile(r"amplitude_z|prior_\w+_spread_z")


def straightened(built: Built, values: dict[Tensor, Tensor]) -> dict[Tensor, Tensor]:
    """New values for some of the variables, if the model has both kinds of noise."""
    by_name = {each.variable.name: each for each in built.latents.coefficients}
    if not (isinstance(built.task, HiddenTask) and by_name.keys() >= set(_NOISES)):
        return {}
    if "sensory_sigma_subject_z" in by_name:
        return {}  # each subject has a ridge of their own, and the population's is straight
    pair = [by_name[name] for name in _NOISES]
    sensory, motor = (values[each.variable] * pt.exp(each.log_scale) for each in pair)
    # In logs, a fixed sum turns a right angle where its terms are equal.
    bend = pt.log(pt.cosh(sensory - motor)) / 2
    moved = {each.variable: values[each.variable] - bend * pt.exp(-each.log_scale) for each in pair}
    if sum(name.startswith("sensory_sigma") for name in by_name) > 1:
        return moved  # its effects could undo a change in the typical noise, and make a false mode
    if built.task.precision == "efficient":
        return moved  # the prior sets the thresholds too, which hold its scale
    # A fixed bias makes the whole log prior shrink as the sensory variance grows.
    for variable, spread in built.latents.hyperparameters.items():
        if _SCALES_OF_THE_PRIOR.fullmatch(variable.name):
            moved[variable] = values[variable] - 2 * (sensory - bend) / spread
    return moved
