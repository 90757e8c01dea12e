"""picv's own tables: tab-separated, NA for missing, and safe to open in a spreadsheet."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from picv.errors import InputError
from picv.io.cells import holds, tidy
from picv.io.genotypes import flat
from picv.io.numbers import NUMBER

DIGITS = 9
_POWERS = 10.0 ** np.arange(23)  # all that a double holds exactly


def _rounded(values: np.ndarray) -> np.ndarray:
    """To `DIGITS` significant digits, so that they print short. Extremes keep all their digits."""
    with np.errstate(divide="ignore", invalid="ignore"):
        places = DIGITS - 1 - np.floor(np.log10(np.abs(values)))
        usual = (places >= 0) & (places < len(_POWERS))
        scale = _POWERS[np.where(usual, places, 0).astype(np.intp)]
        return np.where(usual, np.rint(values * scale) / scale, values)


def _escaped(text: pa.Array) -> pa.Array:
    if holds(text, b"=@+-"):
        runs = pc.match_substring_regex(text, r"^'*[=@+-]")
        harmless = pc.match_substring_regex(text, f"^(?:[+-]|{NUMBER})$")
        text = pc.if_else(pc.and_not(runs, harmless), pc.binary_join_element_wise("'", text, ""), text)
    if holds(text, b'\t\n\r"'):
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
        text = pc.if_else(pc.match_substring_regex(text, '[\t\n\r"]'), quoted, text)
    return pc.if_else(pc.equal(text, ""), "NA", text)


def cells_of(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A column as the text of its cells."""
    values = flat(values)
    if values.null_count == len(values):
        return pa.repeat("NA", len(values))
    if pa.types.is_floating(values.type):
        values = pa.array(_rounded(values.to_numpy(zero_copy_only=False)), from_pandas=True)
    text = _escaped(values) if pa.types.is_string(values.type) else values.cast(pa.string())
    return text.fill_null("NA")


def join_cells(columns: list[pa.Array]) -> pa.Array:
    return pc.binary_join_element_wise(*columns, "\t")


def lines(columns: list[pa.Array]) -> pa.Buffer:
    """The bytes of the rows, from columns that have been through `cells_of`."""
    rows = join_cells([*columns[:-1], pc.binary_join_element_wise(columns[-1], "", "\n")])
    return rows.buffers()[2][: pc.sum(pc.binary_length(rows), min_count=0).as_py()] if len(rows) else pa.py_buffer(b"")


def table_lines(table: pa.Table) -> pa.Buffer:
    return lines([cells_of(column) for column in table.columns])


def header(names: list[str]) -> bytes:
    return ("\t".join(cells_of(pa.array(names, pa.string())).to_pylist()) + "\n").encode()


def write_table(table: pa.Table, path: Path) -> None:
    with path.open("wb") as file:
        file.write(header(table.column_names))
        for start in range(0, len(table), 1 << 16):
            file.write(table_lines(table.slice(start, 1 << 16)))


def read_table(path: Path, types: dict[str, pa.DataType]) -> pa.Table:
    """A table as it was before `write_table`. Columns not in `types` are text, and keep their NA."""
    from pyarrow import csv

    parsing = csv.ParseOptions(delimiter="\t", newlines_in_values=True)
    try:
        names = csv.open_csv(path, parse_options=parsing).schema.names
        converting = csv.ConvertOptions(
            column_types={name: types.get(name, pa.string()) for name in names}, null_values=["NA"]
        )
        table = csv.read_csv(path, parse_options=parsing, convert_options=converting)
    except (OSError, pa.ArrowInvalid, UnicodeDecodeError) as error:
        raise InputError(f"{path} cannot be read as a table of results: {error}") from None
    columns = [
        pa.chunked_array(map(tidy, column.chunks), pa.string()) if pa.types.is_string(column.type) else column
        for column in table.columns
    ]
    return pa.Table.from_arrays(columns, tidy(pa.array(names)).to_pylist())
