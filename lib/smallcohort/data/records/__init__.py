"""Dated records: marks, registers and logs, as they stood on any day of the term."""
