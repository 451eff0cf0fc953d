"""Mending the cache of compiled code, which a full disk or a killed process can cut short."""

import logging
import pickletools
from collections.abc import Callable
from pathlib import Path

import pytensor

log = logging.getLogger("bayesprior")


def with_sound_cache[T](compiling: Callable[[], T]) -> T:
    """If it fails and some of the cache's files are damaged, try it again without them."""
    try:
        return compiling()
    except Exception:  # Numba wraps what it meets in errors of its own
        folder = Path(pytensor.config.base_compiledir) / "numba"
        if not (damaged := [each for each in folder.glob("*.nb[ic]") if not _is_whole(each)]):
            raise
    log.info("The cache of compiled code in %s is damaged. Rebuilding it.", folder)
    for each in damaged:
        each.unlink(missing_ok=True)
    return compiling()


def _is_whole(path: Path) -> bool:
    """Code is one pickle, and an index two. They are read here, but not run."""
    try:
        with path.open("rb") as file:
            for _ in range(1 + (path.suffix == ".nbi")):
                list(pickletools.genops(file))
    except (ValueError, OSError):
        return False
    return True
