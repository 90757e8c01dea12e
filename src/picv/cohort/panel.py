"""A cohort's variants: how to find them, and which may be tested."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from picv.cohort.lookup import AMBIGUOUS, NOT_FOUND, Lookup
from picv.cohort.quality import VariantFilter
from picv.io.genotypes import Genotypes, Rows

# Why a name has no variant to test, and the number that stands in place of its row.
ABSENT = {"not_found": NOT_FOUND, "ambiguous_id": AMBIGUOUS, "filtered": -3, "allele_mismatch": -4, "multiallelic": -5}


@dataclass(frozen=True)
class Panel:
    genotypes: Genotypes
    filter: VariantFilter

    @classmethod
    def unfiltered(cls, genotypes: Genotypes) -> Panel:
        everyone = np.arange(len(genotypes.samples))
        return cls(genotypes, VariantFilter(genotypes, everyone, everyone < 0, everyone < 0))

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.genotypes.variants)

    def checked(self, rows: Rows) -> Rows:
        """`rows`, with the number of `ABSENT` in place of each variant that cannot be tested."""
        rows = rows.copy()
        for reason, marked in self.genotypes.unusable.items():
            rows[(rows >= 0) & marked[np.maximum(rows, 0)]] = ABSENT[reason]
        found = np.flatnonzero(rows >= 0)
        found = found[np.argsort(rows[found])]  # so that the file is read in order
        rows[found[~self.filter.passes(rows[found])]] = ABSENT["filtered"]
        return rows

    def passes(self, rows: Rows) -> NDArray[np.bool_]:
        return self.checked(rows) >= 0
