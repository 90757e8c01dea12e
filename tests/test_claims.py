"""Claims as papers print them, and picv's own tables as claims."""

import numpy as np
import pandas as pd
import pytest
from helpers import refused
from scenarios import interacting, on_disk
from test_replicate import CLAIM, judged, one

import picv

BARE = {key: value for key, value in CLAIM.items() if key not in ("or", "se")}


@pytest.fixture
def cohort():
    return on_disk(interacting(1))


@pytest.mark.parametrize(
    "names",
    [
        ("L95", "U95"),
        ("Lower", "Upper"),
        ("CI_lower", "CI_upper"),
        ("Lower 95% CI", "Upper 95% CI"),
        ("LCI", "UCI"),
        ("conf.low", "conf.high"),
        ("2.5 %", "97.5 %"),
    ],
)
def test_limits_in_two_columns(cohort, names):
    expected = judged(cohort, BARE | {"OR (95% CI)": "1.7 (1.05-2.75)"}).iloc[0]
    for effect in ({"OR": 1.7}, {"beta": np.log(1.7)}):
        row = judged(cohort, BARE | effect | dict(zip(names, (1.05, 2.75), strict=True))).iloc[0]
        assert row.power == pytest.approx(expected.power) and row.power < 0.3 and row["flags"] == expected["flags"]


def test_an_interval_must_hold_its_effect(cohort):
    with refused("within its interval, 1.05 to 1.27"):
        judged(cohort, BARE | {"OR (95% CI)": "1.7 (1.05-1.27)"})


def test_an_effect_that_may_be_an_odds_ratio(cohort):
    claim = BARE | {"Effect (95% CI)": "0.6 (0.5-0.72)"}
    with refused("odds ratios or their logs"):
        judged(cohort, claim)
    assert judged(cohort, claim, pair_columns="or=Effect (95% CI)").verdict[0] == "opposite"
    assert judged(cohort, claim, pair_columns="beta=Effect (95% CI)").verdict[0] == "replicated"
    assert judged(cohort, BARE | {"Estimate": -0.5}).verdict[0] == "opposite"


@pytest.mark.parametrize("form", ["{} ({})", "{}-{}", "{}_{}"])
def test_alleles_beside_the_names(cohort, form):
    for allele, verdict in (("A", "replicated"), ("G", "opposite")):
        assert (
            judged(cohort, {"snp1": form.format("rs1", allele), "snp2": form.format("rs2", "A"), "or": 1.6}).verdict[0]
            == verdict
        )


def test_a_model_holds_for_both_snps(cohort):
    for words, model in (
        ("ADDxADD", "additive"),
        ("Log-additive", "additive"),
        ("Dominant model", "dominant"),
        ("co-dominant", "genotypic"),
    ):
        assert one(cohort, {"model": words}).model == model
    for words in ("dominant x recessive", "Add/Dom"):
        with refused("for both SNPs"):
            one(cohort, {"model": words})


def test_array_codes_are_not_bases():
    made = interacting(1)
    cohort = on_disk(made, allele_1=["B"] * made.doses.shape[1], allele_2=["A"] * made.doses.shape[1])
    claim = {"other_allele1": None, "other_allele2": None}
    assert one(cohort, claim).verdict == "significant"
    assert one(cohort, claim | {"freq1": 0.3, "freq2": 0.25}).verdict == "replicated"
    assert (
        one(cohort, {"effect_allele1": "B", "other_allele1": "A", "effect_allele2": "A", "other_allele2": "B"}).verdict
        == "opposite"
    )


def test_a_position_on_the_other_strand(cohort):
    place = {"snp1": "rs999", "chr1": 1, "pos1": cohort.variants.set_index("id").pos["rs1"]}
    row = one(cohort, place | {"effect_allele1": "T", "other_allele1": "C"})
    assert (row.tested1, row.verdict) == ("rs1", "replicated")


def test_a_proxys_row_stands_for_the_proxy(cohort):
    interacting(9, n=500).write("panel")
    first = picv.replicate(
        on_disk(interacting(4), "lacking", ["rs1"]), pd.DataFrame([CLAIM]), ld_ref="panel", cv_repeats=0, out="first"
    )
    assert first.pairs.verdict[0] == "replicated"
    row = picv.replicate(cohort, "first.tsv", cv_repeats=0).pairs.iloc[0]
    assert (row.tested1, row.tested2, row.verdict) == ("rs1_tag", "rs2", "replicated")


def test_meta_matches_a_claim_whatever_the_cohorts_call_it(cohort):
    made = interacting(2)
    renamed = on_disk(made, "renamed", sid=[f"x{name}" if name == "rs1" else name for name in made.doses])
    claim = pd.DataFrame([CLAIM | {"chr1": 1, "pos1": cohort.variants.set_index("id").pos["rs1"]}])
    rows = picv.meta([picv.replicate(each, claim, cv_repeats=0) for each in (cohort, renamed)]).pairs
    assert rows[["snp1", "cohorts"]].to_numpy().tolist() == [["rs1", 2]]


def test_a_gene_claim_of_one_sparse_pair_is_bootstrapped(tmp_path):
    cohort = on_disk(interacting(1, n=300, beta=0))
    place = cohort.variants.set_index("id").pos["rs1"]
    (tmp_path / "genes").write_text(f"1 {place} {place} GENE\n")
    by_gene, by_snp = (
        picv.replicate(cohort, [(name, "rs2")], genes="genes", cv_repeats=0).pairs.iloc[0] for name in ("GENE", "rs1")
    )
    assert by_gene.p_boot == by_snp.p_boot and by_gene.p_best == by_snp.p
