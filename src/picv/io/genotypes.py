"""What every source of genotypes provides."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from picv import limits
from picv.io.text import InputFile

type Rows = NDArray[np.int64]
MISSING_DOSE = -127
_COMPLEMENT = str.maketrans("ACGT", "TGCA")
_CHROMOSOMES = {"23": "X", "24": "Y", "25": "XY", "PAR1": "XY", "PAR2": "XY", "26": "MT", "M": "MT"}


class Calls(Protocol):
    """Reads genotypes on demand. It pickles: as paths for files, whole for arrays."""

    def read(self, variants: Rows, samples: Rows | None = None) -> NDArray[np.int8]:
        """(variants, samples) copies of `allele1`, or `MISSING_DOSE`. The caller may change the array."""


@dataclass(frozen=True)
class Genotypes:
    calls: Calls
    variants: pa.Table  # id, chrom, pos (int64), allele1, allele2; null where the source does not say
    samples: pa.Table  # fid, iid, sex, phenotype: text, as in a .fam
    name: str  # for messages
    files: list[InputFile] = field(default_factory=list)
    has_ids: bool = True  # False if the samples are only numbered
    unusable: dict[str, NDArray[np.bool_]] = field(default_factory=dict)  # variants that cannot be tested, by status
    partial: NDArray[np.bool_] | None = None  # variants that some of several cohorts lack
    quality: Callable[[Rows], NDArray[np.float64]] | None = None  # of imputation


def within_limits(tables: Iterable[pa.Table], name: object) -> list[pa.Table]:
    """Collect tables of variants, and stop as soon as there are too many."""
    taken, variants, characters = [], 0, 0
    advice = "Name only the chromosomes that you need, or cut the files down with plink2 --extract."
    for table in tables:
        taken.append(table)
        variants += len(table)
        characters += pc.sum(pc.binary_length(table["id"]), min_count=0).as_py()
        limits.check(variants, limits.VARIANTS, f"{name}, variants", advice)
        limits.check(characters, limits.VARIANT_ID_CHARACTERS, f"{name}, characters in variant IDs", advice)
    return taken


def chromosome_name(code: str) -> str:
    """One spelling for each chromosome: chr23, 23 and x are all X."""
    name = code.upper().removeprefix("CHR")
    name = name.lstrip("0") or name
    return _CHROMOSOMES.get(name, name)


def chromosome_names(codes: pa.Array | pa.ChunkedArray) -> pa.Array:
    distinct = pc.unique(codes)
    names = pa.array([code and chromosome_name(code) for code in distinct.to_pylist()], pa.string())
    return flat(names.take(pc.index_in(codes, distinct)))


def other_strand(allele: str) -> str:
    return allele.translate(_COMPLEMENT)[::-1]


def flat(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def both_ids(first: Any, second: Any, mark: str = " ") -> pa.Array:
    return flat(pc.binary_join_element_wise(first, second, mark))


def true_where(values: pa.Array | pa.ChunkedArray) -> NDArray[np.bool_]:
    """Arrow booleans as NumPy's, with null as False."""
    return np.asarray(flat(values).fill_null(False).to_numpy(zero_copy_only=False))


def positions_in(values: pa.Array | pa.ChunkedArray, among: pa.Array | pa.ChunkedArray) -> NDArray[np.int64]:
    """Where each value first occurs in `among`, or -1."""
    found = pc.index_in(values, flat(among), skip_nulls=True).fill_null(-1)
    return np.array(flat(found).to_numpy(), np.int64)
