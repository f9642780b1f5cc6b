"""Tag suggestions and word vectors, learned from which words occur together."""

import lazy_loader

from firth.runtime import process as process

# The names in __init__.pyi are imported on first use, so that a command loads only what it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
# `from firth import *` must not replace a user's own `vectors` or `counts` with a module.
__all__ = [name for name in __all__ if name[0].isupper() or name == "read"]
