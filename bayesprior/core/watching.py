"""Whether a person is there to see a progress bar."""

import sys


def is_watched(asked: bool | None) -> bool:
    return sys.stderr.isatty() or "ipykernel" in sys.modules if asked is None else asked
