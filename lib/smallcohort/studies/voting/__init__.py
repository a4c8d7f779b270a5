"""The voting regressor: notebook 04."""
