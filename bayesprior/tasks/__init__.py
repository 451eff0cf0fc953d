"""Tasks: what the subject was shown, as a likelihood over θ."""

from bayesprior.tasks.added_noise import AddedNoise
from bayesprior.tasks.base import Evidence, Task
from bayesprior.tasks.binomial import Binomial
from bayesprior.tasks.choices import Classification, Discrimination
from bayesprior.tasks.circular import Circular
from bayesprior.tasks.custom import Custom
from bayesprior.tasks.everyday import Everyday
from bayesprior.tasks.gaussian import Gaussian
from bayesprior.tasks.magnitude import Magnitude
from bayesprior.tasks.poisson import Poisson
from bayesprior.tasks.recorded import ColumnTask
from bayesprior.tasks.spikes import Spikes
from bayesprior.tasks.tuning import Tuning

__all__ = [
    "AddedNoise",
    "Binomial",
    "Circular",
    "Classification",
    "ColumnTask",
    "Custom",
    "Discrimination",
    "Everyday",
    "Evidence",
    "Gaussian",
    "Magnitude",
    "Poisson",
    "Spikes",
    "Task",
    "Tuning",
]
