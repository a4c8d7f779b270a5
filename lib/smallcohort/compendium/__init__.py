"""Saving figures, running the notebooks, and the site."""
