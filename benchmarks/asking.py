"""Other ways to ask a subject: python -m benchmarks.asking [part ...]"""

import time
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

import bayesprior as bp
from benchmarks.measure import run_parts, show, timed_fit, with_data
from benchmarks.people import durations, shape
from tests import asked, people, reference
from tests.people import Habits

SHORT = {"chains": 2, "draws": 300, "tune": 200, "retries": 0, "cores": 1}
ONE_LEVEL = bp.Model(bp.tasks.Magnitude(scaling="weber"))
BLANKS = replace(ONE_LEVEL, task=replace(ONE_LEVEL.task, blank="blank"))
ADDED = replace(ONE_LEVEL, task=replace(ONE_LEVEL.task, added_noise="added_noise"))
INTERVALS = replace(ONE_LEVEL, questions="asked")
BOTH = replace(ADDED, task=replace(ADDED.task, blank="blank"))
TWO = (0, 0.2)


def designs(responses=900, priors=4):
    """A subject who shifts and compresses, with the same number of responses in each design."""
    cases = {
        "one level of noise": (ONE_LEVEL, {}),
        "a fifth blank": (BLANKS, {"blanks": 0.2}),
        "intervals": (INTERVALS, {"questions": asked.INTERVAL, "confidence": 1.3}),
        "a second level": (ADDED, {"added": TWO}),
        "a second level, and blanks": (BOTH, {"added": TWO, "blanks": 0.2}),
    }
    rows = []
    for name, (model, how) in cases.items():
        for seed in range(priors):
            rng, prior = np.random.default_rng([2027, 19, seed]), durations(seed)
            habits = Habits(rng.choice([-1, 1]) * rng.uniform(30, 60), rng.uniform(0.87, 0.94), 850)
            size = responses // len(how.get("questions", "1"))
            trials = asked.timing(prior, rng, size, habits=habits, sigma=40, **how)
            fit = model.fit(trials, seed=seed, progress=False, **SHORT)
            ends = fit.posterior["prior"].quantile([0.05, 0.95], ["chain", "draw"]).to_numpy()
            width = np.diff(ends, axis=0)[0] @ fit.axis.inside.widths
            rows.append([name, width, *people.recovery(fit, prior)])
            print(*rows[-1], fit.sampling.convergence.figures, flush=True)
    table = pd.DataFrame(rows, columns=["design", "band", "error", "coverage"])
    show(f"Means over {priors} priors", table.groupby("design", sort=False).mean().reset_index())


def cost(names=None):
    """Each new part beside its nearest neighbour, by responses, with no nuisance terms."""
    coin, timing = partial(asked.coin, shape(0)), partial(asked.timing, durations(0))
    median = bp.Model("binomial", {"loss": "absolute"})
    medians = partial(coin, questions=[("quantile", 0.5)])
    by_level = replace(ONE_LEVEL, task=replace(ONE_LEVEL.task, noise_by="added_noise"))
    everyday = partial(asked.everyday, lambda theta: shape(0)(theta / 200), rounding=())
    reports = (*asked.INTERVAL[1:], ("above", 0.5))
    cases = {
        "median": (median, medians, 1),
        "everyday": (bp.Model.read("everyday"), everyday, 1),
        "coin reports": (
            bp.Model("binomial", questions="asked"),
            partial(coin, questions=reports),
            3,
        ),
        "lopsided": (bp.Model("binomial", {"loss": "lopsided"}), partial(coin, cost=3), 1),
        "two levels": (by_level, partial(timing, added=TWO), 1),
        "added noise": (ADDED, partial(timing, added=TWO), 1),
        "blanks": (BLANKS, partial(timing, blanks=0.2), 1),
        "hidden intervals": (INTERVALS, partial(timing, questions=asked.INTERVAL), 3),
    }
    rows = []
    for name in names or cases:
        model, simulate, per_trial = cases[name]
        model = replace(model, nuisance="none")
        for size in (120, 1200):
            trials = simulate(np.random.default_rng(size), size // per_trial)
            model.fit(trials, draws=20, tune=20, chains=2, retries=0, progress=False)
            start = time.process_time()
            row = timed_fit(model, trials, chains=2, retries=0, cores=1)
            each = 1000 * (time.process_time() - start) / row["ess"]
            rows.append({"case": name, "responses": size, "ms_a_sample": each, **row})
            print(rows[-1], flush=True)
    show("Processor time for an effective sample", rows)


def _story(trials, story, retries=0, **changes):
    """A retry of the free-form prior would take most of an hour."""
    trials = trials[(trials.context == "non-social") & (trials.story == story)]
    model = replace(bp.Model.read("everyday"), subject="subject", **changes)
    start = time.process_time()
    fit = model.fit(trials, seed=1, retries=retries, progress=True)
    print(f"\n{story} {changes}: {time.process_time() - start:.0f} s", fit.sampling)
    print(*fit.findings(), fit.check(), fit.shape().round(2), fit.loo(), sep="\n")
    true = pd.read_csv(reference.DATA / "everyday_true_priors.csv").query("story == @story")
    true = true[fit.axis.holds(true.minutes)].set_index("minutes")["probability"]
    passed = true.cumsum() / true.sum()
    print("True quartiles in the window:", [(passed >= q).idxmax() for q in (0.25, 0.5, 0.75)])
    print(fit.distance(true / true.sum()).round(2), flush=True)


@with_data("everyday_predictions.csv")
def cake(trials):
    _story(trials, "cake")


@with_data("everyday_predictions.csv")
def film(trials):
    _story(trials, "movie")


@with_data("everyday_predictions.csv")
def log_normal_stories(trials):
    for story, retries in (("cake", 1), ("movie", 0)):
        _story(trials, story, retries, observer={"prior": "parametric"})


if __name__ == "__main__":
    run_parts([designs, cost, cake, film, log_normal_stories])
