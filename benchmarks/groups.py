"""Pooling, error rates and scale in group studies: python -m benchmarks.groups [part ...]"""

from itertools import product

import numpy as np
import pandas as pd
from scipy import stats

import bayesprior as bp
from benchmarks.features import afterwards
from benchmarks.measure import peak_gb, run_parts, show, timed_fit
from tests import reference
from tests.reference import coin_group, total_variation, varied_prior

GROUP = bp.Model("binomial", subject="subject")
# Error rates need many fits, and each needs only enough draws to place a 90% interval.
QUICK = {"draws": 250, "tune": 150, "chains": 2, "retries": 0, "target_accept": 0.85}


def pooling():
    rows = []
    for with_odd, seed in product((False, True), range(3)):
        rng = np.random.default_rng(seed)
        priors = {subject: varied_prior(rng) for subject in range(20)}
        priors |= {19: stats.beta(8, 8).pdf} if with_odd else {}
        trials = coin_group(priors, 30, rng)
        pooled = GROUP.fit(trials, seed=seed, draws=500, retries=0)
        alone = {
            s: bp.Model("binomial").fit(own, seed=seed, **QUICK)
            for s, own in trials.groupby("subject")
        }
        flagged = pooled.unusual_subjects()["flagged"]
        errors = [
            [
                total_variation(each, prior)
                for each in (pooled.posterior["prior"].sel(subject=s), alone[s].posterior["prior"])
            ]
            for s, prior in priors.items()
        ]
        ours, separate = np.mean(errors, axis=0)
        rows.append(
            {
                "with_odd": with_odd,
                "pooled": ours,
                "separate": separate,
                "cut": 1 - ours / separate,
                "last_flagged": flagged[19],
                "false_flags": flagged[:19].sum(),
            }
        )
    show("20 subjects of 30 trials, with and without an odd one", rows)


def tilted(prior, slope):
    return lambda theta: prior(theta) * np.exp(slope * theta)


def mean_of(prior):
    return np.average(reference.FINE, weights=prior(reference.FINE))


def _within(rng, slope):
    priors = {s: varied_prior(rng) for s in range(8)}
    blocks = [
        coin_group({s: tilted(p, sign * slope / 2) for s, p in priors.items()}, 25, rng).assign(
            c=sign
        )
        for sign in (-1, 1)
    ]
    return (
        bp.Model("binomial", subject="subject", condition="c"),
        pd.concat(blocks),
        bp.Fit.contrast,
    )


def _between(rng, slope):
    groups = [
        coin_group(
            {(8 + 8 * sign + s): tilted(varied_prior(rng), sign * slope / 2) for s in range(8)},
            25,
            rng,
            sigma,
        ).assign(c=sign)
        for sign, sigma in ((-1, 0.02), (1, 0.05))
    ]
    return (
        bp.Model("binomial", subject="subject", condition="c"),
        pd.concat(groups),
        bp.Fit.contrast,
    )


def _drift(rng, slope):
    prior = varied_prior(rng)
    blocks = [
        coin_group({0: tilted(prior, slope * t)}, 50, rng).assign(t=t)
        for t in np.linspace(-0.5, 0.5, 6)
    ]
    return bp.Model("binomial", drift="t"), pd.concat(blocks), bp.Fit.change


def error_rates():
    rows = []
    for study in (_within, _between, _drift):
        for slope, runs in ((0, 20), (3, 5)):
            truth = mean_of(tilted(reference.bimodal, slope / 2)) - mean_of(
                tilted(reference.bimodal, -slope / 2)
            )
            found = []
            for seed in range(runs):
                model, trials, ask = study(np.random.default_rng(seed), slope)
                answer = ask(model.fit(trials, seed=seed, **QUICK))
                shift = answer.moments.loc["mean"]
                found.append(
                    (answer.differs, shift["mean"], shift["lower"] <= truth <= shift["upper"])
                )
            differs, estimate, covered = np.mean(found, axis=0)
            rows.append(
                {
                    "study": study.__name__[1:],
                    "runs": runs,
                    "true_shift": truth,
                    "estimate": estimate,
                    "reported": differs,
                    "covered": covered,
                }
            )
    show("Differences at the 90% level", rows)


def scale():
    rows = []
    for subjects in (30, 300):
        rng = np.random.default_rng(subjects)
        trials = coin_group({s: varied_prior(rng) for s in range(subjects)}, 240, rng)
        row = timed_fit(GROUP, trials, then=afterwards)
        rows.append({"subjects": subjects, **row, "peak_gb": peak_gb()})
    show("Seconds for subjects of 240 trials", rows)


if __name__ == "__main__":
    run_parts([pooling, error_rates, scale])
