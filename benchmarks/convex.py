"""The convex estimators: python -m benchmarks.convex [part ...]"""

import time
import timeit
from itertools import product

import numpy as np
import pandas as pd

import bayesprior as bp
from benchmarks.measure import peak_gb, run_parts, show, with_data
from tests import reference
from tests.reference import coin_trials, total_variation

TASK = bp.tasks.Binomial(grid=100)
PAPER = {"smoothness": 1e-7, "literal": True}


def accuracy():
    rows = []
    for design, sigma in product(("one coin", "independent"), (0, 0.005, 0.02, 0.05)):
        errors = []
        for seed in range(10):
            rng = np.random.default_rng(seed)
            stimuli = (
                reference.one_coin(150, rng)
                if design == "one coin"
                else reference.independent_flips(150, rng, reference.bimodal)
            )
            trials = reference.coin_subject(stimuli, reference.bimodal, sigma, rng)
            found = [bp.convex.least_squares(TASK, trials, **how).prior for how in (PAPER, {})]
            errors.append([total_variation(each, reference.bimodal) for each in found])
        literal, default = np.median(errors, axis=0)
        rows.append({"design": design, "sigma": sigma, "literal": literal, "default": default})
    show("Median error over 10 seeds", rows)


def _milliseconds(call, *args, **kwargs):
    return 1000 * min(timeit.repeat(lambda: call(*args, **kwargs), number=5, repeat=10)) / 5


def speed():
    rows = []
    for size in (150, 1500):
        trials = coin_trials(size, 101)
        bare = _milliseconds(reference.paper_least_squares, trials)
        ours = _milliseconds(bp.convex.least_squares, TASK, trials, **PAPER)
        default = _milliseconds(bp.convex.least_squares, TASK, trials)
        rows.append(
            {
                "trials": size,
                "bare_ms": bare,
                "literal_ms": ours,
                "ratio": ours / bare,
                "default_ms": default,
            }
        )
    show("Least squares", rows)

    loss, rows = reference.power_loss, []
    bp.convex.max_slack(TASK, coin_trials(20))  # which imports CVXPY
    tables = {sigma: coin_trials(1500, 101, sigma=sigma, loss=loss) for sigma in (0, 0.02)}
    for sigma, trials in tables.items():
        row = {"sigma": sigma}
        for name, program, how in (
            ("literal", bp.convex.max_slack, {"literal": True}),
            ("max_slack", bp.convex.max_slack, {}),
            ("feasible", bp.convex.feasible, {"ranges": False}),
            ("with_ranges", bp.convex.feasible, {}),
            ("soft", bp.convex.soft, {}),
        ):
            start = time.perf_counter()
            found = program(TASK, trials, loss, **how)
            row[name] = time.perf_counter() - start
            row.setdefault("slack", f"{found.slack or 0:.6g}")
        rows.append(row | {"peak_gb": peak_gb()})
    for row, trials in zip(rows, tables.values(), strict=True):
        start = time.perf_counter()
        row["full_slack"] = f"{reference.slack_with_every_constraint(trials, loss):.6g}"
        row["full"] = time.perf_counter() - start
    show("Seconds at 1,500 trials and 100 points", rows)


@with_data("deangelis_mt_speed.csv")
def spikes(recordings):
    task = bp.tasks.Spikes(
        bp.tasks.Tuning.measured(recordings, theta="speed"), grid=bp.Grid(log=True)
    )
    model, rows = bp.Model(task), []
    design = pd.DataFrame({"neuron": np.tile(task.tuning.neurons, 5)})
    for seed in range(3):
        trials = model.simulate(design, prior=reference.two_speeds, seed=seed)
        priors = {
            "convex": bp.convex.decode(task, trials).prior,
            "nuts": model.fit(trials, seed=seed).posterior["prior"],
        }
        rows.append(
            {
                name: reference.log_axis_error(each, reference.two_speeds)
                for name, each in priors.items()
            }
        )
    show("Error with MT tuning curves", rows)


if __name__ == "__main__":
    run_parts([accuracy, speed, spikes])
