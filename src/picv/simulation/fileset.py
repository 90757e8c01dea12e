"""Simulated people's genotypes, and their PLINK filesets."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from picv.io.bed import BY_VARIANT, encode
from picv.io.genotypes import MISSING_DOSE

_SLAB_CALLS = 1 << 18
_DRIFT = 0.03  # the SD over noise SNPs of the change in frequency per SD of ancestry


def variant_table(count: int) -> pd.DataFrame:
    """The two causal SNPs, `v1` and `v2`, and noise, spread over 22 chromosomes."""
    index = np.arange(count)
    chrom = np.sort(index % 22) + 1
    position = 1_000_000 + 2_000 * (index - np.searchsorted(chrom, chrom))
    causal = [0, count // 2]
    number = np.empty(count, int)
    number[causal] = 1, 2
    number[np.delete(index, causal)] = np.arange(3, count + 1)
    return pd.DataFrame(
        {"chrom": chrom, "id": [f"v{k}" for k in number], "cm": 0, "pos": position, "allele1": "A", "allele2": "G"}
    )


def draw_doses(
    people: pd.DataFrame, variants: int, ancestry: bool, missing: float, rng: np.random.Generator
) -> Iterator[NDArray[np.int8]]:
    """Slabs of (variants, samples). Noise SNPs have frequencies from 0.05 to 0.5, and are unlinked."""
    samples, step = len(people), max(1, _SLAB_CALLS // len(people))
    origin = people.ancestry.to_numpy(np.float32)
    for start in range(0, variants, step):
        count = min(step, variants - start)
        freq = rng.uniform(0.05, 0.5, (count, 1)).astype(np.float32)
        if ancestry:
            freq = freq + rng.normal(0, _DRIFT, freq.shape).astype(np.float32) * origin
        threshold = (freq.clip(0.001, 0.999) * 2**16).astype(np.uint16)
        draws = rng.bit_generator.random_raw((count, (samples + 1) // 2)).view(np.uint16)
        first, second = draws[:, :samples] < threshold, draws[:, samples : 2 * samples] < threshold
        doses = first.view(np.int8) + second.view(np.int8)
        for row, causal in ((0, "g1"), (variants // 2, "g2")):
            if start <= row < start + count:
                doses[row - start] = people[causal]
        # Shots at random, some at the same call, hit each call with the chance `missing`.
        doses.ravel()[rng.integers(doses.size, size=rng.poisson(-np.log1p(-missing) * doses.size))] = MISSING_DOSE
        yield doses


def write_filesets(
    filesets: Sequence[tuple[Sequence[Path], slice]],
    people: pd.DataFrame,
    variants: pd.DataFrame,
    slabs: Iterator[NDArray[np.int8]],
) -> None:
    """Each fileset is its .bed, .bim and .fam, and its share of `people`, who have `FID`, `IID`, `sex` and `phenotype`."""
    with ExitStack() as stack:
        beds = [(stack.enter_context(paths[0].open("wb")), share) for paths, share in filesets]
        for bed, _ in beds:
            bed.write(BY_VARIANT)
        for slab in slabs:
            for bed, share in beds:
                bed.write(encode(slab[:, share]))
    rows = people.assign(father=0, mother=0)[["FID", "IID", "father", "mother", "sex", "phenotype"]]
    for (_, bim, fam), share in filesets:
        variants.to_csv(bim, sep="\t", header=False, index=False, lineterminator="\n")
        rows[share].to_csv(fam, sep=" ", header=False, index=False, lineterminator="\n")
