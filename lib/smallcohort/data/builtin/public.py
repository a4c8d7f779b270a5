"""Reading a public file: a spreadsheet like any other, or a data frame saved by R."""

import warnings
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from smallcohort.data.reading.table import from_typed, read_table
from smallcohort.data.sources import public_file


def read_public(name: str, text: Iterable[str] = ()) -> pd.DataFrame:
    path = public_file(name)
    if Path(name).suffix in (".rda", ".rdata"):
        return read_r(path.read_bytes(), tuple(text)).copy()
    return read_table(path, text=text)


@lru_cache(maxsize=1)  # a cohort may take several tables from one file
def read_r(content: bytes, text: tuple[str, ...] = ()) -> pd.DataFrame:
    """The one data frame in an R file, without any column that is itself a matrix."""
    import rdata

    constructors = {**rdata.conversion.DEFAULT_CLASS_MAP, "data.frame": lambda columns, _: columns}
    with warnings.catch_warnings(action="ignore"):  # about R classes and encodings that make no difference here
        [columns] = rdata.conversion.convert(rdata.parser.parse_data(content), constructors).values()
    plain = {str(name): pd.Series(values) for name, values in columns.items() if np.ndim(values) == 1}
    table = pd.DataFrame(plain)
    table = table.where(table.notna())  # R's NA is a signalling NaN, on which NumPy warns
    factors = table.select_dtypes(["category", "bool", "boolean"]).columns
    return from_typed(table.astype(dict.fromkeys(factors, "str")), list(text), {})
