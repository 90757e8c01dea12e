"""The test's numbers, against the plain reference and statsmodels, on data chosen to be awkward."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import reference
import statsmodels.api as sm
from helpers import MODELS, quick, refused, study
from scipy import stats
from statsmodels.stats.multitest import multipletests

import picv
from picv.stats.pvalues import log_p


def one_class_cell(made):
    made.status[(made.doses.rs0 == 2) & (made.doses.rs1 >= 1)] = 1
    made.status[made.doses.rs2 == 2] = 0


def aliased(made):
    made.covariates["sum"] = made.covariates.x1 * 1e6 + made.covariates.x2 * 3e5
    made.covariates["constant"] = 4.5
    made.covariates["carrier"] = (made.doses.rs3 >= 1).astype(float)
    made.covariates["both"] = ((made.doses.rs4 >= 1) & (made.doses.rs5 >= 1)).astype(float)


def separating(made):
    site = np.where((made.status == 1) & (np.arange(len(made.status)) % 7 == 0), "cases only", "mixed").astype(object)
    site[:3] = "tiny"
    made.covariates["site"] = site


def outlying(made):
    made.covariates["x1"] = np.exp(2.5 * made.covariates.x1)
    made.covariates["x2"] = 1e9 + made.covariates.x2


def linked(made):
    made.doses["rs3"] = made.doses.rs2.where(np.arange(len(made.doses)) % 50 > 0, made.doses.rs4)


SCENARIOS = {
    "plain": ({"n": 2500}, None),
    "no covariates": ({"covariates": 0, "maf": (0.03, 0.4)}, None),
    "rare alleles": ({"n": 1500, "maf": (0.01, 0.3)}, None),
    "few samples": ({"n": 70}, None),
    "missing calls": ({"n": 1500, "missing": 0.15}, None),
    "5% cases": ({"n": 1500, "cases": 0.05}, None),
    "95% cases": ({"n": 1500, "cases": 0.95}, None),
    "very strong effects": ({"n": 2000, "main": 2.0, "interaction": 3.0}, None),
    "strong covariates": ({"n": 1500, "strength": 2.0}, None),
    "many covariates": ({"n": 1500, "covariates": 21, "strength": 0.15}, None),
    "one-class cells": ({}, one_class_cell),
    "aliased covariates": ({}, aliased),
    "separating covariates": ({"n": 1200}, separating),
    "outlying covariates": ({"n": 1500}, outlying),
    "linked SNPs": ({"n": 1500}, linked),
}


def check(made, table, model, covariates=None, modifiers=None):
    covariates = made.matrix() if covariates is None else covariates
    for row in table.itertuples():
        a, b = made.doses[row.snp1].to_numpy(), made.doses[row.snp2].to_numpy()
        expected = reference.interaction_test(
            a, b, made.status.to_numpy(), covariates - covariates.mean(0), model, modifiers
        )
        assert all(error < 1 for error in reference.errors(row, expected).values()), (row, expected)
        if expected.df and model != "genotypic":
            assert ("separated" in row.flags) == expected.infinite
            assert row.score_var == pytest.approx(expected.score_var, rel=0.01, abs=1e-4)
            assert row.score == pytest.approx(expected.score, abs=1e-4 + 0.005 * expected.score_var**0.5)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_agrees_with_the_reference(scenario, model):
    settings, change = SCENARIOS[scenario]
    made = study(len(scenario), snps=7, **settings)
    if change:
        change(made)
    check(made, quick(made.cohort(numeric=[c for c in made.covariates if c != "site"]), model=model), model)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", ["genotypic", "additive"])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_agrees_with_statsmodels(scenario, model):
    settings, change = SCENARIOS[scenario]
    made = study(100 + len(scenario), snps=6, **settings)
    if change:
        change(made)
    table = quick(
        made.cohort(numeric=[c for c in made.covariates if c != "site"]), [("rs0", "rs1"), ("rs2", "rs3")], model=model
    )
    for row in table[table.status == "ok"].itertuples():
        called = made.doses[[row.snp1, row.snp2]].notna().all(axis=1).to_numpy()
        a, b = (made.doses[snp].to_numpy()[called] for snp in (row.snp1, row.snp2))
        main, product = reference.designs(a, b, (made.matrix() - made.matrix().mean(0))[called], model)
        low, high = (
            sm.GLM(made.status[called], reference.span(x), sm.families.Binomial()).fit(tol=1e-7)
            for x in (main, np.hstack([main, product]))
        )
        assert row.stat == pytest.approx(low.deviance - high.deviance, abs=5e-4 + 1e-6 * row.stat)
        assert row.df == low.df_resid - high.df_resid


@pytest.mark.parametrize("model", MODELS)
def test_covariate_interactions(model):
    made = study(3, n=900, snps=5)
    check(made, quick(made.cohort(), model=model, covar_interactions=True), model, modifiers=made.matrix())


@pytest.mark.parametrize("model", MODELS)
def test_order_and_scale_change_nothing(model):
    made = study(4, n=900, maf=(0.05, 0.5), interaction=0.6)
    pairs = list(combinations(made.doses.columns, 2))
    before = quick(made.cohort(), pairs, model=model)
    made.doses = made.doses.sample(frac=1, random_state=0).iloc[:, ::-1]
    made.doses["rs2"] = 2 - made.doses.rs2
    made.covariates = made.covariates * [1e-8, 1e7, -3] + [0, 5e9, 1e3]
    after = quick(made.cohort(), [(b, a) for a, b in pairs], model=model)
    for row, wanted in zip(after.itertuples(), before.itertuples(), strict=True):
        assert all(error < 1 for error in reference.errors(row, wanted).values())


def x_study(seed):
    """rs0 is on X. rs1 raises risk in men only."""
    made, rng = study(seed, n=3000, snps=3, maf=(0.3, 0.4), missing=0, covariates=1), np.random.default_rng(seed)
    male = rng.random(3000) < 0.5
    made.doses.loc[male, "rs0"] = 2.0 * (rng.random(male.sum()) < 0.3)
    made.status[:] = (1.2 * male * (made.doses.rs1 - 0.7) + rng.logistic(size=3000) > 0).astype(int)
    return made, male


def test_x_matches_the_reference_and_drops_male_heterozygotes():
    made, male = x_study(0)
    wrong = made.doses.index[male][:9]
    made.doses.loc[wrong, "rs0"] = 1
    cohort = picv.load_cohort(**made.write("x", sex=2 - male, chromosome=["chr23", "1", "XY"]))
    made.doses.loc[wrong, "rs0"] = np.nan
    for model in MODELS:
        table = quick(cohort, [("rs0", "rs1"), ("rs1", "rs2")], model=model)
        check(made, table[:1], model, np.column_stack([made.matrix(), male]), male[:, None].astype(float))
        check(made, table[1:], model)
        assert picv.fit_pair(cohort, "rs0", "rs1", model=model).stat == pytest.approx(table.stat[0], abs=5e-4)


def test_sex_specific_effect_is_no_interaction_on_x():
    rejected = {"X": 0, "1": 0}
    for seed in range(20):
        made, male = x_study(seed)
        for chromosome in rejected:
            cohort = picv.load_cohort(**made.write("x", sex=2 - male, chromosome=[chromosome, "1", "1"]))
            rejected[chromosome] += quick(cohort, [("rs0", "rs1")]).p[0] < 0.05
    assert rejected["X"] <= 3
    assert rejected["1"] >= 15


def test_sex_comes_from_words_but_never_from_bare_numbers():
    made, male = x_study(1)
    pairs, chromosomes = [("rs0", "rs1"), ("rs1", "rs2")], ["X", "1", "1"]
    expected = quick(picv.load_cohort(**made.write("x", sex=2 - male, chromosome=chromosomes)), pairs)
    made.covariates["gender"] = np.where(male, "Male", "Female")
    words = quick(picv.load_cohort(**made.write("x", chromosome=chromosomes) | {"covar_name": "x1"}), pairs)
    assert words.stat.tolist() == expected.stat.tolist()
    made.covariates["gender"] = 1 + male
    assert quick(picv.load_cohort(**made.write("x", chromosome=chromosomes)), pairs).status.tolist() == ["no_sex", "ok"]


def test_genotypic_score_is_the_score_statistic():
    made = study(5, n=1500, maf=(0.3, 0.5), missing=0)
    main, product = reference.designs(made.doses.rs0.to_numpy(), made.doses.rs1.to_numpy(), made.matrix(), "genotypic")
    expected = sm.GLM(made.status, main, sm.families.Binomial()).fit().score_test(exog_extra=product)[0]
    assert quick(made.cohort(), [("rs0", "rs1")]).score[0] == pytest.approx(float(np.ravel(expected)[0]), rel=2e-3)


def test_tail_probabilities():
    stat, df = np.meshgrid([0, 1e-9, 0.3, 4, 50, 700, 1250], [1, 2, 3, 4, 7, 40])
    assert log_p(stat, df) == pytest.approx(stats.chi2.logsf(stat, df).ravel(), rel=1e-10, abs=1e-12)
    assert log_p(np.array([5000.0, 5000.0]), np.array([1, 4])) == pytest.approx(
        [np.log(2) + stats.norm.logsf(5000**0.5), np.log(2501) - 2500]
    )


def test_log10p_survives_underflow():
    row = quick(study(6, n=30_000, maf=(0.4, 0.5), interaction=4).cohort(), [("rs0", "rs1")]).iloc[0]
    assert row.p == 0
    assert row.log10p == pytest.approx((row.stat / 2 - np.log1p(row.stat / 2)) / np.log(10))


def test_corrections_count_each_distinct_tested_pair_once():
    made = study(7, snps=12, interaction=1.2)
    made.doses["flat"] = 0.0
    pairs = list(combinations(made.doses.columns[:12], 2))
    extra = [("rs1", "rs0"), ("rs2", "rs3"), ("rs0", "flat"), ("rs0", "rs0"), ("rs0", "rs999")]
    table = quick(made.cohort(), pairs + extra)
    tested, rest = table[: len(pairs)], table[len(pairs) :]
    assert tested.p_bonferroni.to_numpy() == pytest.approx(multipletests(tested.p, method="bonferroni")[1])
    assert tested.q_bh.to_numpy() == pytest.approx(multipletests(tested.p, method="fdr_bh")[1])
    assert rest.status.tolist() == ["ok", "ok", "no_df", "same_variant", "not_found"]
    assert table["flags"].str.contains("duplicate").tolist() == [False] * len(pairs) + [True, True, False, False, False]
    assert rest.iloc[0][["stat", "q_bh"]].tolist() == tested.iloc[0][["stat", "q_bh"]].tolist()


def test_descriptive_columns():
    made = study(8, n=400)
    made.doses["rs0"] = 2 - made.doses.rs0
    made.doses["rs1"] = np.resize([0.0, 1, 1, 2], 400)
    row = quick(picv.load_cohort(**made.write("s")), [("RS0", "rs1")]).iloc[0]
    both = made.doses[["rs0", "rs1"]].dropna()
    assert (row.snp1, row.effect_allele1, row.other_allele1, row.effect_allele2, row.pos2) == (
        "RS0",
        "G",
        "A",
        "A",
        2000,
    )
    assert (row.freq1, row.freq2) == pytest.approx((1 - made.doses.rs0.mean() / 2, 0.5))
    assert row.r2 == pytest.approx(both.corr().iloc[0, 1] ** 2)
    assert (row.min_cell, row.n_cases) == (both.value_counts().min(), made.status[both.index].sum())


def test_fit_pair_gives_statsmodels_results_and_counts():
    made = study(9, interaction=0.8)
    fitted, row = (
        picv.fit_pair(made.cohort(), "rs0", "rs1", model="additive"),
        quick(made.cohort(), model="additive").iloc[0],
    )
    assert 2 * (fitted.interaction.llf - fitted.main.llf) == pytest.approx(row.stat, abs=5e-4)
    assert fitted.interaction.params["rs0:rs1"] == pytest.approx(row.beta, abs=0.005 * row.se)
    expected = pd.crosstab([made.doses.rs0, made.doses.rs1], made.status).to_numpy().reshape(3, 3, 2)
    assert np.array_equal(fitted.counts, expected)


def test_a_copy_of_the_outcome_is_refused():
    made = study(10)
    made.covariates["copy"] = made.status * 2.5
    with refused("predict the outcome perfectly"):
        quick(made.cohort())
