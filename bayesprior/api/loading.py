"""Opening what was saved."""

from typing import Any

from bayesprior.api.fit import with_methods
from bayesprior.api.model import Model
from bayesprior.convex.estimate import estimate_from_archive
from bayesprior.data.files import PathLike
from bayesprior.fit import storage
from bayesprior.fit.archive import Archive, reading
from bayesprior.model.user_code import restore
from bayesprior.planning.adaptive import design_from_archive


def load(path: PathLike, **code: Any) -> Any:
    """Open a saved fit, convex estimate or adaptive design, from any release.

    Parameters
    ----------
    path : str or Path
        The file.
    **code
        Any code of your own that its model held, by the name of its setting: `loss=my_loss`.
        Without it the draws still open, but the model cannot be run.

    Returns
    -------
    Fit, Estimate or AdaptiveDesign

    Examples
    --------
    >>> fit.save("fit.nc")
    >>> bp.load("fit.nc").model == fit.model
    True
    """
    saved = Archive.read(path)
    with reading(path):
        settings = restore(saved.header["model"], code, path)
        model = None if settings is None else Model(**settings)
    if saved.kind == "estimate":
        return estimate_from_archive(model, saved, path)
    if saved.kind == "adaptive design":
        return design_from_archive(model, saved, path)
    return with_methods(storage.from_archive(model, saved, path))
