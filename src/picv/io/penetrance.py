"""A 3 x 3 penetrance table, as typed or saved."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from picv.errors import require
from picv.io.layout import Hints
from picv.io.numbers import to_numbers
from picv.io.table import read_table
from picv.io.text import InputFile

_FORM = "nine numbers from 0 to 1, row by row: a row for each dose of the first SNP"


def _from_file(file: InputFile) -> NDArray[np.float64]:
    """A header and a first column of labels are passed over."""
    table = read_table(file, Hints()).load()
    columns = [table.column(index) for index in range(len(table.columns))]
    if table.has_header and len(table) == 2:  # its first row only looked unlike the others
        columns = [
            pa.concat_arrays([pa.array([name]), rest]) for name, rest in zip(table.columns, columns, strict=True)
        ]
    numbers = np.array([to_numbers(column, table.separator, table.name) for column in columns]).T
    return numbers[-3:, -3:] if max(numbers.shape) <= 4 else numbers


def read_penetrance(source: Any) -> tuple[NDArray[np.float64], list[InputFile]]:
    """From a file, text such as "0.1,0.2,...", or numbers."""
    typed = isinstance(source, str) and re.fullmatch(r"[-+\d\s.,;eE]*", source) and not Path(source).is_file()
    files = [InputFile.at(source)] if isinstance(source, str | os.PathLike) and not typed else []
    if files:
        values = _from_file(files[0])
    else:
        cells = re.findall(r"[^\s,;]+", source) if typed else list(map(str, np.ravel(np.array(source, object))))
        values = to_numbers(pa.array(cells, pa.string()), "", "--penetrance")
    require(
        values.size == 9 and ((values >= 0) & (values <= 1)).all(),
        f"--penetrance {files[0] if files else ''} needs {_FORM}.",
    )
    require(0 < values.sum() < 9, "--penetrance must give both cases and controls.")
    return values.reshape(3, 3), files
