"""Genotypes that are already in Python: a DataFrame, an ndarray, an `open_bed` or a pandas-plink array."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from picv import limits
from picv.errors import InputError, require, some
from picv.io import plink
from picv.io.genotypes import MISSING_DOSE, Genotypes, Rows
from picv.io.table import as_text
from picv.io.text import InputFile


def as_doses(values: Any, what: str = "The genotypes") -> NDArray[np.int8]:
    """0, 1 and 2 as int8. NaN, -1, -9 and -127 are missing; anything else is refused."""
    values = np.asarray(values)
    if values.dtype.kind not in "iuf":
        try:
            values = np.where(pd.isna(values), np.nan, values).astype(float)
        except (TypeError, ValueError) as error:
            raise InputError(f"{what} must be 0, 1, 2 or NaN: {error}.") from None
    called = (values == 0) | (values == 1) | (values == 2)
    others = values[~called].astype(float)
    wrong = others[~(np.isnan(others) | np.isin(others, (-1, -9, MISSING_DOSE)))]
    if len(wrong):
        raise InputError(f"{what} must be 0, 1, 2 or NaN, but hold {some(np.unique(wrong))}. Round dosages first.")
    doses = np.full(values.shape, MISSING_DOSE, np.int8)
    np.copyto(doses, values, casting="unsafe", where=called)
    return doses


@dataclass(frozen=True)
class ArrayCalls:
    doses: NDArray[np.int8]  # (variants, samples)

    def read(self, variants: Rows, samples: Rows | None = None) -> NDArray[np.int8]:
        return self.doses[variants] if samples is None else self.doses[variants].take(samples, axis=1)


@dataclass(frozen=True)
class LazyCalls:
    """A dask array of (samples, variants), computed only where it is read."""

    array: Any
    counts_allele2: bool

    def read(self, variants: Rows, samples: Rows | None = None) -> NDArray[np.int8]:
        doses = as_doses(
            self.array[:, variants].compute(scheduler="synchronous")[slice(None) if samples is None else samples].T
        )
        return np.where(doses < 0, doses, 2 - doses) if self.counts_allele2 else doses


def _text(values: Any, count: int) -> pa.Array:
    return pa.nulls(count, pa.string()) if values is None else as_text(pd.Series(np.asarray(values)))


def variant_table(ids: Any, chrom: Any = None, pos: Any = None, allele1: Any = None, allele2: Any = None) -> pa.Table:
    count = len(ids)
    positions = pa.nulls(count, pa.int64()) if pos is None else pa.array(np.asarray(pos, np.int64))
    text = {"id": ids, "chrom": chrom, "allele1": allele1, "allele2": allele2}
    return pa.table({name: _text(values, count) for name, values in text.items()}).add_column(2, "pos", positions)


def sample_table(iid: Any, fid: Any = None, sex: Any = None, phenotype: Any = None) -> pa.Table:
    limits.check(len(iid), limits.SAMPLES, "Samples", "Split the cohort.")
    columns = {"fid": fid, "iid": iid, "sex": sex, "phenotype": phenotype}
    return pa.table({name: _text(values, len(iid)).fill_null("0") for name, values in columns.items()})


def _in_memory(matrix: Any) -> ArrayCalls:
    """Convert (samples, variants) a slab at a time, so that memory stays near one byte a call."""
    samples, variants = matrix.shape
    doses = np.empty((variants, samples), np.int8)
    step = max(1, (1 << 22) // max(samples, 1))
    slabs = matrix.iloc if isinstance(matrix, pd.DataFrame) else matrix
    for start in range(0, variants, step):
        doses[start : start + step] = as_doses(slabs[:, start : start + step]).T
    return ArrayCalls(doses)


def _from_xarray(array: Any) -> Genotypes:
    """pandas-plink names .bim columns 5 and 6 `a0` and `a1`, and counts the latter by default."""
    array = array.transpose("sample", "variant")
    coords = {name: values.to_numpy() for name, values in array.coords.items()}
    variants = variant_table(coords.get("snp", coords["variant"]), *map(coords.get, ("chrom", "pos", "a0", "a1")))
    samples = sample_table(coords.get("iid", coords["sample"]), *map(coords.get, ("fid", "gender", "trait")))
    import dask.array

    return Genotypes(LazyCalls(dask.array.asarray(array.data), "a1" in coords), variants, samples, "the genotypes")


def from_python(genotypes: Any, variant_ids: Any = None) -> Genotypes:
    if hasattr(genotypes, "iid_count"):
        located = (genotypes.location, genotypes._bim_location, genotypes._fam_location)
        require(all(isinstance(path, Path) for path in located), "An open_bed must be of local files.")
        return plink.read_bfile(*map(InputFile.at, located))
    if hasattr(genotypes, "coords"):
        return _from_xarray(genotypes)
    if isinstance(genotypes, pd.DataFrame):
        index, names = genotypes.index, genotypes.columns
    else:
        genotypes = genotypes.astype(float).filled(np.nan) if hasattr(genotypes, "filled") else np.asarray(genotypes)
        require(genotypes.ndim == 2, f"The genotypes must be samples x variants, not of shape {genotypes.shape}.")
        index, names = pd.RangeIndex(len(genotypes)), pd.RangeIndex(genotypes.shape[1])
    names = names if variant_ids is None else variant_ids
    require(len(names) == genotypes.shape[1], f"There are {len(names)} variant IDs for {genotypes.shape[1]} variants.")
    fid = index.get_level_values(0) if index.nlevels > 1 else None
    samples = sample_table(index.get_level_values(-1), fid)
    return Genotypes(_in_memory(genotypes), variant_table(names), samples, "the genotypes")


def has_labels(index: pd.Index) -> bool:
    """Whether an index is more than pandas' default row numbers."""
    return index.name is not None or not index.equals(pd.RangeIndex(len(index)))
