"""Subjects who shift, round and repeat their answers, simulated without the package."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from tests.reference import DURATIONS, FINE, perceive


@dataclass(frozen=True)
class Habits:
    shift: float = 0.0
    gain: float = 1.0
    pivot: float = 0.0  # about which the gain stretches
    response_pull: float = 0.0
    stimulus_pull: float = 0.0
    weight: float = 1.0  # of the evidence
    weber: bool = False  # whether motor noise is in proportion to the estimate
    rounding: tuple = ()  # pairs of a step and the share of responses that are rounded to it
    repeats: float = 0.0
    lapses: float = 0.0


def answer(
    estimates, stimuli, habits, sigma, rng, lapse_range, bounds=(-np.inf, np.inf), period=None
):
    """One response after another."""

    def way(start, end):
        return (end - start + period / 2) % period - period / 2 if period else end - start

    steps, shares = np.reshape(habits.rounding, (-1, 2)).T
    responses = []
    for trial, value in enumerate(estimates):
        if trial:
            value += habits.stimulus_pull * way(value, stimuli[trial - 1])
        value = habits.pivot + habits.gain * (value - habits.pivot) + habits.shift
        if trial:
            value += habits.response_pull * way(value, responses[-1])
        value += sigma * (value / np.mean(estimates) if habits.weber else 1) * rng.normal()
        if rng.random() < habits.lapses:
            value = rng.uniform(*lapse_range)
        if step := rng.choice([*steps, 0], p=[*shares, 1 - shares.sum()]):
            value = round(value / step) * step
        if trial and habits.repeats and rng.random() < habits.repeats:
            value = responses[-1]
        responses.append(value % period if period else np.clip(value, *bounds))
    return np.round(responses, 9)


def coin(prior, habits, rng, size=400, sigma=0.03):
    n = rng.integers(1, 41, size)
    k = rng.integers(0, n + 1)
    belief = stats.binom.pmf(k[:, None], n[:, None], FINE) ** habits.weight * prior(FINE)
    estimates = belief @ FINE / belief.sum(axis=1)
    response = answer(estimates, k / n, habits, sigma, rng, (0, 1), (0, 1))
    return pd.DataFrame({"n": n, "k": k, "response": response})


def timing(prior, habits, rng, size=1500, fractions=(0.08, 0.2), sigma=40):
    stimulus, level = rng.choice(np.linspace(500, 1200, 8), size), rng.choice(fractions, size)
    estimates = perceive(stimulus, level, prior, rng, theta=DURATIONS, encode=np.log)
    response = answer(estimates, stimulus, habits, sigma, rng, (300, 1500))
    return pd.DataFrame({"stimulus": stimulus, "level": level, "response": response})


def direction(prior, habits, rng, size=1500, sds=(10, 25), sigma=6):
    stimulus, level = rng.integers(0, 24, size) * 15.0, rng.choice(sds, size)
    estimates = perceive(stimulus, level, prior, rng, theta=np.arange(720) / 2, period=360)
    response = answer(estimates, stimulus, habits, sigma, rng, (0, 360), period=360)
    return pd.DataFrame({"stimulus": stimulus, "level": level, "response": response})


def categories(prior, habits, rng, boundaries, size=2000, fractions=(0.08, 0.2)):
    trials = timing(prior, Habits(shift=habits.shift), rng, size, fractions, sigma=0)
    choice, guess = np.searchsorted(boundaries, trials.response), rng.random(size) < habits.lapses
    return trials.assign(
        response=np.where(guess, rng.integers(0, len(boundaries) + 1, size), choice)
    )


def recovery(fit, prior):
    """The total-variation error, and the share of the true mass over which the 90% band holds."""
    axis, draws = fit.axis.inside, fit.posterior["prior"].to_numpy()
    within = axis.edges[:-1, None] + axis.widths[:, None] * (np.arange(20) + 0.5) / 20
    true = prior(within).mean(axis=1) * axis.widths
    true, mass = true / true.sum(), draws.reshape(-1, axis.size) * axis.widths
    lower, upper = np.quantile(mass, [0.05, 0.95], axis=0)
    return np.abs(mass.mean(axis=0) - true).sum() / 2, true[(lower <= true) & (true <= upper)].sum()
