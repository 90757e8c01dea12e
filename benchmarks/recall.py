"""How often each ranker keeps an interacting pair that a full scan finds, on simulated studies.

python benchmarks/recall.py [STUDIES]
"""

import sys

from harness import show

import picv

RANKERS = {
    "ReliefF": {"method": "relieff"},
    "SURF": {"method": "surf"},
    "MultiSURF": {},
    "MultiSURF with TuRF": {"turf": True},
    "r2VIM": {"method": "r2vim"},
}


def scan_finds(cohort: picv.Cohort, snps: int) -> bool:
    """A full scan tests the planted pair too, so it finds it exactly if this p passes Bonferroni over all pairs."""
    return picv.screen(cohort, [("v1", "v2")], cv_repeats=0).pairs.p[0] <= 0.05 / (snps * (snps - 1) / 2)


def main(studies: int) -> None:
    show("Heritability", "SNPs", "Found by a full scan", *RANKERS)
    show(*["---"] * (3 + len(RANKERS)))
    for heritability in (0.05, 0.2):
        for snps in (100, 1000, 10_000):
            settings = {"heritability": heritability, "prevalence": 0.3, "maf": 0.25, "snps": snps}
            cohorts = [picv.simulate(**settings, seed=seed).cohort for seed in range(studies)]
            found = [cohort for cohort in cohorts if scan_finds(cohort, snps)]
            kept = [
                sum(
                    {"v1", "v2"} <= set(picv.rank(cohort, top=20, holdout=0, **options).table.snp[:20])
                    for cohort in found
                )
                for options in RANKERS.values()
            ]
            show(heritability, f"{snps:,}", f"{len(found)} of {studies}", *kept)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10)
