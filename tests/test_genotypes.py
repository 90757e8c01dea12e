"""Several filesets, PLINK 2 files, text tables and pandas-plink arrays."""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import SHARED, Study, needs_shared, quick, refused

import picv
import picv.limits

NUMBERS = ["n", "stat", "beta", "effect_allele1", "freq1"]


def additive(**options):
    return quick(picv.load_cohort(**options), model="additive")


def part(people, rows, columns):
    return Study(people.doses.iloc[rows, columns].copy(), people.status.iloc[rows], people.covariates.iloc[rows])


def test_a_grid_of_cohorts_and_chromosomes(people):
    people.doses.iloc[150:, 2] = 0
    options = people.write("whole")
    for chromosome, columns in enumerate((slice(0, 4), slice(4, 8))):
        part(people, slice(0, 150), columns).write(f"a.chr{chromosome}")
        second = part(people, slice(299, 149, -1) if chromosome else slice(150, 300), columns)
        second.doses.iloc[:, :2] = 2 - second.doses.iloc[:, :2]
        lacking = "A" if chromosome else "0"
        second.write(f"b.chr{chromosome}", allele_1=["G", "C", lacking, "T"], allele_2=["A", "T", "G", "C"])
    expected = additive(**options)[NUMBERS]
    pd.testing.assert_frame_equal(additive(**options | {"bfile": "?.chr*.bed"})[NUMBERS], expected)
    reordered = additive(**options | {"bfile": ["a.chr0", "b.chr*", "a.chr1"]})
    assert reordered.beta.tolist() == pytest.approx(expected.beta.tolist(), abs=1e-4, nan_ok=True)


def test_variants_that_cohorts_lack_or_disagree_on(people):
    options = people.write("whole")
    part(people, slice(0, 150), slice(0, 5)).write("a", allele_2=["G", "G", "G", "T", "G"])
    part(people, slice(150, 300), slice(0, 4)).write("b", allele_1=["A", "T", "A", "A"], allele_2=["G", "C", "C", "T"])
    table = quick(picv.load_cohort(**options | {"bfile": ["a", "b"]}), [("rs0", f"rs{other}") for other in range(1, 5)])
    assert table.status.tolist() == ["ok", "allele_mismatch", "allele_mismatch", "ok"]
    assert table["flags"].str.contains("partial").tolist() == [False, False, False, True]
    assert table.n[3] <= 150


@pytest.mark.parametrize(("limit", "most"), [("VARIANTS", 7), ("VARIANT_ID_CHARACTERS", 21)])
def test_too_many_variants_are_refused(people, monkeypatch, limit, most):
    people.write("whole")
    part(people, slice(None), slice(0, 4)).write("a")
    part(people, slice(None), slice(4, 8)).write("b")
    monkeypatch.setattr(picv.limits, limit, most)
    assert len(picv.load_cohort(bfile="a").variants) == 4
    for names in ("whole", ["a", "b"]):
        with refused(f"over the limit of {most}"):
            picv.load_cohort(bfile=names)


def test_cohorts_with_the_same_ids_are_refused(people):
    people.write("a")
    people.write("b")
    with refused("same variants for the same IDs"):
        picv.load_cohort(bfile=["a", "b"])


def test_a_gzipped_fileset_is_read_in_place(files):
    expected = additive(**files)
    for path in map(Path, ("study.bed", "study.bim", "study.fam")):
        Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    assert additive(**files).equals(expected)
    calls = picv.load_cohort(**files).genotypes.calls
    assert np.array_equal(pickle.loads(pickle.dumps(calls)).read(np.array([5, 1])), calls.read(np.arange(8))[[5, 1]])
    Path("study.bed.gz").write_bytes(Path("study.bed.gz").read_bytes()[:-30])
    with refused("study.bed.gz"):
        additive(**files)


@pytest.fixture
def imputed(people):
    """Dosages within 0.3 of the true genotypes, with rs7's stated quality low."""
    pgenlib = pytest.importorskip("pgenlib", reason="pgenlib is not installed")
    doses = people.doses.to_numpy().T
    dosages = np.nan_to_num(np.clip(doses + np.random.default_rng(0).uniform(-0.3, 0.3, doses.shape), 0, 2), nan=-9)
    with pgenlib.PgenWriter(
        b"imputed.pgen", doses.shape[1], variant_ct=8, nonref_flags=False, dosage_present=True
    ) as writer:
        writer.append_dosages_batch(np.ascontiguousarray(dosages, np.float32))
    rows = "".join(f"1\t{1000 * (k + 1)}\trs{k}\tG\tA\t{'AF=0.2;R2=0.3' if k == 7 else '.'}\n" for k in range(8))
    with pa.CompressedOutputStream("imputed.pvar.zst", "zstd") as pvar:
        pvar.write(f"##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tINFO\n{rows}".encode())
    Path("imputed.psam").write_text("#IID\tSEX\n" + "".join(f"{iid}\tNA\n" for iid in people.doses.index))


def test_dosages_become_their_nearest_genotypes(imputed, files):
    expected, options = additive(**files), files | {"bfile": None, "pfile": "imputed"}
    assert additive(**options).equals(expected)
    assert (additive(**options, hard_call_threshold=0.1).n < 0.7 * expected.n).all()
    assert set(additive(**options, min_info=0.5).snp2) == {f"rs{k}" for k in range(1, 7)}
    Path("imputed.psam").write_text(Path("imputed.psam").read_text() + "extra\tNA\n")
    with refused("301 samples"):
        additive(**options)


@needs_shared
def test_bed_and_pgen_copies_give_one_table():
    pytest.importorskip("pgenlib", reason="pgenlib is not installed")
    folder = SHARED / "formats"
    options = {
        "pheno": folder / "regenie_phenotype_bin_wNA.txt",
        "pheno_name": "Y1",
        "covar": folder / "regenie_covariates_wBin.txt",
    }
    for kind in ("bfile", "pfile"):
        picv.screen(
            **options,
            **{kind: folder / "regenie_example"},
            categorical="V4",
            all_pairs=range(1, 60),
            cv_repeats=0,
            out=kind,
        )
    assert Path("bfile.tsv").read_bytes() == Path("pfile.tsv").read_bytes()


@needs_shared
@pytest.mark.parametrize(
    ("pattern", "stat"),
    [("a_*her_0.1_*", 225.15), ("a_*her_0.4_*", 1019.67), ("imbalanced*", 360.78), ("missing*", 800.75)],
)
def test_gametes_files_give_rs_statistics(pattern, stat):
    cohort = picv.load_cohort(table=next((SHARED / "gametes").glob(pattern)))
    assert quick(cohort, [("M0P0", "M0P1")]).stat[0] == pytest.approx(stat, abs=0.005)


def test_a_text_table(files, people):
    expected = additive(**files).stat.tolist()
    people.doses.astype("Int8").join(people.covariates).assign(Class=people.status).to_csv(
        "plain.txt", sep="\t", index=False, na_rep="NA"
    )
    assert additive(table="plain.txt", covar_name="age,sex,site").stat.tolist() == expected
    with refused("line 2: .* in age is not 0, 1, 2 or NA"):
        additive(table="plain.txt")
    with refused("no column of IDs"):
        additive(table="plain.txt", covar_name="age,sex,site", covar="study.people")
    people.doses.rename_axis("IID").to_csv("named.csv")
    assert additive(**files | {"bfile": None, "table": "named.csv"}).stat.tolist() == expected


def test_pandas_plink_arrays(files, people):
    pandas_plink = pytest.importorskip("pandas_plink", reason="pandas-plink is not installed: see docs/python.md")
    array = pandas_plink.read_plink1_bin("study.bed", verbose=False)
    found = quick(picv.Cohort.from_arrays(array, people.status[::-1], people.covariates), model="additive")
    pd.testing.assert_frame_equal(found[["snp1", *NUMBERS]], additive(**files)[["snp1", *NUMBERS]])
