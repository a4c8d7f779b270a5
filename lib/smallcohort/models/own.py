"""A researcher's own models, from the `MODELS` of a Python file."""

import ast
import sys
import traceback
from dataclasses import dataclass, fields
from hashlib import sha256
from pathlib import Path
from typing import Any

from smallcohort.errors import InputError
from smallcohort.models.model import Model


@dataclass(frozen=True, repr=False)
class OwnModel(Model):
    """A model that may fail without stopping a run. `digest`, that of its file, is part of its key in the cache."""

    digest: str = ""


def load_models(path: Path) -> list[Model]:
    """Run the file, without any `if __name__ == "__main__"` part. It may import its neighbours."""
    # Under this name its classes travel to the workers by value, as a notebook's do.
    names: dict[str, Any] = {"__name__": "__main__", "__file__": str(path)}
    try:
        tree = ast.parse(source := path.read_bytes(), path.name)
        tree.body = [node for node in tree.body if not ast.unparse(node).startswith("if __name__ == '__main__'")]
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        exec(compile(tree, path.name, "exec"), names)
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path.name]
        place = f", line {lines[-1]}" if lines else ""
        raise InputError(f"Cannot load {path.name}{place}: {type(error).__name__}: {error}") from error
    models = names.get("MODELS")
    if not isinstance(models, list | tuple) or not models or not all(isinstance(each, Model) for each in models):
        raise InputError(f'{path.name} needs a list such as MODELS = [Model("Mine", estimator)].')
    digest = sha256(source).hexdigest()
    return [OwnModel(**{key.name: getattr(each, key.name) for key in fields(Model)}, digest=digest) for each in models]
