"""Draws for each trial that are computed when they are read."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from bayesprior.graphs import Array

type Shape = tuple[int, int, int]


class _TrialBlocks(BackendArray):
    """Works in fixed blocks of trials, so that random values are the same in any slice."""

    def __init__(self, shape: Shape, size: int, compute: Callable[[slice], Array]) -> None:
        self.shape, self.dtype, self._size, self._compute = shape, np.dtype(float), size, compute
        self._block = lru_cache(maxsize=1)(self._compute_block)

    def _compute_block(self, block: int) -> Array:
        trials = slice(block * self._size, (block + 1) * self._size)
        return self._compute(trials).reshape(*self.shape[:2], -1)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Array:
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def __reduce__(self) -> tuple[Any, ...]:
        return _TrialBlocks, (self.shape, self._size, self._compute)

    def __deepcopy__(self, memo: Any) -> "_TrialBlocks":
        return self

    def _read(self, key: tuple[Any, ...]) -> Array:
        wanted = [np.arange(size)[each] for size, each in zip(self.shape, key, strict=True)]
        chains, draws, trials = map(np.atleast_1d, wanted)
        block_of, place = np.divmod(trials, self._size)
        # Trials come in order, and one axis at a time is several times quicker than all three.
        pieces = [
            self._block(block).take(place[block_of == block], 2).take(draws, 1).take(chains, 0)
            for block in np.unique(block_of).tolist()
        ]
        values = np.concatenate(pieces, axis=-1) if pieces else np.empty(0)
        return values.reshape([len(each) for each in wanted if np.ndim(each)])


def lazy_variable(shape: Shape, size: int, compute: Callable[[slice], Array]) -> xr.Variable:
    """Chain × draw × trial, from a function that gives all draws for a slice of `size` trials."""
    array = indexing.LazilyIndexedArray(_TrialBlocks(shape, size, compute))
    return xr.Variable(("chain", "draw", "trial"), indexing.MemoryCachedArray(array))
