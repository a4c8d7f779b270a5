"""Tables, cohorts and their encodings."""
