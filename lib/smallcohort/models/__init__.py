"""scikit-learn estimators, and each paper's models and grids declared as data."""
