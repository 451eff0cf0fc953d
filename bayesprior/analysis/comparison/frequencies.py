"""How common each strategy is in the population that the subjects come from."""

import numpy as np
import pandas as pd
import pymc as pm
from scipy.special import softmax

from bayesprior.analysis.summary import LEVEL, tails
from bayesprior.graphs import in_double_precision
from bayesprior.inference.backends.cache import with_sound_cache


@in_double_precision
def frequencies(elpd: pd.DataFrame, seed: int | None) -> pd.DataFrame:
    """From subjects × strategies. Each subject has one strategy, drawn with Dirichlet chances.

    `exceedance` is the chance that a strategy is the most common.
    """
    evidence = softmax(elpd.to_numpy(), axis=1)
    with pm.Model():
        chances = pm.Dirichlet("chances", np.ones(elpd.shape[1]))
        pm.Potential("subjects", pm.math.log(pm.Data("evidence", evidence) @ chances).sum())
        quiet = {"quiet": True, "compute_convergence_checks": False}
        trace = with_sound_cache(lambda: pm.sample(random_seed=seed, chains=4, **quiet))
    draws = trace.posterior["chances"].to_numpy().reshape(-1, elpd.shape[1])
    lower, upper = np.quantile(draws, tails(LEVEL), axis=0)
    exceedance = (draws == draws.max(axis=1, keepdims=True)).mean(axis=0)
    columns = {
        "frequency": draws.mean(axis=0),
        "lower": lower,
        "upper": upper,
        "exceedance": exceedance,
    }
    return pd.DataFrame(columns, elpd.columns).sort_values("frequency", ascending=False)
