"""How well one subject's prior is recovered: python -m benchmarks.recovery [part ...]"""

from itertools import product

import numpy as np
import pandas as pd
from scipy import stats

import bayesprior as bp
from benchmarks.measure import run_parts, show
from tests import reference
from tests.reference import total_variation

COIN = bp.Model("binomial")


def paper_estimate(trials, like):
    task = bp.tasks.Binomial(grid=len(like))
    return bp.convex.least_squares(task, trials, smoothness=1e-7, literal=True).prior


def paper():
    rows = []
    for (name, prior), design, seed in product(
        reference.PRIORS.items(), ("one coin", "independent"), range(10)
    ):
        rng = np.random.default_rng(seed)
        stimuli = (
            reference.one_coin(150, rng)
            if design == "one coin"
            else reference.independent_flips(150, rng, prior)
        )
        trials = reference.coin_subject(stimuli, prior, 0.02, rng)
        fit = COIN.fit(trials, seed=seed)
        ours = fit.posterior["prior"].mean(["chain", "draw"])
        errors = {
            "ours": total_variation(ours, prior),
            "paper": total_variation(paper_estimate(trials, ours), prior),
        }
        rows.append({"design": design, "prior": name, **errors, "converged": fit.check().converged})
    table = pd.DataFrame(rows)
    show(
        "Mean total variation over 10 seeds",
        table.groupby(["design", "prior"], as_index=False).mean(),
    )
    print(f"All: {table.ours.mean():.3f} against {table.paper.mean():.3f}")


def combinations():
    truth, rows = stats.beta(3, 6), []
    losses = ["squared", "absolute", "zero_one", reference.power_loss]
    for prior, loss, noise in product(
        ["gp", "dirichlet", "parametric", truth], losses, ["gaussian", "laplace", "logistic"]
    ):
        trials = reference.coin_trials(seed=len(rows), prior=truth.pdf, loss=loss, noise=noise)
        fit = bp.Model("binomial", bp.observers.Bayesian(prior, loss), noise).fit(
            trials, seed=1, draws=250, tune=150, chains=2, retries=0
        )
        rows.append(
            {
                "prior": "fixed" if prior is truth else prior,
                "loss": getattr(loss, "__name__", loss),
                "noise": noise,
                "error": total_variation(fit.posterior["prior"], truth.pdf),
                "sigma": float(fit.posterior["sigma"].mean()),
                "r_hat": fit.sampling.convergence.r_hat,
                "divergences": fit.sampling.convergence.divergences,
            }
        )
        print(*rows[-1].values(), flush=True)
    show("Beta(3, 6) and σ = 0.02, under every prior, loss and noise", rows)


def robustness():
    rows = []
    for seed in range(10):
        rng, trials = np.random.default_rng(seed), reference.coin_trials(seed=seed)
        wild, chosen = trials.copy(), rng.choice(150, 3, replace=False)
        wild.loc[chosen, "response"] = (trials.response[chosen] + rng.uniform(0.25, 0.75, 3)) % 1
        clean, spoilt = COIN.fit(trials, seed=seed), COIN.fit(wild, seed=seed)
        shift = (spoilt.posterior["prior"] - clean.posterior["prior"]).mean(["chain", "draw"])
        flagged = spoilt.outliers()["flagged"]
        found = flagged[chosen].sum()
        rows.append(
            {
                "seed": seed,
                "found": found,
                "false": flagged.sum() - found,
                "shift": float(abs(shift).mean() / 2),
            }
        )
    show("Three wild responses in 150", rows)


if __name__ == "__main__":
    run_parts([paper, robustness, combinations])
