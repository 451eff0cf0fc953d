"""Keeping a gradient's scratch memory from one call to the next."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3  # from malloc.h
_MB = 1 << 20


@contextmanager
def reused_memory() -> Iterator[None]:
    """glibc hands large freed arrays back to the system, and faulting their pages in again is two
    thirds of a large model's gradient. Afterwards its thresholds are as high as it would itself
    raise them."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    for setting, value in ((_MMAP_THRESHOLD, 32), (_TRIM_THRESHOLD, 1024), (_TOP_PAD, 64)):
        libc.mallopt(setting, value * _MB)
    try:
        yield
    finally:
        libc.mallopt(_TRIM_THRESHOLD, 64 * _MB)
        libc.mallopt(_TOP_PAD, _MB // 8)
        libc.malloc_trim(0)
