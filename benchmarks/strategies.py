"""Telling strategies apart: python -m benchmarks.strategies [part ...]"""

import subprocess
import sys
import time

import numpy as np
import pandas as pd
from scipy import stats

import bayesprior as bp
from benchmarks.measure import run_parts, show, with_data, yardstick
from tests import reference

COIN = bp.Model("binomial")
SKEWED = stats.beta(3, 6)
SUBJECTS = {
    "bayesian": {"prior": reference.bimodal},
    "maximum_likelihood": {},
    "constant": {"anchor": 0.4},
    "shrinkage": {"anchor": 0.45, "pull": 0.3},
    "log_odds": {"slope": 0.6, "intercept": 0.2},
    "delta_rule": {"anchor": 0.5, "learning_rate": 0.75},
    "conservative": {"prior": SKEWED, "likelihood_power": 0.4},
    "sampling": {"prior": SKEWED},
    "switching": {"prior": SKEWED},
}
# A ranking needs few draws, and the matrix needs many rankings.
QUICK = {"draws": 250, "tune": 120, "chains": 2, "retries": 0, "target_accept": 0.85}


def speed():
    trials = reference.coin_trials(seed=101)
    warm = "import bayesprior as bp; from tests.reference import coin_trials as t"
    warm += "; bp.Model('binomial').compare(t(), draws=100, tune=100, retries=0)"
    subprocess.run([sys.executable, "-c", warm], check=True)  # so that only the disk cache is warm
    yardstick("coin", trials, "--draws", 10)
    plain, start = yardstick("coin", trials)["seconds"], time.perf_counter()
    result = COIN.compare(trials, seed=1)
    seconds, members = time.perf_counter() - start, len(result.table)
    print(result)
    show(
        "The standard set",
        [
            {
                "seconds": seconds,
                "members": members,
                "yardstick": plain,
                "share": seconds / (members * plain),
            }
        ],
    )


def confusion(runs=4):
    """In odd runs the subject also shifts every response, and rounds half of them."""
    rows = []
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        for name, truth in SUBJECTS.items():
            trials = bp.Model("binomial", name).simulate(
                COIN.example_design(seed=seed), sigma=0.03, seed=seed, **truth
            )
            if seed % 2:
                shifted = trials.response + 0.04
                rounded = shifted.where(rng.random(len(trials)) < 0.5, shifted.round(1))
                trials = trials.assign(response=rounded.clip(0, 1))
            result = COIN.compare(trials, list(SUBJECTS), seed=seed, **QUICK)
            wrong = name not in result.tied and len(result.tied) == 1
            rows.append(
                {
                    "truth": name,
                    "first": result.best,
                    "first_or_tied": name in result.tied,
                    "wrong_winner": wrong,
                    "still_wrong": bool(result.misfit),
                }
            )
            print(seed, *rows[-1].values(), result.tied, flush=True)
    table = pd.DataFrame(rows)
    counts = pd.crosstab(table["truth"], table["first"])
    show(
        f"Who came first, in {runs} runs",
        counts.join(table.drop(columns="first").groupby("truth").sum()).reset_index(),
    )


def summarise(title, results):
    rows = [
        {"subject": s, "best": r.best, "tied": " ".join(r.tied[1:]), "still_wrong": bool(r.misfit)}
        for s, r in results.items()
    ]
    show(title, rows)


@with_data("foucault2024_first6.csv")
def foucault(trials):
    model = bp.Model("binomial", noise=bp.Noise(bounds=(0.1, 0.9)), sequence="session")
    people = trials.query("subject <= 10").groupby("subject")
    results = {s: model.compare(own, list(SUBJECTS), seed=1, **QUICK) for s, own in people}
    summarise("Foucault's first ten subjects, each alone", results)
    print(
        pd.concat([r.table["elpd"] for r in results.values()], axis=1)
        .sum(axis=1)
        .sort_values()
        .round()
    )


@with_data("laquitaine2018.csv")
def laquitaine(trials):
    task = bp.tasks.Circular("stimulus_deg", 360, noise_by="coherence")
    model = bp.Model(task, response="response_deg", condition="prior_sd_deg")
    rivals = ["bayesian_parametric", "switching", "maximum_likelihood"]
    for subject, own in trials.groupby("subject"):
        print(f"\nSubject {subject}\n{model.compare(own, rivals, seed=1, **QUICK)}", flush=True)


@with_data("xiang2025_gambler.csv")
def gambler(trials):
    for experiment, own in trials.query("response_type == 'probability'").groupby("experiment"):
        model = bp.Model("binomial")
        print(
            f"\nExperiment {experiment}\n{model.compare(own, list(SUBJECTS), seed=1, **QUICK)}",
            flush=True,
        )


if __name__ == "__main__":
    run_parts([speed, confusion, foucault, laquitaine, gambler])
