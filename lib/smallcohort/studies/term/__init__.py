"""Early warning week by week: notebook 12."""
