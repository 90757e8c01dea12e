"""The columns of all joined tables, found by name and laid out by sample."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from picv.cohort.join import Joined, check_repeats
from picv.errors import InputError, require, some
from picv.io.genotypes import positions_in, true_where
from picv.io.numbers import MISSING_WORDS, to_numbers
from picv.io.table import Table, fold

_NO_ANSWER = r"missing|unknown|refused|don'?t know|do not know|no data|n/?a|not (known|available|applicable|reported|recorded|done|collected|assessed|measured)"
_MEANS_MISSING = re.compile(rf"(?i)^\W*({_NO_ANSWER})\b|(\bor |/ ?|^(data|value) )({_NO_ANSWER})\W*$")


def code(text: str) -> str:
    """A value as it is compared with a code: 1, 1.0 and 01 are the same, and so are Case and case."""
    try:
        return f"{float(text.replace(',', '.').replace('−', '-')) + 0.0:.15g}"
    except ValueError:
        return fold(text)


@dataclass
class Column:
    """One column of a table. Arrays are by the table's row; `rows` leads there from the samples."""

    name: str
    table: Table
    text: pa.Array
    rows: NDArray[np.int64]
    missing_codes: list[str] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)  # by `code`, from a data dictionary; none means missing
    check_repeats: Callable[[], None] = lambda: None

    def __str__(self) -> str:
        return f"{self.table.name}, column {self.name}"

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        return to_numbers(self.text, self.table.separator, str(self))

    def is_any(self, codes: list[str]) -> NDArray[np.bool_]:
        """The rows that hold one of the codes, or a code with one of them as its label."""
        return self._holds([own for value in codes for own in self.codes_of(value)])

    def codes_of(self, value: str) -> list[str]:
        """A code as it is, or the codes of a label."""
        labelled = [own for own, label in self.labels.items() if fold(label).strip(",.") == fold(value).strip(",.")]
        return labelled if labelled and code(value) not in self.labels else [code(value)]

    def is_code(self, value: str) -> bool:
        return self.codes_of(value)[0] in self.labels

    def described_values(self) -> str:
        labelled = [f"{own} = {label}" for own, label in self.labels.items()]
        return some(labelled or pc.unique(self.text.filter(~self.blank)), 12)

    def _holds(self, wanted: list[str]) -> NDArray[np.bool_]:
        found = np.isin(self.numbers, to_numbers(pa.array(wanted, pa.string()), "", ""))
        words = np.flatnonzero(np.isnan(self.numbers))
        distinct = pc.unique(self.text.take(words))
        matches = distinct.filter(pa.array([fold(value) in wanted for value in distinct.to_pylist()], pa.bool_()))
        found[words] = positions_in(self.text.take(words), matches) >= 0
        return found

    @cached_property
    def blank(self) -> NDArray[np.bool_]:
        """The rows that are empty, NA or the like, or hold a code declared as missing."""
        declared = [own for value in self.missing_codes for own in self.codes_of(value)]
        return self._holds([*(word for word in MISSING_WORDS if word not in self.labels), *declared])

    @cached_property
    def joined(self) -> NDArray[np.bool_]:
        """The rows that belong to a genotyped sample."""
        joined = np.zeros(len(self.text), bool)
        joined[self.rows[self.rows >= 0]] = True
        return joined

    def by_sample(self, values: NDArray[np.generic], absent: object) -> NDArray[np.generic]:
        return np.where(self.rows >= 0, values[self.rows], absent)  # type: ignore[call-overload]

    def examples(self, rows: NDArray[np.bool_]) -> str:
        """The distinct values of some rows, and where the first is."""
        line = self.table.place(int(rows.argmax())).rpartition(", ")[2]
        return f"{some(pc.unique(self.text.filter(rows)), 6)} (first on {line})"


@dataclass
class Columns:
    tables: list[Joined]
    missing: list[str]  # V or NAME=V

    def of(self, joined: Joined, index: int) -> Column:
        name = joined.table.columns[index]
        pairs = [item.rpartition("=") for item in self.missing]
        codes = [value for target, _, value in pairs if not target or fold(target) == fold(name)]
        labels = {code(own): label for own, label in (joined.table.labels or {}).get(fold(name), {}).items()}
        codes += [own for own, label in labels.items() if _MEANS_MISSING.search(label)]
        labels = {own: label for own, label in labels.items() if not _MEANS_MISSING.search(label)}
        column = Column(name, joined.table, joined.table.column(index), joined.rows, codes, labels)
        if joined.keys is not None:
            column.check_repeats = partial(check_repeats, joined.table, joined.keys, joined.rows, index)
        return column

    def names_people(self, name: str) -> bool:
        """Whether a table was joined on that column, and its values are mostly single people's."""
        places = [
            (joined.table, index) for joined in self.tables if (index := joined.table.find(name)) in joined.id_columns
        ]
        return any(2 * len(pc.unique(table.column(index))) > len(table) for table, index in places if index is not None)

    def has(self, name: str) -> bool:
        return any(joined.table.find(name) is not None for joined in self.tables)

    def get(self, name: str, option: str) -> Column:
        """The column of that name. If several tables have one, they must agree."""
        found = [self.of(joined, index) for joined in self.tables if (index := joined.table.find(name)) is not None]
        if not found:
            have = "; ".join(joined.table.describe_columns() for joined in self.tables) or "No table was given"
            raise InputError(f"{option}: there is no column {name!r}. {have}.")
        for column in found:
            column.check_repeats()
        for other in found[1:]:
            _check_agreement(found[0], other)
        return max(found, key=lambda column: (column.joined & ~column.blank).sum()) if found[1:] else found[0]

    def expand(self, names: list[str]) -> list[str]:
        """Names with each range written out: PC1-PC6 by number, any other by the order of the columns."""
        return [name for item in names for name in ([item] if self.has(item) else self._range(item))]

    def _range(self, item: str) -> list[str]:
        if numbered := re.fullmatch(r"(\D+)(\d{1,4}) ?[-–] ?(?:\1)?(\d{1,4})", item, re.IGNORECASE):
            stem, first, last = numbered.groups()
            if int(first) <= int(last):
                return [f"{stem}{number:0{len(first)}}" for number in range(int(first), int(last) + 1)]
        for cut in re.finditer("-", item):
            for joined in self.tables:
                start, end = (joined.table.find(part.strip()) for part in (item[: cut.start()], item[cut.end() :]))
                if start is not None and end is not None and start <= end:
                    return joined.table.columns[start : end + 1]
        return [item]


def _check_agreement(one: Column, other: Column) -> None:
    shared = (one.rows >= 0) & (other.rows >= 0)
    a, b = one.rows[shared], other.rows[shared]
    same_text = true_where(pc.equal(pc.utf8_lower(one.text.take(a)), pc.utf8_lower(other.text.take(b))))
    same = same_text | (one.numbers[a] == other.numbers[b])
    if one.labels and other.labels:  # two tables may code the same thing differently
        meanings = [
            [fold(c.labels.get(code(text), text)) for text in c.text.take(rows).to_pylist()]
            for c, rows in ((one, a), (other, b))
        ]
        same = np.array(meanings[0]) == np.array(meanings[1])
    same |= one.blank[a] | other.blank[b]
    require(
        same.all(),
        f"{one.table.name} and {other.table.name} both have a column {one.name}, and they differ for "
        f"{(~same).sum():,} samples. Rename or remove one.",
    )
