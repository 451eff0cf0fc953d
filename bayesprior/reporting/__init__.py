"""Files for people: the HTML report and the CSV tables."""

from bayesprior.reporting.page import report

__all__ = ["report"]
