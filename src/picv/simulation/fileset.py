"""Write simulated people's genotypes as a PLINK fileset."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from picv.io.genotypes import MISSING_DOSE

_SLAB_CALLS = 1 << 20
_DRIFT = 0.03  # the SD over noise SNPs of the change in frequency per SD of ancestry


def variant_table(count: int) -> pd.DataFrame:
    """The two causal SNPs, `v1` and `v2`, then noise, spread over 22 chromosomes."""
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
    people: pd.DataFrame, variants: pd.DataFrame, ancestry: bool, missing: float, rng: np.random.Generator
) -> Iterator[NDArray[np.int8]]:
    """Slabs of (variants, samples). Noise SNPs have frequencies from 0.05 to 0.5, and are unlinked."""
    samples, step = len(people), max(1, _SLAB_CALLS // len(people))
    origin = people.ancestry.to_numpy(np.float32)
    for start in range(0, len(variants), step):
        ids = variants.id[start : start + step].to_numpy()
        freq = rng.uniform(0.05, 0.5, (len(ids), 1)).astype(np.float32)
        if ancestry:
            freq = freq + rng.normal(0, _DRIFT, freq.shape).astype(np.float32) * origin
        threshold = (freq.clip(0.001, 0.999) * 2**16).astype(np.uint16)
        draws = rng.bit_generator.random_raw((len(ids), (samples + 1) // 2)).view(np.uint16)
        doses = (draws[:, :samples] < threshold).view(np.int8) + (draws[:, samples : 2 * samples] < threshold).view(
            np.int8
        )
        doses[ids == "v1"], doses[ids == "v2"] = people.g1, people.g2
        doses.flat[rng.choice(doses.size, rng.binomial(doses.size, missing), replace=False)] = MISSING_DOSE
        yield doses


def write_fileset(
    bed: Path, bim: Path, fam: Path, people: pd.DataFrame, variants: pd.DataFrame, slabs: Iterator[NDArray[np.int8]]
) -> None:
    """`people` has `FID`, `IID`, `sex` and `phenotype`."""
    from bed_reader import create_bed

    with create_bed(bed, len(people), len(variants), fam_location=fam, bim_location=bim, num_threads=1) as writer:
        for slab in slabs:
            for doses in slab:
                writer.write(doses)
    variants.to_csv(bim, sep="\t", header=False, index=False, lineterminator="\n")
    rows = people.assign(father=0, mother=0)[["FID", "IID", "father", "mother", "sex", "phenotype"]]
    rows.to_csv(fam, sep=" ", header=False, index=False, lineterminator="\n")
