"""Measure error rates and power on simulated data sets with a known truth.

    python benchmarks/calibration.py [--sets N] [--processes N] [PART ...]

PART is one of: pairs, genes, artefacts, power, families. Every data set is seeded, and goes through the public API.
"""

import argparse
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import open_bed, to_bed
from harness import show
from scipy.special import expit

import picv

CODES = {"additive": (0, 1, 2), "genotypic": (0, 1.4, 1.6), "dominant": (0, 1, 1), "recessive": (0, 0, 1)}
Over = Callable[[Callable[[int], object], int], list]


@dataclass(frozen=True)
class Design:
    """Two genes of `snps` linked SNPs. The first of each has a main effect, and ancestry confounds them all."""

    n: int
    maf: tuple[float, float]
    cases: float = 0.45
    snps: int = 1
    model: str = "additive"
    beta: float = 0.0
    main: float = 0.3

    def draw(self, seed: int) -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
        rng = np.random.default_rng([seed, self.n, list(CODES).index(self.model)])
        ancestry, age = rng.normal(size=(2, self.n))
        maf = rng.uniform(*self.maf, 2 * self.snps)
        uniform = rng.random((2, self.n, 2 * self.snps))
        for snp in range(2 * self.snps):
            if snp % self.snps:  # a haplotype follows its neighbour half of the time
                uniform[..., snp] = np.where(rng.random((2, self.n)) < 0.5, uniform[..., snp - 1], uniform[..., snp])
        doses = (uniform < expit(np.log(maf / (1 - maf)) + 0.3 * ancestry[:, None])).sum(0)
        a, b = (codes - codes.mean() for codes in np.array(CODES[self.model])[doses[:, [0, self.snps]].T])
        odds = np.log(self.cases / (1 - self.cases)) + 0.5 * ancestry + 0.4 * age + self.main * (a + b)
        status = (rng.random(self.n) < expit(odds + self.beta * a * b)).astype(int)
        return doses, status, pd.DataFrame({"ancestry": ancestry, "age": age})

    def judge(self, seed: int, claim: dict[str, object] | None = None, **options: object) -> dict[str, object]:
        """The verdict's row for the two SNPs with effects, or for `claim`."""
        doses, status, covariates = self.draw(seed)
        names = [f"rs{index}" for index in range(doses.shape[1])]
        claims = pd.DataFrame([{"snp1": "rs0", "snp2": f"rs{self.snps}", "model": self.model} | (claim or {})])
        with tempfile.TemporaryDirectory() as folder:
            genotypes: object = pd.DataFrame(doses, columns=names)
            if self.snps > 1:  # genes and neighbours need positions
                place = {"chromosome": np.repeat(["1", "2"], self.snps), "bp_position": 1000 + np.arange(len(names))}
                to_bed(Path(folder, "c.bed"), doses.astype(np.int8), {"sid": names, **place}, num_threads=1)
                Path(folder, "genes").write_text("1 1 9999 ONE\n2 1 9999 TWO\n")
                genotypes, options = open_bed(Path(folder, "c.bed")), options | {"genes": Path(folder, "genes")}
            cohort = picv.Cohort.from_arrays(genotypes, status, covariates.to_numpy())
            try:
                result = picv.replicate(cohort, claims, cv_repeats=0, seed=seed, threads=1, no_report=True, **options)
            except picv.InputError as error:
                if "no pair could be tested" not in str(error):
                    raise
                return {"status": "no_df", "model": self.model}
        return result.pairs.iloc[0].to_dict()


def rate(called: pd.Series) -> str:
    return f"{called.mean():.1%} of {len(called):,}"


def pairs(over: Over, sets: int) -> None:
    show("Null pairs", "Model", "Chi-square p", "Verdict (with `p_boot`)", "`meta` of two cohorts")
    show(*["---"] * 5)
    kinds = {
        "Common: n = 2,000, MAF 0.25 to 0.35": (2000, (0.25, 0.35)),
        "Sparse: n = 500, MAF 0.05 to 0.2, 20% cases": (500, (0.05, 0.2), 0.2),
    }
    for name, settings in kinds.items():
        for model in CODES:
            if model == "recessive" and len(settings) > 2:  # at those frequencies it would almost never have a df
                name, settings = "Sparse: n = 500, MAF 0.25 to 0.35, 20% cases", (500, (0.25, 0.35), 0.2)
            rows = pd.DataFrame(over(Design(*settings, model=model).judge, 2 * sets)).drop(
                columns=["tested1", "tested2"]
            )
            rows["snp1"], rows["snp2"] = "set" + (rows.index // 2).astype(str), "other"
            both = picv.meta(rows[::2], rows[1::2]).pairs.query("status == 'ok'")
            rows = rows[rows.status == "ok"]
            show(name, model, rate(rows.p <= 0.05), rate(rows.p_boot.fillna(rows.p) <= 0.05), rate(both.p <= 0.05))


def genes(over: Over, sets: int) -> None:
    show("Null gene-level claims, 4 x 4 linked SNPs, n = 500, MAF 0.1 to 0.4", "Best pair's p", "The claim's p")
    show(*["---"] * 3)
    for model in ("genotypic", "additive"):
        design = Design(500, (0.1, 0.4), snps=4, model=model)
        rows = pd.DataFrame(over(partial(design.judge, claim={"snp1": "ONE", "snp2": "TWO"}), sets))
        show(model, rate(rows.p_best <= 0.05), rate(rows.p <= 0.05))


def artefacts(over: Over, sets: int) -> None:
    show("True interactions among 10 x 10 linked SNPs, n = 2,000", "Significant", "Of those, flagged `artefact`")
    show(*["---"] * 3)
    for model, beta in (("additive", 0.2), ("additive", 0.4), ("genotypic", 0.25), ("dominant", 0.5)):
        rows = pd.DataFrame(over(Design(2000, (0.15, 0.4), snps=10, model=model, beta=beta).judge, sets // 5))
        found = rows.p_boot.fillna(rows.p) <= 0.05
        show(f"{model}, OR {np.exp(beta):.2f}", rate(found), rate(rows["flags"][found].str.contains("artefact")))


def power(over: Over, sets: int) -> None:
    show("True interactions", "Level", "Mean stated power", "Simulated power")
    show(*["---"] * 4)
    for design, level in (
        (Design(2000, (0.3, 0.3), beta=0.25), 0.05),
        (Design(2000, (0.3, 0.3), beta=-0.45), 0.0005),
        (Design(1000, (0.1, 0.1), 0.2, beta=0.9), 0.05),
        (Design(2000, (0.2, 0.2), model="dominant", beta=0.55), 0.005),
        (Design(2000, (0.35, 0.35), model="recessive", beta=1.0), 0.05),
    ):
        rows = pd.DataFrame(over(partial(design.judge, claim={"beta": design.beta, "se": 0}, alpha=level), sets // 5))
        name = f"{design.model}, OR {np.exp(design.beta):.2f}, n = {design.n:,}, MAF {design.maf[0]}"
        show(name, level, f"{rows.power.mean():.1%}", rate(rows.p_boot.fillna(rows.p) <= level))


def family(seed: int, kind: str) -> bool:
    """Whether a method makes any finding at 5% among 20 SNPs in LD with main effects and confounding, but no interaction."""
    doses, status, covariates = Design(1000, (0.15, 0.45), snps=10, main=0.3).draw(seed)
    if kind == "mbmdr without covariates":  # then nothing may confound
        doses, status = doses[:, ::2], np.random.default_rng(seed).random(len(status)) < expit(0.3 * doses[:, 0] - 0.5)
    adjusted = None if "without" in kind else covariates.to_numpy()
    cohort = picv.Cohort.from_arrays(doses[:, ::3] if kind == "mbmdr with covariates" else doses, status, adjusted)
    common = {"seed": seed, "threads": 1}
    if kind.startswith("mbmdr"):
        return (picv.mbmdr(cohort, all_pairs=True, permutations=199, **common).pairs.p_maxt <= 0.05).any()
    common |= {"cv_repeats": 0, "no_report": True}
    if kind.startswith("p_maxt"):
        return (picv.screen(cohort, all_pairs=True, permutations=99, **common).pairs.p_maxt <= 0.05).any()
    ranking = picv.rank(cohort, top=10, seed=seed, threads=1)
    return picv.screen(ranking.held_out, ranking.candidates, **common).record["tests"]["significant"] > 0


def families(over: Over, sets: int) -> None:
    show("Method", "Null data sets with any finding at 5%")
    show(*["---"] * 2)
    for kind in ("rank, then screen", "mbmdr without covariates", "mbmdr with covariates", "p_maxt of a screen"):
        show(kind, rate(pd.Series(over(partial(family, kind=kind), sets // 5))))


def main(parts: list[Callable[[Over, int], None]], sets: int) -> None:
    named = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=list(named))
    parser.add_argument("--sets", type=int, default=sets)
    parser.add_argument("--processes", type=int)
    arguments = parser.parse_args()
    with ProcessPoolExecutor(arguments.processes) as pool:
        for name in arguments.parts:
            named[name](lambda one, count: list(pool.map(one, range(count), chunksize=20)), arguments.sets)
            print()


if __name__ == "__main__":
    main([pairs, genes, artefacts, power, families], 5000)
