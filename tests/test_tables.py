"""A table saved any of the usual ways gives the clean result."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import refused

import picv
from picv import limits
from picv.io import text


def csv(table, **settings):
    return table.to_csv(**{"index": False, "lineterminator": "\n", **settings})


def tsv(table, **settings):
    return csv(table, sep="\t", **settings)


def quoted(table, **settings):
    return csv(table, quoting=2, **settings)


FORMS = {
    "comma": csv,
    "semicolon and decimal commas": lambda t: csv(t, sep=";", decimal=","),
    "tab and decimal commas": lambda t: tsv(t, decimal=","),
    "comma and quoted decimal commas": lambda t: csv(t, decimal=","),
    "spaces": lambda t: csv(t, sep=" "),
    "aligned": lambda t: t.replace("New York", "NewYork").to_string(index=False),
    "tabs and spaces": lambda t: tsv(t.replace("New York", "NewYork")).replace("FID\t", "FID "),
    "spaces after commas": lambda t: csv(t).replace(",", ", "),
    "gzip": lambda t: gzip.compress(tsv(t).encode()),
    "byte-order mark": lambda t: csv(t).encode("utf-8-sig"),
    "UTF-16": lambda t: tsv(t).encode("utf-16"),
    "Latin-1": lambda t: csv(t.replace("east", "Zürich")).encode("latin-1"),
    "CRLF": lambda t: tsv(t, lineterminator="\r\n"),
    "CR": lambda t: tsv(t, lineterminator="\r"),
    "no final newline": lambda t: tsv(t).rstrip(),
    "quotes": quoted,
    "separators and line ends in quotes": lambda t: csv(t.assign(note='a, "b"\nc')),
    "title": lambda t: "Table 1, exported in 2024\n\n" + csv(t),
    "title padded by a spreadsheet": lambda t: "Study;;;;;\n;;;;;\n" + csv(t, sep=";"),
    "separator hint": lambda t: "sep=;\n" + csv(t, sep=";"),
    "comments": lambda t: "# made by hand\n#\n" + tsv(t).replace("\nP00007", "\n# checked\nP00007"),
    "header after #": lambda t: "##version 2\n#" + tsv(t),
    "blank lines": lambda t: "\n" + tsv(t).replace("\nP0001", "\n \n\nP0001") + "\t\t\n\n",
    "trailing separators": lambda t: csv(t).replace("\n", ",,\n"),
    "trailing separators in the body": lambda t: csv(t).replace("\n", ",\n").replace(",\n", "\n", 1),
    "letter case of names": lambda t: tsv(t.rename(columns=str.swapcase)),
    "spaces round names": lambda t: csv(t.rename(columns=" {} ".format)),
    "row numbers from pandas": lambda t: csv(t.reset_index(drop=True), index=True),
    "row names from R": lambda t: quoted(t.reset_index(drop=True), sep=" ", index=True, index_label=False),
    "shuffled rows": lambda t: tsv(t.sample(frac=1, random_state=0)),
    "shuffled columns": lambda t: tsv(t.iloc[:, ::-1]),
    "two files joined": lambda t: tsv(t[:100]) + tsv(t[100:]),
    "rows repeated": lambda t: tsv(pd.concat([t, t[:5]])),
    "IID alone": lambda t: tsv(t.drop(columns="FID")),
    "FID of 0": lambda t: tsv(t.assign(FID=0)),
    "an ID of another name": lambda t: csv(t.drop(columns="FID").rename(columns={"IID": "Study number"})),
    "levels in mixed case": lambda t: csv(
        t.assign(site=t.site.where(np.arange(len(t)) % 2 > 0, " " + t.site.str.upper()))
    ),
    "outcome as floats": lambda t: tsv(t.astype({"status": float})),
    "minus signs and powers of ten": lambda t: tsv(t.assign(age=[f"{age * 10:.0f} × 10−1" for age in t.age])),
}


def assert_clean(cohort, people):
    assert cohort.outcome.tolist() == people.status.tolist()
    age, _, site = (column for _, column in cohort.covariates.items())
    assert age.tolist() == pytest.approx(people.covariates.age.tolist())
    assert pd.factorize(site)[0].tolist() == pd.factorize(people.covariates.site)[0].tolist()


@pytest.mark.parametrize("piece", [text.PIECE_BYTES, 700])
@pytest.mark.parametrize("form", FORMS)
def test_forms(form, piece, files, people, monkeypatch):
    monkeypatch.setattr(text, "PIECE_BYTES", piece)
    content = FORMS[form](people.table())
    Path("saved.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
    assert_clean(picv.load_cohort(**files | {"pheno": "saved.txt"}), people)


def test_spreadsheet(files, people):
    with pd.ExcelWriter("people.xlsx") as book:
        pd.DataFrame({"About": ["Simulated people"]}).to_excel(book, sheet_name="notes", index=False)
        people.table().to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
    assert_clean(picv.load_cohort(**files | {"pheno": "people.xlsx"}), people)


def test_data_frame(files, people):
    assert_clean(picv.load_cohort(**files | {"pheno": people.table()}), people)


@pytest.mark.parametrize("ids", [["FID", "IID"], ["IID"]])
def test_no_header(ids, files, people):
    Path("p").write_text(csv(people.table()[[*ids, "status"]], header=False, sep=" "))
    Path("c").write_text(tsv(people.table()[[*ids, "age", "sex", "site"]], header=False))
    assert_clean(picv.load_cohort(bfile="study", pheno="p", covar="c"), people)


@pytest.mark.parametrize("form", ["plink1", "plink2", "plink2 IID", "smartpca"])
def test_principal_components(form, files, people):
    pcs = np.random.default_rng(0).normal(size=(len(people.status), 3)).round(4)
    head, ids, tail, name = {
        "plink1": ("", "{0} {0}", "", "a.eigenvec"),
        "plink2": ("#FID\tIID\tPC1\tPC2\tPC3\n", "{0} {0}", "", "a.eigenvec"),
        "plink2 IID": ("#IID\tPC1\tPC2\tPC3\n", "{0}", "", "a.eigenvec"),
        "smartpca": ("      #eigvals:  3.1  0.4  0.2 \n", "    {0}:{0}", "   Case", "a.evec"),
    }[form]
    body = "".join(
        f"{ids.format(iid)} {a} {b} {c}{tail}\n" for iid, (a, b, c) in zip(people.status.index, pcs, strict=True)
    )
    Path(name).write_text(head + (body.replace(" ", "\t") if "plink2" in form else body))
    assert np.array_equal(picv.load_cohort(bfile="study", covar=name).covariates[["PC1", "PC2", "PC3"]], pcs)
    assert list(picv.load_cohort(**files | {"covar": name, "covar_name": "age,pc1-pc2"}).covariates) == [
        "age",
        "PC1",
        "PC2",
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: "", "is empty"),
        (lambda t: "\x1f\t", "No IDs overlap between bad"),
        (lambda t: "\u00a0\n\u3000\n", "no rows of data"),
        (lambda t: tsv(t[:0]), "no rows of data"),
        (lambda t: tsv(t).replace("\t", " "), r"line \d+: [67] values where the table has [67]"),
        (lambda t: csv(t).replace("P00009,P00009,", "P00009,P00009,1,"), "line 11: 7 values"),
        (lambda t: csv(t).replace("\nP00009", '\n"P00009'), "line 11: a quote"),
        (lambda t: tsv(t.assign(age="1,234")), "decimals or thousands"),
        (lambda t: tsv(pd.concat([t, t.age + 1], axis=1)), "2 columns named 'age'"),
        (lambda t: gzip.compress(tsv(t).encode())[:-20], "damaged or cut short"),
        (lambda t: b"\x6c\x1b\x01\x00\x00", "not a text file"),
        (lambda t: b"PK\x03\x04junk", "not a spreadsheet"),
    ],
)
def test_unreadable_tables_name_the_cause(change, message, files, people):
    content = change(people.table())
    Path("bad").write_bytes(content if isinstance(content, bytes) else content.encode())
    with refused(message):
        picv.load_cohort(**files | {"pheno": "bad"})


def test_an_endless_line_is_refused(files):
    Path("long").write_bytes(b"x" * (limits.LINE_CHARACTERS + 1))
    with refused(f"limit of {limits.LINE_CHARACTERS:,}"):
        picv.load_cohort(**files | {"pheno": "long"})


def test_a_gzip_bomb_is_refused(files, monkeypatch):
    monkeypatch.setattr(limits, "EXPANDED_BYTES", 1 << 20)
    Path("bomb.gz").write_bytes(gzip.compress(b"a\tb\n" * (1 << 21)))
    with refused("once uncompressed"):
        picv.load_cohort(**files | {"pheno": "bomb.gz"})


@pytest.mark.parametrize("other", [" ", ","])
def test_rows_added_with_another_separator(people, files, other):
    lines = Path(files["pheno"]).read_text().replace("New York", "NY").splitlines(keepends=True)
    Path("joined").write_text("".join(lines[:-20]) + "".join(lines[-20:]).replace("\t", other))
    assert picv.load_cohort(**files | {"pheno": "joined"}).n == len(people.status)


def test_a_stray_full_stop_makes_no_level(files):
    Path("fenced").write_text("```\n" + Path(files["pheno"]).read_text().replace("west", "west.", 1) + "```\n")
    assert len(picv.load_cohort(**files | {"pheno": "fenced"}).covariates.site.cat.categories) == 3
