"""Draws for each trial that are computed when they are read."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from bayesprior.graphs import TRIALS_AT_ONCE, Array


class _TrialBlocks(BackendArray):
    """Works in fixed blocks of trials, so that random values are the same in any slice."""

    def __init__(self, shape: tuple[int, int, int], compute: Callable[[slice], Array]) -> None:
        self.shape, self.dtype, self._compute = shape, np.dtype(float), compute
        self._block = lru_cache(maxsize=1)(self._compute_block)

    def _compute_block(self, block: int) -> Array:
        trials = slice(block * TRIALS_AT_ONCE, (block + 1) * TRIALS_AT_ONCE)
        return self._compute(trials).reshape(*self.shape[:2], -1)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Array:
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def __deepcopy__(self, memo: Any) -> "_TrialBlocks":
        return self

    def _read(self, key: tuple[Any, ...]) -> Array:
        wanted = [np.arange(size)[each] for size, each in zip(self.shape, key, strict=True)]
        chains, draws, trials = map(np.atleast_1d, wanted)
        values = np.empty((len(chains), len(draws), len(trials)))
        block_of, place = np.divmod(trials, TRIALS_AT_ONCE)
        for block in np.unique(block_of):
            inside = block_of == block
            values[..., inside] = self._block(int(block))[np.ix_(chains, draws, place[inside])]
        return values.reshape([len(each) for each in wanted if np.ndim(each)])


def lazy_variable(shape: tuple[int, int, int], compute: Callable[[slice], Array]) -> xr.Variable:
    """chain × draw × trial, from a function that gives all draws for a slice of the trials."""
    array = indexing.LazilyIndexedArray(_TrialBlocks(shape, compute))
    return xr.Variable(("chain", "draw", "trial"), indexing.MemoryCachedArray(array))
