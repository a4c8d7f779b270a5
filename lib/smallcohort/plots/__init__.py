"""One style, and functions from a tidy table to a figure."""
