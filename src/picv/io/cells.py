"""Lines of text, or rows of a spreadsheet, cut into cells."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from picv import limits
from picv.errors import InputError

SPACES = " "  # as a separator: any run of spaces and tabs
_BLANKS = " \t\x0b\x0c\u00a0\u200b\u2009\u202f\u3000\ufeff\x1a"
_WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')


def holds(values: pa.Array, characters: bytes) -> bool:
    """Whether any of the bytes may occur in a text array: a quick test before slower work."""
    data = values.buffers()[2]
    raw = b"" if data is None else data.to_pybytes()
    return any(character in raw for character in characters)


def tidy(cells: pa.Array) -> pa.Array:
    """Cells without outer blanks, or the apostrophe that keeps a spreadsheet from running them."""
    cells = pc.utf8_trim(cells, _BLANKS)
    return pc.replace_substring_regex(cells, r"^'('*[=@+-])", r"\1") if holds(cells, b"'") else cells


@dataclass(frozen=True)
class Cells:
    """Rows of any length. Row i is `values[starts[i]:starts[i] + widths[i]]`, from line `lines[i]`."""

    values: pa.Array
    starts: NDArray[np.int64]
    widths: NDArray[np.int64]
    lines: NDArray[np.int64]

    @classmethod
    def of(cls, rows: pa.ListArray, lines: Sequence[int] | NDArray[np.int64]) -> Cells:
        offsets = rows.offsets.to_numpy().astype(np.int64)
        return cls(rows.values, offsets[:-1], np.diff(offsets), np.asarray(lines, np.int64))

    @classmethod
    def from_lists(cls, rows: list[list[str]], lines: Sequence[int]) -> Cells:
        filled = [index for index, row in enumerate(rows) if any(cell.strip() for cell in row)]
        return cls.of(pa.array([rows[i] for i in filled], pa.list_(pa.string())), [lines[i] for i in filled])

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice | NDArray[np.bool_]) -> Cells:
        return Cells(self.values, self.starts[rows], self.widths[rows], self.lines[rows])

    def with_stray_rows_split(self, width: int) -> Cells:
        """Rows added with another separator, as when files are joined, come as one cell. Split those that then fit."""
        if width < 2 or not len(single := np.flatnonzero(self.widths == 1)):
            return self
        parts = Cells.of(pc.split_pattern_regex(tidy(self.values.take(self.starts[single])), r"\s*[,;\s]\s*"), single)
        parts, starts, widths = parts[parts.widths == width], self.starts.copy(), self.widths.copy()
        starts[parts.lines], widths[parts.lines] = len(self.values) + parts.starts, width
        return Cells(pa.concat_arrays([self.values, parts.values]), starts, widths, self.lines)

    def raw_column(self, index: int) -> pa.Array:
        """The cells in position `index`, empty where a row is shorter."""
        if not (short := self.widths <= index).any():
            return self.values.take(self.starts + index)
        return self.values.take(pa.array(self.starts + index, mask=short)).fill_null("")

    def column(self, index: int) -> pa.Array:
        return tidy(self.raw_column(index))

    def row(self, index: int) -> list[str]:
        cells: list[str] = tidy(self.values.take(self.starts[index] + np.arange(self.widths[index]))).to_pylist()
        return cells


def split_line(line: str, separator: str) -> list[str]:
    """One line's cells, forgiving bad quotes."""
    if separator == SPACES:
        return [quoted.replace('""', '"') or bare for quoted, bare in _WORD.findall(line)]
    if '"' not in line or len(line) > csv.field_size_limit():
        return line.split(separator)
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


class _OpenQuote(InputError):
    """The text ended inside quotes, which the next piece may close."""


def _split_quoted(lines: list[str], first: int, separator: str, name: object) -> Cells:
    if separator == SPACES:
        return Cells.from_lists([split_line(line, SPACES) for line in lines], range(first, first + len(lines)))
    ended = False

    def feed() -> Iterator[str]:
        nonlocal ended
        yield from (line + "\n" for line in lines)
        ended = True

    reader = csv.reader(feed(), delimiter=separator, skipinitialspace=True)
    rows, numbers = [], [first]
    try:
        for row in reader:
            if ended:
                raise csv.Error
            rows.append(row)
            numbers.append(first + reader.line_num)
    except csv.Error:
        raise _OpenQuote(
            f'{name}, line {numbers[-1]}: a quote (") opens and does not close. Remove or close it.'
        ) from None
    return Cells.from_lists(rows, numbers)


def _split(text: str, first: int, separator: str, quotes: bool, name: object) -> Cells:
    lines = pc.split_pattern(pa.array([text]), "\n").values
    trimmed = pc.utf8_trim(lines, _BLANKS + separator + '"')
    filled = pc.binary_length(trimmed).to_numpy() > 0
    kept = lines if filled.all() else lines.filter(filled)
    if separator == SPACES:
        rows = pc.ascii_split_whitespace(pc.utf8_trim(kept, _BLANKS))
    else:
        rows = pc.split_pattern(kept, separator)
    if quotes and '"' in text:
        if not pc.all(pc.match_substring_regex(rows.values, r'^(?:"[^"]*"|[^"]*)$'), min_count=0).as_py():
            return _split_quoted(lines.to_pylist(), first, separator, name)
        rows = pa.ListArray.from_arrays(rows.offsets, pc.ascii_trim(rows.values, '"'))
    return Cells.of(rows, first + np.flatnonzero(filled))


def split_text(
    pieces: Iterable[str], separator: str, name: object, *, quotes: bool = True, first: int = 1
) -> Iterator[Cells]:
    """The cells of each run of lines from `text.whole_lines`. Rows with no content are left out."""
    pieces = iter(pieces)
    for text in pieces:
        try:
            cells = _split(text, first, separator, quotes, name)
        except _OpenQuote:
            if (following := next(pieces, None)) is None:
                raise
            text += "\n" + following
            cells = _split(text, first, separator, quotes, name)
        first += text.count("\n") + 1
        if len(cells):
            yield cells


def _cell_text(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def read_sheets(content: bytes, name: object) -> dict[str, Cells]:
    """The visible sheets of a workbook that hold anything."""
    import python_calamine as calamine

    try:
        if content.startswith(b"PK"):
            size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
            limits.check(size, 4 * limits.EXPANDED_BYTES, f"{name}, bytes once uncompressed", "Save it as text.")
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {}
        for sheet in book.sheets_metadata:
            if sheet.visible == calamine.SheetVisibleEnum.Visible and sheet.typ == calamine.SheetTypeEnum.WorkSheet:
                found = book.get_sheet_by_name(sheet.name, load_merged_cells=False)
                rows = [[_cell_text(value) for value in row] for row in found.to_python()]
                top = 1 + (found.start or (0, 0))[0]
                sheets[sheet.name] = Cells.from_lists(rows, range(top, top + len(rows)))
    except (calamine.CalamineError, zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        raise InputError(
            f"{name} is not a spreadsheet that can be read ({error}). Unzip it, or save it as text."
        ) from None
    return {title: cells for title, cells in sheets.items() if len(cells)}
