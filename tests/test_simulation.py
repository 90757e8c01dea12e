import json
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bed_reader import open_bed
from helpers import ROOT, SHARED, needs, needs_shared, refused, run
from scipy import stats

import picv
from picv.analysis.experiment import smaller_p
from picv.simulation.models import draw_pure_model, hardy_weinberg
from picv.simulation.paper import SCENARIOS


def assert_pure(model, heritability, prevalence):
    first, second = (stats.binom.pmf(range(3), 2, maf) for maf in model.maf)
    table = model.penetrance
    assert np.concatenate([first @ table, table @ second]) == pytest.approx(prevalence, abs=1e-9)
    assert first @ (table - prevalence) ** 2 @ second / (prevalence * (1 - prevalence)) == pytest.approx(
        heritability, abs=1e-9
    )
    assert table.min() >= 0 and table.max() <= 1


@pytest.mark.parametrize("seed", range(12))
def test_drawn_tables_are_pure_up_to_the_stated_limit(seed):
    rng = np.random.default_rng(seed)
    maf, prevalence = tuple(rng.uniform(0.02, 0.5, 2)), rng.choice([0.01, 0.1, 0.5, 0.9])
    with refused("The most is") as caught:
        draw_pure_model(maf, 1.0, prevalence, rng)
    most = float(str(caught.value).rsplit(" ", 1)[1].rstrip("."))
    for heritability in (0, 0.05 * most, 0.6 * most, 0.999 * most):
        assert_pure(draw_pure_model(maf, heritability, prevalence, rng), heritability, prevalence)


def test_the_limit_is_that_of_the_xor_model():
    assert_pure(draw_pure_model((0.5, 0.5), 0.999999, 0.5, np.random.default_rng(0)), 0.999999, 0.5)


@needs_shared
def test_the_papers_tables_are_as_printed():
    for row in pd.read_csv(SHARED / "paper/table1.tsv", sep="\t").itertuples():
        model = SCENARIOS[row.scenario - 1]
        assert (model.maf, model.penetrance[row.g1, row.g2]) == ((row.maf_snp1, row.maf_snp2), row.penetrance)


def test_large_samples_show_the_tables_frequencies():
    study = picv.simulate(maf="0.2,0.4", heritability=0.05, cases=60_000, controls=90_000, snps=3, missing_rate=0.1)
    counts, table = np.zeros((3, 3, 2)), study.model.penetrance
    doses = study.cohort.doses(["v1", "v2"]).assign(status=study.cohort.outcome)
    np.add.at(counts, tuple(doses.dropna().to_numpy(int).T), 1)
    for status, chance in enumerate((1 - table, table)):
        expected = (np.outer(hardy_weinberg(0.2), hardy_weinberg(0.4)) * chance).ravel()
        assert (
            stats.chisquare(counts[..., status].ravel(), expected / expected.sum() * counts[..., status].sum()).pvalue
            > 0.001
        )
    assert (study.cohort.n_cases, doses.v1.isna().mean()) == (60_000, pytest.approx(0.1, abs=0.005))


def test_covariates_have_their_stated_effects():
    study = picv.simulate(cases=15_000, controls=15_000, snps=2, covariates="age,sex,site,ancestry", out="s")
    fit = picv.fit_pair(study.cohort, "v1", "v2").interaction
    truth = json.loads(Path("s.json").read_text())["model"]["covariate_log_odds_ratios"]
    for name, term in (("age", "age"), ("sex", "sex[male]"), ("site", "site[west]"), ("ancestry", "ancestry")):
        assert fit.params[term] == pytest.approx(truth[name], abs=4 * fit.bse[term])


def test_memory_files_and_download_hold_the_same_study():
    settings = {"cases": 301, "controls": 200, "snps": 9, "missing_rate": 0.02, "covariates": "age,sex,site", "seed": 3}
    studies = [
        picv.simulate(**settings, **more) for more in ({}, {"out": "plain"}, {"out": "download", "dbgap_layout": True})
    ]
    first, *others = (picv.screen(study.cohort, study.pairs, model="additive", cv_repeats=0).pairs for study in studies)
    for other in others:
        pd.testing.assert_frame_equal(
            first[["n", "n_cases", "stat", "beta"]], other[["n", "n_cases", "stat", "beta"]], atol=1e-4
        )
    Path("download/notes.txt").write_text("mine")
    picv.simulate(**settings, out="download")
    assert [path.name for path in Path("download").rglob("*") if path.is_file()] == ["notes.txt"]


@needs("plink1.9")
def test_plink_and_bed_reader_read_the_files():
    study = picv.simulate(cases=51, controls=50, snps=30, maf=0.2, missing_rate=0.05, out="s")
    subprocess.run(
        ["plink1.9", "--bfile", "s", "--recode", "A", "--keep-allele-order", "--out", "p"],
        check=True,
        capture_output=True,
    )
    theirs = pd.read_csv("p.raw", sep=" ")
    np.testing.assert_array_equal(theirs.iloc[:, 6:], open_bed("s.bed").read())
    np.testing.assert_array_equal(
        theirs[["v1_A", "PHENOTYPE"]], study.cohort.doses(["v1"]).assign(y=study.cohort.outcome + 1)
    )


@pytest.mark.parametrize(
    "text",
    [
        "0.1 0.2 0.3\n0.4 0.5 0.6\n0.7 0.8 1\n",
        "\ufeff;BB;Bb;bb\r\nAA;0,1;0,2;0,3\r\nAa;0,4;0,5;0,6\r\naa;0,7;0,8;1\r\n",
        "g,0,1,2\n0,.1,.2,.3\n1,.4,.5,.6\n2,.7,.8,1\n",
    ],
)
def test_a_users_own_table(text):
    Path("table").write_text(text, encoding="utf-8")
    expected = [[0.1, 0.2, 0.3], [0.4, 0.5, 0.6], [0.7, 0.8, 1]]
    for given in ("table", "0.1,0.2,0.3, 0.4,0.5,0.6, 0.7,0.8,1", np.array(expected)):
        assert picv.simulate(penetrance=given, snps=2, cases=5, controls=5).model.penetrance.tolist() == expected


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"heritability": 0.9, "maf": 0.05}, "The most is"),
        ({"scenario": 16}, "1 to 15"),
        ({"scenario": 2, "maf": 0.1}, "already settles --maf"),
        ({"maf": "0.7"}, "--maf"),
        ({"penetrance": "0.1,0.2"}, "nine numbers"),
        ({"penetrance": [0] * 9}, "both cases and controls"),
        ({"covariates": "bmi"}, "age, sex"),
        ({"cases": 10**8}, "over the limit"),
    ],
)
def test_impossible_requests(options, cause):
    with refused(cause):
        picv.simulate(**options)


def test_the_command_prints_a_screen_that_finds_the_pair():
    done = run(
        "simulate",
        "--scenario",
        15,
        "--cases",
        5000,
        "--controls",
        5000,
        "--snps",
        10,
        "--dbgap-layout",
        "--out",
        "a b",
    )
    assert run(*shlex.split(done.stdout.splitlines()[-1])[1:], "--cv-repeats", 0, "--no-report").returncode == 0
    assert picv.read_result("picv").pairs.p_bonferroni[0] < 0.05


def test_the_example_data_hold_an_interaction():
    prefix = ROOT / "data/example"
    assert picv.screen(bfile=prefix, pairs=f"{prefix}.pairs.tsv", cv_repeats=0).pairs.p_bonferroni[0] < 0.05


def test_the_kolmogorov_smirnov_p_is_the_papers():
    first, second = np.random.default_rng(0).integers(0, [[40], [44]], (2, 1000)) / 100
    distance = stats.ks_2samp(first, second, alternative="greater").statistic
    assert smaller_p(first, second) == pytest.approx(np.exp(-1000 * distance**2)) and smaller_p(second, first) > 0.9


def test_the_experiment():
    done = run("experiment", "--n", 600, "--prevalence", 0.1, "--cv-repeats", 60, "--out", "e")
    assert done.returncode == 0, done.stderr
    result = picv.read_result("e")
    assert (
        " ".join(result.table.columns)
        == "n prevalence scenario fit measure median_picv median_random max_picv max_random p"
    )
    pd.testing.assert_frame_equal(result.table, picv.experiment(n=600, prevalence=0.1, cv_repeats=60, threads=1).table)
    splits = result.cv.query("fit == 'interaction' and splitter == 'random'")
    row = result.table.query("scenario == 15 and fit == 'interaction' and measure == 'ppv'").iloc[0]
    assert len(result.table) == 120 and row.max_random == pytest.approx(
        (splits.train_ppv - splits.test_ppv).abs().max()
    )
    assert all(name in Path("e.html").read_text() for name in ("Table 2", "Table 3", "Fig. 2"))
