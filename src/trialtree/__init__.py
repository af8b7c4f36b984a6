"""Robots learn by trial and error, and a behaviour tree runs every trial."""

import lazy_loader

# Each name of __init__.pyi is loaded on first use, so `trialtree --help` does not wait for NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
