"""The one reader for phenotypes, covariates and pair lists. Every cell stays text."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from picv.errors import InputError, require, some
from picv.io.cells import SPACES, Cells, read_sheets, split_line, split_text, tidy
from picv.io.layout import SAMPLE_ROWS, Hints, choose_separator, find_header, plain
from picv.io.text import InputFile, whole_lines

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
SHEET = "sheet"  # in place of a separator


def fold(text: str) -> str:
    """Text without the differences of case, spacing and Unicode form that nobody means."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


_SPELLINGS: tuple[Callable[[str], str], ...] = (str, fold, plain)


@dataclass
class Table:
    """Named columns of text. `chunks` can be walked once, unless `load` has been called."""

    name: str
    columns: list[str]  # "" where the header names none; all "" if there is no header
    has_header: bool
    separator: str
    chunks: Any  # an iterable of `Cells`
    file: InputFile | None = None
    categories: set[str] = field(default_factory=set)  # columns that came typed as categories
    labels: dict[str, dict[str, str]] | None = None  # dbGaP tables only: by `fold`ed column, what each code means

    def load(self) -> Table:
        self.chunks = list(self.chunks)
        return self

    def __len__(self) -> int:
        return sum(map(len, self.chunks))

    def column(self, index: int) -> pa.Array:
        return pa.concat_arrays([cells.column(index) for cells in self.chunks] or [pa.array([], pa.string())])

    def place(self, row: int) -> str:
        """Where a row is, for a message."""
        line = np.concatenate([cells.lines for cells in self.chunks])[row]
        return f"{self.name}, {'row' if self.separator == SHEET else 'line'} {line}"

    @cached_property
    def _positions(self) -> list[dict[str, list[int]]]:
        found: list[dict[str, list[int]]] = [{} for _ in _SPELLINGS]
        for index, column in enumerate(self.columns):
            for key, positions in zip(_SPELLINGS, found, strict=True):
                positions.setdefault(key(column), []).append(index)
        return found

    def find(self, name: str) -> int | None:
        """The column of that name: as spelled, else in any letter case, else with any punctuation."""
        for key, positions in zip(_SPELLINGS, self._positions, strict=True):
            found = positions.get(key(name), []) if key(name) else []
            require(len(found) < 2, f"{self.name} has {len(found)} columns named {name!r}. Rename all but one.")
            if found:
                return found[0]
        return None

    def describe_columns(self) -> str:
        names = some(filter(None, self.columns), 30)
        return (
            f"{self.name} has {names}" if self.has_header else f"{self.name} has no header line ({names or 'no names'})"
        )


def _head(pieces: Iterator[str]) -> tuple[list[str], dict[int, str]]:
    """The first pieces of text, and their first lines with content, by number."""
    taken: list[str] = []
    lines: dict[int, str] = {}
    number = body = 0
    while body < SAMPLE_ROWS and len(taken) < 8 and (text := next(pieces, None)) is not None:
        taken.append(text)
        for offset, line in enumerate(text.split("\n", 50_000)[:50_000], number + 1):
            if line.strip(' \t,;"\x1a') and body < SAMPLE_ROWS:
                lines[offset] = line
                body += not line.lstrip().startswith("#")
        number += text.count("\n") + 1
    return taken, lines


def _from_line(pieces: Iterator[str], line: int) -> Iterator[str]:
    skip = line - 1
    for text in pieces:
        parts = text.split("\n", skip)
        if len(parts) > skip:
            yield parts[-1]
        skip = max(0, skip - len(parts))


def _choose_sheet(sheets: dict[str, Cells], hints: Hints, file: InputFile) -> Cells:
    require(sheets, f"{file} is empty.")
    if len(sheets) > 1:
        with_ids = {title: cells for title, cells in sheets.items() if hints.known(cells.values[:5000].to_pylist())}
        require(
            len(with_ids) == 1, f"{file} has several sheets ({some(sheets)}). Save the one you mean as its own file."
        )
        sheets = with_ids
    return next(iter(sheets.values()))


def _checked(chunks: Iterator[Cells], table: Table, hints: Hints) -> Iterator[Cells]:
    """Rows of data alone, without comments or repeats of the header, and none of the wrong width."""
    width = len(table.columns)
    for cells in chunks:
        first = cells.raw_column(0)
        suspect = pc.or_(pc.match_substring_regex(first, "^(#|```)"), pc.equal(first, table.columns[0] or "#"))
        if len(rows := np.flatnonzero(suspect.to_numpy(zero_copy_only=False))):
            known = hints.known(first.take(rows).to_pylist())
            keep = np.ones(len(cells), bool)
            for row in rows.tolist():
                text = first[row].as_py()
                keep[row] = text in known or not (
                    text.startswith(("#", "```")) or cells.row(row)[:width] == table.columns
                )
            cells = cells[keep]
        cells = cells if table.separator in (SPACES, SHEET) else cells.with_stray_rows_split(width)
        wrong = cells.widths != width if table.separator == SPACES else np.zeros(len(cells), bool)
        if len(long := np.flatnonzero(cells.widths > width)):
            spare = cells.widths[long] - width
            positions = np.repeat(cells.starts[long] + width - (np.cumsum(spare) - spare), spare) + np.arange(
                spare.sum()
            )
            filled = pc.binary_length(tidy(cells.values.take(positions))).to_numpy() > 0
            wrong[np.repeat(long, spare)[filled]] = True
        if wrong.any():
            row = int(wrong.argmax())
            advice = "Put quotes round values that hold the separator"
            if table.separator == SPACES:
                advice = (
                    "With spaces as the separator, write NA for an empty value and put quotes round one with a space"
                )
            raise InputError(
                f"{table.name}, line {cells.lines[row]}: {cells.widths[row]} values where the table has {width} "
                f"columns ({some(cells.row(row), 8)}). {advice}."
            )
        if len(cells):
            yield cells


def _name_columns(header: list[str] | None, rows: list[list[str]], separator: str) -> list[str]:
    filled = [max((i + 1 for i, cell in enumerate(row) if cell), default=0) for row in rows if row[0][:1] != "#"]
    usual = Counter(filled).most_common(1)[0][0] if filled else 0
    if header is None:
        return [""] * max(1, usual if separator == SPACES else max(filled, default=0))
    # R's write.table names no column for its row names. With commas, a decimal comma would look the same.
    one_more = set(filled) == {len(header) + 1} and len({row[0] for row in rows}) == len(rows)
    return ["", *header] if one_more and separator != "," else header


def read_table(file: InputFile, hints: Hints, separator: str | None = None, quotes: bool = True) -> Table:
    """Open a table and find its layout. Rows are read as `chunks` is walked."""
    content = file.read_bytes()
    first = next(content, b"")
    chunks: Iterator[Cells]
    if first.startswith(_WORKBOOKS):
        sheet = _choose_sheet(read_sheets(b"".join([first, *content]), file), hints, file)
        separator, rows = SHEET, [sheet.row(index) for index in range(min(len(sheet), SAMPLE_ROWS))]
        header, start = find_header(rows, separator, hints)
        chunks = iter([sheet[start:]])
    else:
        pieces = whole_lines(chain([first], content), file)
        taken, lines = _head(pieces)
        require(lines, f"{file} is empty.")
        separator = separator or choose_separator(list(lines.values()))
        rows = [tidy(pa.array(split_line(line, separator) or [""])).to_pylist() for line in lines.values()]
        header, start = find_header(rows, separator, hints)
        line = [*lines, max(lines) + 1][start]
        chunks = split_text(_from_line(chain(taken, pieces), line), separator, file, quotes=quotes, first=line)
    table = Table(str(file), _name_columns(header, rows[start:], separator), header is not None, separator, (), file)
    table.chunks = _checked(chunks, table, hints)
    return table


def as_text(values: Any) -> pa.Array:
    """A pandas column as the text that a file would hold, with "" for missing."""
    try:
        array = pa.array(values, from_pandas=True)
        array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
        return tidy(array.cast(pa.string()).fill_null(""))
    except pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError:  # mixed types
        return as_text(values.astype(str).where(values.notna(), ""))


def table_from_frame(frame: Any, name: str) -> Table:
    """A DataFrame as a table. A named index counts as its first columns."""
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index()
    rows, width = frame.shape
    require(width, f"{name} has no columns.")
    by_column = pa.concat_arrays([as_text(frame.iloc[:, index]) for index in range(width)])
    values = by_column.take(np.arange(rows * width).reshape(width, rows).T.ravel())
    cells = Cells(values, np.arange(rows) * width, np.full(rows, width), np.arange(1, rows + 1))
    categories = {str(column) for column, dtype in frame.dtypes.items() if dtype == "category"}
    return Table(name, [str(column) for column in frame.columns], True, SHEET, [cells], None, categories)
