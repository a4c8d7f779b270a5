"""The pages and files that a run writes."""
