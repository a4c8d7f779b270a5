"""The lists that were issued, and how they turned out."""
