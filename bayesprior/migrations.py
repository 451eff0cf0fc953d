"""Bringing a saved file's header up to the current format."""

from typing import Any


def migrated(header: dict[str, Any], version: int) -> dict[str, Any]:
    for step in _STEPS[version - 1 :]:
        header = step(header)
    return header


def _from_format_1(header: dict[str, Any]) -> dict[str, Any]:
    """Its models have no nuisance terms, and its Gaussian processes no trend."""
    model = header["model"] | {"nuisance": "none"}
    prior = model["observer"].get("prior", {})
    if prior.get("kind") == "gp":
        prior = prior | {"trend": False, "amplitude_log_sd": 0.5}
        model["observer"] = model["observer"] | {"prior": prior}
    return header | {"model": model}


_STEPS = (_from_format_1,)
FORMAT_VERSION = len(_STEPS) + 1
