"""SHAP, LIME and native importances."""
