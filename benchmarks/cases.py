"""One simulated case for each feature, at two sizes."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import stats

import bayesprior as bp
from bayesprior.cli.settings import override
from bayesprior.model.files import read_settings
from tests import reference

SMALL, LARGE = 120, 1200  # trials of one subject
OWN_TRIALS = 30  # of each subject in a group, which has as many trials in all


def lopsided(theta):
    return 0.75 * stats.beta.pdf(theta, 4, 7) + 0.25 * stats.beta.pdf(theta, 7, 3)


def waiting(trials, theta):
    return stats.expon.logpdf(trials[["wait"]].to_numpy(), scale=1 / theta)


COIN = {"prior": lopsided, "sigma": 0.03}
TIMING = {"prior": stats.skewnorm(3, 700, 190), "sensory_sigma": 0.13}


@dataclass(frozen=True)
class Case:
    """A ready-made model with `changes`, named as the command line's --set names them."""

    name: str
    base: str = "coin"
    changes: dict = field(default_factory=dict)
    truth: dict = field(default_factory=COIN.copy)
    method: str = "nuts"
    most_slower: float | None = None  # than the default model on the same trials
    repeats: bool = True  # whether stimuli do
    stimuli: Callable | None = None  # of a size and a generator

    @property
    def model(self):
        return bp.Model(**override(read_settings(self.base), self.changes))

    @property
    def options(self):
        """For the command line, which cannot take the user's own code."""
        if not all(isinstance(value, str | dict) for value in self.changes.values()):
            return None
        settings = [f"--set={name}={_toml(value)}" for name, value in self.changes.items()]
        return [*settings, "--method", self.method]

    def trials(self, size, seed=0):
        model, seed = self.model, 2027 + size + seed
        if self.stimuli:
            design = self.stimuli(size, np.random.default_rng(seed))
        elif model.subject:
            design = model.example_design(OWN_TRIALS, size // OWN_TRIALS, seed)
        else:
            design = model.example_design(size, seed=seed)
        return model.simulate(design, seed=seed, **self.truth)


def _toml(value):
    if isinstance(value, str):
        return value
    return "{" + ", ".join(f"{name} = {each!r}" for name, each in value.items()) + "}"


def _column(name, draw):
    return lambda size, rng: pd.DataFrame({name: draw(rng, size)})


def _part(name, setting, value, most_slower=3, **truth):
    return Case(name, changes={setting: value}, truth=COIN | truth, most_slower=most_slower)


def _observer(name, **truth):
    return Case(name, changes={"observer": name}, truth={"sigma": 0.03, **truth})


TASKS = [
    Case("coin"),
    Case("one running coin", repeats=False, stimuli=reference.one_coin),
    Case("rate", "rate", truth={"prior": stats.gamma(5, scale=1.3), "sigma": 0.4}),
    Case("cue", "cue", truth={"prior": stats.t(6, -0.4, 1.2), "sigma": 0.15}, repeats=False),
    Case(
        "own likelihood",
        changes={"task": bp.tasks.Custom(waiting, grid=(0, 12))},
        truth={"prior": stats.gamma(4, scale=0.8), "sigma": 0.15},
        repeats=False,
        stimuli=_column("wait", lambda rng, size: rng.exponential(0.4, size)),
    ),
    Case("interval", "interval", truth=TIMING | {"sigma": 45}),
    Case(
        "interval, continuous",
        "interval",
        truth=TIMING | {"sigma": 45},
        repeats=False,
        stimuli=_column("stimulus", lambda rng, size: rng.uniform(500, 1200, size)),
    ),
    Case(
        "direction",
        "direction",
        truth={"prior": stats.norm(200, 60), "sigma": 7, "sensory_sigma": 16},
    ),
    Case(
        "orientation",
        "orientation",
        truth={"prior": lambda t: 1 + 0.5 * np.cos(t * np.pi / 45), "sigma": 3, "sensory_sigma": 7},
    ),
    Case(
        "speed",
        "speed",
        truth={
            "prior": lambda t: t**-1.3,
            "precision": lambda t: 1 / (t + 0.3),
            "sensory_sigma": {0.8: 0.14, 0.1: 0.3},
        },
    ),
    Case("bisection", "bisection", truth=TIMING),
    Case("spikes", "spikes", truth={"prior": lopsided}),
]
PARTS = [
    _part("Dirichlet", "observer.prior", "dirichlet"),
    _part("parametric", "observer.prior", "parametric", prior=stats.beta(3, 5)),
    Case(
        "fixed prior",
        changes={"observer.prior": stats.beta(3, 5)},
        truth={"prior": stats.beta(3, 5), "sigma": 0.03},
        most_slower=3,
    ),
    _part("median", "observer.loss", "absolute"),
    _part("mode", "observer.loss", "zero_one", 10),
    _part("power loss", "observer.loss", "power", exponent=1.5),
    _part("own loss", "observer.loss", reference.power_loss, 10),
    _part("Laplace noise", "noise.family", "laplace"),
    _part("logistic noise", "noise.family", "logistic"),
]
OBSERVERS = [
    _observer("maximum_likelihood"),
    _observer("constant", anchor=0.45),
    _observer("shrinkage", anchor=0.4, pull=0.25),
    _observer("log_odds", slope=0.7, intercept=-0.1),
    _observer("delta_rule", anchor=0.5, learning_rate=0.7),
    _observer("conservative", prior=lopsided, likelihood_power=0.5),
    _observer("sampling", prior=lopsided),
    _observer("switching", prior=stats.beta(3, 5)),
]
STUDIES = [
    Case("Laplace fit", method="laplace"),
    Case("subjects", changes={"subject": "subject"}, truth={"sigma": 0.03}, repeats=False),
    Case("conditions", changes={"condition": "block"}),
    Case("drift", changes={"drift": "trial"}),
]
CASES = [*TASKS, *PARTS, *OBSERVERS, *STUDIES]
