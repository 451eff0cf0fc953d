"""Keeping a gradient's scratch memory from one call to the next.

glibc hands large freed blocks back to the system, and every gradient then has their pages faulted
in again. For a group with hidden measurements that takes longer than the arithmetic.
"""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

TRIM_THRESHOLD, TOP_PAD, MMAP_THRESHOLD = -1, -2, -3  # as malloc.h numbers them
# The pad is the size of one of a thread's heaps, which keeps an empty one from being unmapped.
KEEPING = {TRIM_THRESHOLD: 2**31 - 1, TOP_PAD: 64 << 20, MMAP_THRESHOLD: 32 << 20}
# Settings cannot be read back. These are where glibc's own settle, once it has seen large arrays.
USUAL = KEEPING | {TRIM_THRESHOLD: 64 << 20, TOP_PAD: 128 << 10}


@contextmanager
def scratch_memory_kept() -> Iterator[None]:
    """It is handed back at the end. Other C libraries are left as they are."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    for setting in KEEPING.items():
        libc.mallopt(*setting)
    try:
        yield
    finally:
        for setting in USUAL.items():
            libc.mallopt(*setting)
        libc.malloc_trim(0)
