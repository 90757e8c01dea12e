"""Time the commands other than `screen`, beside their peers where they have any.

    python benchmarks/methods.py FOLDER [NAME ...]

NAME picks parts: replicate, simulate, mbmdr, relief, wide, r2vim. `relief` needs the package fast-select,
and `r2vim` needs R with ranger.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Cohort, Timing, clock, show, timed
from harness import picv as command

import picv

RANGER = """
library(ranger); set.seed(1); d <- read.csv(commandArgs(TRUE)[1]); y <- factor(d$status); d$status <- NULL
ratio <- replicate(10, {
  importance <- ranger(x = d, y = y, num.trees = 500, mtry = floor(0.2 * ncol(d)), min.node.size = floor(0.05 * nrow(d)),
                       replace = FALSE, importance = "permutation", num.threads = 2)$variable.importance
  importance / abs(min(importance))
})
writeLines(names(which(apply(ratio, 1, min) >= 1)), commandArgs(TRUE)[2])
"""


def took(timing: Timing) -> str:
    return f"{timing.seconds:.1f} s, {timing.gigabytes:.2f} GB"


def run(name: str, cohort: Cohort, *options: object) -> Timing:
    return command(name, "--bfile", cohort.prefix, "--threads", 2, "--out", cohort.file(f"-{name}"), *options)


def replicate(folder: Path) -> None:
    cohort = Cohort.make(folder, 5000, 2000, 101)
    claims = pd.read_csv(cohort.file(".pairs"), sep="\t").query("snp1 != 'rs1000' or snp2 != 'rs1001'")[:100]
    claims.to_csv(cohort.file(".claims"), sep="\t", index=False)
    inputs = "--covar", cohort.file(".covar"), "--pairs", cohort.file(".claims")
    run("replicate", cohort, *inputs, "--cv-repeats", 1)
    show(
        "`replicate`: 100 null claims, 5,000 samples, default options",
        took(run("replicate", cohort, *inputs)),
        "",
        "under 15 s",
    )
    with_report, without = (run("screen", cohort, *inputs, "--cv-top", 6, *more) for more in ((), ["--no-report"]))
    show("What the report adds to a screen", f"{with_report.seconds - without.seconds:.1f} s", "", "under 3 s")


def simulate(folder: Path) -> None:
    size = "--cases", 5000, "--controls", 5000, "--snps", 100_000, "--missing-rate", 0.01
    ours = command("simulate", *size, "--covariates", "age,sex,site,ancestry", "--out", folder / "wide")
    show("`simulate`: 10,000 samples x 100,000 SNPs", took(ours), "", "under 20 s and 1 GB")
    show("`experiment`: all four settings", took(command("experiment", "--out", folder / "paper")), "", "under 60 s")


def mbmdr(folder: Path) -> None:
    cohort = Cohort.make(folder, 2000, 200, 200)
    inputs = "--covar", cohort.file(".covar"), "--pairs", cohort.file(".pairs")
    for warm_up in (["--all-pairs"], inputs):
        run("mbmdr", cohort, *warm_up, "--permutations", 1)
    show(
        "`mbmdr`: all pairs of 200 SNPs, 2,000 samples, 999 draws",
        took(run("mbmdr", cohort, "--all-pairs")),
        "",
        "under 30 s",
    )
    show("`mbmdr`: 200 pairs with 10 covariate columns, 999 draws", took(run("mbmdr", cohort, *inputs)), "", "")


def relief(folder: Path) -> None:
    import fast_select

    cohort = picv.simulate(snps=10_000).cohort
    x, y = cohort.doses(list(cohort.variants.id)).to_numpy(np.float32, copy=True), cohort.outcome
    for name, settings in (("MultiSURF", {}), ("ReliefF", {"n_neighbors": 10})):
        ours, theirs = (
            getattr(picv, name)(n_jobs=2, **settings),
            getattr(fast_select, name)(2, backend="cpu", n_jobs=2, **settings),
        )
        own, peer = (
            [clock(each.fit, np.ascontiguousarray(x[:, :count]), y) for count in (20, None)][1]
            for each in (ours, theirs)
        )
        gap = np.abs(ours.feature_importances_ - theirs.feature_importances_).max()
        result = f"fast-select, {peer:.1f} s: **{peer / own:.0f} times**; scores differ by at most {gap:.0e}"
        show(f"`{name}`: 2,000 samples x 10,000 SNPs", f"{own:.1f} s", result, "5 times")


def wide(folder: Path) -> None:
    picv.simulate(cases=5000, controls=5000, snps=100_000, missing_rate=0.01, out=folder / "wide")
    ours = run("rank", Cohort(folder / "wide", 100_000), "--holdout", 0)
    show("`rank`: MultiSURF, 10,000 samples x 100,000 SNPs", took(ours), "", "under 2 GB")


def r2vim(folder: Path) -> None:
    for name, model in (
        ("main effects", {"penetrance": [0.1, 0.15, 0.2, 0.15, 0.3, 0.4, 0.2, 0.4, 0.6], "snps": 1000}),
        ("pure epistasis", {"heritability": 0.2, "prevalence": 0.3, "snps": 100}),
    ):
        compare_forests(folder, name, picv.simulate(**model, maf=0.25, out=folder / "r").cohort)


def compare_forests(folder: Path, name: str, cohort: picv.Cohort) -> None:
    snps = len(cohort.variants)
    cohort.doses(list(cohort.variants.id)).assign(status=cohort.outcome).to_csv(folder / "r.csv", index=False)
    (folder / "r.R").write_text(RANGER)
    peer = timed("Rscript", folder / "r.R", folder / "r.csv", folder / "r.selected")
    ours = [run("rank", Cohort(folder / "r", snps), "--method", "r2vim", "--holdout", 0) for _ in range(2)][1]
    own = picv.read_result(folder / "r-rank").table.query("selected == 1").snp
    chosen = [", ".join(sorted(snps)) for snps in ((folder / "r.selected").read_text().split(), own)]
    result = f"ranger, {peer.seconds:.0f} s: **{peer.seconds / ours.seconds:.0f} times**; it selects {chosen[0]}; picv selects {chosen[1]}"
    show(f"`rank`: r2VIM, 2,000 samples x {snps:,} SNPs; v1 and v2 have {name}", took(ours), result, "")


PARTS = {part.__name__: part for part in (replicate, simulate, mbmdr, relief, wide, r2vim)}

if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PARTS):
        sys.exit(__doc__)
    folder = Path(sys.argv[1]).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    show("Work", "picv", "Peer", "Target")
    show(*["---"] * 4)
    for name in sys.argv[2:] or PARTS:
        PARTS[name](folder)
