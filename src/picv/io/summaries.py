"""A cohort's table of results as input: as picv wrote it, or as a spreadsheet saved it again."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from picv.errors import InputError, require, some
from picv.io.genotypes import flat, true_where
from picv.io.layout import Hints
from picv.io.numbers import MISSING_WORDS, to_numbers
from picv.io.schema import CLAIM_COLUMNS, TEXT, VARIANT_COLUMNS
from picv.io.table import Table, read_table
from picv.io.text import InputFile

_NEEDED = (
    *("snp1", "snp2", "model", "n", "n_cases", "df", "p", "beta", "se", "score", "score_var", "status"),
    *(f"{name}{side}" for side in "12" for name in list(VARIANT_COLUMNS)[2:]),
)
_OPTIONAL = (
    "log10p",
    "p_bonferroni",
    "flags",
    *(name + n for n in "12" for name in ("chr", "pos", "tested", "proxy_r2_")),
)


def _typed(table: Table, name: str, text: pa.Array, lines: Any) -> pa.Array:
    blank = pc.is_in(pc.ascii_lower(text), pa.array(MISSING_WORDS))
    if CLAIM_COLUMNS[name] == TEXT:
        return text if name.startswith("snp") else pc.if_else(blank, None, text)
    numbers = to_numbers(pc.if_else(blank, "nan", text), table.separator, f"{table.name}, column {name}")
    if (wrong := np.isnan(numbers) & ~true_where(blank)).any():
        row = int(wrong.argmax())
        raise InputError(f"{table.name}, line {lines[row]}, column {name}: {some([text[row]])} is not a number.")
    return pa.array(numbers)


def _from_file(file: InputFile) -> pd.DataFrame:
    table = read_table(file, Hints({"snp1", "snp2"}))
    places = {name: place for name in (*_NEEDED, *_OPTIONAL) if (place := table.find(name)) is not None}
    chunks = [
        pa.table({name: _typed(table, name, flat(cells.column(at)), cells.lines) for name, at in places.items()})
        for cells in table.chunks
    ]
    return pa.concat_tables(chunks).to_pandas() if chunks else pd.DataFrame(columns=list(places))


def read_summaries(source: InputFile | pd.DataFrame, name: str) -> pd.DataFrame:
    """The columns that a meta-analysis uses. Text is `str` and numbers are floats, both NaN where missing."""
    frame = _from_file(source) if isinstance(source, InputFile) else source
    lacking = [column for column in _NEEDED if column not in frame.columns]
    require(not lacking, f"{name} is not the OUT.tsv of a screen or a replication: it lacks {some(lacking)}.")
    require(len(frame), f"{name} has no rows.")
    frame = frame.reindex(columns=[*_NEEDED, *_OPTIONAL]).reset_index(drop=True)
    frame = frame.astype({column: "string" if CLAIM_COLUMNS[column] == TEXT else float for column in frame.columns})
    frame.attrs = {}
    frame["flags"] = frame["flags"].fillna("")
    for column in ("model", "status"):
        frame[column] = frame[column].fillna("").str.lower()
    wanted = frame[["n", "n_cases", "df", "score"]].notna().all(axis=1) & (frame.df > 0)
    wanted &= (frame.model == "genotypic") | ((frame.score_var >= 0) & (frame.se > 0) & frame.beta.notna())
    if (broken := ((frame.status == "ok") & ~wanted) | (frame.status == "")).any():
        raise InputError(
            f"{name}, row {broken.to_numpy().argmax() + 1}: its status, n, df, score or estimate is missing. "
            "Is the table cut short?"
        )
    return frame
