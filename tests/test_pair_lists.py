from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import quick, refused

import picv
from picv import limits

PAIRS = [("rs0", "rs1"), ("rs2", "rs3"), ("rs4", "rs1")]


def lines(template, header=""):
    return header + "".join(template.format(a=a, b=b, i=int(a[2:]) + 1, j=int(b[2:]) + 1) + "\n" for a, b in PAIRS)


FORMS = {
    "no header": lines("{a} {b}"),
    "any header": lines("{a},{b}", "first,second\n"),
    "a title and no header": lines("{a}\t{b}", "My pairs\n"),
    "a comment and no header": lines("{a} {b}", "# from the 2015 paper\n"),
    "among other columns": lines("G{i};{b};0,5;{a}", "gene;SNP 2;p;SNP_1\n"),
    "PLINK epistasis": lines("   1 {a}    1 {b}   1.2  0.16  0.68 ", "CHR1 SNP1 CHR2 SNP2 OR_INT STAT P \n"),
    "CASSI": lines("{j} 1 {a} {i}000 {i} 1 {b} {j}000 0.3", "SNP1 CHR1 ID1 BP1 SNP2 CHR2 ID2 BP2 LR_P\n"),
    "Biofilter": lines("{a}\t{b}\t3-5", "#snp1\tsnp2\tscore(src-grp)\n"),
    "upper case": lines("{a} {b}").upper(),
    "positions": lines("chr1:{i}000 1:{j}000:G:A"),
    "a paper's table": lines(
        "1\t{a} (chr1)\t0.2\t1\t{b}c\t0.3\t1.06 × 10−7", "Table 2\nCHR\tRS\tMAF\tCHR\tRS\tMAF\tP\n"
    ),
    "two in one cell": lines("{a}–{b}\t1.3", "Interaction\tOR\n"),
    "two in one cell, alone": lines("{a}x{b}"),
}


@pytest.fixture
def cohort(files):
    return picv.load_cohort(**files)


@pytest.mark.parametrize("form", FORMS)
def test_forms(form, cohort):
    Path("list").write_text(FORMS[form], encoding="utf-8")
    assert quick(cohort, "list").stat.tolist() == quick(cohort, PAIRS).stat.tolist()


@pytest.mark.parametrize("text", ["rs0 rs1\n", "snp1,snp2\nrs0,rs1", "a\tb\nrs0\trs1\n"])
def test_a_list_of_one(text, cohort):
    Path("list").write_text(text)
    assert quick(cohort, "list").status.tolist() == ["ok"]


def test_an_unknown_first_pair_is_no_header(cohort):
    Path("list").write_text("rs98 rs99\n" + lines("{a} {b}"))
    assert quick(cohort, "list").status.tolist() == ["not_found", "ok", "ok", "ok"]


def test_python_forms(cohort):
    expected = quick(cohort, PAIRS)
    for pairs in (np.array(PAIRS), iter(PAIRS), pd.DataFrame(PAIRS), pd.DataFrame(PAIRS, columns=["SNP1", "SNP2"])):
        assert quick(cohort, pairs).equals(expected)
    with refused(r"list of \(snp1, snp2\)"):
        quick(cohort, ("rs0", "rs1"))


def test_unclear_columns_need_pair_columns(cohort):
    Path("list").write_text(lines("{a}\trs7\t{b}", "lead\tproxy\tpartner\n"))
    with refused("--pair-columns"):
        quick(cohort, "list")
    assert quick(cohort, "list", pair_columns="snp1=lead,snp2=3").stat.tolist() == quick(cohort, PAIRS).stat.tolist()


def test_other_columns_are_carried(cohort):
    Path("list").write_text(lines("{a}\t{b}\t0.01\t007\tALX4", "snp1\tsnp2\tP\tcode\tgene\n"))
    row = quick(cohort, "list").iloc[0]
    assert row.iloc[-3:].to_dict() == {"reported_P": 0.01, "code": "007", "gene": "ALX4"}


def test_doubtful_names_cost_only_their_rows(people):
    cohort = picv.load_cohort(**people.write("s", sid=["rs0", "rs1", "rs2", "rs2", ".", "rs5", "rs6", "rs7"]))
    pairs = [("rs0", "rs2"), ("rs0", "."), ("rs0", "1:2000:C:T"), ("rs0", "1:3000"), ("rs0", "")]
    assert quick(cohort, pairs).status.tolist() == ["ambiguous_id", "not_found", "not_found", "ok", "not_found"]


def test_all_pairs_of_a_file(cohort):
    Path("snps").write_text("rs3\nrs1\nrs3\nRS1\nrs5\n")
    table = picv.screen(cohort, all_pairs="snps", cv_repeats=0).pairs
    assert table.equals(quick(cohort, [("rs3", "rs1"), ("rs3", "rs5"), ("rs1", "rs5")]))


def test_limits(cohort, monkeypatch):
    monkeypatch.setattr(limits, "LISTED_PAIRS", 2)
    monkeypatch.setattr(limits, "ROWS_WRITTEN", 20)
    with refused("limit of 2"):
        quick(cohort, PAIRS)
    with refused("28 is over the limit of 20.*--max-p"):
        quick(cohort)


def test_spreadsheet(cohort):
    pd.DataFrame(PAIRS, columns=["SNP1", "SNP2"]).assign(p=0.01).to_excel("list.xlsx", index=False, startrow=1)
    assert quick(cohort, "list.xlsx").stat.tolist() == quick(cohort, PAIRS).stat.tolist()


def test_variant_map(people, cohort):
    renamed = picv.load_cohort(**people.write("named", sid=[f"chr1:{1000 * k}:G:A" for k in range(1, 9)]))
    with refused("--variant-map"):
        quick(renamed, PAIRS)
    Path("map.csv").write_text("rsid,chr,pos\n" + "".join(f"rs{k},chr1,{1000 * k + 1000}\n" for k in range(8)))
    for variant_map in ("study.bim", "map.csv"):
        assert quick(renamed, PAIRS, variant_map=variant_map).stat.tolist() == quick(cohort, PAIRS).stat.tolist()


def test_positions_are_used_only_in_the_cohorts_build(cohort):
    header = "snp1\tchr1\tpos1\tsnp2\tchr2\tpos2\n"
    Path("list").write_text(lines("{a}\t1\t{i}000\t{b}\t1\t{j}000", header).replace("rs4", "rs444"))
    assert quick(cohort, "list").status.tolist() == ["ok"] * 3
    Path("list").write_text(header + "rs0\t1\t2000\trs1\t1\t3000\nrs444\t1\t6000\trs1\t1\t3000\n")
    result = picv.screen(cohort, "list", cv_repeats=0)
    assert result.pairs.status.tolist() == ["ok", "not_found"]
    assert "another genome build" in result.log
    Path("list").write_text(Path("list").read_text().replace("rs444", "1:6000"))
    with refused("another genome build"):
        quick(cohort, "list")


def test_genes_stand_for_all_their_snps(cohort):
    Path("genes").write_text("1 900 1000 ALX4\n1 2500 3000 ALX4\n1 5000 6000 RBFOX1\n2 1 9000 EMPTY\n")
    result = picv.screen(
        cohort, [("alx4", "RBFOX1"), ("ALX4", "ALX4"), ("rs7", "ALX4"), ("EMPTY", "rs7")], genes="genes", cv_repeats=0
    )
    expected = ["rs0 rs4", "rs0 rs5", "rs2 rs4", "rs2 rs5", "rs0 rs2", "rs7 rs0", "rs7 rs2", "EMPTY rs7"]
    assert (result.pairs.snp1 + " " + result.pairs.snp2).tolist() == expected
    assert result.pairs.gene2[:7].tolist() == ["RBFOX1"] * 4 + ["ALX4"] * 3
    assert "ALX4: 2 SNPs ('rs0', 'rs2')" in result.log
    assert len(quick(cohort, [("ALX4", "RBFOX1")], genes="genes", window=0.5)) == 3 * 2


def test_positions_as_r_writes_them(files):
    Path("genes").write_text("chr start end gene\n1 1e+03 2000.0 ONE\n1 3,000 3e+03 TWO\n")
    assert len(picv.screen(**files, pairs=[("ONE", "TWO")], genes="genes", cv_repeats=0).pairs) == 2
