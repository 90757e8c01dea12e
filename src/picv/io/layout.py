"""Work out a table's separator, and where its header and data begin, from its first lines."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass

from picv.io.cells import SPACES, split_line

SAMPLE_ROWS = 200
_SEPARATORS = ("\t", ";", ",", "|", SPACES)  # in order of preference
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_DIGITS = re.compile(r"\d+")


def plain(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return "".join(filter(str.isalnum, name.casefold()))


@dataclass(frozen=True)
class Hints:
    """What a table is expected to hold."""

    names: Collection[str] = ()  # `plain` names that mark a header
    known: Callable[[list[str]], Collection[str]] = lambda cells: ()  # those of the cells that are IDs


def _trimmed(row: list[str]) -> list[str]:
    end = len(row)
    while end and not row[end - 1].strip():
        end -= 1
    return row[:end]


def choose_separator(lines: list[str]) -> str:
    """The first separator that most rows hold, unless only runs of blanks give them equal widths."""
    body = [line for line in lines if not line.lstrip().startswith("#")] or lines
    body = body[len(body) // 2 :][-50:]  # past any titles

    def agreement(separator: str) -> float:
        rows = [split_line(line, separator) for line in body]
        if 2 * sum(len(_trimmed(row)) > 1 for row in rows) < len(rows):
            return 0
        return Counter(map(len, rows)).most_common(1)[0][1] / len(rows)

    if any(re.match(r"\s*#?FID +IID\s", line, re.IGNORECASE) for line in lines):
        return SPACES
    for separator in _SEPARATORS[:-1]:
        if share := agreement(separator):
            if separator == "\t":
                return SPACES if share < 1 and agreement(SPACES) == 1 else separator
            # A space-separated table may hold this mark in its values, but then not in its header.
            above = [line for line in lines if separator not in line and not line.lstrip().startswith("#")]
            width = len(split_line(body[-1], SPACES))
            spaced = width > 1 and agreement(SPACES) == 1 and above and len(split_line(above[-1], SPACES)) == width
            if not spaced or split_line(body[-1], SPACES)[0].endswith(separator):
                return separator
    return SPACES


def _shape(cell: str) -> str:
    return "0" if _NUMBER.fullmatch(cell) else _DIGITS.sub("0", cell.casefold())


def _uncommented(row: list[str], separator: str) -> list[str]:
    first = row[0].lstrip("#").strip()
    return row[1:] if separator == SPACES and not first else [first, *row[1:]]


def find_header(rows: list[list[str]], separator: str, hints: Hints) -> tuple[list[str] | None, int]:
    """The header, if there is one, and the index of the first row of data.

    Data begin at the first row that resembles the rows below it or holds a known ID. The header is the
    row above, if that is wide enough. A row with an expected name is the header whatever it resembles.
    """
    rows = [_trimmed(row) or [""] for row in rows]
    known = hints.known([cell for row in rows for cell in row[:40]])
    comment = [row[0].startswith("#") and row[0] not in known for row in rows]
    body = [row for row, skip in zip(rows, comment, strict=True) if not skip]
    if not body:
        return None, len(rows)
    width = Counter(map(len, body[len(body) // 2 :])).most_common(1)[0][0]
    shapes = Counter((column, _shape(cell)) for row in body for column, cell in enumerate(row[:40]) if cell)

    def fits(row: list[str]) -> bool:
        if separator == SPACES:
            return len(row) in (width, width - 1)
        return sum(map(bool, row)) >= min(2, width - 1) and len(row) >= width - 1 and (len(row) > 1 or width == 1)

    def is_header(row: list[str]) -> bool:
        named = [cell for cell in row if plain(cell) in hints.names and cell not in known]
        usual = [cell.lower() for cell in row[:2]] == ["snp1", "snp2"] and row is rows[0]  # even if they are IDs too
        return bool(named or usual) and fits(row) and not any(map(_NUMBER.fullmatch, row[:2]))

    start = len(rows)
    for index, row in enumerate(rows):
        if comment[index] or is_header(row):
            continue
        alike = sum(shapes[column, _shape(cell)] > 1 for column, cell in enumerate(row[:40]) if cell)
        if any(cell in known for cell in row[:2]) or (len(row) >= width and 3 * alike >= min(width, 40)):
            start = index
            break
    above = [(index, _uncommented(row, separator)) for index, row in enumerate(rows[:start]) if row[0][:2] != "##"]
    named = [(index, row) for index, row in above if is_header(row if comment[index] else rows[index])]
    plain_rows = [(index, row) for index, row in above if not comment[index] and fits(row)]
    commented = [(index, row) for index, row in above[-1:] if len(row) == width and comment[index]]
    if start == len(rows):  # nothing resembles anything: too few rows to tell
        plain_rows, commented = [], []
    for found in (named, plain_rows, commented):
        if found:
            index, header = next((item for item in reversed(found) if not comment[item[0]]), found[-1])
            return header, index + 1
    return None, start if start < len(rows) else comment.index(False)
