"""A fit's file: NetCDF holding the draws, the model as JSON and the trials as Parquet."""

import io
import json
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import ConfigDict, TypeAdapter

from bayesprior.design import Design
from bayesprior.errors import FitWarning, InputError, suggest
from bayesprior.files import PathLike, atomic_write
from bayesprior.fit.result import PER_TRIAL_GROUPS, Result, ask_for_user_code
from bayesprior.inference.run import Sampling
from bayesprior.model.spec import ModelSpec
from bayesprior.parts import user_code_in, with_user_code

FORMAT_VERSION = 1
# Per-trial draws up to this size are written, for tools that open the file without bayesprior.
MOST_STORED_VALUES = 5_000_000


@dataclass(frozen=True)
class _Header:
    __pydantic_config__ = ConfigDict(ser_json_inf_nan="constants")

    model: dict[str, Any]
    design: Design
    sampling: Sampling
    versions: dict[str, str]
    fingerprint: float  # tells whether user's code given to `load` is what was fitted


_HEADER = TypeAdapter(_Header)


def save(fit: Result, path: PathLike, overwrite: bool) -> None:
    with atomic_write(path, overwrite) as scratch:
        groups = {name: node.to_dataset() for name, node in fit.trace.children.items()}
        for name in PER_TRIAL_GROUPS.keys() & groups.keys():
            if groups[name].nbytes > 8 * MOST_STORED_VALUES:
                del groups[name]
        groups["trials"] = xr.Dataset({"parquet": ("byte", _to_parquet(fit.trials))})
        fingerprint = fit.cache["fingerprint"] if fit.spec is None else _fingerprint(fit)
        header = _Header(fit.record, fit.design, fit.sampling, fit.versions, fingerprint)
        tree = xr.DataTree.from_dict(groups)
        tree.attrs = {
            "bayesprior_format": FORMAT_VERSION,
            "bayesprior": _HEADER.dump_json(header).decode(),
        }
        checksums = {
            f"/{g}": {name: {"fletcher32": True} for name in groups[g].data_vars} for g in groups
        }
        tree.to_netcdf(scratch, engine="h5netcdf", encoding=checksums)


def load[R: Result](
    kind: type[R], model: type[ModelSpec], path: PathLike, code: Mapping[str, Any]
) -> R:
    header, trials, groups = _read(Path(path))
    needed = user_code_in(header.model)
    for setting in code.keys() - needed.keys():
        remedy = suggest(setting, needed) if needed else "It needs none of your code."
        raise InputError(f"The model in {path} has no {setting!r} of your own. {remedy}")
    spec = model(**with_user_code(header.model, code)) if needed.keys() <= code.keys() else None
    fit = kind(spec, header.model, header.design, trials, groups, header.sampling, header.versions)
    fit.cache["fingerprint"] = header.fingerprint
    if spec is None:
        warnings.warn(ask_for_user_code(header.model), FitWarning, stacklevel=3)
    elif needed and not np.isclose(_fingerprint(fit), header.fingerprint, rtol=1e-6, atol=1e-6):
        raise InputError(
            f"The {' or '.join(needed)} that you gave is not the one fitted in {path}: it gives "
            f"other likelihoods. The fit used {' and '.join(needed.values())}."
        )
    return fit


def _read(path: Path) -> tuple[_Header, pd.DataFrame, dict[str, xr.Dataset]]:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        with xr.open_datatree(path, engine="h5netcdf") as tree:
            found = tree.attrs.get("bayesprior_format")
            if found is None:
                raise InputError(f"{path} is a NetCDF file, but not a fit that bayesprior saved.")
            if found > FORMAT_VERSION:
                raise InputError(
                    f"{path} is in format {found}, and this bayesprior reads up to format "
                    f"{FORMAT_VERSION}. Upgrade bayesprior."
                )
            groups = {
                name: node.to_dataset().load().drop_encoding()
                for name, node in tree.children.items()
            }
            header = _HEADER.validate_python(json.loads(tree.attrs["bayesprior"]))
        trials = pd.read_parquet(io.BytesIO(groups.pop("trials")["parquet"].to_numpy().tobytes()))
        for name in {"posterior", "sample_stats", "observed_data"} - groups.keys():
            raise KeyError(name)
    except InputError:
        raise
    except (OSError, KeyError, ValueError, RuntimeError, TypeError) as error:
        raise InputError(
            f"{path} is damaged, or is not a saved fit ({error!s:.100}). Restore it from a copy, "
            "or fit again."
        ) from None
    return header, trials, groups


def _fingerprint(fit: Result) -> float:
    return float(fit.draws_of("log_likelihood", slice(0, 200), fit.some_draws(1)).sum())


def _to_parquet(trials: pd.DataFrame) -> Any:
    """Parquet needs one type a column, so a column or an index that mixes them is kept as text."""

    def storable(values: Any) -> Any:
        mixed = pd.api.types.infer_dtype(values).startswith("mixed") and values.ndim == 1
        return values.astype(str) if mixed and not isinstance(values, pd.MultiIndex) else values

    table = pd.DataFrame(
        {name: storable(trials[name]).array for name in trials}, storable(trials.index)
    )
    return np.frombuffer(table.to_parquet(), dtype=np.uint8)
