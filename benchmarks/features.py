"""Every feature, small and large: python -m benchmarks.features [part ...]"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module

import numpy as np
import pandas as pd
from scipy import stats

import bayesprior as bp
from bayesprior.model.designing import design_of
from benchmarks.cases import CASES, LARGE, SMALL, TASKS
from benchmarks.measure import peak_gb, run_parts, seconds_of, show, timed_fit

RIVALS = ["bayesian", "shrinkage", "maximum_likelihood"]
BOTH_SIZES = ("coin", "interval", "subjects")
STEPS = ["outliers", "loo", "save", "report"]


def afterwards(fit):
    """The seconds of each step that follows a fit."""
    with tempfile.TemporaryDirectory() as folder:
        return {
            "outliers": seconds_of(fit.outliers),
            "loo": seconds_of(fit.loo),
            "save": seconds_of(fit.save, f"{folder}/fit.nc"),
            "report": seconds_of(bp.report, fit, f"{folder}/report.html"),
            "predict": seconds_of(fit.predict),
            "load": seconds_of(bp.load, f"{folder}/fit.nc"),
        }


def _in_python(place):
    case = CASES[place]
    model, rows = case.model, []
    for size in (SMALL, LARGE):
        trials = case.trials(size)
        if size == SMALL:  # which compiles, or loads from the disk
            model.fit(trials, draws=20, tune=20, retries=0, progress=False)
        row = timed_fit(model, trials, then=afterwards, method=case.method)
        if case.most_slower:
            bp.Model("binomial").fit(trials, draws=20, tune=20, retries=0, progress=False)
            default = timed_fit(bp.Model("binomial"), trials)
            row["slower"] = default["ess_per_second"] / row["ess_per_second"]
        rows.append({"case": case.name, "trials": size, **row, "peak_gb": peak_gb()})
    return rows


def python(cases=CASES):
    """Each case in a process of its own, so that its memory is its own."""
    for module in ("bayesprior.api.loading", "bayesprior.reporting", "h5netcdf", "dask.array"):
        import_module(module)
    rows, gaps = [], []
    for case in cases:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as apart:
            small, large = apart.submit(_in_python, CASES.index(case)).result()
        rows += [small, large]
        print(
            *(pd.Series(each).to_json(double_precision=3) for each in rows[-2:]),
            sep="\n",
            flush=True,
        )
        growth = small["ess_per_second"] / large["ess_per_second"]
        gaps.append((case.name, "ten times the trials", growth, 4 if case.repeats else 12))
        for row in (small, large):
            name = f"{case.name}, {row['trials']}"
            gaps.append(
                (name, "what follows the fit", sum(map(row.get, STEPS)) / row["seconds"], 1)
            )
            if case.most_slower:
                gaps.append((name, "against the default", row["slower"], case.most_slower))
    show("Through Python", rows)
    table = pd.DataFrame(gaps, columns=["case", "cost", "ratio", "target"])
    show("Worst gap first", table.eval("gap = ratio / target").sort_values("gap")[::-1])


def _command(*words):
    """The seconds and peak memory of a command, from its start to its exit."""
    start = time.perf_counter()
    line = [sys.executable, "-m", "bayesprior", *map(str, words)]
    process = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    return {
        "seconds": time.perf_counter() - start,
        "peak_gb": usage.ru_maxrss * 1024 / 1e9,
        "exit": os.waitstatus_to_exitcode(status),
    }


def command_line():
    """A command adds the same start and files to any model, so only some run at both sizes."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        table, out = f"{folder}/trials.csv", ["--out", f"{folder}/out", "--overwrite"]
        for case in (each for each in CASES if each.options):
            for size in (SMALL, LARGE) if case.name in BOTH_SIZES else (SMALL,):
                case.trials(size).to_csv(table, index=False)
                commands = {case.name: ["fit", case.base, table, *case.options, "--seed=1", *out]}
                if case is CASES[0]:
                    rivals = [f"--strategy={name}" for name in RIVALS]
                    again = ["--out", f"{folder}/again.html", "--overwrite"]
                    commands["report"] = ["report", f"{folder}/out/fit.nc", *again]
                    commands["compare"] = ["compare", "coin", table, *rivals, *out]
                    commands["convex"] = ["convex", "coin", table, *out]
                for name, words in commands.items():
                    rows.append({"case": name, "trials": size, **_command(*words)})
    show("Through the command line", rows)


def comparisons():
    rows = []
    for size in (SMALL, LARGE):
        trials = CASES[0].trials(size)
        rows.append({"trials": size, "seconds": seconds_of(CASES[0].model.compare, trials, RIVALS)})
    show("Three strategies, through Python", rows)


def _varied(seed):
    """A task, with its size, noise and prior drawn at random."""
    rng = np.random.default_rng([2027, seed])
    case = TASKS[seed % len(TASKS)]
    model, design = case.model, case.trials(int(30 * 20 ** rng.random()), seed)
    axis, truth = design_of(model, design).axis, dict(case.truth)
    for name in {"sigma", "sensory_sigma"} & truth.keys():
        scale = 2 ** rng.uniform(-1, 1) if name == "sigma" else 1.5 ** rng.uniform(-1, 1)
        given = truth[name]
        truth[name] = (
            {k: v * scale for k, v in given.items()} if isinstance(given, dict) else given * scale
        )
    humps = [stats.t(5, rng.uniform(0.2, 0.8), rng.uniform(0.08, 0.3)) for _ in range(2)]
    weight = rng.choice([1, rng.random()])

    def prior(theta):
        place = axis.position_of(theta)
        return weight * humps[0].pdf(place) + (1 - weight) * humps[1].pdf(place)

    truth |= {"prior": prior, "lapse_rate": rng.choice([0, 0.02])}
    return case, model.simulate(design, seed=seed, **truth)


def seeds(chosen=range(100, 200)):
    rows = []
    for seed in chosen:
        case, trials = _varied(seed)
        start = time.perf_counter()
        sampling = case.model.fit(trials, seed=seed, progress=False).sampling
        row = {
            "seed": seed,
            "case": case.name,
            "trials": len(trials),
            "attempts": sampling.attempts,
        }
        row |= {"seconds": round(time.perf_counter() - start, 1), "ok": sampling.convergence.ok}
        rows.append(row | {"figures": sampling.convergence.figures})
        print(*rows[-1].values(), flush=True)
    table = pd.DataFrame(rows)
    print(f"\n{table.ok.sum()} of {len(table)} converged, {(table.attempts == 1).sum()} at once.")


if __name__ == "__main__":
    run_parts([python, command_line, comparisons, seeds])
