"""Calibration, coverage and planning: python -m benchmarks.trust [part ...]"""

import time

import numpy as np
import pandas as pd
from scipy import stats

import bayesprior as bp
from benchmarks.measure import run_parts, show, yardstick
from tests import reference
from tests.reference import total_variation

COIN = bp.Model("binomial")
CANDIDATES = pd.DataFrame([(n, k) for n in range(1, 41) for k in range(n + 1)], columns=["n", "k"])
SMOOTH = {
    "flat": stats.uniform(0, 1),
    "broad": stats.beta(2, 2),
    "skewed": stats.beta(2, 6),
    "narrow": stats.beta(20, 10),
    "bimodal": reference.bimodal,
    "wavy": lambda theta: 1 + 0.6 * np.sin(3 * np.pi * theta),
}
# Never used while the adaptive design was being written.
UNSEEN = {
    "Beta(5, 3)": stats.beta(5, 3).pdf,
    "two uneven humps": lambda t: 0.3 * stats.beta.pdf(t, 3, 12) + 0.7 * stats.beta.pdf(t, 9, 5),
    "ramp": lambda theta: 0.2 + 1.6 * theta,
}
# Ranks need few draws, and a fit that has not converged is counted all the same.
SHORT = {"draws": 200, "tune": 120, "retries": 0}


def calibration():
    _calibrate({"gp, squared": (COIN, 50, 1), "hidden": (bp.Model("magnitude"), 60, 1)})
    # The spread of subjects' priors mixes slowly, so it needs longer chains.
    _calibrate({"group": (bp.Model("binomial", subject="subject"), 20, 4)}, draws=500)


def other_calibrations():
    pairs = ("gp", "absolute"), ("dirichlet", "squared"), ("dirichlet", "absolute")
    models = {", ".join(each): bp.Model("binomial", bp.observers.Bayesian(*each)) for each in pairs}
    _calibrate({name: (model, 50, 1) for name, model in models.items()})


def _calibrate(cases, **options):
    for name, (model, trials, subjects) in cases.items():
        start = time.perf_counter()
        design = model.example_design(trials, subjects, seed=1)
        found = bp.calibrate(model, design, 200, **SHORT | options)
        print(f"\n{name}, {time.perf_counter() - start:.0f} s\n{found}", flush=True)


def coverage():
    found = bp.recover(COIN, SMOOTH, (50, 500), runs=10, sigma=0.02, options=SHORT)
    print(found, found.runs.groupby("prior")["coverage"].mean(), sep="\n")


def refits():
    trials = reference.coin_trials(seed=101)
    COIN.fit(trials, draws=20, retries=0)
    yardstick("coin", trials, "--draws", 10)
    plain = yardstick("coin", trials)["seconds"]
    studies = {
        "the yardstick's subject": lambda: (
            bp.recover(COIN, reference.bimodal, 150, designs=trials, runs=100, sigma=0.02).runs
        ),
        "draws from the hyperprior": lambda: bp.calibrate(COIN, trials, 100).sampling,
    }
    for name, study in studies.items():
        start = time.perf_counter()
        fits, seconds = study(), time.perf_counter() - start
        row = {"seconds": seconds, "in_yardsticks": seconds / plain, "least_ess": fits.ess.min()}
        show(f"100 refits of {name}", [row | {"converged": fits.converged.sum()}])

    many = pd.DataFrame([(n, k) for n in range(1, 45) for k in range(n + 1)], columns=["n", "k"])
    design, times = bp.AdaptiveDesign(COIN, many.head(1000)), []
    answer = _subject(many, reference.bimodal, np.random.default_rng(1))
    for _ in range(500):
        start = time.perf_counter()
        design.update(answer(design.next()))
        times.append(time.perf_counter() - start)
    figures = {"median": np.median(times), "last_20": np.mean(times[-20:]), "slowest": max(times)}
    show(
        "One adaptive trial",
        [{"of": k, "seconds": v, "percent": 100 * v / plain} for k, v in figures.items()],
    )


def _subject(candidates, prior, rng):
    table = dict(
        zip(
            candidates.itertuples(index=False),
            reference.coin_estimates(candidates, prior),
            strict=True,
        )
    )
    return lambda stimulus: np.clip(table[stimulus["n"], stimulus["k"]] + 0.02 * rng.normal(), 0, 1)


def adaptive(runs=8):
    rows, fixed = [], bp.best_design(COIN, CANDIDATES, 50)
    for name, prior in UNSEEN.items():
        for seed in range(runs):
            rng = np.random.default_rng(seed)
            design, answer = bp.AdaptiveDesign(COIN, CANDIDATES), _subject(CANDIDATES, prior, rng)
            for _ in range(50):
                design.update(answer(design.next()))
            others = {"fixed 50": fixed} | {
                f"random {n}": reference.independent_flips(n, rng) for n in (50, 100)
            }
            tables = {
                key: reference.coin_subject(each, prior, 0.02, rng) for key, each in others.items()
            }
            errors = {
                key: total_variation(
                    COIN.fit(each, seed=seed, chains=2, **SHORT).posterior["prior"], prior
                )
                for key, each in ({"adaptive 50": design.trials} | tables).items()
            }
            rows.append({"prior": name, **errors})
    table = pd.DataFrame(rows)
    show("Error", table.groupby("prior").mean().reset_index())
    print(table.drop(columns="prior").agg(["mean", "sem"]).round(4))
    show(
        "The information limit",
        [{"prior": name, **_limit(prior)} for name, prior in UNSEEN.items()],
    )


def _limit(prior, trials=50):
    """How many random trials the best of all designs is worth, to one who knows the true prior.

    With the model linearised there, the prior's summed variance is convex in the design's weights,
    so a tangent bounds it from below for every design.
    """
    theta, frequency = (np.arange(100) + 0.5) / 100, np.arange(1, 25) * np.pi / 1.5
    spectrum = 4 * 16 / 3 / np.sqrt(5) * 0.25 / (1 + 0.25**2 * frequency**2 / 5) ** 3
    basis = np.sqrt(2 / 1.5 * spectrum) * np.cos(np.outer(theta + 0.25, frequency))
    mass = prior(theta) / prior(theta).sum()
    belief = stats.binom.pmf(CANDIDATES[["k"]], CANDIDATES[["n"]], theta) * mass
    belief /= belief.sum(axis=1, keepdims=True)
    slopes = (belief * (theta - (belief @ theta)[:, None])) @ basis / 0.02
    target = mass[:, None] * (basis - mass @ basis)

    def variance(weights):
        spread = target @ np.linalg.inv(np.eye(24) + slopes.T @ (weights[:, None] * slopes))
        return (spread * target).sum(), ((slopes @ spread.T) ** 2).sum(axis=1)

    chance = 1 / 40 / (CANDIDATES["n"].to_numpy() + 1)
    weights = trials * chance
    for _ in range(2000):
        weights = weights * variance(weights)[1]
        weights *= trials / weights.sum()
    best, gain = variance(weights)
    floor = best - (trials * gain.max() - weights @ gain)
    rng = np.random.default_rng(0)
    random = {
        n: np.mean([variance(rng.multinomial(n, chance))[0] for _ in range(100)])
        for n in range(50, 200, 2)
    }
    return {"random_trials_worth": next((n for n, each in random.items() if each <= floor), np.inf)}


def how_many():
    """Each ready-made model on its example design, with typical noise and any that it adds."""
    timing, bumps = stats.skewnorm(4, 680, 200), stats.norm(0.5, 1.5)
    cases = {
        "coin": (reference.bimodal, {"sigma": 0.03}),
        "rate": (stats.gamma(4, scale=1.5), {"sigma": 0.5}),
        "cue": (bumps, {"sigma": 0.2}),
        "interval": (timing, {"sigma": 50, "sensory_sigma": 0.12}),
        "numerosity": (timing, {"sigma": 50, "sensory_sigma": 0.2}),
        "direction": (stats.norm(225, 40), {"sigma": 8, "sensory_sigma": 20}),
        "orientation": (
            lambda t: 1 + 0.6 * np.cos(np.deg2rad(4 * t)),
            {"sigma": 3, "sensory_sigma": 8},
        ),
        "speed": (
            lambda theta: 1 / theta**1.5,
            {"sensory_sigma": {0.8: 0.12, 0.1: 0.3}, "precision": lambda theta: 1 / theta},
        ),
        "bisection": (timing, {"sensory_sigma": 0.15}),
        "spikes": (reference.bimodal, {}),
    }
    rows = []
    for name, (prior, truth) in cases.items():
        options = {"draws": 100, "tune": 100, "retries": 0, "target_accept": 0.85}
        found = bp.recover(
            bp.Model.read(name), prior, (50, 200, 800), runs=4, options=options, **truth
        )
        errors = found.table["error"].droplevel([0, 1, 2]).round(3).to_dict()
        rows.append(
            {
                "model": name,
                **errors,
                "coverage": found.runs.coverage.mean(),
                "failed": len(found.failures),
            }
        )
        print(rows[-1], flush=True)
    show("Error by number of trials", rows)


if __name__ == "__main__":
    run_parts([calibration, other_calibrations, coverage, refits, adaptive, how_many])
