"""Splits, search, metrics, paired comparisons and the cache."""
