"""Stand-ins for SNPs that a cohort lacks, found by their correlation in a reference panel."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from picv import options
from picv.analysis.alleles import MISMATCH, Alleles, align
from picv.analysis.follow_up import NEARBY
from picv.analysis.matching import other_build
from picv.cohort.lookup import NOT_FOUND, match_positions, parse_position
from picv.cohort.panel import Panel
from picv.cohort.reader import slabs
from picv.cohort.sources import read_filesets
from picv.errors import InputError, require, some
from picv.io.filesets import BED, find_filesets
from picv.io.genotypes import Genotypes, chromosome_name, flat, positions_in


@dataclass(frozen=True)
class Proxy:
    row: int  # among the cohort's variants
    r: float  # in the reference, between the doses of the two effect alleles below
    target: Alleles  # the missing SNP, as the reference has it
    own: Alleles  # and the proxy


def read_reference(ld_ref: Any) -> Genotypes:
    names = options.several(ld_ref)

    def is_bed(name: Any) -> bool:
        try:
            return find_filesets(name, BED)[0][0].path.exists()
        except InputError:
            return False

    try:
        return read_filesets([name for name in names if is_bed(name)], [name for name in names if not is_bed(name)])
    except InputError as error:
        raise InputError(f"--ld-ref takes a .bed or .pgen fileset: {error}") from None


def _correlations(target: NDArray[np.int8], others: NDArray[np.int8]) -> NDArray[np.float64]:
    """Pearson's r of one variant's doses with each of (variants, samples), over the samples called at both."""
    x, others = target[target >= 0].astype(float), others[:, target >= 0]
    called = others >= 0
    y = (others * called).astype(float)
    (n, sx, sxx), sy = (called @ np.column_stack([np.ones(len(x)), x, x * x])).T, y.sum(1)
    with np.errstate(divide="ignore", invalid="ignore"):
        r = (n * (y @ x) - sx * sy) / np.sqrt((n * sxx - sx * sx) * (n * (y * y).sum(1) - sy * sy))
    return np.where((2 * n >= len(x)) & np.isfinite(r), r, 0).clip(-1, 1)


def _alleles(genotypes: Genotypes, row: int, with_frequency: bool = True) -> Alleles:
    doses = genotypes.calls.read(np.array([row] * with_frequency, np.int64))
    freq = doses[doses >= 0].mean() / 2 if (doses >= 0).any() else np.nan
    return Alleles(genotypes.variants["allele1"][row].as_py(), genotypes.variants["allele2"][row].as_py(), float(freq))


class ProxyFinder:
    def __init__(self, panel: Panel, reference: Genotypes, least_r2: float) -> None:
        self.panel, self.reference, self.least_r2 = panel, Panel.unfiltered(reference), least_r2
        ours = panel.genotypes.variants
        sample = np.unique(np.linspace(0, len(ours) - 1, 20_000).astype(np.int64))
        shared = self.reference.lookup.find(flat(ours["id"].take(sample))).rows
        positions = flat(reference.variants["pos"].take(shared[shared >= 0])).fill_null(0).to_numpy()
        self.other_build = other_build(ours, sample[shared >= 0], positions)

    def _in_cohort(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        """The cohort's usable variant for each of the reference's `rows`, or a negative number."""
        theirs = self.reference.genotypes.variants.take(rows)
        found = self.panel.lookup.find(flat(theirs["id"])).rows
        if self.other_build:
            found[positions_in(theirs["id"], self.panel.lookup.ids) < 0] = NOT_FOUND
        else:
            places = [
                (chromosome_name(row["chrom"]), row["pos"], {row["allele1"].upper(), row["allele2"].upper()})
                for row in theirs.filter(found < 0).to_pylist()
            ]
            found[found < 0] = match_positions(places, self.panel.genotypes.variants)
        return self.panel.checked(found)

    def _best(self, target: int, near: NDArray[np.int64], own: NDArray[np.int64]) -> Proxy | None:
        reference = self.reference.genotypes
        doses, r = reference.calls.read(np.array([target]))[0], np.zeros(len(near))
        for slab in slabs(len(near), len(doses)):
            r[slab] = _correlations(doses, reference.calls.read(near[slab]))
        places = flat(reference.variants["pos"].take(np.append(near, target))).to_numpy()
        for index in np.lexsort([np.abs(places[:-1] - places[-1]), -(r**2).round(9)]):
            if round(r[index] ** 2, 9) < self.least_r2:
                break
            proxy = _alleles(reference, near[index])
            if align(proxy, _alleles(self.panel.genotypes, own[index], False)) != MISMATCH:
                return Proxy(int(own[index]), float(r[index]), _alleles(reference, target), proxy)
        return None

    def find(self, names: pa.Array) -> list[Proxy | str]:
        """For each name its best proxy, the nearest among equals, or else why it has none."""
        unnamed = names.filter(positions_in(names, self.reference.lookup.ids) < 0).to_pylist()
        placed = [name for name in unnamed if parse_position(name)]
        require(
            not (placed and self.other_build),
            f"--ld-ref is of another genome build than the cohort, and {some(placed, 3)} can be found only by position. "
            "Give IDs, or a reference in the cohort's build.",
        )
        targets = self.reference.checked(self.reference.lookup.find(names).rows)
        windows = {int(row): np.sort(self.reference.lookup.near(row, NEARBY)) for row in targets if row >= 0}
        near = np.unique(np.concatenate([np.zeros(0, np.int64), *windows.values()]))
        own = np.where(self.reference.passes(near), self._in_cohort(near), NOT_FOUND)
        found: list[Proxy | str] = []
        for row in targets:
            places = np.searchsorted(near, windows.get(row, near[:0]))
            places = places[own[places] >= 0]
            lacking = f"no variant within {NEARBY // 1000} kb has r2 of {self.least_r2:g} with it in --ld-ref"
            found.append("it is not in --ld-ref" if row < 0 else self._best(row, near[places], own[places]) or lacking)
        return found
