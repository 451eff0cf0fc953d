"""A fit as an archive, and back."""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter

from bayesprior.core.design import Design
from bayesprior.data.files import PathLike
from bayesprior.errors import InputError
from bayesprior.fit.archive import Archive, reading
from bayesprior.fit.result import MOST_HELD_VALUES, Result
from bayesprior.inference.options import Sampling
from bayesprior.model.spec import ModelSpec
from bayesprior.parts import user_code_in

# Per-trial draws up to these sizes are written, for tools that open the file without bayesprior.
MOST_STORED_VALUES = {
    "log_likelihood": MOST_HELD_VALUES,
    "posterior_predictive": 1e6,
    "scores": 1e6,
}


@dataclass(frozen=True)
class _Header:
    __pydantic_config__ = ConfigDict(ser_json_inf_nan="constants")

    model: dict[str, Any]
    design: Design
    sampling: Sampling
    versions: dict[str, str]
    fingerprint: float  # tells whether user's code given to `load` is what was fitted


_HEADER = TypeAdapter(_Header)


def to_archive(fit: Result) -> Archive:
    groups = {name: node.to_dataset() for name, node in fit.tree.children.items()}
    for name in MOST_STORED_VALUES.keys() & groups.keys():
        if groups[name].nbytes > 8 * MOST_STORED_VALUES[name]:
            del groups[name]
    return replace(pack(fit), groups=groups)


def pack(fit: Result) -> Archive:
    """All that `unpack` needs, given the model."""
    fingerprint = fit.cache["fingerprint"] if fit.spec is None else _fingerprint(fit)
    header = _Header(fit.record, fit.design, fit.sampling, fit.versions, fingerprint)
    return Archive("fit", json.loads(_HEADER.dump_json(header)), fit.trials, dict(fit.groups))


def unpack(spec: ModelSpec | None, saved: Archive) -> Result:
    header = _HEADER.validate_python(saved.header)
    for name in {"posterior", "sample_stats", "observed_data"} - saved.groups.keys():
        raise KeyError(name)
    described = header.model, header.design, saved.trials, saved.groups
    return Result(spec, *described, header.sampling, header.versions)


def from_archive(spec: ModelSpec | None, saved: Archive, path: PathLike) -> Result:
    """`spec` is the saved model, unless it needs code of the user's that was not given."""
    with reading(path):
        fingerprint, needed = saved.header["fingerprint"], user_code_in(saved.header["model"])
        fit = unpack(spec, saved)
    fit.cache["fingerprint"] = fingerprint
    if spec and needed and not np.isclose(_fingerprint(fit), fingerprint, 1e-6, 1e-6):
        raise InputError(
            f"The {' or '.join(needed)} that you gave is not the one fitted in {path}: it gives "
            f"other likelihoods. The fit used {' and '.join(needed.values())}."
        )
    return fit


def _fingerprint(fit: Result) -> float:
    if not user_code_in(fit.record):
        return 0.0
    return float(fit.draws_of("log_likelihood", slice(0, 200), fit.some_draws(1)).sum())
