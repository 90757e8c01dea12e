"""Filters that look at the genotypes: call rates, allele frequencies and Hardy-Weinberg proportions."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from picv.cohort.reader import slabs
from picv.io.genotypes import Genotypes, Rows, chromosome_names, true_where

_SLACK = 1e-12  # so that a share equal to its limit passes, as in PLINK


def on_chromosome(genotypes: Genotypes, variants: Rows, pattern: str) -> NDArray[np.bool_]:
    return true_where(pc.match_substring_regex(chromosome_names(genotypes.variants["chrom"].take(variants)), pattern))


def missing_share(genotypes: Genotypes, samples: Rows, male: NDArray[np.bool_]) -> NDArray[np.float64]:
    """The share of each sample's calls that is missing. Y counts for males only."""
    variants = np.arange(len(genotypes.variants))
    on_y = on_chromosome(genotypes, variants, "^Y$")
    missing = np.zeros(len(samples), np.int64)
    for slab in slabs(len(variants), len(samples)):
        absent = genotypes.calls.read(variants[slab], samples) < 0
        absent[on_y[slab]] &= male
        missing += absent.sum(0, dtype=np.int32)
    return missing / np.maximum(len(variants) - on_y.sum() * ~male, 1)


def _tally(doses: NDArray[np.int8]) -> NDArray[np.int64]:
    return np.column_stack([np.count_nonzero(doses == dose, axis=1) for dose in range(3)])


@dataclass(frozen=True)
class VariantFilter:
    """Judges variants when they are asked for, so a short list never reads a whole chip."""

    genotypes: Genotypes
    samples: Rows
    control: NDArray[np.bool_]
    male: NDArray[np.bool_]
    maf: float | None = None
    geno: float | None = None
    hwe: float | None = None
    min_info: float | None = None

    def passes(self, variants: Rows) -> NDArray[np.bool_]:
        """PLINK also marks a variant as excluded by a negative position."""
        passed = ~true_where(pc.less(self.genotypes.variants["pos"].take(variants), 0))
        for slab in slabs(len(variants), len(self.genotypes.samples)):
            if self.min_info and self.genotypes.quality:
                passed[slab] &= self.genotypes.quality(variants[slab]) >= self.min_info
            if (self.maf, self.geno, self.hwe) != (None, None, None):
                passed[slab] &= self._judge(variants[slab])
        return passed

    def _judge(self, variants: Rows) -> NDArray[np.bool_]:
        doses = self.genotypes.calls.read(variants, self.samples)
        on_x, on_y, on_mt = (on_chromosome(self.genotypes, variants, f"^{name}$") for name in ("X", "Y", "MT"))
        counts, males = _tally(doses), np.zeros((len(doses), 3), np.int64)
        males[on_x | on_y] = _tally(doses[on_x | on_y][:, self.male])
        counts[on_y] = males[on_y]
        passed = np.ones(len(doses), bool)
        if self.geno is not None:
            passed &= counts.sum(1) >= (1 - self.geno - _SLACK) * np.where(on_y, self.male.sum(), len(self.samples))
        if self.maf is not None:
            weighted = counts - males * [0.5, 1, 0.5]  # a male has one copy, and cannot be a heterozygote
            minor = weighted[:, 1] / 2 + weighted[:, ::2].min(1)
            passed &= minor >= (self.maf - _SLACK) * weighted.sum(1)
        if self.hwe is not None:
            from picv.stats.hardy_weinberg import hardy_weinberg_p

            controls = _tally(doses[:, self.control])
            controls[on_x] = _tally(doses[on_x][:, self.control & ~self.male])
            passed &= (hardy_weinberg_p(controls) >= self.hwe) | on_y | on_mt
        return passed
