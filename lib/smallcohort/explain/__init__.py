"""Thin wrappers over shap and lime, closed forms where they are far faster, and models' own importances."""
