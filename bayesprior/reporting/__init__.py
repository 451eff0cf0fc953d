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
    """Write a report, as one self-contained HTML page.

    Parameters
    ----------
    result : Fit, Comparison, Estimate or Recovery
        What to report.
    path : str or Path
        Ending in .html.
    reference : optional
        A distribution to draw beside the prior: anything that `Fit.distance` takes.
    overwrite : bool
        Whether an existing file may be replaced.

    Returns
    -------
    Path
        The file.

    Examples
    --------
    >>> bp.report(fit, "report.html").name
    'report.html'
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
