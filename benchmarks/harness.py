"""Cohorts, timed commands and accuracy checks for the speed benchmarks."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import open_bed

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))
import reference  # noqa: E402

MAKE_COHORT = ROOT.parent / "shared" / "tools" / "make_cohort.py"
# Both sides get two threads and no BLAS threads, which slow PLINK 2 down. Python may cache its bytecode.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("OPENBLAS", "PYTHONDONT"))}
ENVIRONMENT["OPENBLAS_NUM_THREADS"] = "1"
# Linux counts a parent's memory in its child's peak, so a small process starts and measures each command.
_MEASURE = (
    "import resource, subprocess, sys, time; start = time.perf_counter();"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


@dataclass
class Timing:
    seconds: float
    gigabytes: float
    messages: str


def timed(*words: object, repeats: int = 1, **environment: str) -> Timing:
    """The median of `repeats` runs of a command."""
    runs = []
    for _ in range(repeats):
        command = [sys.executable, "-S", "-c", _MEASURE, *map(str, words)]
        done = subprocess.run(command, env=ENVIRONMENT | environment, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(f"{' '.join(map(str, words))} failed:\n{done.stderr}")
        seconds, kilobytes = done.stdout.split()
        runs.append(Timing(float(seconds), int(kilobytes) * 1024 / 1e9, done.stderr))
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def picv(*words: object, repeats: int = 1, **environment: str) -> Timing:
    return timed(sys.executable, "-m", "picv", *words, repeats=repeats, **environment)


@dataclass
class Cohort:
    prefix: Path
    variants: int

    @classmethod
    def make(cls, folder: Path, samples: int, variants: int, pairs: int, *options: object) -> Cohort:
        prefix = folder / "_".join(map(str, ["c", samples, variants, pairs, *options])).replace(".", "")
        if not Path(f"{prefix}.pairs").exists():
            timed(
                sys.executable,
                MAKE_COHORT,
                prefix,
                "--samples",
                samples,
                "--variants",
                variants,
                "--pairs",
                pairs,
                *options,
            )
        return cls(prefix, variants)

    def file(self, suffix: str) -> Path:
        return Path(f"{self.prefix}{suffix}")

    def screen(self, *options: object, repeats: int = 1, **environment: str) -> Timing:
        inputs = ["--bfile", self.prefix, "--pheno", self.file(".pheno"), "--out", self.file("-out")]
        return picv("screen", *inputs, "--threads", 2, "--no-report", *options, repeats=repeats, **environment)

    def plink2(
        self, *options: object, covar: str = ".numeric.covar", model: str = "", every_term: bool = False
    ) -> Timing:
        """One SNP against all others in one process, with one Wald fit a pair: PLINK 2's best case."""
        columns = len(pd.read_csv(self.file(covar), sep="\t", nrows=0).columns) - 2
        return timed(
            "plink2", "--bfile", self.prefix, "--covar", self.file(covar), "--covar-variance-standardize",
            "--condition", "rs1000", *model.split(), "--glm", "interaction", "hide-covar", "no-firth", *model.split(),
            *([] if every_term else ["--parameters", f"1-{columns + 3}"]),
            "--threads", 2, "--out", self.file("-plink"), *options,
        )  # fmt: skip

    def arrays(self, covar: str | None = ".numeric.covar") -> tuple[open_bed, np.ndarray, np.ndarray]:
        outcome = pd.read_csv(self.file(".pheno"), sep="\t").status.to_numpy() - 1
        covariates = (
            pd.read_csv(self.file(covar), sep="\t").to_numpy()[:, 2:].astype(float)
            if covar
            else np.zeros((len(outcome), 0))
        )
        return open_bed(self.file(".bed"), iid_count=len(outcome), sid_count=self.variants), outcome, covariates

    def worst_error(self, covar: str | None = ".numeric.covar", each: int = 15, modifiers: bool = False) -> float:
        """The last run's largest error, as a share of the stated accuracy, over its best, sparsest and random rows."""
        columns = ["snp1", "snp2", "model", "n", "df", "stat", "p", "beta", "se", "min_cell", "status"]
        picked = []
        for part in pd.read_csv(self.file("-out.tsv"), sep="\t", usecols=columns, chunksize=10**6):
            picked += [part.nsmallest(each, "p"), part.nsmallest(each, "min_cell"), part.sample(each, random_state=0)]
        table = pd.concat(picked)
        rows = pd.concat(
            [
                table.nsmallest(each, "p"),
                table.nsmallest(each, "min_cell"),
                pd.concat(picked[2::3]).sample(each, random_state=0),
            ]
        )
        bed, outcome, covariates = self.arrays(covar)
        worst = 0.0
        for row in rows.itertuples():
            a, b = bed.read(np.s_[:, [int(snp[2:]) - 1000 for snp in (row.snp1, row.snp2)]], dtype="float64").T
            expected = reference.interaction_test(
                a, b, outcome, covariates, row.model, covariates if modifiers else None
            )
            worst = max([worst, *reference.errors(row, expected).values()])
        return worst


def clock(function: object, *arguments: object, **options: object) -> float:
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def show(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
