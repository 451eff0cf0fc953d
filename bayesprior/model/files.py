"""Model files: the user's own TOML, and the ready-made ones."""

import tomllib
from pathlib import Path
from typing import Any

from bayesprior.data.files import PathLike, read_text
from bayesprior.errors import InputError, suggest

_PACKAGE = Path(__file__).parents[1]


def ready_made() -> dict[str, Path]:
    """A wheel carries them inside the package, and a checkout in models/."""
    installed = _PACKAGE / "ready_made"
    folder = installed if installed.is_dir() else _PACKAGE.parent / "models"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def read_settings(source: PathLike) -> dict[str, Any]:
    """The settings in a TOML file, or in the ready-made model of that name."""
    path = ready_made().get(str(source), Path(source))
    if not path.is_file():
        raise InputError(
            f"{str(source)!r} is neither a file nor a ready-made model. "
            f"{suggest(source, ready_made())}"
        )
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not a model file in TOML: {error}.") from None
