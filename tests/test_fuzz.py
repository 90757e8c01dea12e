"""Any bytes give a result or a clear error. Set FUZZ_EXAMPLES for a longer run."""

import contextlib
import gzip
import io
import os
from pathlib import Path

import pytest
from helpers import clinic, quick
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import picv

TOKENS = [
    *"\t\t\n\n ,;\"#\r'=|:-",
    "",
    "NA",
    "-9",
    "1e999",
    "1,5",
    "0",
    "1",
    "2",
    "FID",
    "IID",
    "snp1",
    "rs1",
    "P00001",
    "é",
    "\ufeff",
    "9" * 30,
    "<a>",
    "²",
]
PIECES = st.one_of(st.sampled_from([token.encode() for token in TOKENS]), st.binary(max_size=4))
EDITS = st.lists(st.tuples(st.floats(0, 1), st.sampled_from([0, 0, 1, 3, 20, 10**6]), PIECES), min_size=1, max_size=6)
TABLE = "download/phs1.v1.pht2.v1.p1.c1.A.B.txt"
DICTIONARY = "download/phs1.v1.pht2.v1.A.data_dict.xml"
READERS = {
    "s.people": lambda: picv.load_cohort(bfile="s", pheno="s.people", pheno_name="status", covar_name="age,sex,site"),
    "covar": lambda: picv.inspect(bfile="s", covar="covar"),
    "people.xlsx": lambda: picv.load_cohort(bfile="s", covar="people.xlsx"),
    "covar.gz": lambda: picv.load_cohort(bfile="s", covar="covar.gz"),
    "keep": lambda: picv.load_cohort(bfile="s", keep="keep"),
    "s.bim": lambda: quick(picv.load_cohort(bfile="s")),
    "s.fam": lambda: picv.load_cohort(bfile="s"),
    "s.bed": lambda: quick(picv.load_cohort(bfile="s")),
    "z.bed.gz": lambda: quick(picv.load_cohort(bfile="z")),
    "p.pvar": lambda: picv.load_cohort(pfile="p").doses(["rs1"]),
    "p.psam": lambda: picv.load_cohort(pfile="p"),
    "pairs": lambda: quick(picv.load_cohort(bfile="s"), "pairs"),
    "genes": lambda: quick(picv.load_cohort(bfile="s"), [("A", "B")], genes="genes"),
    "map": lambda: quick(picv.load_cohort(bfile="s"), [("x", "rs1")], variant_map="map"),
    "table": lambda: picv.load_cohort(table="table"),
    "claims": lambda: picv.replicate(bfile="s", pairs="claims", cv_repeats=0, bootstrap=0, no_report=True),
    "summary": lambda: picv.meta(["summary", "other"], no_report=True),
    "penetrance": lambda: picv.simulate(penetrance="penetrance", snps=2, cases=5, controls=5),
    "stored.tsv": lambda: picv.read_result("stored").pairs,
    "stored.json": lambda: (picv.read_result("stored").pairs, quick(picv.load_cohort(bfile="s"), "stored.tsv")),
    TABLE: lambda: picv.load_cohort(dbgap="download", bfile="s", pheno_name="caco"),
    DICTIONARY: lambda: picv.load_cohort(dbgap="download", bfile="s", pheno_name="caco"),
}


@pytest.fixture
def clean_files():
    made = clinic(n=24, snps=4)
    made.write("s")
    table, book = made.table(), io.BytesIO()
    table.drop(columns="status").to_excel(book, index=False)
    covar = table.drop(columns="status").to_csv(index=False, header=False)
    Path("download").mkdir()
    summary = quick(picv.load_cohort(bfile="s"), model="additive", out="stored", no_report=True)
    contents = {
        "covar": covar,
        "covar.gz": gzip.compress(covar.encode()),
        "people.xlsx": book.getvalue(),
        "keep": "\n".join(table.IID),
        "z.bed.gz": gzip.compress(Path("s.bed").read_bytes()),
        "z.bim": Path("s.bim").read_bytes(),
        "z.fam": Path("s.fam").read_bytes(),
        "p.pgen": Path("s.bed").read_bytes(),
        "p.pvar": "##x\n#CHROM POS ID REF ALT INFO\n" + "".join(f"1 {k + 1} rs{k} A G R2=0.5\n" for k in range(4)),
        "p.psam": table.assign(status=table.status + 1)[["IID", "status"]]
        .rename(columns={"IID": "#IID"})
        .to_csv(sep="\t", index=False),
        "pairs": "snp1,chr1,pos1,snp2,p\nrs0,1,1000,rs1,0.1\nrs2,1,3000,1:4000,0.2\n",
        "genes": "1 1 2000 A\n1 2500 9000 B\n",
        "map": "id\tchr\tpos\tref\talt\nx\t1\t1000\tA\tG\n",
        "table": made.doses.assign(Class=made.status).to_csv(sep="\t", index=False),
        "claims": "snp1,snp2,effect_allele1,freq1,OR (95% CI),p\nrs0,rs1 (A),A,0.3,1.7 (1.4-2.1),2e-5\nrs2,rs3,G,0.2,0.8,0.01\n",
        "summary": summary.to_csv(sep="\t", index=False),
        "other": summary.assign(n=30, beta=0.1, stat=0.5).to_csv(sep="\t", index=False),
        "penetrance": "x AA Aa aa\nBB 0.1 0.2 0.1\nBb 0.2 0.1 0.2\nbb 0.1 0.2 0.1\n",
        TABLE: "# a\n##\tb\ndbGaP_Subject_ID\tSUBJID\tcaco\n"
        + "".join(f"{k}\t{iid}\t{1 + k % 2}\n" for k, iid in enumerate(table.IID)),
        DICTIONARY: '<t><variable><name>caco</name><value code="1">Case</value><value code="2">Control</value></variable></t>',
    }
    for name, content in contents.items():
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


@pytest.mark.parametrize("name", READERS)
def test_damaged_files(name, clean_files):
    if name.startswith("p."):
        pytest.importorskip("pgenlib", reason="pgenlib is not installed")
    clean = Path(name).read_bytes()
    READERS[name]()

    @settings(
        max_examples=int(os.environ.get("FUZZ_EXAMPLES", 40)),
        deadline=None,
        derandomize=True,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(EDITS)
    def attempt(edits):
        content = clean
        for share, length, piece in edits:
            start = int(share * len(content))
            content = content[:start] + piece + content[start + length :]
        Path(name).write_bytes(content)
        with contextlib.suppress(picv.InputError):
            READERS[name]()

    attempt()
