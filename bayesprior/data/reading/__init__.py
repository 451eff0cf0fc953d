"""Reading tables of trials from files."""

from bayesprior.data.reading.paths import read_trials

__all__ = ["read_trials"]
