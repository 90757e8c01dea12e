"""Simulated cohorts with a known truth, for replication and meta-analysis."""

import numpy as np
import pandas as pd
from helpers import Study
from scipy.special import expit

import picv


def build(doses, liability, rng, covariates=None):
    ids = pd.Index([f"P{number:05}" for number in range(len(liability))])
    status = pd.Series((rng.random(len(ids)) < expit(liability)).astype(int), ids, name="status")
    return Study(pd.DataFrame(doses, ids, dtype=float), status, pd.DataFrame(covariates or {}, ids))


def centred(dose):
    return dose - dose.mean()


def interacting(seed, n=4000, beta=0.45, maf=(0.3, 0.25), noise=4):
    """rs1 and rs2 interact, on their minor alleles. `rs1_tag` carries the other allele of rs1, nearly always."""
    rng = np.random.default_rng(seed)
    first = rng.random((2, n)) < maf[0]
    a, b, age = first.sum(0), rng.binomial(2, maf[1], n), rng.normal(size=n)
    doses = {"rs1": a, "rs1_tag": (first == (rng.random((2, n)) < 0.015)).sum(0), "rs2": b}
    doses |= {f"rs{10 + number}": rng.binomial(2, 0.35, n) for number in range(noise)}
    return build(doses, 0.4 * age + 0.1 * a + beta * centred(a) * centred(b), rng, {"age": age})


def third_variant(seed, n=8000):
    """No interaction: rs3 alone acts, and lies on the haplotype that has the minor alleles of rs1 and rs2."""
    rng = np.random.default_rng(seed)
    first, second = rng.random((2, 2, n)) < 0.3
    third = (first & second & (rng.random((2, n)) < 0.9)).sum(0)
    doses = {"rs1": first.sum(0), "rs3": third, "rs2": second.sum(0), "rs4": rng.binomial(2, 0.3, n)}
    return build(doses, 1.3 * centred(third), rng)


def effect_by_ancestry(seed, n=6000):
    """No interaction: rs1 acts in one ancestry only, and rs2 is common there."""
    rng = np.random.default_rng(seed)
    ancestry = rng.integers(2, size=n)
    a, b = rng.binomial(2, 0.35, n), rng.binomial(2, 0.08 + 0.6 * ancestry)
    return build({"rs1": a, "rs2": b}, 1.1 * ancestry * centred(a), rng, {"ancestry": ancestry})


def dominance(seed, n=8000):
    """No interaction: rs1 acts in heterozygotes only, and is linked to rs2."""
    rng = np.random.default_rng(seed)
    first = rng.random((2, n)) < 0.35
    second = np.where(rng.random((2, n)) < 0.5, first, rng.random((2, n)) < 0.35)
    return build({"rs1": first.sum(0), "rs2": second.sum(0)}, 0.9 * centred(first.sum(0) == 1), rng)


def on_disk(study, name="cohort", drop=(), **properties):
    """Through a fileset, so with alleles (by default A counted, and G) and positions."""
    kept = Study(study.doses.drop(columns=list(drop)), study.status, study.covariates)
    positions = [1000 * (1 + study.doses.columns.get_loc(snp)) for snp in kept.doses]
    return picv.load_cohort(**kept.write(name, **{"bp_position": positions} | properties))
