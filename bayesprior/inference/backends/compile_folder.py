"""Somewhere for PyTensor to keep compiled code, where the home folder cannot be written to."""

import atexit
import os
import shutil
import sys
import tempfile
from pathlib import Path


def ensure_compile_folder() -> None:
    """PyTensor will not be imported without one. The user's own choice is left alone."""
    flags, home = os.environ.get("PYTENSOR_FLAGS", ""), Path(os.path.expanduser("~"))  # noqa: PTH111
    is_chosen = "compiledir" in flags or "PYTENSORRC" in os.environ
    if is_chosen or "pytensor" in sys.modules or sys.platform == "win32":
        return
    usual = home / ".pytensor"
    if os.access(usual if os.path.exists(usual) else home, os.W_OK):  # noqa: PTH110
        return
    settings = home / ".pytensorrc"
    if not (os.access(settings, os.R_OK) and b"compiledir" in settings.read_bytes()):
        folder = tempfile.mkdtemp(prefix="bayesprior-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        os.environ["PYTENSOR_FLAGS"] = f"{flags},base_compiledir={folder}".lstrip(",")
