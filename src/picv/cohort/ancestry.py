"""What the whole genome says of the samples: who is related, and their principal components."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from picv import limits
from picv.cohort.quality import VariantFilter, on_chromosome
from picv.cohort.reader import slabs
from picv.errors import require
from picv.io.genotypes import Rows, chromosome_names
from picv.parallel import Threads
from picv.progress import progress
from picv.stats import pca
from picv.stats.bits import to_mask, word_count
from picv.stats.jit import aligned, scratch
from picv.stats.kinship import kinship_rows

LEAST_MAF = 0.05
EXACT_SAMPLES = 15_000  # above this the relationship matrix would pass 1 GB, and components are found by iteration
KINSHIP_BYTES = 1 << 30  # the variants are thinned evenly to fit
_SLAB = 512  # variants: one vector of bits for each sample


def autosomal(usable: VariantFilter, option: str, most: int | None = None) -> Rows:
    """The autosomal variants that pass the filters and that every fileset has."""
    genotypes = usable.genotypes
    rows = np.arange(len(genotypes.variants))
    chosen = on_chromosome(genotypes, rows, r"^[1-9]\d*$")
    for marked in [*genotypes.unusable.values(), *([] if genotypes.partial is None else [genotypes.partial])]:
        chosen &= ~marked
    rows = rows[chosen]
    if most and len(rows) > most:
        rows = rows[np.arange(most) * len(rows) // most]
    rows = rows[usable.passes(rows)]
    require(len(rows), f"{option} needs autosomal variants, and the genotypes have none that pass the filters.")
    return rows


def related_pairs(
    usable: VariantFilter, samples: Rows, variants: Rows, cutoff: float, threads: Threads
) -> pd.DataFrame:
    """`first` and `second` (positions in `samples`) and `kinship`, for the pairs above `cutoff`."""
    limits.check(
        len(samples),
        limits.KINSHIP_SAMPLES,
        "Samples to compare for kinship",
        "Pass a list of unrelated people to --keep.",
    )
    planes = scratch((len(samples), 2, word_count(len(variants))), np.uint64)
    planes[:, 1] = ~to_mask(np.ones(len(variants), bool))  # padding counts as missing

    def pack(start: int) -> None:
        doses = np.ascontiguousarray(usable.genotypes.calls.read(variants[start : start + _SLAB], samples).T)
        words = slice(start // 64, (start + _SLAB) // 64)
        planes[:, 0, words] |= to_mask(doses > 0)
        planes[:, 1, words] |= to_mask(doses.view(np.uint8) > 1)

    threads.map(pack, range(0, len(variants), _SLAB))
    found: list[tuple[NDArray[np.int64], ...]] = []
    step = int(np.clip((1 << 19) // planes[0].nbytes, 4, 64))

    def compare(_: None, first: int) -> tuple[NDArray[np.int64], ...]:
        out = np.full((min(step, len(samples) - first), first + step), -np.inf)
        kinship_rows(planes, first, out)
        later, earlier = np.nonzero(out > cutoff)
        return earlier, first + later, out[later, earlier]

    with progress("Kinship", len(samples) ** 2 // 2, "pairs") as advance:

        def note(first: int, pairs: tuple[NDArray[np.int64], ...]) -> None:
            found.append(pairs)
            advance(first * step)
            limits.check(
                len(pairs[0]) // step,
                2000,
                "Relatives of one sample",
                "There are too few variants to judge kinship at this cutoff.",
            )

        threads.run(compare, None, range(0, len(samples), step), note)
    return pd.DataFrame(
        dict(zip(("first", "second", "kinship"), map(np.concatenate, zip(*found, strict=True)), strict=True))
    )


def components(usable: VariantFilter, samples: Rows, count: int, threads: Threads) -> tuple[NDArray[np.float64], Rows]:
    """(samples, count) principal components, and the common, pruned variants that they come from."""
    from threadpoolctl import threadpool_limits

    require(count < len(samples) / 2, f"--pcs {count} is too many for {len(samples):,} samples.")
    genotypes, candidates = usable.genotypes, autosomal(usable, "--pcs")
    chrom = pa.array(chromosome_names(genotypes.variants["chrom"].take(candidates))).cast(pa.int64()).to_numpy()
    order = np.lexsort([genotypes.variants["pos"].take(candidates).fill_null(0).to_numpy(), chrom])
    candidates, chrom = candidates[order], chrom[order]
    exact, used, gaps = len(samples) <= EXACT_SAMPLES, [], []

    def pruned() -> Iterator[NDArray[np.float32]]:
        pruner = pca.Pruner(len(samples))
        with progress("Principal components", len(candidates), "variants") as advance:
            for slab in slabs(len(candidates), len(samples) // 2):
                doses = genotypes.calls.read(candidates[slab], samples)
                called = np.count_nonzero(doses >= 0, axis=1)
                copies = np.maximum(doses, 0).sum(1, dtype=np.int32)
                common = np.flatnonzero(
                    (np.minimum(copies, 2 * called - copies) >= 2 * LEAST_MAF * called) & (called > 0)
                )
                values = pca.standardised(doses[common])
                kept = pruner.keeps(values, chrom[slab][common])
                used.append(candidates[slab][common[kept]])
                advance(len(doses))
                if exact and kept.any():
                    gaps.append(np.packbits(np.ascontiguousarray((doses[common[kept]] < 0).T), axis=1))
                    yield values[kept]
        require(
            sum(map(len, used)) > count,
            f"--pcs {count} needs more common autosomal variants than the {sum(map(len, used))} here.",
        )

    def missing() -> tuple[NDArray[np.uint64], int]:
        gaps.append(np.zeros((len(samples), -sum(part.shape[1] for part in gaps) % 64), np.uint8))
        return aligned(np.hstack(gaps).view(np.uint64)), sum(map(len, used))

    import scipy.linalg  # noqa: F401  (its BLAS must be loaded before its threads are set)

    with threadpool_limits(threads.threads):
        if exact:
            return pca.exact_components(pruned(), len(samples), count, missing), np.concatenate(used)
        list(pruned())
        variants = np.concatenate(used)

        def again() -> Iterator[NDArray[np.float32]]:
            return (
                pca.standardised(genotypes.calls.read(variants[slab], samples))
                for slab in slabs(len(variants), len(samples) // 8)
            )

        return pca.approximate_components(again, len(samples), count), variants
