"""The small-data benchmark: notebooks 01, 02, 03 and 06."""
