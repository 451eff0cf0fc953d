"""What the benchmarks share: timing a fit, running the yardstick, and printing tables."""

import json
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import arviz as az
import pandas as pd

import bayesprior as bp
from bayesprior.parts import to_record
from tests import reference

YARDSTICKS = Path(__file__).with_name("yardsticks")
warnings.simplefilter("ignore", bp.FitWarning)  # every table reports convergence itself


def peak_gb():
    """Of this process alone. On Linux, getrusage would count its parent's peak too."""
    status = Path("/proc/self/status")
    if status.exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9


def seconds_of(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def timed_fit(model, trials, seed=1, then=None, **options):
    """The yardstick's own measure: the smallest bulk ESS over the prior's points and the noise."""
    start = time.perf_counter()
    fit = model.fit(trials, seed=seed, progress=False, **options)
    seconds, memory = time.perf_counter() - start, peak_gb()
    watched = [
        fit.posterior[name] for name in ("prior", "sigma", "sensory_sigma") if name in fit.posterior
    ]
    if "subject" in fit.posterior.dims:
        watched = [each.isel(subject=i) for each in watched for i in range(each.sizes["subject"])]
    watched = [each for each in watched if float(each.std("draw").max()) > 1e-12]
    ess = min(float(az.ess(each).min()) for each in watched)
    stats = fit.trace.sample_stats
    return {
        "seconds": round(seconds, 2),
        "ess": round(ess),
        "ess_per_second": round(ess / seconds, 2),
        "r_hat": round(max(float(az.rhat(each).max()) for each in watched), 3),
        "divergences": fit.sampling.convergence.divergences,
        "steps_per_draw": round(float(stats["n_steps"].mean())) if "n_steps" in stats else 0,
        "attempts": fit.sampling.attempts,
        "peak_gb": round(memory, 2),
    } | (then(fit) if then else {})


def in_new_process(model, *tables, seed=1, env=None):
    """Fit the tables one after another in a new process, and return each one's figures."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{place}.csv" for place in range(len(tables))]
        for table, path in zip(tables, paths, strict=True):
            table.to_csv(path, index=False)
        line = ["-m", "benchmarks.measure", json.dumps(to_record(model)), str(seed), *paths]
        return _figures(line, env)


def yardstick(job, trials, *options):
    return _outside("plain_pymc.py", [job], trials, options)


def tuned_stan(trials):
    return _outside("tuned_stan.py", [], trials, [])


def _outside(script, before, trials, after):
    with tempfile.TemporaryDirectory() as folder:
        trials.to_csv(table := f"{folder}/trials.csv", index=False)
        return _figures([str(YARDSTICKS / script), *before, table, *map(str, after)])


def _figures(line, env=None):
    done = subprocess.run(
        [sys.executable, *line], capture_output=True, text=True, check=False, env=env
    )
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def show(title, rows):
    print(f"\n{title}\n{pd.DataFrame(rows).round(3).to_string(index=False)}", flush=True)


def with_data(name):
    """Hand a part its table of published data, or skip it."""

    def decorate(part):
        def run():
            if (reference.DATA / name).exists():
                part(bp.read_trials(reference.DATA / name))
            else:
                print(f"Skipped: {reference.DATA / name} is missing. Set BAYESPRIOR_DATA.")

        run.__name__ = part.__name__
        return run

    return decorate


def run_parts(parts):
    """Run the named parts of a benchmark, or all of them."""
    by_name = {part.__name__: part for part in parts}
    for name in sys.argv[1:] or by_name:
        by_name[name]()


if __name__ == "__main__":
    record, seed, *paths = sys.argv[1:]
    model = bp.Model(**json.loads(record))
    print(json.dumps([timed_fit(model, pd.read_csv(path), int(seed)) for path in paths]))
