from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import reference
import scenarios
from helpers import SHARED, as_flags, needs_shared, refused, run, study
from scenarios import interacting, on_disk
from scipy import stats

import picv
from picv.analysis.alleles import MISMATCH, SAME, SWAPPED, UNRESOLVED, Alleles, align

CLAIM = {
    "snp1": "rs1", "snp2": "rs2", "or": 1.6, "se": 0.05,
    "effect_allele1": "A", "other_allele1": "G", "effect_allele2": "A", "other_allele2": "G",
}  # fmt: skip
SWAP1, SWAP2 = ({f"effect_allele{side}": "G", f"other_allele{side}": "A"} for side in "12")


def judged(cohort, *claims, **options):
    return picv.replicate(cohort, pd.DataFrame(claims), **{"cv_repeats": 0} | options).pairs


def one(cohort, changes=None, **options):
    return judged(cohort, CLAIM | (changes or {}), **options).iloc[0]


@pytest.fixture
def cohort():
    return on_disk(interacting(1))


@pytest.mark.parametrize(
    ("changes", "verdict", "sign"),
    [
        ({}, "replicated", 1),
        ({"or": 0.6}, "opposite", 1),
        (SWAP1, "opposite", -1),
        (SWAP2 | {"or": 0.6}, "replicated", -1),
        (SWAP1 | SWAP2, "replicated", 1),
        ({"effect_allele1": "t", "other_allele1": "c"}, "replicated", 1),
        ({"effect_allele1": "C", "other_allele1": "T"}, "opposite", -1),
        ({"effect_allele1": "C", "other_allele1": None}, "opposite", -1),
        ({"snp1": "rs2", "snp2": "rs1"} | SWAP1, "opposite", -1),
    ],
)
def test_alleles_and_strands(cohort, changes, verdict, sign):
    row = one(cohort, changes)
    assert (row.verdict, row.model, row.beta_aligned) == (verdict, "additive", sign * row.beta)
    assert row.beta == pytest.approx(0.45, abs=0.2)


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"effect_allele1": None, "other_allele1": None}, "names no effect allele for rs1"),
        ({"other_allele2": "C"}, "rs2's reported alleles are not its own"),
        ({"or": None, "model": "additive"}, "reports no effect"),
        ({"or": None}, "genotypic model has none"),
    ],
)
def test_without_a_direction(cohort, changes, why):
    row = one(cohort, changes)
    assert row.verdict == "significant" and why in row.reason and row.p < 1e-6


@pytest.mark.parametrize(
    ("maf", "freq", "verdict"),
    [(0.3, 0.28, "replicated"), (0.3, 0.7, "opposite"), (0.3, 0.45, "significant"), (0.3, None, "significant"), (0.45, 0.3, "significant")],
)  # fmt: skip
def test_a_t_snps_go_by_frequency(maf, freq, verdict):
    cohort = on_disk(interacting(2, maf=(maf, 0.25), noise=0), allele_2=["T", "G", "G"])
    assert one(cohort, {"effect_allele1": "T", "other_allele1": "A", "freq1": freq}).verdict == verdict


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (("A", "G", 0.1), ("T", "C", 0.9), SAME),
        (("A", "G", 0.1), ("A", "C", 0.1), MISMATCH),
        (("C", "G", 0.1), ("C", "G", 0.9), SWAPPED),
        (("AT", "A", np.nan), ("A", "AT", 0.5), SWAPPED),
        (("AT", "TA", np.nan), ("AT", "TA", 0.5), SAME),
        (("I", "D", np.nan), ("D", "I", 0.5), SWAPPED),
        (("A", "G", 0.1), (None, None, 0.2), SAME),
        (("A", "G", 0.45), (None, None, 0.2), UNRESOLVED),
    ],
)
def test_alignment(first, second, expected):
    assert align(Alleles(*first), Alleles(*second)) == align(Alleles(*second), Alleles(*first)) == expected


@pytest.mark.parametrize("model", ["dominant", "recessive"])
def test_one_sided_models_follow_the_claims_allele(model):
    made = interacting(3)
    row = one(on_disk(made), SWAP1 | {"model": model})
    a, b, y = 2 - made.doses.rs1.to_numpy(), made.doses.rs2.to_numpy(), made.status.to_numpy()
    main, product = reference.designs(a, b, made.matrix(), model)
    assert row.stat == pytest.approx(
        2 * (reference.fit(np.hstack([main, product]), y)[0] - reference.fit(main, y)[0]), abs=5e-4
    )
    assert (row.effect_allele1, row.beta_aligned) == ("G", row.beta) and row.freq1 > 0.5 and row.beta < 0


def test_one_sided_model_with_unknown_allele(cohort):
    rows = judged(cohort, CLAIM | {"model": "dominant", "other_allele1": "C"}, CLAIM)
    assert list(rows.status) == ["allele_unresolved", "ok"] and list(rows.verdict) == ["untested", "replicated"]
    assert rows.p_bonferroni[1] == rows.p[1]


@pytest.mark.parametrize("proxy_letters", ["AG", "TC", "CT"])
def test_a_proxy_with_negative_r(proxy_letters):
    interacting(9, n=500).write("panel")
    made = interacting(4)
    if proxy_letters == "CT":
        made.doses["rs1_tag"] = 2 - made.doses.rs1_tag
    alleles = {f"allele_{side + 1}": [proxy_letters[side]] + ["AG"[side]] * 5 for side in (0, 1)}
    cohort = on_disk(made, drop=["rs1"], **alleles)
    row = one(cohort, ld_ref="panel")
    assert (row.verdict, row.tested1, row.tested2, row["flags"]) == ("replicated", "rs1_tag", "rs2", "proxy")
    assert 0.85 < row.proxy_r2_1 < 0.97 and np.isnan(row.proxy_r2_2) and "rs1_tag stands in for rs1" in row.reason
    assert one(cohort, SWAP1, ld_ref="panel").verdict == "opposite"
    direct = one(cohort, {"snp1": "rs1_tag"})
    assert np.log(row.or_detectable) == pytest.approx(np.log(direct.or_detectable) / row.proxy_r2_1**0.5, rel=0.02)


def test_missing_snps_cost_only_their_rows():
    interacting(9, n=500).write("panel")
    cohort = on_disk(interacting(4), drop=["rs1"])
    claims = CLAIM, CLAIM | {"snp1": "rs999"}, CLAIM | {"snp1": "rs10", "snp2": "rs11"}
    rows = judged(cohort, *claims, ld_ref="panel", proxy_r2=0.99)
    assert list(rows.verdict) == ["untested", "untested", "not_replicated"] and rows.status[0] == "not_found"
    assert "no variant within 500 kb has r2 of 0.99" in rows.reason[0] and "not in --ld-ref" in rows.reason[1]
    with refused("no pair could be tested"):
        judged(cohort, CLAIM)


def test_power_decides_between_not_replicated_and_inconclusive(cohort):
    null = CLAIM | {"snp1": "rs10", "snp2": "rs11"}
    rows = judged(
        cohort,
        null,
        null | {"or": 1.15},
        null | {"se": 0.3},
        null | {"se": None},
        null | {"or": None, "model": "additive"},
    )
    assert list(rows.verdict) == ["not_replicated", "inconclusive", "inconclusive", "not_replicated", "inconclusive"]
    assert (
        rows.power[0] > 0.99 > 0.2 > rows.power[1] and rows.power[2] == pytest.approx(0.05) and np.isnan(rows.power[4])
    )
    assert ["power_optimistic" in flags for flags in rows["flags"]] == [False, False, False, True, False]
    z = (np.log(1.15) - 1.96 * 0.05) / rows.se[1]
    assert rows.power[1] == pytest.approx(stats.norm.sf(1.96 - z) + stats.norm.cdf(-1.96 - z), abs=0.005)
    assert np.log(rows.or_detectable[0]) == pytest.approx(2.8016 * rows.se[0], rel=0.02)
    assert one(cohort, null | {"or": rows.or_detectable[0], "se": 0}).power == pytest.approx(0.8, abs=0.002)


@pytest.mark.parametrize(
    "table",
    [
        "SNP1\tSNP2\tOR (95% CI)\nrs10\trs11\t1.30 (1.18–1.434)\n",
        "snp1;snp2;OR;95% CI\nrs10;rs11;1,30;1,18-1,434\n",
        "snp1,snp2,Beta (SE)\nrs10,rs11,0.2624 (0.05)\n",
        "Table 2. Hits\n\nSNP 1\tSNP 2\tInteraction OR\tP-value\nRS10\trs11a\t1.30\t1.54 × 10−7\n",
        "CHR1 SNP1 CHR2 SNP2 OR_INT STAT P\n1 rs10 1 rs11 1.3 27.5 1.54e-07\n",
        "SNP1 CHR1 ID1 BP1 SNP2 CHR2 ID2 BP2 LR_LOG_OR LR_SE LR_CHISQ LR_P\n4 1 rs10 4000 5 1 rs11 5000 0.2624 0.05 27 1e-7\n",
    ],
)
def test_tables_as_papers_and_programs_print_them(cohort, table):
    Path("claims.txt").write_text(table, encoding="utf-8")
    clean = judged(cohort, {"snp1": "rs10", "snp2": "rs11", "or": 1.3, "se": 0.05})
    assert picv.replicate(cohort, "claims.txt", cv_repeats=0).pairs.power[0] == pytest.approx(clean.power[0], abs=0.01)


def test_a_screens_own_effect_comes_before_one_that_it_carried(cohort):
    listed = pd.DataFrame({"snp1": ["rs1"], "snp2": "rs2", "OR_INT": 0.5})
    found = picv.screen(on_disk(interacting(2), "other"), listed, model="additive", cv_repeats=0)
    assert picv.replicate(cohort, found, cv_repeats=0).pairs.verdict[0] == "replicated"


def test_a_first_row_of_genes_is_no_header(cohort):
    Path("genes").write_text("1 900 2100 ALX4\n1 2900 3100 RBFOX1\n1 3900 5100 APOE\n1 5900 7100 TTN\n")
    Path("list").write_text("ALX4 RBFOX1\nAPOE TTN\nTTN APOE\n")
    assert list(picv.replicate(cohort, "list", genes="genes", cv_repeats=0).pairs.snp1) == ["ALX4", "APOE", "TTN"]


def test_unclear_columns_stop_the_run(cohort):
    claim = {"snp1": "rs1", "snp2": "rs2", "OR discovery": 1.5, "OR replication": 1.2}
    with refused("--pair-columns or=NAME"):
        judged(cohort, claim)
    assert judged(cohort, claim, pair_columns="or=none").model[0] == "genotypic"
    assert judged(cohort, claim, pair_columns="or=4").model[0] == "additive"
    for changes, cause in (
        ({"or": -0.4}, "not an odds ratio"),
        ({"model": "M1"}, "model=none"),
        ({"freq1": 31}, "frequency"),
    ):
        with refused(cause):
            one(cohort, changes)


@pytest.mark.parametrize(
    ("scenario", "column", "words"),
    [
        (scenarios.third_variant, "p_conditional", "nearby variant rs3"),
        (scenarios.effect_by_ancestry, "p_covar_interactions", "vary with the covariates"),
        (scenarios.dominance, "p_free_main", "freeing the main effects"),
    ],
)
def test_each_artefact(scenario, column, words):
    cohort = on_disk(scenario(5))
    row = one(cohort)
    assert row.p < 1e-3 and row[column] > 0.05
    assert row.verdict == "inconclusive" and "artefact" in row["flags"] and words in row.reason and column in row.reason
    screened = picv.screen(cohort, [("rs2", "rs1")], model="additive", cv_repeats=0)
    assert (
        screened.pairs[column][0] == pytest.approx(row[column], rel=0.01) and "artefact" in screened.pairs["flags"][0]
    )
    assert words in screened.summary


def test_refits_agree_with_the_reference():
    made = interacting(6, noise=1)
    row = one(on_disk(made, drop=["rs1_tag"]))
    a, b, third = made.doses[["rs1", "rs2", "rs10"]].to_numpy().T
    y, x = made.status.to_numpy(), made.matrix()
    free = reference.designs(a, b, x, "genotypic")[0]
    expected = {
        "p_conditional": reference.interaction_test(a, b, y, np.column_stack([x, third]), "additive").stat,
        "p_covar_interactions": reference.interaction_test(a, b, y, x, "additive", x).stat,
        "p_free_main": 2 * (reference.fit(np.column_stack([free, a * b]), y)[0] - reference.fit(free, y)[0]),
    }
    for column, stat in expected.items():
        assert stats.chi2.isf(row[column], 1) == pytest.approx(stat, abs=1e-3)


def test_the_bootstrap_agrees_with_a_plain_one():
    made, rng = study(3, n=150, snps=2, maf=(0.15, 0.2), missing=0, main=0.6, interaction=1.2), np.random.default_rng(0)
    pair = [("rs0", "rs1")]
    rows = [picv.replicate(made.cohort(), pair, cv_repeats=0, seed=seed).pairs.iloc[0] for seed in range(30)]
    a, b = made.doses.to_numpy().T
    risk = 1 / (
        1 + np.exp(-reference.fit(reference.designs(a, b, made.matrix(), "genotypic")[0], made.status.to_numpy())[1])
    )
    drawn = [
        reference.interaction_test(a, b, rng.random(150) < risk, made.matrix(), "genotypic").stat for _ in range(600)
    ]
    plain = np.mean(np.array(drawn) >= rows[0].stat - 0.001)
    assert np.mean([row.p_boot for row in rows]) == pytest.approx(plain, abs=4 * (plain * (1 - plain) / 300) ** 0.5)
    assert "sparse" in rows[0]["flags"] and "p_boot = " in rows[0].reason
    assert picv.replicate(made.cohort(), pair, cv_repeats=0, bootstrap=0).pairs.p_boot.isna().all()


def test_a_screen_bootstraps_only_its_significant_sparse_pairs():
    cohort = study(3, n=300, snps=3, maf=(0.15, 0.2), interaction=1.2).cohort()
    level = picv.screen(cohort, all_pairs=True, cv_repeats=0).pairs.p.min()
    result = picv.screen(cohort, all_pairs=True, cv_repeats=0, alpha=3.001 * level)
    drawn = result.pairs.p_boot
    assert list(drawn.notna()) == list(result.pairs.p == level)
    assert result.record["tests"]["significant"] == int(drawn.min() <= level * 3.001 / 3)


@pytest.mark.parametrize("noise", [4, 18])
def test_a_claim_that_names_genes(noise):
    cohort, half = on_disk(interacting(7, n=1500, beta=0.6, noise=noise)), 3000 + 500 * noise
    Path("genes").write_text(
        f"1 900 2100 ONE\n1 2900 3100 TWO\n1 3900 {half} LEFT\n1 {half + 1} 99000 RIGHT\n2 1 9 VOID\n"
    )
    rows = picv.replicate(
        cohort, [("one", "TWO"), ("LEFT", "RIGHT"), ("VOID", "ONE"), ("rs2", "LEFT")], genes="genes", cv_repeats=2
    ).pairs
    assert list(rows.verdict) == ["significant", "inconclusive", "untested", "inconclusive"]
    assert list(rows.pairs_tested.fillna(0)) == [2, (noise // 2) ** 2, 0, noise // 2] and rows.tested2[0] == "rs2"
    every = picv.screen(cohort, [("LEFT", "RIGHT")], genes="genes", cv_repeats=0).pairs
    best = every.loc[every.p.idxmin()]
    assert (rows.tested1[1], rows.tested2[1]) == (best.snp1, best.snp2) and rows.p_best[1] == pytest.approx(
        best.p, rel=1e-3
    )
    assert (
        rows.p[1] == pytest.approx(1 - (1 - best.p) ** len(every), rel=0.6) and rows.p[1] <= best.p * len(every) * 1.001
    )


@needs_shared
def test_the_glaucoma_claim_on_the_mock_download():
    Path("claim").write_text("gene1\tgene2\nALX4\tRBFOX1\n")
    options = {
        "dbgap": SHARED / "dbgap/glaugen_mock",
        "pheno_name": "caco",
        "covar_name": "agedx,gender,site",
        "pcs": 6,
    }
    done = run(
        "replicate", *as_flags(options), "--pairs", "claim", "--genes", SHARED / "formats/glist-hg19", "--out", "g"
    )
    assert done.returncode == 0, done.stderr
    row = picv.read_result("g").pairs.iloc[0]
    assert (row.pairs_tested, row.status) == (24, "ok") and row.p_best < row.p and row.verdict in done.stdout


def test_claims_from_a_screen():
    made = interacting(8, n=6000)
    options = made.write("all")
    for name, ids in (("first", made.doses.index[:3000]), ("second", made.doses.index[3000:])):
        Path(name).write_text("".join(f"{each} {each}\n" for each in ids))
    found = picv.screen(
        **options, keep="first", all_pairs=["rs1", "rs2", "rs10"], model="additive", cv_repeats=0, out="found"
    )
    assert picv.replicate(**options, keep="second", pairs="found.tsv", cv_repeats=0).pairs.verdict[0] == "replicated"
    Path("copy.tsv").write_text(Path("found.tsv").read_text())
    for claims, changes in (
        ("found.tsv", {}),
        (found, {"covar_name": None, "keep": "first"}),
        ("copy.tsv", {"keep": "first"}),
    ):
        with refused("same genotypes and people"):
            picv.replicate(**options | changes, pairs=claims, cv_repeats=0)
    namesakes = on_disk(interacting(9, n=3000, noise=4))
    assert picv.replicate(namesakes, "found.tsv", cv_repeats=0).pairs.verdict[0] == "replicated"


def test_results_do_not_depend_on_order_threads_or_repeats(cohort):
    claims = [("rs10", "rs11"), ("rs1", "rs2"), ("rs11", "rs10")]
    first = picv.replicate(cohort, claims, cv_repeats=3, threads=1, out="a")
    second = picv.replicate(cohort, claims[1::-1], cv_repeats=3, threads=2)
    pd.testing.assert_frame_equal(first.pairs[1::-1].reset_index(drop=True), second.pairs, check_dtype=False)
    pd.testing.assert_frame_equal(first.cv, second.cv)
    assert first.pairs["flags"][2] == "duplicate" and first.pairs.p_train[2] == first.pairs.p_train[0]
