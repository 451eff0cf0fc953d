"""Files for people: the HTML report and the CSV tables."""

from pathlib import Path
from typing import Any

from bayesprior.analysis.comparison.ranking import Comparison
from bayesprior.convex import Estimate
from bayesprior.data.files import PathLike, check_suffix, check_writable
from bayesprior.errors import InputError
from bayesprior.fit.result import Result
from bayesprior.planning.recovery import Recovery
from bayesprior.reporting import fits, others


def report(
    result: Result | Comparison | Estimate | Recovery,
    path: PathLike,
    *,
    reference: Any = None,
    overwrite: bool = False,
) -> Path:
    """Write the report of a fit, a comparison, a convex estimate or a recovery study.

    `reference` is anything that `Fit.distance` takes.
    """
    check_suffix(path, ".html", ".htm")
    check_writable(path, overwrite)
    match result:
        case Result():
            page = fits.fit_page(result, reference)
        case Comparison():
            page = fits.comparison_page(result, reference)
        case Estimate():
            page = others.estimate_page(result, reference)
        case Recovery():
            page = others.recovery_page(result)
        case _:
            raise InputError(f"There is no report of a {type(result).__name__}.")
    return page.write(path, overwrite)
