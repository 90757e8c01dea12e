"""Simulated inputs, and ways to run the command."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed

import picv

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"
MODELS = ["genotypic", "additive", "dominant", "recessive"]
COMMAND = [sys.executable, "-m", "picv"]
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the public reference data (../shared/data) are absent")


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def run(*arguments, **settings):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False, **settings)


def refused(match):
    return pytest.raises(picv.InputError, match=match)


@dataclass
class Study:
    doses: pd.DataFrame  # indexed by sample ID
    status: pd.Series
    covariates: pd.DataFrame

    def cohort(self, **options):
        covariates = self.covariates if self.covariates.shape[1] else None
        return picv.Cohort.from_arrays(self.doses, self.status, covariates, **options)

    def matrix(self):
        if not self.covariates.shape[1]:
            return np.zeros((len(self.status), 0))
        return pd.get_dummies(self.covariates, drop_first=True).to_numpy(float)

    def table(self):
        ids = self.doses.index
        return pd.concat([pd.DataFrame({"FID": ids, "IID": ids}, ids), self.status, self.covariates], axis=1)

    def write(self, prefix, **properties):
        """Write a fileset and a table, and return `load_cohort`'s options for them."""
        ids, count = list(self.doses.index), self.doses.shape[1]
        defaults = {
            "fid": ids, "iid": ids, "sid": list(self.doses.columns), "pheno": (self.status + 1).astype(str),
            "chromosome": ["1"] * count, "bp_position": 1000 * np.arange(1, count + 1),
            "allele_1": ["A"] * count, "allele_2": ["G"] * count,
        }  # fmt: skip
        to_bed(f"{prefix}.bed", self.doses.to_numpy(copy=True), properties=defaults | properties)
        self.table().to_csv(f"{prefix}.people", sep="\t", index=False, na_rep="NA")
        names = ",".join(self.covariates.columns) or None
        return {"bfile": str(prefix), "pheno": f"{prefix}.people", "pheno_name": "status", "covar_name": names}


def as_flags(options):
    return [
        word
        for name, value in options.items()
        if value is not None
        for word in ("--" + name.replace("_", "-"), str(value))
    ]


def study(
    seed=0,
    n=600,
    snps=8,
    maf=(0.15, 0.5),
    missing=0.01,
    cases=0.45,
    main=0.0,
    interaction=0.0,
    covariates=3,
    strength=0.4,
):
    """Simulated people. rs0 and rs1 carry the effects; the first covariate shifts allele frequencies."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, covariates))
    ancestry = x[:, :1] if covariates else 0
    frequency = np.clip(rng.uniform(*maf, snps) * (1 + 0.15 * ancestry), 0.001, 0.999)
    doses = rng.binomial(2, frequency, (n, snps)).astype(float)
    a, b = (doses[:, :2] - doses[:, :2].mean(0)).T
    liability = x @ rng.normal(0, strength, covariates) + main * (a + b) + interaction * a * b + rng.logistic(size=n)
    doses[rng.random(doses.shape) < missing] = np.nan
    ids = pd.Index([f"P{number:05}" for number in range(n)])
    return Study(
        pd.DataFrame(doses, ids, [f"rs{number}" for number in range(snps)]),
        pd.Series((liability > np.quantile(liability, 1 - cases)).astype(int), ids, name="status"),
        pd.DataFrame(x, ids, [f"x{number + 1}" for number in range(covariates)]),
    )


def clinic(seed=0, n=300, **settings):
    """A study with covariates like a clinic's."""
    made, rng = study(seed, n, covariates=1, **settings), np.random.default_rng(seed + 1)
    made.covariates = pd.DataFrame(
        {
            "age": (60 + 9 * made.covariates.x1).round(1),
            "sex": rng.choice(["F", "M"], n),
            "site": rng.choice(["east", "New York", "west"], n),
        }
    )
    return made


def quick(cohort, pairs=None, **options):
    """The table of a screen with no cross-validation; of all pairs unless some are given."""
    return picv.screen(cohort, pairs, all_pairs=pairs is None, **{"cv_repeats": 0, **options}).pairs
