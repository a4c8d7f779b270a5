"""Short reprs, so that a cell that ends in an object shows a line and no student's record."""

import reprlib
from dataclasses import fields
from typing import Any


class Short:
    """For a dataclass with `repr=False`: plain fields in full, and containers by their size."""

    def __repr__(self: Any) -> str:
        shown = (f"{field.name}={_brief(getattr(self, field.name))}" for field in fields(self) if field.repr)
        return f"{type(self).__name__}({', '.join(shown)})"


def _brief(value: Any) -> str:
    if value is None or isinstance(value, str | int | float):
        return f"{value:.4g}" if isinstance(value, float) else reprlib.repr(value)
    if hasattr(value, "shape"):
        return f"<{' x '.join(map(str, value.shape))}>"
    return f"<{len(value)}>" if isinstance(value, list | tuple | dict) else f"<{type(value).__name__}>"
