from .importance import importances as importances
from .importance import native_importances as native_importances
from .shapley import draw_rows as draw_rows
from .shapley import shap_values as shap_values
from .surrogate import lime_surrogate as lime_surrogate
