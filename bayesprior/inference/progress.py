"""Saying what a long fit is doing, in lines that suit a terminal, a notebook or a log file."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from bayesprior.core.watching import say

WORTH_SAYING = 3.0  # in seconds: a step that ends sooner passes in silence
FIRST_REPORT, MOST_BETWEEN_REPORTS = 10.0, 60.0


@contextmanager
def announced(text: str, is_wanted: bool) -> Iterator[None]:
    timer = threading.Timer(WORTH_SAYING, say, [text])
    if is_wanted:
        timer.start()
    try:
        yield
    finally:
        timer.cancel()


def reporter(what: str) -> Callable[[Sequence[Any]], None]:
    """A callback for nutpie, where no one would see its bar."""
    start, due = time.monotonic(), FIRST_REPORT

    def report(chains: Sequence[Any]) -> None:
        nonlocal due
        seconds, done = time.monotonic() - start, sum(each.finished_draws for each in chains)
        share = done / sum(each.total_draws for each in chains)
        if seconds > due and 0 < share < 1:
            due = seconds + min(seconds, MOST_BETWEEN_REPORTS)
            left = seconds * (1 - share) / share
            wait = f"{left:.0f} seconds" if left < 120 else f"{left / 60:.0f} minutes"
            say(f"{what}: {share:.0%} done, about {wait} left.")

    return report
