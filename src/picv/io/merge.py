"""Several filesets as one: chromosomes side by side, cohorts stacked with their alleles aligned, or both."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from picv import limits
from picv.errors import InputError, some
from picv.io.genotypes import (
    MISSING_DOSE,
    Calls,
    Genotypes,
    Rows,
    both_ids,
    chromosome_names,
    flat,
    other_strand,
    positions_in,
    within_limits,
)

_UNKNOWN = ("0", ".", "-9")  # the allele that a monomorphic variant lacks


@dataclass(frozen=True)
class _Part:
    calls: Calls
    samples: Rows  # where each of its samples lies in the whole
    variants: Rows  # the whole's variants that it holds, sorted
    rows: Rows  # their rows in it
    swapped: NDArray[np.bool_]

    def find(self, variants: Rows) -> tuple[Rows, Rows]:
        """Which of `variants` it holds, and where in its own arrays."""
        index = np.minimum(np.searchsorted(self.variants, variants), len(self.variants) - 1)
        held = np.flatnonzero(self.variants[index] == variants)
        return held, index[held]


@dataclass(frozen=True)
class MergedCalls:
    parts: list[_Part]
    samples: int

    def read(self, variants: Rows, samples: Rows | None = None) -> NDArray[np.int8]:
        column = np.arange(self.samples)
        if samples is not None:
            column[:], column[samples] = -1, np.arange(len(samples))
        doses = np.full((len(variants), self.samples if samples is None else len(samples)), MISSING_DOSE, np.int8)
        for part in self.parts:
            (held, index), targets = part.find(variants), column[part.samples]
            if len(held) and len(own := np.flatnonzero(targets >= 0)):
                block, swapped, targets = part.calls.read(part.rows[index], own), part.swapped[index], targets[own]
                block[swapped] = np.where(block[swapped] < 0, MISSING_DOSE, 2 - block[swapped])
                if (np.diff(targets) == 1).all():
                    doses[held, targets[0] : targets[-1] + 1] = block
                else:
                    doses[np.ix_(held, targets)] = block
        return doses


def _number(keys: list[pa.Array]) -> tuple[list[Rows], Rows]:
    """Number the distinct keys of several lists. Also gives where each first occurs in their concatenation."""
    numbers = pa.concat_arrays(keys).dictionary_encode().indices.to_numpy().astype(np.int64)
    return np.split(numbers, np.cumsum([len(part) for part in keys])[:-1]), np.unique(numbers, return_index=True)[1]


def _variant_keys(parts: list[Genotypes]) -> list[pa.Array]:
    """Chromosome and ID. An ID that is repeated or blank anywhere also takes the position and alleles."""
    keys = [both_ids(chromosome_names(part.variants["chrom"]), part.variants["id"]) for part in parts]
    vague = pa.concat_arrays([key.filter(positions_in(key, key) != np.arange(len(key))) for key in keys])
    for index, (part, key) in enumerate(zip(parts, keys, strict=True)):
        table = part.variants
        if pc.any(unclear := pc.or_(pc.is_in(key, vague), flat(pc.equal(table["id"], ".")))).as_py():
            alleles = [pick(table["allele1"], table["allele2"]) for pick in (pc.min_element_wise, pc.max_element_wise)]
            key = pc.if_else(unclear, both_ids(both_ids(key, table["pos"].cast(pa.string())), both_ids(*alleles)), key)
            again = positions_in(key, key) != np.arange(len(key))  # the very same variant twice stays two
            keys[index] = pc.if_else(again, both_ids(key, pa.array(np.arange(len(key)).astype(str))), key)
    return keys


def _number_variants(parts: list[Genotypes]) -> tuple[list[Rows], Rows]:
    """See `_number`. Filesets that have no chromosome in common need no comparing."""
    chromosomes = [
        name for part in parts for name in set(chromosome_names(pc.unique(part.variants["chrom"])).to_pylist())
    ]
    if len(set(chromosomes)) < len(chromosomes):
        return _number(_variant_keys(parts))
    ends = np.cumsum([len(part.variants) for part in parts])
    rows = np.arange(ends[-1])
    return np.split(rows, ends[:-1]), rows


def _align(ours: tuple[str, ...], theirs: tuple[str, ...]) -> tuple[tuple[str, ...], bool, bool] | None:
    """Our alleles with any gap filled, whether theirs are swapped, and whether on the other strand."""
    ours, theirs = (tuple("0" if allele in _UNKNOWN else allele.upper() for allele in pair) for pair in (ours, theirs))
    for strand in (False, True):
        letters = tuple(map(other_strand, theirs)) if strand else theirs
        for swapped, pair in ((False, letters), (True, letters[::-1])):
            filled = tuple(b if a == "0" else a for a, b in zip(ours, pair, strict=True))
            if all(b in ("0", a) for a, b in zip(filled, pair, strict=True)) and (
                filled[0] != filled[1] or filled[0] == "0"
            ):
                return filled, swapped, strand
    return None


def _align_part(
    alleles: NDArray[np.object_], rows: Rows, part: Genotypes, mismatch: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Which of a part's variants are swapped. Updates the whole's `alleles` and `mismatch`."""
    theirs = np.column_stack([part.variants[name].to_numpy() for name in ("allele1", "allele2")])
    swapped, flipped = np.zeros(len(rows), bool), np.zeros(len(rows), bool)
    known: dict[tuple[str, ...], tuple[tuple[str, ...], bool, bool] | None] = {}
    for index in np.flatnonzero((alleles[rows] != theirs).any(1)):
        case = (*alleles[rows[index]], *theirs[index])
        if (found := known[case] if case in known else known.setdefault(case, _align(case[:2], case[2:]))) is None:
            mismatch[rows[index]] = True
        else:
            alleles[rows[index]], swapped[index], flipped[index] = found
    if flipped.any():  # the strands differ somewhere, and an A/T or C/G SNP cannot show whether they do there
        mismatch[rows[np.isin(theirs[:, 0] + theirs[:, 1], ["AT", "TA", "CG", "GC"])]] = True
    return swapped


def _merge_samples(parts: list[Genotypes]) -> tuple[list[Rows], pa.Table]:
    numbers, first = _number([both_ids(part.samples["fid"], part.samples["iid"]) for part in parts])
    limits.check(len(first), limits.SAMPLES, "Samples", "Split the cohort.")
    table = pa.concat_tables(part.samples for part in parts).take(first)
    for part, rows in zip(parts, numbers, strict=True):
        if len(np.unique(rows)) < len(rows):
            raise InputError(f"{part.name} lists the same sample twice. Remove or rename one.")
        for name in ("sex", "phenotype"):
            ours, theirs = flat(table[name]).take(rows), flat(part.samples[name])
            coded = [positions_in(values, pa.array(["1", "2"])) for values in (ours, theirs)]
            if (clash := coded[0] + coded[1] == 1).any():
                raise InputError(
                    f"{part.name} and an earlier fileset give {some(part.samples['iid'].filter(clash), 3)} a different {name}. "
                    "If they are different people, give them different IDs."
                )
    return numbers, table.combine_chunks()


def merge(parts: list[Genotypes], shared_controls: bool = False) -> Genotypes:
    """With `shared_controls`, cohorts may have a few samples in common, as consent groups do their HapMap controls."""
    if len(parts) == 1:
        return parts[0]
    within_limits((part.variants for part in parts), "The filesets")
    samples, people = _merge_samples(parts)
    variants, first = _number_variants(parts)
    for i, j in combinations(range(len(parts)), 2):
        twice = np.isin(variants[i], variants[j], kind="table").any() and np.isin(samples[i], samples[j], kind="table")
        if np.mean(twice) > 0.5 * shared_controls:
            raise InputError(
                f"{parts[i].name} and {parts[j].name} hold the same variants for the same IDs "
                f"({some(parts[i].samples['iid'].filter(twice), 3)}). If they are different people, give them different IDs; "
                "otherwise name only one of the filesets."
            )
    table = pa.concat_tables(part.variants for part in parts).take(first).combine_chunks()
    alleles = np.column_stack([table[name].to_numpy() for name in ("allele1", "allele2")])
    unusable = {"allele_mismatch": np.zeros(len(table), bool)}
    covered, merged = np.zeros(len(table), np.int64), []
    for part, own_samples, rows in zip(parts, samples, variants, strict=True):
        swapped, order = np.zeros(len(rows), bool), np.argsort(rows, kind="stable")
        if covered[rows].any():
            swapped = _align_part(alleles, rows, part, unusable["allele_mismatch"])
        merged.append(_Part(part.calls, own_samples, rows[order], order, swapped[order]))
        covered[rows] += len(own_samples)
        for reason, marked in part.unusable.items():
            unusable.setdefault(reason, np.zeros(len(table), bool))[rows[marked]] = True
    table = (
        table.select(range(3))
        .append_column("allele1", pa.array(alleles[:, 0]))
        .append_column("allele2", pa.array(alleles[:, 1]))
    )

    def quality(rows: Rows) -> NDArray[np.float64]:
        worst = np.full(len(rows), np.inf)
        for part, placed in zip(parts, merged, strict=True):
            held, index = placed.find(rows)
            if part.quality and len(held):
                worst[held] = np.minimum(worst[held], part.quality(placed.rows[index]))
        return worst

    return Genotypes(
        MergedCalls(merged, len(people)),
        table,
        people,
        f"{parts[0].name} and {len(parts) - 1} more",
        [file for part in parts for file in part.files],
        unusable=unusable,
        partial=covered < len(people),
        quality=quality if any(part.quality for part in parts) else None,
    )
