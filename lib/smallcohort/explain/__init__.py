"""Thin wrappers over shap and lime, closed forms where they are far faster, and models' own importances."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
