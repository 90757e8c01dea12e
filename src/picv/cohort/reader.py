"""Genotypes of the analysed samples, as the models count them."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from picv.io.genotypes import MISSING_DOSE, Calls

_SLAB_CALLS = 1 << 22


def slabs(variants: int, samples: int) -> list[slice]:
    """Runs of variants that are small enough to read at once."""
    step = max(1, _SLAB_CALLS // max(samples, 1))
    return [slice(start, min(start + step, variants)) for start in range(0, variants, step)]


@dataclass(frozen=True)
class Pair:
    """Two variants in the samples that their test uses."""

    ids: tuple[str, str]
    samples: NDArray[np.int64]  # among the analysed
    cell: NDArray[np.int64]
    on_x: bool

    def digest(self) -> str:
        return hashlib.sha256(self.samples.tobytes() + self.cell.tobytes()).hexdigest()


@dataclass(frozen=True)
class Reader:
    """Reads a chosen set of variants, numbered from 0. It pickles as lightly as its `calls`."""

    calls: Calls
    variants: NDArray[np.int64]  # their rows in the source
    on_x: NDArray[np.bool_]
    genotyped: int  # samples in the source
    kept: NDArray[np.int64]
    male: NDArray[np.bool_]  # of the kept samples

    def read(self, chosen: NDArray[np.int64] | slice) -> NDArray[np.int8]:
        """(variants, samples) copies of allele 1. On X a male counts 0 or 2, so a heterozygote is missing."""
        doses = self.calls.read(self.variants[chosen], self.kept if len(self.kept) < self.genotyped else None)
        for row in np.flatnonzero(self.on_x[chosen]):
            doses[row, self.male & (doses[row] == 1)] = MISSING_DOSE
        return np.ascontiguousarray(doses)

    def read_minor(self, chosen: NDArray[np.int64] | slice) -> NDArray[np.int8]:
        """The same, counting each variant's effect allele: the minor one, or allele 1 in a tie."""
        doses = self.read(chosen)
        major = (doses == 2).sum(1) > (doses == 0).sum(1)
        doses[major] = np.where(doses[major] < 0, MISSING_DOSE, 2 - doses[major])
        return doses
