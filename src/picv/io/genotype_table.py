"""Genotypes as a table of 0, 1 and 2, as GAMETES, MDR and PLINK's --recode A write them."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from picv.errors import InputError, require, some
from picv.io.arrays import ArrayCalls, sample_table, variant_table
from picv.io.genotypes import MISSING_DOSE, Genotypes, positions_in
from picv.io.layout import Hints, plain
from picv.io.table import Table, read_table
from picv.io.text import InputFile

_OUTCOMES = ("class", "phenotype", "status", "outcome")
_IDS = ("iid", "id", "sample", "sampleid", "instanceid")
_SPELLINGS = pa.array(
    ["0", "1", "2", "0.0", "1.0", "2.0", "", "NA", "na", "N/A", "n/a", "NaN", "nan", ".", "?", "-1", "-9"]
)
_DOSES = np.array([0, 1, 2] * 2 + [MISSING_DOSE] * (len(_SPELLINGS) - 6), np.int8)


def read_genotype_table(file: InputFile, outcome: str | None, others: list[str]) -> tuple[Genotypes, Table, str]:
    """The genotypes; the table, with names only for the columns that are not variants; and the outcome's name.

    `others` are columns that the user has named. With no such name, the outcome is `Class` or the last column.
    """
    table = read_table(file, Hints({*_OUTCOMES, *_IDS, "fid"})).load()
    require(table.has_header and len(table), f"{file} needs a header that names the variants, and rows of genotypes.")
    names = [plain(name) for name in table.columns]

    def first(choices: tuple[str, ...]) -> int | None:
        return next((names.index(choice) for choice in choices if choice in names), None)

    status = first(_OUTCOMES)
    if status is None and not outcome:
        status = len(names) - 1
    fid, iid, sex = first(("fid",)), first(_IDS), first(("sex",))
    aside = {
        status,
        fid,
        iid,
        sex,
        first(("pat",)),
        first(("mat",)),
        *(table.find(name) for name in [*others, outcome or ""]),
    }
    columns = [index for index, name in enumerate(table.columns) if name and index not in aside]
    doses = np.empty((len(columns), len(table)), np.int8)
    for row, index in enumerate(columns):
        text = table.column(index)
        if (wrong := (found := positions_in(text, _SPELLINGS)) < 0).any():
            raise InputError(
                f"{table.place(int(wrong.argmax()))}: {some(text.filter(wrong), 1)} in {table.columns[index]} is not 0, 1, 2 or NA. "
                "If the column is a covariate, name it in --covar-name; otherwise correct or remove it."
            )
        doses[row] = _DOSES[found]
    ids = np.arange(1, len(table) + 1) if iid is None else table.column(iid)
    samples = sample_table(ids, None if fid is None else table.column(fid))
    variants = variant_table([table.columns[index] for index in columns])
    genotypes = Genotypes(ArrayCalls(doses), variants, samples, str(file), [file], has_ids=iid is not None)
    rest = replace(
        table, columns=[name if index in aside else "" for index, name in enumerate(table.columns)], file=None
    )
    return genotypes, rest, outcome or table.columns[status or 0]
