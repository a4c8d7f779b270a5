"""Files and roles to checked tables."""
