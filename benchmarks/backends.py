"""What each piece of the fast backend is worth: python -m benchmarks.backends

Each row is a new process, with one piece taken out. The time is that of a gradient within NUTS.
"""

import json
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
from numba.core.compiler import Compiler
from scipy import stats

from bayesprior.fit.fitting import prepare
from bayesprior.graphs import one_thread
from bayesprior.inference.backends.fast import density
from bayesprior.inference.coordinates.mode import find_mode
from bayesprior.inference.coordinates.whitening import Whitening
from bayesprior.inference.sampling.nuts import Run, sample_nutpie
from bayesprior.model.build import Observations, build
from benchmarks.measure import show
from tests import reference
from tests.plain import plain_model

WITHOUT = {
    "nothing": {},
    "the C function (portable)": {},
    "vector_loops": {"with_vector_loops": lambda mode: mode, "_toolchain": lambda: b"scalar"},
    "linking": {"SelfContained": Compiler, "_toolchain": lambda: b"weak"},
}


def cases():
    people = dict.fromkeys(range(100), stats.beta(3, 5).pdf)
    group = reference.coin_group(people, 240, np.random.default_rng(0))
    yield "150 coin trials", plain_model("binomial"), reference.coin_trials(), 1500
    yield "100 subjects", plain_model("binomial", subject="subject"), group, 40


def measure(without):
    vars(density).update(WITHOUT[without])
    row = {"without": without}
    for name, model, trials, draws in cases():
        design, trials, response = prepare(model, trials)
        whitening = Whitening(build(model, design, trials, Observations.of(response)))
        compiled = whitening.compile("portable" if "portable" in without else "fast")
        with one_thread():
            mode = find_mode(whitening, compiled)
            # Every trajectory has 15 steps, in warm-up too.
            run = Run(draws, draws, 1, 0.99, 1, 1, False, mode.point[None], 4, 4)
            sample_nutpie(mode.density, replace(run, draws=2, tune=2))
            start = time.process_time()
            sample_nutpie(mode.density, run)
        row[f"{name}, µs"] = round(1e6 * (time.process_time() - start) / (30 * draws))
    return row


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(measure(sys.argv[1])))
    else:
        lines = ([sys.executable, "-m", "benchmarks.backends", each] for each in WITHOUT)
        show("A gradient", [json.loads(subprocess.check_output(each)) for each in lines])
