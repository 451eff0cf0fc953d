"""Subjects with real people's habits: python -m benchmarks.people [part ...]

Priors and sizes of bias are drawn at random, from families that no hyperprior was tuned on.
"""

import warnings
from dataclasses import fields, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import special, stats

import bayesprior as bp
from benchmarks.measure import run_parts, show, timed_fit
from tests import people
from tests.people import Habits

SHORT = {"chains": 2, "draws": 500, "tune": 250, "retries": 0, "cores": 1, "progress": False}
BOUNDARIES = (650, 780, 900, 1050)


def shape(seed):
    """A density over 0 to 1: in turn a lopsided hump, a tent, two humps and a plateau."""
    rng = np.random.default_rng([2027, 15, seed])
    at, width, other = rng.uniform(0.35, 0.65), rng.uniform(0.12, 0.22), rng.uniform(0.3, 0.7)
    return [
        stats.gumbel_r(at - 0.08, 0.8 * width).pdf,
        lambda x: stats.triang.pdf(x, other, at - 2.4 * width, 4.8 * width) + 0.02,
        lambda x: (
            other * stats.t.pdf(x, 8, at - 0.2, 0.55 * width)
            + (1 - other) * stats.t.pdf(x, 8, at + 0.2, 0.55 * width)
        ),
        lambda x: special.expit((1.6 * width - np.abs(x - at)) / 0.04),
    ][seed % 4]


def durations(seed):
    return lambda theta: shape(seed)((theta - 400) / 900)


def directions(seed):
    return lambda theta: shape(seed)((theta - 70 * seed) / 360 % 1) + 0.1


def coin_habits(rng):
    sign = rng.choice([-1, 1])
    single = {
        "shifts": Habits(shift=sign * rng.uniform(0.025, 0.055)),
        "compresses": Habits(gain=rng.uniform(0.75, 0.88), pivot=0.5),
        "leans on the last response": Habits(response_pull=rng.uniform(0.12, 0.28)),
        "leans on the last stimulus": Habits(stimulus_pull=rng.uniform(0.08, 0.2)),
        "underweights the evidence": Habits(weight=rng.uniform(0.45, 0.7)),
        "rounds": Habits(rounding=((0.05, rng.uniform(0.2, 0.5)), (0.1, rng.uniform(0.2, 0.4)))),
    }
    none, together = Habits(), {}
    for each in single.values():
        names = (f.name for f in fields(each) if getattr(each, f.name) != getattr(none, f.name))
        together |= {name: getattr(each, name) for name in names}
    others = {
        "repeats": Habits(repeats=rng.uniform(0.1, 0.3)),
        "lapses often": Habits(lapses=rng.uniform(0.15, 0.3)),
    }
    return {"ideal": none, **single, **others, "all of the first six": Habits(**together)}


def timing_habits(rng):
    return {
        "ideal": Habits(),
        "shifts": Habits(shift=rng.choice([-1, 1]) * rng.uniform(30, 65)),
        "compresses": Habits(gain=rng.uniform(0.87, 0.94)),
        "leans on the last response": Habits(response_pull=rng.uniform(0.1, 0.25)),
        "leans on the last stimulus": Habits(stimulus_pull=rng.uniform(0.1, 0.2)),
        "has growing noise": Habits(weber=True),
        "rounds": Habits(rounding=((50, rng.uniform(0.2, 0.5)), (100, rng.uniform(0.2, 0.4)))),
        "lapses often": Habits(lapses=rng.uniform(0.15, 0.3)),
    }


def angle_habits(rng):
    return {
        "ideal": Habits(),
        "shifts": Habits(shift=rng.choice([-1, 1]) * rng.uniform(4, 10)),
        "leans on the last response": Habits(response_pull=rng.uniform(0.04, 0.1)),
        "rounds": Habits(rounding=((5, rng.uniform(0.2, 0.4)), (45, rng.uniform(0.15, 0.3)))),
    }


def only(habits, *names):
    return lambda rng: {name: each for name, each in habits(rng).items() if name in names}


def study(title, model, simulate, priors, habits, subjects):
    rows = []
    for seed in range(subjects):
        rng, prior = np.random.default_rng([2027, seed]), priors(seed)
        for name, each in habits(rng).items():
            trials = simulate(prior, each, rng)
            with warnings.catch_warnings(action="ignore"):
                fit = model.fit(trials, seed=seed, **SHORT)
                plain = replace(model, nuisance="none").fit(trials, seed=seed, **SHORT | QUICKER)
            rows.append([name, *people.recovery(fit, prior), *people.recovery(plain, prior)])
            print(seed, rows[-1][0], *np.round(rows[-1][1:], 3), flush=True)
    names = ["subject", "error", "coverage", "plain_error", "plain_coverage"]
    means = pd.DataFrame(rows, columns=names).groupby("subject", sort=False).mean()
    show(f"{title}: means over {subjects} priors", means.reset_index())


QUICKER = {"chains": 1, "draws": 300, "tune": 150}  # the plain model is there only for scale
TWO_LEVELS = bp.Model(bp.tasks.Magnitude(scaling="weber", noise_by="level"))
ONE_LEVEL = bp.Model(bp.tasks.Magnitude(scaling="weber"))
one_level_timing = partial(people.timing, fractions=(0.13,))


def coin():
    study("Coin, 400 trials", bp.Model("binomial"), people.coin, shape, coin_habits, 8)


def timing():
    study("Timing, two levels", TWO_LEVELS, people.timing, durations, timing_habits, 4)


def one_level():
    habits = only(timing_habits, "ideal", "shifts", "compresses")
    study("Timing, one level", ONE_LEVEL, one_level_timing, durations, habits, 8)


def circular():
    model = bp.Model(bp.tasks.Circular(noise_by="level"))
    study("Direction, two levels", model, people.direction, directions, angle_habits, 4)


def choices():
    task = bp.tasks.Classification(scaling="weber", noise_by="level", boundaries=BOUNDARIES)
    simulate = partial(people.categories, boundaries=BOUNDARIES)
    habits = only(timing_habits, "ideal", "shifts", "lapses often")
    study("Five categories, two levels", bp.Model(task), simulate, durations, habits, 4)


def cost():
    """Seconds for an effective sample, with the defaults and with none, on ideal subjects."""
    cases = {
        "coin, 150 trials": (bp.Model("binomial"), partial(people.coin, size=150), shape),
        "coin, 1,500 trials": (bp.Model("binomial"), partial(people.coin, size=1500), shape),
        "timing, two levels": (TWO_LEVELS, people.timing, durations),
        "timing, one level": (ONE_LEVEL, one_level_timing, durations),
    }
    rows = []
    for name, (model, simulate, priors) in cases.items():
        tables = [simulate(priors(s), Habits(), np.random.default_rng(s)) for s in (0, 1, 2)]
        row = {"case": name}
        for setting in ("auto", "none"):
            chosen = replace(model, nuisance=setting)
            chosen.fit(tables[0], draws=20, tune=20, retries=0, progress=False)
            fits = pd.DataFrame([timed_fit(chosen, each) for each in tables])
            row |= {f"{setting}_{k}": fits[k].median() for k in ("seconds", "ess_per_second")}
        rows.append(row | {"ratio": row["none_ess_per_second"] / row["auto_ess_per_second"]})
    show("Medians over three priors", rows)


if __name__ == "__main__":
    run_parts([coin, timing, one_level, circular, choices, cost])
