import numpy as np
import pandas as pd
import pytest
import reference
from helpers import SHARED, as_flags, clinic, needs_shared, refused, run, study
from scipy import stats
from scipy.special import expit

import picv
from picv.stats.resampling import StepDown


def plain_mbmdr(cell, cells, x, y):
    """The statistic and labels, straight from the definition."""
    risk = expit(reference.fit(x, y)[1])
    root = np.sqrt(risk * (1 - risk))

    def score(z):
        left = ((z * root - x * root[:, None] @ np.linalg.lstsq(x * root[:, None], z * root, rcond=1e-7)[0]) ** 2).sum()
        return (z @ (y - risk)) ** 2 / left if left > 1e-6 else 0

    def label(z):
        return "O" if z.sum() < 10 or score(z) <= stats.chi2.isf(0.1, 1) else "H" if z @ (y - risk) > 0 else "L"

    labels = np.array([label(cell == each) for each in range(cells)])
    return max(score(labels[cell] == way) for way in "HL"), "".join(labels)


@needs_shared
def test_the_tables_of_the_mbmdr_program():
    for row in pd.read_csv(SHARED / "paper/mbmdr_tables.tsv", sep="\t").itertuples(index=False):
        index = np.repeat(np.arange(18), row[:18])
        doses = np.column_stack([index % 9 // 3, index % 3])
        found = picv.mbmdr(
            picv.Cohort.from_arrays(doses, (index < 9).astype(int)), all_pairs=True, permutations=0
        ).pairs
        # The program's cells count a fixed allele, and picv's the minor one.
        labels = np.flip(np.reshape(list(found.labels[0]), (3, 3)), tuple(np.flatnonzero(doses.mean(0) > 1)))
        assert ("".join(labels.ravel()), found.stat[0]) == (row.labels, pytest.approx(row.stat, abs=0.002))


@pytest.mark.parametrize("covariates", [0, 3])
@pytest.mark.parametrize("maf", [(0.02, 0.2), (0.2, 0.45)])
def test_pairs_agree_with_the_definition(covariates, maf):
    made = study(4, n=500, snps=9, maf=maf, covariates=covariates, interaction=0.8, cases=0.3)
    for row in picv.mbmdr(made.cohort(), all_pairs=True, permutations=0).pairs.itertuples():
        a, b = (reference.minor(made.doses[snp].to_numpy()) for snp in (row.snp1, row.snp2))
        called = ~np.isnan(a + b)
        x = reference.designs(a[called], b[called], made.matrix()[called], "genotypic")[0]
        stat, labels = plain_mbmdr((3 * a + b)[called].astype(int), 9, x, made.status.to_numpy()[called])
        assert (row.n, row.labels, row.stat) == (called.sum(), labels, pytest.approx(stat, abs=0.002))


def test_main_effects_and_a_covariate():
    made = clinic(2, n=900, main=0.9, missing=0)
    dose, y, x = (
        made.doses.rs0.to_numpy().astype(int),
        made.status.to_numpy(),
        np.column_stack([np.ones(900), made.matrix()]),
    )
    row = picv.mbmdr(made.cohort(), main_effects=True, permutations=99).pairs.iloc[0]
    stat, labels = plain_mbmdr(dose, 3, x, y)
    assert (row.stat, row.labels, row.p_maxt) == (pytest.approx(stat, abs=0.002), labels, 0.01)
    made.status[:] = y = np.where((made.covariates.sex == "M") & (dose == 1) & (np.arange(900) % 2 == 0), 1, y)
    row = picv.mbmdr(made.cohort(), by="sex", extract=["rs0", "rs5"], permutations=99).pairs.iloc[0]
    stat, labels = plain_mbmdr(
        2 * dose + (made.covariates.sex == "M").to_numpy(), 6, np.hstack([x, reference.coded(dose, "genotypic")]), y
    )
    assert (row.snp2, row.stat, row.labels) == ("sex", pytest.approx(stat, abs=0.002), labels) and row.p_maxt < 0.05
    assert picv.mbmdr(made.cohort(), by="age:3", permutations=0).pairs.labels.str.len().eq(9).all()
    with refused("two or three"):
        picv.mbmdr(made.cohort(), by="age:4")


def test_step_down():
    rng = np.random.default_rng(0)
    real, drawn, counts = np.sort(rng.chisquare(3, 12)), rng.chisquare(1, (12, 50)), StepDown(50)
    for part in (slice(5), slice(5, 12)):
        counts.add(real[part], drawn[part])
    raw = [(1 + (drawn[: at + 1].max(0) >= real[at] - 0.001).sum()) / 51 for at in range(12)]
    assert list(counts.p()) == [max(raw[at:]) for at in range(12)]


@pytest.mark.parametrize("covariates", [0, 2])
def test_the_command_finds_a_planted_pair(covariates, tmp_path):
    options = study(1, n=900, snps=6, interaction=0.9, covariates=covariates).write("s")
    (tmp_path / "pairs").write_text("rs0 rs1\nrs2 rs3\nrs4 rs5\nrs1 rs0\nrs9 rs1\nrs2 rs2\n")
    done = run("mbmdr", *as_flags(options), "--pairs", "pairs", "--permutations", 199, "--out", "m")
    assert done.returncode == 0, done.stderr
    rows = picv.read_result("m").pairs
    assert " ".join(rows.columns) == "snp1 snp2 n stat labels p_maxt status"
    assert list(rows.status[3:]) == ["ok", "not_found", "same_variant"] and list(rows.p_maxt <= 0.005) == [
        1,
        0,
        0,
        1,
        0,
        0,
    ]
    pd.testing.assert_frame_equal(rows, picv.mbmdr(**options, pairs="pairs", permutations=199, threads=1).pairs)
