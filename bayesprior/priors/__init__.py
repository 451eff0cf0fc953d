"""Families for the subject's prior, each with its hyperprior."""

from bayesprior.priors.base import GridPrior, Prior
from bayesprior.priors.dirichlet import Dirichlet
from bayesprior.priors.fixed import Density, Distribution
from bayesprior.priors.gp import GP
from bayesprior.priors.parametric import Parametric
from bayesprior.priors.tabulated import Table

__all__ = [
    "GP",
    "Density",
    "Dirichlet",
    "Distribution",
    "GridPrior",
    "Parametric",
    "Prior",
    "Table",
]
