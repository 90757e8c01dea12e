"""Time the whole `picv screen` command beside its peers, and check samples of its rows.

    python benchmarks/speed.py FOLDER [NAME ...]

FOLDER holds the simulated cohorts and the outputs (about 6 GB). Needs plink2 and plink1.9 on the PATH.
NAME picks parts: listed, all_pairs, validation, few, samples, long, first_run, untuned.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Cohort, Timing, clock, show, timed

import picv

NO_CV = ("--cv-repeats", 0)


def adjusted(cohort: Cohort, model: str = "additive", pairs: str = ".pairs", covar: str = ".covar") -> list[object]:
    return ["--covar", cohort.file(covar), "--pairs", cohort.file(pairs), "--model", model]


def report(work: str, ours: Timing, peer: str, result: str, target: str, error: float | None) -> None:
    show(
        work,
        f"{ours.seconds:.1f} s, {ours.gigabytes:.2f} GB",
        peer,
        f"**{result}**",
        target,
        "" if error is None else f"{error:.0%}",
    )


def main_cohort(folder: Path) -> Cohort:
    return Cohort.make(folder, 5000, 20_000, 1_000_000)


def listed(folder: Path) -> None:
    cohort = main_cohort(folder)
    rate = cohort.variants / np.median([cohort.plink2().seconds for _ in range(3)])
    for model, target in (("additive", "20 times (goal 40)"), ("genotypic", "10 times")):
        ours = cohort.screen(*adjusted(cohort, model), *NO_CV, repeats=3)
        work = f"1,000,000 listed pairs, 5,000 samples, 10 covariate columns, {model}"
        report(
            work,
            ours,
            f"PLINK 2, {rate:,.0f} pairs/s",
            f"{1e6 / ours.seconds / rate:.1f} times",
            target,
            cohort.worst_error(),
        )


def all_pairs(folder: Path) -> None:
    cohort = Cohort.make(folder, 5000, 2000, 100)
    peer = timed("plink1.9", "--bfile", cohort.prefix, "--epistasis", "--threads", 2, "--out", cohort.file("-plink"))
    ours = cohort.screen("--all-pairs", "--model", "additive", *NO_CV, repeats=3)
    ratio = f"{peer.seconds / ours.seconds:.1f} times"
    report(
        "All pairs of 2,000 variants, no covariates",
        ours,
        f"PLINK 1.9, {peer.seconds:.0f} s",
        ratio,
        "5 times",
        cohort.worst_error(None),
    )


def validation(folder: Path) -> None:
    cohort = Cohort.make(folder, 5000, 2000, 100)
    peer = timed(
        sys.executable, Path(__file__).with_name("statsmodels_loop.py"), cohort.prefix, 2000, cohort.file(".pairs")
    )
    ours = cohort.screen(*adjusted(cohort, "genotypic"), repeats=3)
    ratio = f"{peer.seconds / ours.seconds:.1f} times"
    report(
        "100 pairs x 100 PICV and 100 random splits",
        ours,
        f"statsmodels, {peer.seconds:.0f} s",
        ratio,
        "25 times",
        cohort.worst_error(),
    )


def few(folder: Path) -> None:
    cohort = Cohort.make(folder, 2000, 1_000_000, 100)
    partners = pd.read_csv(cohort.file(".pairs"), sep="\t").snp2[:30]
    peer = sum(cohort.plink2("--snps", f"rs1000,{snp}").seconds for snp in partners)
    ours = cohort.screen(*adjusted(cohort), *NO_CV, repeats=3)
    ratio = f"{peer / ours.seconds:.1f} times"
    report(
        "100 pairs out of 1,000,000 variants",
        ours,
        f"30 PLINK 2 calls, {peer:.1f} s",
        ratio,
        "no slower",
        cohort.worst_error(),
    )


def samples(folder: Path) -> None:
    cohort = Cohort.make(folder, 500_000, 2000, 2000)
    rate = cohort.variants / cohort.plink2().seconds
    ours = cohort.screen(*adjusted(cohort), *NO_CV, repeats=3)
    ratio = f"{2000 / ours.seconds / rate:.1f} times"
    report(
        "500,000 samples, 2,000 pairs",
        ours,
        f"PLINK 2, {rate:,.0f} pairs/s",
        ratio,
        "5 times, under 2 GB",
        cohort.worst_error(each=2),
    )


def long(folder: Path) -> None:
    short, cohort = main_cohort(folder), Cohort.make(folder, 5000, 20_000, 10_000_000)
    tenth, ours = (each.screen(*adjusted(each), *NO_CV) for each in (short, cohort))
    ratio = f"{ours.seconds / tenth.seconds:.1f} times as long"
    report(
        "10,000,000 listed pairs",
        ours,
        f"a tenth of them, {tenth.seconds:.1f} s",
        ratio,
        "in proportion, under 1 GB",
        cohort.worst_error(),
    )


def first_run(folder: Path) -> None:
    cohort = Cohort.make(folder, 300, 2000, 100)  # small enough to need every kernel
    with tempfile.TemporaryDirectory() as empty:
        cold, warm = (cohort.screen(*adjusted(cohort), PICV_CACHE_DIR=empty) for _ in range(2))
    said = "says so" if "Compiling" in cold.messages else "silent"
    report(
        "First run",
        cold,
        f"the second, {warm.seconds:.1f} s",
        f"{cold.seconds - warm.seconds:.0f} s compiling; {said}",
        "under 30 s",
        None,
    )


def _extra_files(cohort: Cohort) -> None:
    table = pd.read_csv(cohort.file(".numeric.covar"), sep="\t")
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(table), 30)).round(5)).add_prefix("extra")
    table.join(noise).to_csv(cohort.file(".wide.covar"), sep="\t", index=False)
    names = np.array([f"rs{1000 + index}" for index in range(cohort.variants)])
    lists = {
        ".disjoint": np.random.default_rng(0).permutation(names).reshape(-1, 2),
        ".star": [(names[0], name) for name in names[1:]],
    }
    for suffix, pairs in lists.items():
        pd.DataFrame(pairs, columns=["snp1", "snp2"]).to_csv(cohort.file(suffix), sep="\t", index=False)


def untuned(folder: Path) -> None:
    print()
    show("Change", "Pairs", "PLINK 2, pairs/s", "Command, times", "API, times", "Worst error")
    show(*["---"] * 6)
    cases = {
        "300 samples": {"samples": 300},
        "40 covariate columns": {"covar": ".wide.covar"},
        "5% cases": {"make": ("--cases", 0.05)},
        "5% missing calls": {"make": ("--missing", 0.05)},
        "MAF from 0.01": {"make": ("--min-maf", 0.01)},
        "No SNP twice": {"pairs": ".disjoint"},
        "One SNP against all": {"pairs": ".star"},
        "Dominant": {"model": "dominant"},
        "Recessive": {"model": "recessive"},
        "Covariate interactions": {"interactions": True},
    }
    for name, case in cases.items():
        cohort = Cohort.make(folder, case.get("samples", 5000), 20_000, 100_000, "--seed", 2, *case.get("make", ()))
        _extra_files(cohort)
        model, pairs, covar = (
            case.get("model", "additive"),
            case.get("pairs", ".pairs"),
            case.get("covar", ".numeric.covar"),
        )
        crossed = case.get("interactions", False)
        rate = cohort.variants / cohort.plink2(covar=covar, model=case.get("model", ""), every_term=crossed).seconds
        count = len(pd.read_csv(cohort.file(pairs)))
        command = cohort.screen(
            *adjusted(cohort, model, pairs, covar), *NO_CV, *["--covar-interactions"] * crossed
        ).seconds
        inputs = {"bfile": cohort.prefix, "covar": cohort.file(covar), "model": model, "covar_interactions": crossed}
        picv.screen(**inputs, pairs=[("rs1000", "rs1001")], cv_repeats=0)  # loads the kernels
        api = clock(lambda: picv.screen(**inputs, pairs=cohort.file(pairs), cv_repeats=0, threads=2).pairs)  # noqa: B023
        error = cohort.worst_error(covar, modifiers=crossed)
        show(
            name,
            f"{count:,}",
            f"{rate:,.0f}",
            f"{count / command / rate:.1f}",
            f"{count / api / rate:.1f}",
            f"{error:.0%}",
        )


PARTS = {part.__name__: part for part in (listed, all_pairs, validation, few, samples, long, first_run, untuned)}

if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PARTS):
        sys.exit(__doc__)
    folder = Path(sys.argv[1]).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    warm_up = Cohort.make(folder, 300, 2000, 100)
    warm_up.screen(*adjusted(warm_up))
    show("Work", "picv", "Peer", "Result", "Target", "Worst error")
    show(*["---"] * 6)
    for name in sys.argv[2:] or PARTS:
        PARTS[name](folder)
