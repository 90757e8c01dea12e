"""dbGaP downloads: a simulated one made here, and the mock built round GLAUGEN's real dictionaries."""

import gzip
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import SHARED, Study, clinic, needs_shared, refused, run
from test_against_r import assert_matches_r

import picv
from picv.io.dictionary import read_dictionary
from picv.io.text import InputFile

MOCK = SHARED / "dbgap" / "glaugen_mock"
N = 120
LABELS = {
    "caco": {1: "Case", 2: "Control", 999: "Other"},
    "gender": {1: "Female", 2: "Male"},
    "clinic": {1: "North", 2: "South", 3: "East"},
    "age": {999: "Missing"},
    "drinking age": {99: "Abstainer"},
    "problem": {1: "Some", 9: "No problem"},
}


def write_table(folder, name, frame, labels=None):
    body = frame.to_csv(sep="\t", index=False, lineterminator="\n").replace("\t\n", "\n")
    text = f"# Study accession: phs000001.v1.p1\n\n#\n##\tphv1\tphv2\n\n{body}"
    (folder / f"phs000001.v1.{name}.txt.gz").write_bytes(gzip.compress(text.encode()))
    if labels:
        values = {
            key: "".join(f'<value code="{code}">{label}</value>' for code, label in codes.items())
            for key, codes in labels.items()
        }
        xml = "".join(f"<variable><name>{key}</name>{codes}</variable>" for key, codes in values.items())
        (folder / f"phs000001.v1.{name[:12]}.X.data_dict.xml").write_text(f"<data_table>{xml}</data_table>")


def download(labels=LABELS, key="SAMPID", fileset="sample_level", repeats=4, change=lambda frame: frame):
    """Two consent groups in which every kind of ID is a small integer. Returns the subjects' true values."""
    made, rng = clinic(n=N, missing=0), np.random.default_rng(0)
    truth = pd.DataFrame(
        {"dbGaP_Subject_ID": rng.permutation(N) + 1, "STUDY_ID": np.arange(N) + 1, "caco": 2 - made.status.to_numpy()}
    )
    truth = truth.assign(gender=rng.integers(1, 3, N), clinic=rng.integers(1, 4, N), age=made.covariates.age.to_numpy())
    truth = truth.assign(
        **{
            "drinking age": np.resize([99, *range(15, 30)], N),
            "problem": np.resize([1, 9], N),
            "note": np.resize(["", '#5" tall'], N),
        }
    )
    subject = np.append(np.arange(repeats), np.arange(N))  # the repeats come first, with calls missing
    samples = (
        truth.iloc[subject, :2]
        .set_axis(["dbGaP_Subject_ID", "SUBJID"], axis=1)
        .assign(SAMPID=rng.permutation(len(subject)) + 1)
    )
    doses = made.doses.iloc[subject].set_axis(samples[key].astype(str))
    doses.iloc[:repeats, :3] = np.nan
    for group in (0, 1):
        folder, chosen = Path("download", f"c{group + 1}"), subject % 2 == group
        folder.mkdir(parents=True, exist_ok=True)
        write_table(folder, "pht000001.v1.p1.Study_Sample.MULTI", samples)
        write_table(folder, f"pht000002.v1.p1.c{group + 1}.Study_Phenotypes.GRU", change(truth)[group::2], labels)
        write_table(
            folder, "pht000003.v1.p1.Study_Pedigree.MULTI", pd.DataFrame({"This file is intentionally blank.": []})
        )
        none = pd.Series(-10, doses.index[chosen], name="status")
        Study(doses[chosen], none, pd.DataFrame(index=none.index)).write(folder / fileset, fid=["0"] * len(none))
    return truth.set_index(truth.STUDY_ID), samples.set_index(samples[key].astype(str))


def load(**options):
    return picv.load_cohort(**{"dbgap": "download", "pheno_name": "caco", **options})


def subjects_of(cohort, truth, samples):
    return truth.loc[samples.SUBJID[cohort.samples.iid[cohort.kept]]]


def test_groups_are_stacked_and_samples_reach_their_subjects():
    truth, samples = download()
    cohort = load(covar_name="age,gender,clinic,problem")
    expected = subjects_of(cohort, truth, samples)
    assert sorted(expected.index) == list(truth.index)
    assert cohort.outcome.tolist() == (expected.caco == 1).tolist()
    assert cohort.covariates.age.tolist() == expected.age.tolist()
    assert cohort.covariates.clinic.tolist() == expected.clinic.map(LABELS["clinic"]).tolist()
    assert cohort.male.tolist() == (expected.gender == 2).tolist()
    assert cohort.doses(["rs0"]).notna().all(axis=None)


def test_the_labels_decide_who_is_a_case():
    truth, samples = download(LABELS | {"caco": {1: "Control", 2: "POAG case", 999: "Other"}})
    assert load().outcome.tolist() == (subjects_of(load(), truth, samples).caco == 2).tolist()
    assert load(case="control", control=2).n_cases == (truth.caco == 1).sum()


def test_no_dictionary_needs_the_code():
    truth, _ = download(labels=None)
    with refused("--case"):
        load()
    assert load(case=1).n_cases == (truth.caco == 1).sum()


def test_codes_for_missing_differ_by_variable():
    download(change=lambda t: t.assign(caco=t.caco.mask(t.index < 2, 999), age=t.age.mask(t.index > N - 4, 999)))
    assert load(covar_name="age,problem").n == N - 5
    with refused("labels 99 as 'Abstainer'"):
        load(covar_name="drinking age")
    assert load(covar_name="drinking age", missing="drinking age=Abstainer").covariates.max().item() == 29


def test_ids_that_fit_two_columns_stop_the_run():
    truth, samples = download(repeats=0)
    with refused("could be .* --id-column"):
        load()
    cohort = load(id_column="SAMPID")
    assert cohort.outcome.tolist() == (subjects_of(cohort, truth, samples).caco == 1).tolist()


def test_subject_level_filesets_are_preferred():
    download(key="SUBJID", fileset="subject_level", repeats=0)
    for folder in Path("download").iterdir():
        for suffix in ("bed", "bim", "fam"):
            shutil.copy(folder / f"subject_level.{suffix}", folder / f"sample_level.{suffix}")
    assert [file.path.stem for file in load(id_column="SUBJID").genotypes.files] == ["subject_level"] * 6


def test_further_tables_and_lists_join_on_the_id_that_they_use():
    truth, samples = download()
    truth[["STUDY_ID"]].assign(extra=truth.age * 2)[::-1].to_csv("extra.csv", index=False)
    cohort = load(covar="extra.csv", covar_name="age,extra")
    assert (cohort.covariates.extra == 2 * cohort.covariates.age).all()
    Path("all").write_text("\n".join(samples.index))
    assert load(keep="all").n == N
    Path("some").write_text("\n".join(map(str, range(1, 60))))
    with refused("could be"):
        load(keep="some")
    Path("some").write_text("SUBJID\n" + Path("some").read_text())
    assert sorted(subjects_of(load(keep="some"), truth, samples).index) == list(range(1, 60))


def test_sample_map_without_a_download():
    truth, samples = download()
    samples[["SUBJID", "SAMPID"]].to_csv("map", sep=" ", index=False, header=False)
    truth[["STUDY_ID", "caco"]].rename(columns={"STUDY_ID": "SUBJID"}).to_csv("pheno", index=False)
    cohort = picv.load_cohort(bfile="download/c*/*.bed", sample_map="map", pheno="pheno", case=1)
    assert cohort.outcome.tolist() == load().outcome.tolist()


def test_repeated_visits_are_an_error_only_where_they_differ():
    download(change=lambda t: pd.concat([t, t.assign(age=t.age + 1)]))
    assert load(covar_name="gender").n == N
    with refused("comes twice, with different values in age"):
        load(covar_name="age")


def test_conditions():
    truth, _ = download()
    assert load(keep_if=["clinic != North", "age >= 55.5"]).n == ((truth.clinic != 1) & (truth.age >= 55.5)).sum()
    assert load(keep_if="clinic not in (1, 'East')").n == (truth.clinic == 2).sum()
    for text, message in (
        ("clinic == Nort", "no code or label 'Nort'"),
        ("__import__('os')", "should look like"),
        ("age > old", "not a number"),
    ):
        with refused(message):
            load(keep_if=text)


def test_xml_entities_are_refused():
    Path("d.xml").write_text('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>')
    with refused("entities"):
        read_dictionary(InputFile.at("d.xml"))


@needs_shared
def test_the_mock_matches_r():
    cohort = picv.load_cohort(
        dbgap=MOCK, pheno_name="caco", covar=MOCK / "samples.eigenvec", covar_name="agedx,gender,site,PC1-PC6"
    )
    assert (cohort.n, cohort.n_cases) == (2075, 916)
    assert_matches_r(cohort, MOCK)


@needs_shared
def test_conditions_on_the_mock():
    everyone = picv.load_cohort(dbgap=MOCK, pheno_name="caco")
    tables = [pd.read_csv(path, sep="\t", comment="#", index_col=False) for path in sorted(MOCK.glob("*/*/*.txt.gz"))]
    people = tables[0].merge(pd.concat(tables[1::2]), on="dbGaP_Subject_ID").set_index("SAMPID")
    people = people.loc[everyone.samples.iid[everyone.kept].astype(int)]
    for options, expected in (
        ({"keep_if": "race == White"}, people.race == 1),
        ({"keep_cases_if": "rtype in 2,4"}, people.rtype.isin([2, 4]) | (people.caco == 2)),
    ):
        assert (
            picv.load_cohort(dbgap=MOCK, pheno_name="caco", **options).kept.tolist() == everyone.kept[expected].tolist()
        )


@needs_shared
def test_real_dictionaries():
    found = {
        path.name: read_dictionary(InputFile(path)) for path in (SHARED / "dbgap" / "dictionaries").glob("*/*.xml")
    }
    cases = {name[:9]: variables["caco"] for name, variables in found.items() if "caco" in variables}
    assert (cases["phs000308"]["1"], cases["phs000238"]["2"]) == ("Case", "Case")
    assert all(found.values())


@needs_shared
def test_inspect_suggests_a_command_that_runs():
    shown = run("inspect", "--dbgap", MOCK, "--pairs", MOCK / "pairs.tsv").stdout
    for expected in (
        "1 = GEP",
        "missing: 9999",
        "25 subjects were genotyped more than once",
        "25 pairs of duplicates",
        "100 of 100 pairs",
    ):
        assert expected in shown
    command = shlex.split(shown.splitlines()[-1])
    assert {"caco", "agedx,gender,site", "--pcs"} <= set(command)
    assert "2,075 samples (916 cases)" in run(*command[1:], "--cv-repeats", 0).stdout


@pytest.mark.parametrize("table", ["study.people", None])
def test_inspect_needs_no_outcome(table, files):
    found = picv.inspect(bfile="study", pheno=table, pairs=[("rs0", "rs99")])
    assert "Absent or ambiguous: 'rs99'" in repr(found)
    if table:
        assert found.columns.set_index("column").type.to_dict() == {
            "status": "numeric",
            "age": "numeric",
            "sex": "categorical",
            "site": "categorical",
        }
        assert "--pheno-name status --covar-name age,sex,site" in found.command


def test_a_wide_table_is_not_taken_for_blank():
    names = [f"a_rather_long_variable_name_{number}" for number in range(1000)]
    download(change=lambda frame: frame.join(pd.DataFrame(1, frame.index, names)))
    assert picv.load_cohort(dbgap="download", pheno_name="caco").n == N
