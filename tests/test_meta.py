from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import refused, run
from scenarios import interacting, on_disk
from scipy import stats
from statsmodels.stats.meta_analysis import combine_effects

import picv

SNPS = ["rs1", "rs2", "rs10", "rs11"]


def screened(seed, model="additive", beta=0.3, out=None, pairs=None, change=None, **settings):
    made = interacting(seed, n=1200, beta=beta, noise=2, maf=settings.pop("maf", (0.3, 0.25)))
    made.doses = made.doses[SNPS].assign(**change or {})
    cohort = on_disk(made, f"cohort{seed}", **settings)
    return picv.screen(cohort, pairs, all_pairs=pairs is None, model=model, cv_repeats=0, out=out, no_report=True)


@pytest.mark.parametrize("model", ["additive", "dominant", "recessive"])
def test_estimates_agree_with_statsmodels(model):
    results = [screened(seed, model, beta) for seed, beta in enumerate((0.0, 0.3, 0.9))]
    for index, row in picv.meta(results).pairs.iterrows():
        own = pd.DataFrame([result.pairs.iloc[index] for result in results])
        theirs = combine_effects(own.beta.to_numpy(), own.se.to_numpy() ** 2, method_re="dl")
        expected = [theirs.mean_effect_fe, theirs.sd_eff_w_fe, theirs.q, max(theirs.tau2, 0), max(theirs.i2, 0)]
        assert [row.beta, row.se, row.q, row.tau2, row.i2] == pytest.approx(expected)
        random = (theirs.mean_effect_re, theirs.sd_eff_w_re) if theirs.tau2 > 0 else (row.beta, row.se)
        assert (row.beta_random, row.se_random) == pytest.approx(random)
        assert row.p_het == pytest.approx(theirs.test_homogeneity().pvalue)
        assert row.p == pytest.approx(stats.chi2.sf(own.score.sum() ** 2 / own.score_var.sum(), 1))
        assert (row.n, row.cohorts, row.p_bonferroni) == (3600, 3, pytest.approx(min(1, 6 * row.p)))


def test_genotypic_scores_and_df_add():
    first, second = (screened(seed, "genotypic").pairs for seed in (1, 2))
    both = picv.meta(first, second).pairs
    assert list(both.df) == list(first.df + second.df) and both.beta.isna().all()
    assert both.p.to_numpy() == pytest.approx(stats.chi2.sf(first.score + second.score, both.df))
    assert list(both["flags"].str.contains("sparse")) == list((first["flags"] + second["flags"]).str.contains("sparse"))


def test_order_strand_and_letter_case_change_nothing():
    clean = picv.meta(screened(1), screened(2)).pairs
    turned = [(b.upper(), a) for a, b in zip(clean.snp1, clean.snp2, strict=True)][::-1]
    other = screened(2, pairs=turned, allele_1=["T"] * 4, allele_2=["C"] * 4)
    pd.testing.assert_frame_equal(picv.meta(screened(1), other).pairs, clean)


@pytest.mark.parametrize(
    ("model", "status"), [("additive", "ok"), ("dominant", "allele_mismatch"), ("genotypic", "ok")]
)
def test_where_the_minor_allele_differs(model, status):
    first, second = screened(1, model, 0.6, maf=(0.45, 0.3)), screened(2, model, 0.6, maf=(0.55, 0.3))
    row = picv.meta(first, second).pairs.iloc[0]
    assert (second.pairs.effect_allele1[0], row.effect_allele1, row.status) == ("G", "A", status)
    if model == "additive":
        assert row.beta_cohort2 == -second.pairs.beta[0] and row.beta == pytest.approx(0.6, abs=0.2)
        assert row.freq1 == pytest.approx(0.5, abs=0.02)


def test_alleles_that_cannot_be_aligned():
    at = {"allele_2": ["T", "G", "G", "G"], "maf": (0.45, 0.3)}
    assert list(picv.meta(screened(1, **at), screened(2, **at)).pairs.status) == ["allele_unresolved"] * 3 + ["ok"] * 3
    other = screened(2, allele_2=["C", "G", "G", "G"])
    assert list(picv.meta(screened(1), other).pairs.status) == ["allele_mismatch"] * 3 + ["ok"] * 3


def test_the_command_and_tables_saved_again():
    expected = picv.meta(screened(1, out="a"), screened(2, out="b", pairs=[("rs2", "rs1"), ("rs1", "rs77")])).pairs
    assert list(expected.cohorts) == [2, 1, 1, 1, 1, 1, 0] and expected.status[6] == "not_found"
    assert "partial" in expected["flags"][1]
    pd.read_csv("b.tsv", sep="\t").to_csv("saved.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    done = run("meta", "a.tsv", "saved.csv", "--out", "both")
    assert done.returncode == 0 and "2 cohorts" in done.stdout, done.stderr
    pd.testing.assert_frame_equal(picv.read_result("both").pairs, expected, check_dtype=False)
    assert run("meta", "a.tsv", "b.tsv", "--out", "a").returncode == 1


def test_the_best_of_a_screen_keep_its_correction():
    top = screened(1, beta=0.6).pairs.nsmallest(1, "p")
    row = picv.meta(top, screened(2, pairs=[("rs1", "rs2")])).pairs.iloc[0]
    assert row.p_bonferroni == pytest.approx(6 * row.p)


def test_refusals():
    first, cohort = screened(1, out="a"), picv.load_cohort(bfile="cohort1")
    unadjusted = picv.screen(cohort, all_pairs=True, model="additive", cv_repeats=0)
    cut = picv.screen(cohort, all_pairs=True, model="additive", cv_repeats=0, max_p=0.2)
    Path("short.tsv").write_text(Path("a.tsv").read_text().rsplit("\tadditive", 1)[0] + "\tadditive\n")
    Path("list.tsv").write_text("snp1\tsnp2\nrs1\trs2\n")
    for tables, cause in (
        ([first], "at least two"),
        ([first.pairs, "a.tsv"], "same people"),
        ([first, unadjusted], "same people"),
        ([first, screened(2, "dominant")], "one --model"),
        ([cut, screened(2)], "--max-p"),
        (["short.tsv", screened(2)], "cut short|values"),
        (["list.tsv", first], "lacks"),
    ):
        with refused(cause):
            picv.meta(tables)


def test_a_cohort_that_separates_still_counts():
    def rare(doses):
        return np.where(np.arange(len(doses)) < 25, doses.rs1, 0)

    results = [screened(seed, "dominant", 3, change={"rs1": rare}) for seed in range(6)]
    own = pd.DataFrame([result.pairs.iloc[0] for result in results])
    row = picv.meta(results).pairs.iloc[0]
    assert own["flags"].str.contains("separated").any() and "separated" in row["flags"]
    assert row.cohorts == (own.status == "ok").sum() and row.score == pytest.approx(own.score.sum())
