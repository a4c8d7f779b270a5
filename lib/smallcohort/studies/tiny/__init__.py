"""The tiny cohort: notebook 07."""
