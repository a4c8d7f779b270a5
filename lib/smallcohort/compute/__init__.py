"""Running tasks: the cache, its keys, workers, a cluster and progress."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
