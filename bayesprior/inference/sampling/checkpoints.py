"""Keeping a long fit's draws on disk, so that an interrupted one carries on from them.

A fit with the same seed comes to the same runs again. One that had finished is read back. In one
that had not, each short chain warms up afresh from its last draw and adds what it lacks.
"""

import hashlib
import pickle
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pytensor
import xarray as xr

from bayesprior.core.watching import tell
from bayesprior.data.files import atomic_write
from bayesprior.errors import InputError
from bayesprior.graphs import Array
from bayesprior.inference.backends.base import Density
from bayesprior.inference.sampling.nuts import Run, sample_nutpie

INTERVAL = 60.0  # in seconds. A run that ends sooner writes nothing
KEPT_FOR = 14 * 24 * 3600  # if no fit comes back for them


def folder() -> Path:
    return Path(pytensor.config.base_compiledir) / "bayesprior-checkpoints"


@dataclass
class Checkpoints:
    """Those of one fit, which are deleted when it ends without an error."""

    seed: int
    paths: set[Path] = field(default_factory=set)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: Any, *_: Any) -> None:
        for path in () if error else self.paths:
            path.unlink(missing_ok=True)

    def sample(self, density: Density, run: Run) -> tuple[Array, xr.Dataset]:
        """As `sample_nutpie` does."""
        path = folder() / _fingerprint(density, run)
        chains = self._read(path, run)
        short = [i for i in range(run.chains) if _length(chains.get(i)) < run.draws]

        def with_more(points: Array, stats: xr.Dataset) -> dict[int, xr.Dataset]:
            more = zip(short, _by_chain(points, stats), strict=True)
            return chains | {i: _joined(chains.get(i), each, run.draws) for i, each in more}

        def keep(points: Array, stats: xr.Dataset) -> None:
            self._write(path, with_more(points, stats), run)

        if short:
            drawn = sample_nutpie(density, _rest(run, chains, short), keep, INTERVAL)
            if path not in self.paths:  # nothing was read, and it ended before anything was kept
                return drawn
            chains = with_more(*drawn)
            self._write(path, chains, run)
        whole = xr.concat([chains[i] for i in range(run.chains)], "chain")
        return whole["point"].to_numpy(), whole.drop_vars("point")

    def _read(self, path: Path, run: Run) -> dict[int, xr.Dataset]:
        try:
            chains = pickle.loads(path.read_bytes())
        except Exception:  # whether it is missing or damaged, the draws can be made again
            return {}
        self.paths.add(path)
        count = sum(map(_length, chains.values()))
        tell(f"Carrying on from {count:,} draws of an interrupted fit.", run.progress)
        return chains

    def _write(self, path: Path, chains: dict[int, xr.Dataset], run: Run) -> None:
        with suppress(OSError, InputError):  # a full disk must not end the fit
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with atomic_write(path, overwrite=True) as scratch:
                scratch.write_bytes(pickle.dumps(chains))
            if not self.paths:
                tell(f"If interrupted, fit again with seed {self.seed} to carry on.", run.progress)
                _delete_abandoned()
            self.paths.add(path)


def _delete_abandoned() -> None:
    with suppress(OSError):  # another fit may be deleting them too
        for each in folder().iterdir():
            if time.time() - each.stat().st_mtime > KEPT_FOR:
                each.unlink()


def _fingerprint(density: Density, run: Run) -> str:
    """The density's value and gradient stand for the model, the trials and the coordinates."""
    settings = repr(replace(run, cores=None, progress=False, starts=np.zeros(0))).encode()
    values = np.hstack([x for start in run.starts for x in (start, *density(start))])
    return hashlib.sha256(settings + values.tobytes()).hexdigest()


def _rest(run: Run, chains: dict[int, xr.Dataset], short: list[int]) -> Run:
    """What is left for the chains that are short."""
    lengths = [_length(chains.get(i)) for i in short]
    starts = [
        chains[i]["point"].to_numpy()[-1] if length else run.starts[i]
        for i, length in zip(short, lengths, strict=True)
    ]
    # With the same seed, a chain would repeat its own momenta, or those of one that has finished.
    seed = run.seed + (sum(map(_length, chains.values())) << 32)
    draws = run.draws - min(lengths)
    return replace(run, chains=len(short), draws=draws, starts=np.array(starts), seed=seed)


def _length(chain: xr.Dataset | None) -> int:
    return 0 if chain is None else chain.sizes["draw"]


def _by_chain(points: Array, stats: xr.Dataset) -> list[xr.Dataset]:
    """Without the NaN that pad all but the longest."""
    whole = stats.drop_vars(stats.coords).assign(point=(("chain", "draw", "size"), points))
    lengths = np.isfinite(points[..., 0]).sum(axis=1)
    return [whole.isel(chain=i, draw=slice(length)) for i, length in enumerate(lengths)]


def _joined(first: xr.Dataset | None, second: xr.Dataset, most: int) -> xr.Dataset:
    both = second if first is None else xr.concat([first, second], "draw")
    return both.isel(draw=slice(most))
