"""Subjects who are asked in other ways than for an estimate, simulated without the package."""

import numpy as np
import pandas as pd
from scipy import special, stats

from tests.people import Habits, answer
from tests.reference import DURATIONS, FINE

TOTALS = np.geomspace(1, 1e5, 20_001)
STIMULI = np.linspace(500, 1200, 8)
INTERVAL = (("estimate", np.nan), ("quantile", 0.1), ("quantile", 0.9))


def two_lengths(theta):
    return stats.lognorm.pdf(theta, 0.25, scale=28) + stats.lognorm.pdf(theta, 0.22, scale=85)


def median_total(elapsed, prior, level=0.5):
    belief = np.cumsum(prior(TOTALS) / TOTALS * np.gradient(TOTALS))
    passed = np.interp(elapsed, TOTALS, belief)
    return np.interp(passed + level * (belief[-1] - passed), belief, TOTALS)


def everyday(prior, rng, size=800, rounding=((5, 0.6), (10, 0.3)), sigma=4):
    elapsed = rng.integers(10, 111, size)
    habits = Habits(weber=True, rounding=rounding)
    response = answer(median_total(elapsed, prior), elapsed, habits, sigma, rng, (10, 200))
    return pd.DataFrame({"elapsed": elapsed, "response": np.maximum(response, elapsed)})


def read_out(belief, theta, kind, detail, confidence=1.0, cost=1.0):
    """For each row of beliefs on an even grid. Overshooting an estimate has this `cost`."""
    belief = belief / belief.sum(axis=1, keepdims=True)
    below = belief.cumsum(axis=1) - belief / 2
    if kind == "quantile":
        level = special.expit(special.logit(detail) / confidence)
        return np.array([np.interp(level, each, theta) for each in below])
    if kind == "above":
        chance = np.array([1 - np.interp(detail, theta, each) for each in below])
        return special.expit(confidence * special.logit(chance.clip(1e-12, 1 - 1e-12)))
    estimate = belief @ theta
    for _ in range(20 * (cost != 1)):
        weighted = belief * np.where(theta < estimate[:, None], cost, 1)
        estimate = weighted @ theta / weighted.sum(axis=1)
    return estimate


def as_rows(trials, questions, answers):
    """One row for each question of each trial."""
    parts = [
        trials.assign(
            trial=np.arange(len(trials)),
            asked=kind,
            level=detail if kind == "quantile" else np.nan,
            probe=detail if kind == "above" else np.nan,
            response=each.clip(0, 1) if kind == "above" else each,
        )
        for (kind, detail), each in zip(questions, answers, strict=True)
    ]
    rows = pd.concat(parts).sort_values("trial", kind="stable", ignore_index=True)
    ends = rows.asked == "quantile"  # people put an interval's ends in order
    rows.loc[ends, "response"] = rows[ends].groupby("trial").response.transform(np.sort)
    return rows


def coin(prior, rng, size=400, questions=INTERVAL[:1], sigma=0.02, **how):
    n = rng.integers(1, 41, size)
    k = rng.integers(0, n + 1)
    belief = stats.binom.pmf(k[:, None], n[:, None], FINE) * prior(FINE)
    answers = [
        (read_out(belief, FINE, *each, **how) + sigma * rng.normal(size=size)).clip(0, 1)
        for each in questions
    ]
    return as_rows(pd.DataFrame({"n": n, "k": k}), questions, answers)


def timing(
    prior,
    rng,
    size=600,
    questions=INTERVAL[:1],
    habits=Habits(),  # noqa: B008
    added=(0.0,),
    blanks=0.0,
    weber=0.13,
    sigma=25,
    stimuli=STIMULI,
    **how,
):
    """All of a trial's answers rest on one measurement. `added` noise is a fraction too."""
    stimulus, extra = rng.choice(stimuli, size), rng.choice(added, size)
    sd, is_blank = np.hypot(weber, extra), rng.random(size) < blanks
    seen = np.log(stimulus) + sd * rng.normal(size=size)
    likelihood = stats.norm.pdf(seen[:, None], np.log(DURATIONS), sd[:, None])
    belief, answers = np.where(is_blank[:, None], 1, likelihood) * prior(DURATIONS), []
    for kind, detail in questions:
        ideal = read_out(belief, DURATIONS, kind, detail, **how)
        if kind == "above":
            answers.append(ideal + 0.05 * rng.normal(size=size))
        else:
            answers.append(answer(ideal, stimulus, habits, sigma, rng, (300, 1500)))
    shown = {"stimulus": np.where(is_blank, np.nan, stimulus), "added_noise": extra}
    return as_rows(pd.DataFrame(shown | {"blank": is_blank}), questions, answers)


def error_between(fit, prior, low, high):
    """Total variation, with both priors normalised over a range."""
    axis = fit.axis.inside
    mean = fit.posterior["prior"].mean(["chain", "draw"]).to_numpy()
    widths = axis.widths * (low <= axis.theta) * (axis.theta <= high)
    ours, true = mean * widths, prior(axis.theta) * widths
    return np.abs(ours / ours.sum() - true / true.sum()).sum() / 2
