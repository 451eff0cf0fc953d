"""Reading tables of trials from files."""

from bayesprior.reading.paths import read_trials

__all__ = ["read_trials"]
