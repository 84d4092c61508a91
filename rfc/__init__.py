"""Robust Fair Clustering: how unfair does a fair clustering become when some people misreport their group?"""

import lazy_loader

__version__ = "0.2.0"

# The names in __init__.pyi are loaded on first use, so that `import rfc` and `rfc --help` are instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
