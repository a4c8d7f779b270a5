"""Transfer between year groups: notebook 08."""
