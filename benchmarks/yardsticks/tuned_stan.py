"""The fastest outside route found: the yardstick's coin model in Stan, with a dense metric.

    python tuned_stan.py TRIALS.csv      # columns n, k, response

Needs cmdstanpy, and CmdStan (conda-forge has it) with its compiler on the PATH. Prints one JSON
object. `seconds` covers 4 chains of 1000 + 1000 draws, and leaves compiling out.
"""

import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import arviz as az
import cmdstanpy
import numpy as np
import pandas as pd
from scipy import stats

trials, grid = pd.read_csv(sys.argv[1]), (np.arange(100) + 0.5) / 100
shown, stimulus = np.unique(trials[["n", "k"]].to_numpy(), axis=0, return_inverse=True)
frequency = np.pi * np.arange(1, 31) / 2
data = {
    "trials": len(trials),
    "stimuli": len(shown),
    "likelihood": stats.binom.pmf(shown[:, 1], shown[:, 0], grid[:, None]),
    "grid": grid,
    "basis": np.sin(np.outer(frequency, grid + 0.5)),
    "frequency": frequency,
    "stimulus": stimulus + 1,
    "response": trials.response.to_numpy(),
}
source = shutil.copy2(Path(__file__).with_name("coin.stan"), tempfile.gettempdir())
model = cmdstanpy.CmdStanModel(stan_file=source, stanc_options={"O1": True})

start = time.perf_counter()
fit = model.sample(
    data, chains=4, parallel_chains=os.cpu_count(), metric="dense_e", seed=1, show_progress=False
)
seconds = time.perf_counter() - start
ess = az.ess(fit.draws_xr(["prior", "sigma"]))
smallest = min(float(ess[name].min()) for name in ("prior", "sigma"))
figures = {"seconds": round(seconds, 2), "ess": round(smallest)}
figures |= {
    "ess_per_second": round(smallest / seconds, 2),
    "divergences": int(fit.divergences.sum()),
}
print(json.dumps(figures))
