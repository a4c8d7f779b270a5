"""Boruta selection: notebook 05."""
