"""Keeping a gradient's scratch memory from one call to the next."""

import numpy as np

LARGEST_ADAPTIVE_BLOCK = 31 << 20  # bytes. glibc adapts to blocks of up to 32 MiB


def expect_large_arrays() -> None:
    """Allocate and free one large block, as any NumPy program might.

    glibc hands freed memory back to the system above twice the largest block that it has seen
    freed, and fetching it again for every gradient is slow. No setting is changed, and thresholds
    that the user has set are kept.
    """
    np.empty(LARGEST_ADAPTIVE_BLOCK, dtype=np.uint8)
