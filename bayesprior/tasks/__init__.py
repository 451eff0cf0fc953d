"""Tasks: what the subject was shown, as a likelihood over θ."""

from bayesprior.tasks.base import Evidence, Task
from bayesprior.tasks.binomial import Binomial
from bayesprior.tasks.custom import Custom
from bayesprior.tasks.gaussian import Gaussian
from bayesprior.tasks.poisson import Poisson
from bayesprior.tasks.recorded import ColumnTask

__all__ = ["Binomial", "ColumnTask", "Custom", "Evidence", "Gaussian", "Poisson", "Task"]
