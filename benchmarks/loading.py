"""Time principal components beside PLINK 2, and the reading of a wide table and a long .bim.

python benchmarks/loading.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Cohort, clock, show, timed

import picv
from picv.io.plink import read_bim
from picv.io.text import InputFile


def components(folder: Path) -> None:
    cohort = Cohort.make(folder, 5000, 100_000, 100)
    plink = ["plink2", "--bfile", cohort.prefix, "--threads", 2, "--out", cohort.file("-plink")]
    peer = timed(*plink, "--maf", 0.05, "--indep-pairwise", 100, 1, 0.2).seconds
    peer += timed(*plink, "--extract", cohort.file("-plink.prune.in"), "--pca", 6, OPENBLAS_NUM_THREADS="2").seconds
    ours = cohort.screen("--pcs", 6, "--pairs", cohort.file(".pairs"), "--cv-repeats", 0)
    show(
        "A screen with `--pcs 6`, 5,000 samples, 100,000 variants",
        f"{ours.seconds:.1f} s, {ours.gigabytes:.2f} GB",
        f"PLINK 2's pruning and `--pca`, {peer:.0f} s: **{peer / ours.seconds:.1f} times**",
    )


def tables(folder: Path) -> None:
    cohort = Cohort.make(folder, 10_000, 100, 100)
    people = pd.read_csv(cohort.file(".pheno"), sep="\t")
    traits = pd.DataFrame(np.random.default_rng(0).normal(size=(len(people), 2000)).round(3)).add_prefix("trait")
    people.join(traits).to_csv(cohort.file(".wide"), sep="\t", index=False)
    options = {"bfile": cohort.prefix, "pheno": cohort.file(".wide"), "pheno_name": "status", "covar_name": "trait7"}
    show("A table of 10,000 subjects and 2,000 columns", f"{clock(picv.load_cohort, **options):.1f} s", "")
    bim = InputFile(Cohort.make(folder, 2000, 1_000_000, 100).file(".bim"))
    show("A .bim of 1,000,000 lines", f"{clock(read_bim, bim):.2f} s", "")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1]).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    show("Work", "picv", "Peer")
    show(*["---"] * 3)
    components(folder)
    tables(folder)
