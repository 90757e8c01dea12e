"""Joining by ID, coding the outcome and typing the covariates."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bed_reader import open_bed
from helpers import clinic, quick, refused

import picv
from picv import limits

N = 300


def load(table, **options):
    table.to_csv("table.tsv", sep="\t", index=False)
    return picv.load_cohort(**{"bfile": "study", "pheno": "table.tsv", "pheno_name": "status", **options})


def cycled(*values):
    return np.resize(np.array(values, object), N)


def test_fam_outcome_follows_plink(people):
    people.write("study", pheno=cycled("2", "1", "0", "-9"))
    cohort = picv.load_cohort(bfile="study.bed")
    assert cohort.outcome.tolist() == [1, 0] * (N // 4)
    assert cohort.samples.fate.tolist() == ["analysed", "analysed", "no outcome", "no outcome"] * (N // 4)


def test_a_fam_of_zeros_and_ones_needs_its_codes(people):
    people.write("study", pheno=cycled("1", "0"))
    with refused("only one class.*--case"):
        picv.load_cohort(bfile="study")
    assert picv.load_cohort(bfile="study", case=1, control=0).outcome.tolist() == [1, 0] * (N // 2)


@pytest.mark.parametrize(
    ("case", "control"), [(1, 0), (2, 1), ("Case", "control"), ("YES", "no"), ("affected", "Unaffected"), (True, False)]
)
def test_outcome_codes(case, control, files, people):
    cohort = load(people.table().assign(status=cycled(case, control, -9, "NA", "", control)))
    assert cohort.outcome.tolist() == [1, 0, 0] * (N // 6)
    assert f"case = {str(case).lower()}" in "\n".join(cohort.log)
    assert "50 cases and 100 controls" in "\n".join(cohort.log)


def test_ambiguous_outcomes(files, people):
    table = people.table().assign(status=cycled(0, 1, 2))
    with refused("--case and --control"):
        load(table)
    with refused("Say which with --control"):
        load(table, case=2)
    with refused("none of them is '3'"):
        load(table, case=3, control=1)
    assert load(table, case=1, control="2").outcome.tolist() == [1, 0] * (N // 3)
    with refused("must be case-control"):
        load(table, pheno_name="age")
    with refused("Name the outcome with --pheno-name"):
        load(table, pheno_name=None)


AGES = np.linspace(20.5, 60.5, N).round(2).astype(object)


def with_values(base, *values):
    return np.concatenate([np.array(values, object), base[len(values) :]])


@pytest.mark.parametrize(
    ("name", "values", "options", "kind", "n"),
    [
        ("v", with_values(AGES, -9, "NA", "NaN", ".", "", "-9.0"), {}, "float64", N - 6),
        ("v", with_values(AGES, "90+", "unknown"), {"missing": ["v=90+", "Unknown"]}, "float64", N - 2),
        ("v", with_values(AGES, 999, 999), {"missing": "v=999"}, "float64", N - 2),
        ("v", with_values(AGES, 999), {"numeric": "v"}, "float64", N),
        ("v", with_values(AGES + 35, 99), {}, "float64", N),
        ("v", with_values(AGES - 35.001, -9), {"numeric": "v"}, "float64", N),
        ("v", cycled(1, 2, 3), {"numeric": "V"}, "float64", N),
        ("v", cycled(1, 2, 3), {"categorical": "v"}, "category", N),
        ("v", cycled("a", "b", "none", "7", "a", "b", "a", "b", "a", -9), {}, "category", N * 9 // 10),
        ("Study_Site", cycled(1, 2, 3), {}, "category", N),
        ("plateID", cycled(*range(20)), {}, "category", N),
        ("age_at_study_entry", cycled(*range(40, 60)), {}, "float64", N),
    ],
)
def test_covariate_types(name, values, options, kind, n, files, people):
    cohort = load(people.table().assign(**{name: values}), covar_name=name, **options)
    assert (cohort.covariates[name].dtype, cohort.n) == (kind, n)


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("v", with_values(AGES, 30, "90+", "unknown"), r"'90\+', 'unknown' \(first on line 3\)"),
        ("v", [f"{age} kg" for age in cycled(*range(50, 90))], "holds numbers"),
        ("v", cycled(1, 2, 3), "--categorical v or --numeric v"),
        ("platelets", cycled(1, 2, 3), "ambiguous"),
        ("v", with_values(AGES - 35.001, -9), "-9 is ambiguous"),
        *[("v", with_values(AGES, code), f"--missing v={code}") for code in (99, 999, 9999, -999)],
        ("v", cycled(1.5, 2.5, "NA"), "--max-sample-loss"),
        ("v", [f"id{number}x" for number in range(N)], "like an ID"),
    ],
)
def test_doubtful_covariates_stop_the_run(name, values, message, files, people):
    with refused(message):
        load(people.table().assign(**{name: values}), covar_name=name)


def test_a_covariate_missing_for_one_group_is_named(files, people):
    table = people.table()
    with refused("age is missing for all controls"):
        load(table.assign(age=table.age.where(table.status == 1)), covar_name="age", max_sample_loss=1)


def test_covar_gives_all_columns_but_ids_and_outcome(files):
    assert list(picv.load_cohort(**files | {"covar": files["pheno"], "covar_name": None}).covariates) == [
        "age",
        "sex",
        "site",
    ]
    assert list(picv.load_cohort(**files | {"covar_name": "age-site"}).covariates) == ["age", "sex", "site"]
    with refused("is the outcome"):
        picv.load_cohort(**files | {"covar_name": "age,status"})


def test_tables_that_share_a_column_must_agree(files, people):
    with refused("both have a column age"):
        load(people.table().assign(age=1.5), covar=files["pheno"], covar_name="age")


def test_dropped_covariates_are_logged(files, people):
    table = people.table()
    cohort = load(table.assign(months=table.age * 12), covar_name="age,months")
    assert "aliased with earlier columns: 'months'" in cohort.log[-1]


def test_too_many_covariate_columns(people):
    with refused(f"limit of {limits.COVARIATE_COLUMNS}"):
        picv.Cohort.from_arrays(people.doses, people.status, np.ones((N, limits.COVARIATE_COLUMNS + 1)))


def test_ids_are_text(people):
    ids = ["NA", "#7", *(f"00{number}" for number in range(10, N + 8))]
    people.write("study", fid=ids, iid=ids)
    table = people.table().assign(FID=ids, IID=ids)
    assert load(table[::-1]).outcome.tolist() == people.status.tolist()
    with refused("only by leading zeros"):
        load(table.assign(IID=table.IID.str.lstrip("0")).drop(columns="FID"))


def test_families_join_on_both_ids(people):
    fid, iid = [f"fam{number // 3}" for number in range(N)], cycled("1", "2", "3")
    people.write("study", fid=fid, iid=iid)
    table = people.table().assign(FID=fid, IID=iid)[::-1]
    assert load(table).outcome.tolist() == people.status.tolist()
    with refused("not unique"):
        load(table.drop(columns="FID"))


def test_one_id_joins_on_the_column_that_is_unique(people):
    people.write("study", fid=[f'"{iid}"' for iid in people.doses.index], iid=["1"] * N)
    table = people.table().drop(columns="IID").rename(columns={"FID": "FamID"})[::-1]
    assert load(table).outcome.tolist() == people.status.tolist()


def test_small_integer_ids_cannot_join_the_wrong_way(people):
    numbers = np.arange(1, N + 1)
    people.write("study", fid=numbers[::-1].astype(str), iid=numbers.astype(str))
    table = pd.DataFrame({"person": numbers, "status": people.status.to_numpy()})
    with refused("match both FID and IID"):
        load(table)
    people.write("study", fid=numbers.astype(str), iid=numbers.astype(str))
    table = table[::-1].rename(columns={"person": "sample_id"})
    table.insert(0, "number", numbers)
    assert load(table.rename(columns={"number": "X"})).outcome.tolist() == people.status.tolist()
    with refused("--id-column"):
        load(table)
    assert load(table, id_column="sample_id").outcome.tolist() == people.status.tolist()


def test_repeated_ids_must_agree(files, people):
    table = people.table()
    with refused("line 302: the ID .*P00004.* comes twice.*age"):
        load(pd.concat([table, table[4:5].assign(age=1)]))
    people.write("study", fid=["a"] * N, iid=cycled(*map(str, range(N - 1))))
    with refused("same sample twice"):
        picv.load_cohort(bfile="study")


def test_every_sample_has_a_fate(files, people):
    table = people.table().astype({"status": object})
    table.iloc[1, 2], table.iloc[2, 3] = "NA", np.nan
    fates = load(table[1:], covar_name="age").samples.fate
    assert fates[:4].tolist() == ["no row in table.tsv", "no outcome", "no value of age", "analysed"]


def test_arrays_give_the_same_as_files(files, people):
    expected = quick(picv.load_cohort(**files)).stat.tolist()
    shuffled = people.status.sample(frac=1, random_state=0), people.covariates[::-1]
    plain = people.status.to_numpy(), people.matrix()
    numbered = people.doses.reset_index(drop=True).sample(frac=1, random_state=1)
    for genotypes, (status, covariates) in (
        (people.doses, shuffled),
        (people.doses.astype("Int8"), plain),
        (people.doses.fillna(-127).to_numpy(np.int8), plain),
        (numbered, (people.status.reset_index(drop=True), people.covariates.reset_index(drop=True))),
        (open_bed("study.bed"), shuffled),
        (open_bed("study.bed", count_A1=False), plain),
    ):
        assert quick(picv.Cohort.from_arrays(genotypes, status, covariates)).stat.tolist() == pytest.approx(
            expected, abs=1e-4
        )


def test_arrays_that_cannot_be_lined_up(people):
    with refused("299 rows"):
        picv.Cohort.from_arrays(people.doses, people.status.to_numpy()[1:])
    with refused("different indexes"):
        picv.Cohort.from_arrays(people.doses.to_numpy(), people.status, people.covariates[::-1])
    with refused("Round dosages"):
        picv.Cohort.from_arrays(people.doses / 3, people.status)


def test_fileset_forms():
    made = clinic()
    options = made.write(
        "study", allele_1=["ACGT" * 25, "0", ".", "-9", *"AAAA"], sid=["rs#0", *made.doses.columns[1:]]
    )
    expected = quick(picv.load_cohort(**options))
    for name in ("study.bim", "study.fam"):
        Path(name).write_text(Path(name).read_text().replace("\t", "  ").replace("\n", "\r\n").rstrip())
    codes = np.select([made.doses == dose for dose in (2, 1, 0)], [0, 2, 3], 1).reshape(N, -1, 4)
    Path("study.bed").write_bytes(b"\x6c\x1b\x00" + (codes << [0, 2, 4, 6]).sum(2).astype(np.uint8).tobytes())
    assert quick(picv.load_cohort(**options)).equals(expected)
    assert expected.snp1[0] == "rs#0"


def test_a_negative_position_excludes_a_variant(people):
    cohort = picv.load_cohort(**people.write("study", bp_position=[-5, *range(1, 8)]))
    assert quick(cohort, [("rs0", "rs1"), ("rs1", "rs2")]).status.tolist() == ["filtered", "ok"]


@pytest.mark.parametrize("codes", [(999, 998), (-99, -98), (888,), (999.9,), (-88, 777), (-1, -3)])
def test_any_distant_missing_codes_stop_the_run(people, codes):
    people.write("study")
    age = np.resize(np.arange(40.0, 91), N)
    age[:20] = np.resize(codes, 20)
    with refused("far outside") as error:
        load(people.table().assign(age=age), covar_name="age")
    advised = str(error.value).partition("--missing ")[2].partition(";")[0]
    assert load(people.table().assign(age=age), covar_name="age", missing=advised).n == N - 20
    assert load(people.table().assign(age=np.resize(np.arange(20, 100), N)), covar_name="age").n == N


@pytest.mark.parametrize("mark", ["#NULL!", ".a", "?", "-99"])
def test_other_programs_missing_marks_make_no_level(people, mark):
    people.write("study")
    cohort = load(people.table().assign(smoker=cycled(*["never", "former"] * 7, mark)), covar_name="smoker")
    assert (cohort.n, list(cohort.covariates.smoker.cat.categories)) == (280, ["former", "never"])


@pytest.mark.parametrize(
    ("first", "title", "works"), [("P1", "", True), (5001, "", True), (3, "", False), (3, "X", True)]
)
def test_row_names(people, first, title, works):
    ids = [f"P{number}" for number in range(N)] if first == "P1" else [str(first + number) for number in range(N)]
    people.write("study", fid=ids, iid=ids)
    table = pd.DataFrame({title: ids, "match": ids[:150] * 2, "status": people.status.to_numpy()})[::-1]
    if title:  # row numbers, as R heads them once it has read a file back, and then the IDs
        table = table.assign(X=range(1, N + 1), match=ids[::-1]).rename(columns={"match": "id"})
        with refused("decimal point"):
            load(table.assign(id=table.id + ".0"))
    if works:
        assert load(table).outcome.tolist() == people.status.tolist()
    else:
        with refused("IDs or row numbers"):
            load(table)


def test_a_condition_may_not_name_a_sample(files):
    with refused("--remove"):
        picv.load_cohort(**files, keep_if="IID != P00007")


def test_sex_is_a_persons_own(people):
    people.write("study", sex=np.zeros(N, int))
    table = people.table()[["IID", "status"]].assign(spouse_sex=cycled("F", "M"), Sex=cycled("M", "F"))
    assert load(table).male.tolist() == [1, 0] * (N // 2)
    assert np.isnan(load(table.assign(genetic_sex="male")).male).tolist() == [False, True] * (N // 2)


@pytest.mark.parametrize("words", [("M", "F", "male", "Female"), ("Y", "N", "yes", "no")])
def test_short_and_long_spellings_are_one_level(people, words):
    people.write("study")
    assert load(people.table().assign(answer=cycled(*words)), covar_name="answer").covariates.answer.tolist() == list(
        words[:2]
    ) * (N // 2)
