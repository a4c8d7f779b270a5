"""Many schools under one protocol: notebook 11."""
