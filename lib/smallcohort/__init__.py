"""Predicting student performance from small data."""

import lazy_loader

from smallcohort import loaded as loaded  # first, so that it sees the files from which all the rest is imported

OBJECTS_BETWEEN_COLLECTIONS = 100_000  # for the garbage collector, in processes that are ours

# Each folder's public names stand in its `__init__.pyi`, and are imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
