"""Read a subject's prior beliefs from their behaviour."""

import lazy_loader

# Names load on first use, from __init__.pyi, so that `bayesprior --help` need not import PyMC.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
