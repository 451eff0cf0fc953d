"""Bringing a saved file's header up to the current format."""

from typing import Any

import numpy as np
import pandas as pd

from bayesprior.core.history import previous_rows
from bayesprior.data import trials as table


def migrated(header: dict[str, Any], trials: pd.DataFrame, version: int) -> dict[str, Any]:
    for step in _STEPS[version - 1 :]:
        header = step(header, trials)
    return header


def _from_format_1(header: dict[str, Any], trials: pd.DataFrame) -> dict[str, Any]:
    """Its models have no nuisance terms, and its Gaussian processes no trend."""
    if "model" not in header:
        return header
    model = header["model"] | {"nuisance": "none"}
    observer = model["observer"]
    if observer.get("prior", {}).get("kind") == "gp":
        prior = observer["prior"] | {"trend": False, "amplitude_log_sd": 0.5}
        model["observer"] = observer | {"prior": prior}
    is_delta_rule = (observer.get("kind"), model["task"].get("kind")) == ("delta_rule", "binomial")
    if is_delta_rule and "design" in header:
        design = header["design"] | {"accumulates": _all_rows_add_one(model, trials)}
        header = header | {"design": design}
    return header | {"model": model}


def _all_rows_add_one(model: dict[str, Any], trials: pd.DataFrame) -> bool:
    """Just then did its delta rule learn from outcomes."""
    n, k = (table.numbers(trials, model["task"][name]) for name in "nk")
    previous = previous_rows(trials, tuple(filter(None, [model["subject"], model["sequence"]])))
    more_n, more_k = (x - np.where((previous < 0) | (n == 1), 0, x[previous]) for x in (n, k))
    return bool(((more_n == 1) & np.isin(more_k, (0, 1))).all())


_STEPS = (_from_format_1,)
FORMAT_VERSION = len(_STEPS) + 1
