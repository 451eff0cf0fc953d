"""Covariates and the prior's shape: python -m benchmarks.questions [part ...]

Subjects are simulated without the package, and fitted with the default nuisance terms.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

import bayesprior as bp
from benchmarks.measure import run_parts, show, timed_fit, with_data
from benchmarks.people import SHORT
from tests import reference

PLANTED = {"slope": 0.01, "interaction": 0.1, "sigma_slope": 0.05}
GROUP = bp.Model("binomial", subject="subject")


def effects(runs=20):
    """16 subjects in two groups and two blocks, who differ in their change between blocks."""
    model, rows = replace(GROUP, covariates="group * block + score"), []
    for seed in range(runs + runs // 4):
        planted = PLANTED if seed >= runs else dict.fromkeys(PLANTED, 0.0)
        trials = reference.scored_study(np.random.default_rng([18, seed]), **planted)
        fit = model.fit(trials, seed=seed, **SHORT | {"draws": 250, "tune": 150})
        slope, interaction = fit.effect("score"), fit.effect("group:block")
        for name, effect, row, truth in (
            ("prior on score", slope, "prior_mean", planted["slope"]),
            ("prior, group × block", interaction, "prior_mean", planted["interaction"]),
            ("σ on score", slope, "sigma", planted["sigma_slope"] * np.exp(-3.7)),
        ):
            found = effect.table.loc[row]
            reported = found["differs"] if row == "sigma" else effect.differs
            held = found["lower"] <= truth <= found["upper"]
            rows.append([name, truth, reported, found["mean"], held])
        print(seed, *rows[-3:], fit.sampling.convergence.figures, flush=True)
    table = pd.DataFrame(rows, columns=["effect", "truth", "reported", "estimate", "held"])
    groups = table.groupby(["effect", "truth"])
    print(groups.mean().assign(runs=groups.size()).to_string())


def humps(runs=12):
    """How often the headline says that there is more than one."""
    priors = {
        "one": stats.beta(3, 5).pdf,
        "a plateau": lambda x: stats.norm.cdf(x, 0.2, 0.05) * stats.norm.sf(x, 0.8, 0.05),
        "flat": stats.uniform().pdf,
        "two": reference.bimodal,
    }
    rows = []
    for (name, prior), seed in ((each, s) for each in priors.items() for s in range(runs)):
        trials = reference.coin_trials(400, [18, seed], prior=prior, sigma=0.03)
        fit = bp.Model("binomial").fit(trials, seed=seed, **SHORT)
        shape, said = fit.shape(), "more than one hump" in fit.findings()[0]
        rows.append([name, said, *shape.loc["trough_depth"]])
    table = pd.DataFrame(rows, columns=["prior", "reported", "depth", "lower", "upper"])
    show(f"Means of {runs}", table.groupby("prior", sort=False).mean().reset_index())


def cost():
    rng = np.random.default_rng(18)
    trials = reference.scored_study(rng, 20, 75, slope=0.01)
    trials = trials.assign(age=rng.uniform(20, 60, 20)[trials.subject])
    rows = []
    for covariates in ([], ["score", "age", "group"]):
        model = replace(GROUP, covariates=covariates)
        model.fit(trials, draws=20, tune=20, retries=0, progress=False)
        for seed in (1, 2, 3):  # the least of many effective samples is noisy
            row = timed_fit(model, trials, seed, retries=0)
            rows.append({"covariates": len(covariates), **row})
    show("20 subjects of 150 trials", rows)


@with_data("hahn_wei_simulated.csv")
def hahn_wei(trials):
    priors = pd.read_csv(reference.DATA / "hahn_wei_priors.csv")
    held, rows = trials["held_out"].astype(str).str.lower() == "true", []
    theta, truth = priors.iloc[:, 0], priors.iloc[:, 1]
    task = bp.tasks.Circular(noise_by="condition", precision="free")
    for nuisance in ("auto", "none"):
        fit = bp.Model(task, nuisance=nuisance).fit(trials[~held], seed=1, progress=False)
        per_radian = fit.log_predictive(trials[held]) + np.log(180 / np.pi)
        true = np.interp(fit.axis.theta, theta, truth, period=360)
        draws, width = fit.posterior["prior"], fit.axis.widths
        lower, upper = draws.quantile([0.05, 0.95], ["chain", "draw"]).to_numpy()
        rows.append(
            {
                "nuisance": nuisance,
                "held_out": -per_radian.sum(),
                "error": float(abs(draws.mean(["chain", "draw"]) - true).to_numpy() @ width) / 2,
                "coverage": (true * width)[(lower <= true) & (true <= upper)].sum(),
                "converged": fit.sampling.convergence.ok,
            }
        )
        show("Hahn and Wei's simulated observer", rows)


if __name__ == "__main__":
    run_parts([effects, humps, cost, hahn_wei])
