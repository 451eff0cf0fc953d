"""Published studies from the command line: python -m benchmarks.published [part ...]

Each is fitted with the defaults, and then more briefly with no nuisance terms.
"""

import json
import subprocess
import sys
import tempfile
import time
from dataclasses import replace

import numpy as np
import pandas as pd

import bayesprior as bp
from bayesprior.model.spec import run_columns
from benchmarks.measure import run_parts, show, with_data

BRIEFLY = ["--nuisance", "none", "--chains", "2", "--draws", "200", "--retries", "0"]


def from_the_command_line(model, trials, options):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        trials.to_csv(table := f"{folder}/trials.csv", index=False)
        for name, more in (("defaults", []), ("plain", BRIEFLY)):
            words = ["fit", model, table, "--subject", "subject", *options.split(), *more]
            line = [sys.executable, "-m", "bayesprior", *words, "--seed=1", "--json"]
            start = time.perf_counter()
            done = subprocess.run([*line, f"--out={folder}/{name}"], stdout=subprocess.PIPE)
            seconds, printed = time.perf_counter() - start, json.loads(done.stdout)
            print(
                name, *printed["findings"], printed["convergence"], *printed["problems"], sep="\n"
            )
            fit = bp.load(f"{folder}/{name}/fit.nc")
            print(fit.summary().filter(like="population_prior", axis=0).round(3).to_string())
            figures = {
                "seconds": seconds,
                "attempts": fit.sampling.attempts,
                "exit": done.returncode,
            }
            rows.append(
                {"model": name, **figures, "elpd": fit.loo().elpd, **_shape_and_residuals(fit)}
            )
            show("So far", rows)


def _shape_and_residuals(fit):
    density = fit.posterior["population_prior"].mean(["chain", "draw"]).to_numpy()
    is_peak = (density[1:-1] > density[:-2]) & (density[1:-1] > density[2:])
    scored = fit.outliers()
    eta = scored["eta"].where(scored["lapse_probability"] < 0.5).clip(-4, 4)
    before = eta.groupby([fit.trials[name] for name in run_columns(fit.model)]).shift()
    humps = (is_peak & (density[1:-1] > 0.1 * density.max())).sum()
    return {"humps": humps, "serial_correlation": eta.corr(before)}


@with_data("foucault2024_first6.csv")
def foucault(trials):
    from_the_command_line("coin", trials, "--sequence session --bounds 0.1 0.9")


@with_data("wu2025_duration.csv")
def wu(trials):
    options = "--response response_s --set task.stimulus=stimulus_s --sequence block"
    from_the_command_line("numerosity", trials, options)


@with_data("acerbi2012.csv")
def acerbi(trials):
    trials = trials.query("is_test == 1").dropna(subset="stimulus_ms")
    options = "--response response_ms --set task.stimulus=stimulus_ms"
    for experiment in ("3", "4", "5a", "5b"):
        print(f"\nExperiment {experiment}", flush=True)
        from_the_command_line("interval", trials[trials["experiment"] == experiment], options)


@with_data("xiang2021_numerosity.csv")
def xiang(trials):
    options = "--set task.noise_by=duration_ms --sequence block"
    from_the_command_line("numerosity", trials.query("subject <= 30"), options)


@with_data("noel2021_orientation.csv")
def noel(trials):
    """The controls' first block, as one person, on the default grid and on a fine one."""
    trials = trials.query("group == 'TD' and block == 'no_feedback' and stimulus > 0")
    trials = trials.assign(stimulus=3 * (trials.stimulus / 3).round())
    model = bp.Model.read("orientation")
    fine = replace(model, task=replace(model.task, grid=288))
    fits = [
        each.fit(trials, seed=1, chains=2, draws=200, tune=200, retries=0) for each in (model, fine)
    ]
    masses = [each.posterior["prior"].mean(["chain", "draw"]) * each.axis.widths for each in fits]
    binned = [each.to_numpy().reshape(fits[0].axis.size, -1).sum(axis=1) for each in masses]
    print(
        pd.concat([each.summary()["mean"] for each in fits], axis=1).round(3),
        fits[0].check(),
        sep="\n",
    )
    print(f"{fits[0].axis.size} cells, {np.abs(np.subtract(*binned)).sum() / 2:.3f} from 288.")


if __name__ == "__main__":
    run_parts([foucault, wu, acerbi, xiang, noel])
