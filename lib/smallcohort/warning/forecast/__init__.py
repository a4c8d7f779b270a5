"""Risks, ranges, reasons and fairness."""
