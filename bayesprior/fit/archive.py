"""The one file format: NetCDF holding arrays, a header of JSON, and the trials as Parquet."""

import io
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5netcdf
import numpy as np
import pandas as pd
import xarray as xr

from bayesprior.data.files import PathLike, atomic_write
from bayesprior.data.reading.formats import SUFFIXES
from bayesprior.data.reading.paths import SOURCE
from bayesprior.errors import InputError
from bayesprior.fit.migrations import FORMAT_VERSION, migrated


@dataclass(frozen=True)
class Archive:
    kind: str  # "fit", "estimate" or "adaptive design"
    header: dict[str, Any]
    trials: pd.DataFrame
    groups: dict[str, xr.Dataset]

    def write(self, path: PathLike, overwrite: bool) -> None:
        if Path(path).suffix.lower() in (*SUFFIXES, ".toml"):
            raise InputError(f"{path} is a name for trials or a model. End this one in .nc.")
        groups = self.groups | {"trials": xr.Dataset({"parquet": ("byte", _parquet(self.trials))})}
        # In memory first, as HDF5 crashes the process if the disk refuses a write. And with no
        # lock: under a Dask client, xarray would ask the cluster for one on a file's name.
        with h5netcdf.File(image := io.BytesIO(), "w") as file:
            file.attrs["bayesprior_format"] = FORMAT_VERSION
            file.attrs["bayesprior_kind"] = self.kind
            file.attrs["bayesprior"] = json.dumps(self.header)
            for name, group in groups.items():
                store = xr.backends.H5NetCDFStore(file, name, "w", lock=False)
                group.dump_to_store(store, encoding={x: {"fletcher32": True} for x in group})
        with atomic_write(path, overwrite) as scratch:
            scratch.write_bytes(image.getbuffer())

    @classmethod
    def read(cls, path: PathLike) -> "Archive":
        if not Path(path).is_file():
            raise InputError(f"There is no file {path}. Give a saved one, such as results/fit.nc.")
        with reading(path), xr.open_datatree(path, engine="h5netcdf") as tree:
            _check_format(tree.attrs, path)
            groups = {
                name: node.to_dataset().load().drop_encoding()
                for name, node in tree.children.items()
            }
            table = io.BytesIO(groups.pop("trials")["parquet"].to_numpy().tobytes())
            header, trials = json.loads(tree.attrs["bayesprior"]), pd.read_parquet(table)
            header = migrated(header, trials, tree.attrs["bayesprior_format"])
            return cls(tree.attrs["bayesprior_kind"], header, trials, groups)


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Turns whatever a damaged file raises into one clear error."""
    try:
        yield
    except InputError:
        raise
    except (OSError, KeyError, ValueError, RuntimeError, TypeError) as error:
        raise InputError(
            f"{path} is damaged, or is not a saved fit ({error!s:.100}). Restore it from a copy, "
            "or fit again."
        ) from None


def _check_format(attributes: Mapping[Any, Any], path: PathLike) -> None:
    found = attributes.get("bayesprior_format")
    if found is None:
        raise InputError(f"{path} is a NetCDF file, but not a fit that bayesprior saved.")
    if found > FORMAT_VERSION:
        raise InputError(
            f"{path} is in format {found}, and this bayesprior reads up to format "
            f"{FORMAT_VERSION}. Upgrade bayesprior."
        )


def _parquet(trials: pd.DataFrame) -> Any:
    """A column or an index of mixed types, or of one that Parquet lacks, is kept as text."""

    def storable(values: Any) -> Any:
        if isinstance(values, pd.MultiIndex):
            return pd.MultiIndex.from_arrays(
                [storable(values.get_level_values(level)) for level in range(values.nlevels)]
            )
        kind = pd.api.types.infer_dtype(getattr(values.dtype, "categories", values))
        return values.astype(str) if kind.startswith(("mixed", "interval", "complex")) else values

    table = pd.DataFrame(
        {name: storable(trials[name]).array for name in trials}, storable(trials.index)
    )
    table.attrs = {k: v for k, v in trials.attrs.items() if isinstance(v, bool) or k == SOURCE}
    return np.frombuffer(table.to_parquet(), dtype=np.uint8)
