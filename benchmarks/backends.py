"""What each means to a quick gradient is worth: python -m benchmarks.backends [part ...]

Each row is a new process, with one piece taken out. The time is that of a gradient within NUTS.
"""

import time
from contextlib import nullcontext
from dataclasses import replace

import loky
import numpy as np
import pandas as pd
from numba.core.compiler import Compiler
from scipy import stats

import bayesprior as bp
from bayesprior.fit.fitting import prepare
from bayesprior.graphs import one_thread
from bayesprior.inference.backends.fast import density
from bayesprior.inference.coordinates.mode import find_mode
from bayesprior.inference.coordinates.whitening import Whitening
from bayesprior.inference.memory import scratch_memory_kept
from bayesprior.inference.sampling.nuts import Run, sample_nutpie
from bayesprior.model.build import Observations, build
from benchmarks.measure import run_parts, show
from tests import people, reference
from tests.plain import plain_model

WITHOUT = {
    "nothing": {},
    "the C function (portable)": {},
    "vector_loops": {"with_vector_loops": lambda mode: mode, "_toolchain": lambda: b"scalar"},
    "linking": {"SelfContained": Compiler, "_toolchain": lambda: b"weak"},
}


def _microseconds(model, trials, draws, without):
    vars(density).update(WITHOUT.get(without, {}))
    design, trials, response = prepare(model, trials)
    whitening = Whitening(build(model, design, trials, Observations.of(response)))
    compiled = whitening.compile("portable" if "portable" in without else "fast")
    with one_thread(), nullcontext() if without == "memory" else scratch_memory_kept():
        mode = find_mode(whitening, compiled, leeway=0)
        # Every trajectory has 15 steps, in warm-up too.
        run = Run(draws, draws, 1, 0.99, 1, 1, False, mode.point[None], 4, 4)
        sample_nutpie(mode.density, replace(run, draws=2, tune=2))
        start = time.process_time()
        sample_nutpie(mode.density, run)
    return round(1e6 * (time.process_time() - start) / (30 * draws))


def _table(pieces, cases):
    def apart(*arguments):
        with loky.ProcessPoolExecutor(1) as process:
            return process.submit(_microseconds, *arguments).result()

    rows = [{"without": x} | {name: apart(*cases[name], x) for name in cases} for x in pieces]
    show("Microseconds a gradient", rows)


def fast():
    priors = dict.fromkeys(range(100), stats.beta(3, 5).pdf)
    group = reference.coin_group(priors, 240, np.random.default_rng(0))
    cases = {
        "150 coin trials": (plain_model("binomial"), reference.coin_trials(), 1500),
        "100 subjects": (plain_model("binomial", subject="subject"), group, 40),
    }
    _table(WITHOUT, cases)


def memory():
    rng, prior = np.random.default_rng(0), stats.norm(850, 150).pdf
    each = [people.timing(prior, people.Habits(), rng, 240).assign(subject=i) for i in range(30)]
    model = plain_model(bp.tasks.Magnitude(scaling="weber", noise_by="level"), subject="subject")
    _table(["nothing", "memory"], {"30 timing subjects": (model, pd.concat(each), 30)})


if __name__ == "__main__":
    run_parts([fast, memory])
