"""Read a subject's prior beliefs from their behaviour."""

from importlib.metadata import version

import lazy_loader

from bayesprior.inference.backends.compile_folder import ensure_compile_folder

__version__ = version(__name__)
ensure_compile_folder()

# Names load on first use, from __init__.pyi, so that `bayesprior --help` need not import PyMC.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
