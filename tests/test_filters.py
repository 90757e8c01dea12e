"""Filters and principal components, against PLINK."""

import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import SHARED, needs, needs_shared, refused, study

import picv
from picv.cohort import ancestry

PENNCATH = SHARED / "penncath" / "penncath"


def plink(program, *arguments):
    subprocess.run([program, *map(str, arguments), "--threads", "1", "--out", "peer"], check=True, capture_output=True)


def passing(cohort):
    return cohort.variants.id[cohort.panel.passes(np.arange(len(cohort.variants)))].tolist()


def column(name, index):
    return [line.split()[index].strip('"') for line in Path(name).read_text().splitlines() if not line.startswith("#")]


@needs_shared
@needs("plink1.9")
@pytest.mark.parametrize(
    "filters",
    [
        {"maf": 0.05},
        {"geno": 0.02},
        {"mind": 0.025},
        {"hwe": 0.01},
        {"maf": 0.1, "geno": 0.05, "mind": 0.03, "hwe": 0.05},
    ],
)
def test_the_same_samples_and_variants_as_plink(filters):
    Path("keep").write_text("".join(Path(f"{PENNCATH}.fam").read_text().splitlines(keepends=True)[50:]))
    clinical = pd.read_csv(f"{PENNCATH}_clinical.csv")
    Path("pheno").write_text("".join(f'"{row.FamID}" 1 {row.CAD + 1}\n' for row in clinical.itertuples()))
    plink(
        "plink1.9",
        "--bfile",
        PENNCATH,
        "--pheno",
        "pheno",
        "--keep",
        "keep",
        "--make-bed",
        *(word for name, value in filters.items() for word in (f"--{name}", value)),
    )
    cohort = picv.load_cohort(
        bfile=PENNCATH, pheno=f"{PENNCATH}_clinical.csv", pheno_name="CAD", keep="keep", **filters
    )
    assert cohort.samples.fid[cohort.kept].tolist() == column("peer.fam", 0)
    assert passing(cohort) == column("peer.bim", 1)
    assert cohort.n < 1351 or len(passing(cohort)) < 4367


@needs("plink1.9")
def test_filters_on_x():
    made, male = study(0, n=200, snps=300, maf=(0.02, 0.3)), np.arange(200) % 2 == 0
    made.doses[male] = made.doses[male].replace(1.0, 0.0)
    made.write("x", sex=2 - male, chromosome=["23"] * 300)
    plink("plink1.9", "--bfile", "x", "--maf", 0.1, "--hwe", 0.2, "--make-bed")
    assert passing(picv.load_cohort(bfile="x", maf=0.1, hwe=0.2)) == column("peer.bim", 1)


def test_keep_and_remove(files, people):
    ids = people.doses.index
    Path("keep").write_text("".join(f"{iid} {iid}\n" for iid in ids[:200]))
    Path("remove").write_text(f"{ids[3]}\n")
    assert picv.load_cohort(**files, keep="keep", remove="remove").kept.tolist() == [0, 1, 2, *range(4, 200)]


@needs("plink2")
def test_kinship_matches_plink2():
    made, rng = study(1, n=150, snps=3000, covariates=0), np.random.default_rng(0)
    doses = made.doses.to_numpy(copy=True)
    for child, mother, father in [(10, 0, 1), (11, 0, 1), (12, 0, 2), (40, 30, 31), (90, 40, 5)]:
        doses[child] = sum(rng.random(3000) < np.nan_to_num(doses[parent]) / 2 + 0.0 for parent in (mother, father))
    doses[70], doses[71] = doses[60], doses[149]
    made.doses[:] = doses
    made.write("s")
    plink("plink2", "--bfile", "s", "--make-king-table", "--king-table-filter", 0.0884)
    expected = pd.read_csv("peer.kin0", sep="\t").set_index(["IID2", "IID1"]).KINSHIP
    assert picv.inspect(bfile="s").related.set_index(["first", "second"]).kinship.to_dict() == pytest.approx(
        expected.to_dict(), abs=1e-5
    )
    plink("plink2", "--bfile", "s", "--king-cutoff", 0.0884)
    cohort = picv.load_cohort(bfile="s", king_cutoff=0.0884)
    assert cohort.samples.iid[cohort.kept].tolist() == column("peer.king.cutoff.in.id", 1)


def structured():
    """Four populations of unequal size, each SNP followed by a near copy, and some on X."""
    made, rng = study(2, n=400, snps=2400, covariates=0), np.random.default_rng(0)
    frequency = rng.uniform(0.02, 0.5, 1200) + rng.normal(0, 1, (4, 1200)) * [[0.02], [0.05], [0.08], [0.11]]
    doses = np.repeat(rng.binomial(2, frequency.clip(0.01, 0.99)[rng.choice(4, 400)]), 2, axis=1).astype(float)
    doses[rng.random(doses.shape) < rng.uniform(0, 0.04, (400, 1))] = np.nan
    made.doses[:] = doses
    made.write("s", chromosome=["1"] * 2300 + ["X"] * 100)


@needs("plink2")
@pytest.mark.parametrize("exact", [True, False])
def test_components_match_plink2(exact, monkeypatch):
    monkeypatch.setattr(ancestry, "EXACT_SAMPLES", 10**6 * exact)
    structured()
    cohort = picv.load_cohort(bfile="s", pcs=6 if exact else 3, save_pcs="s.eigenvec")
    used = np.array([int(name[2:]) for name in column("s.eigenvec.variants", 0)])
    assert 1000 < len(used) == len(set(used // 2))
    assert used.max() < 2300
    plink("plink2", "--bfile", "s", "--extract", "s.eigenvec.variants", "--pca", 6)
    assert (
        cohort.covariates.corrwith(pd.read_csv("peer.eigenvec", sep="\t")).dropna().abs() > 0.999
    ).sum() == cohort.covariates.shape[1]
    assert np.allclose(picv.load_cohort(bfile="s", covar="s.eigenvec").covariates, cohort.covariates)


def test_components_are_saved_only_on_request_and_never_over_another_file():
    structured()
    picv.screen(bfile="s", pcs=2, pairs=[("rs0", "rs5")], cv_repeats=0, out="out")
    assert not any(b"P000" in path.read_bytes() for path in Path().glob("out*"))
    with refused("no earlier picv run"):
        picv.load_cohort(bfile="s", pcs=2, save_pcs="s.people")
