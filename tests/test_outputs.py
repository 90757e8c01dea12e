"""The command's files and messages."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import as_flags, quick, refused, run, study

import picv
from picv.analysis import store
from picv.io.outputs import Outputs


def snapshot():
    return {path: path.read_bytes() for path in Path().glob("out.*")}


def test_command_and_api_agree(files):
    done = run(
        "screen", *as_flags(files), "--pairs", "pairs.txt", "--cv-repeats", 3, "--stratify", "sex", "--out", "a/out"
    )
    assert (done.returncode, "Traceback" in done.stderr) == (0, False)
    held = picv.screen(picv.load_cohort(**files), "pairs.txt", cv_repeats=3, stratify="sex")
    assert held.summary in done.stdout
    held.write("b")
    stored = picv.read_result("a/out")
    stored.write("c")
    for suffix in (".tsv", ".cv.tsv"):
        assert Path(f"a/out{suffix}").read_bytes() == Path(f"b{suffix}").read_bytes() == Path(f"c{suffix}").read_bytes()
    pd.testing.assert_frame_equal(stored.pairs, held.pairs, rtol=1e-8)
    pd.testing.assert_frame_equal(stored.cv, held.cv, rtol=1e-8)
    assert sorted(path.name for path in Path("a").iterdir()) == sorted(stored.record["outputs"])


def test_log_and_record_describe_the_run_and_name_no_sample(files):
    result = picv.screen(**files, pairs="pairs.txt", cv_repeats=1, seed=7, out="out")
    record = json.loads(Path("out.json").read_text())
    assert (record["format_version"], record["seed"], record["options"]["pheno_name"]) == (1, 7, "status")
    assert [entry["bytes"] for entry in record["inputs"]] == [
        Path(entry["path"]).stat().st_size for entry in record["inputs"]
    ]
    assert all(len(entry["sha256"]) == 64 for entry in record["inputs"])
    assert "status ~ age + sex + site + snp1 + snp2 + snp1:snp2" in result.log
    assert "unrelated" in result.log
    assert not any(b"P000" in content for content in snapshot().values())


BAD = {
    "truncated bed": (lambda: Path("study.bed").write_bytes(Path("study.bed").read_bytes()[:-1]), {}, "602 bytes"),
    "wrong magic": (lambda: Path("study.bed").write_bytes(b"abc" + Path("study.bed").read_bytes()[3:]), {}, "magic"),
    "no overlap": (
        lambda: Path("study.people").write_text(Path("study.people").read_text().replace("P0", "Q0")),
        {},
        "Q00000",
    ),
    "one class": (
        lambda: Path("study.people").write_text(Path("study.people").read_text().replace("\t0\t", "\t1\t")),
        {},
        "one class",
    ),
    "unknown column": (lambda: None, {"covar_name": "agee"}, "no column 'agee'"),
    "empty list": (lambda: Path("pairs.txt").write_text("snp1\tsnp2\n"), {}, "no pairs"),
    "nothing testable": (lambda: Path("pairs.txt").write_text("rs0 rs0\nrs1 rs77\n"), {}, "no pair could be tested"),
    "missing file": (lambda: Path("pairs.txt").unlink(), {}, "No such file"),
    "bad option": (lambda: None, {"train_fraction": 2}, "--train-fraction"),
}


@pytest.mark.parametrize("fault", BAD)
def test_bad_input_gives_one_message_and_keeps_earlier_results(fault, files):
    picv.screen(**files, pairs="pairs.txt", cv_repeats=1, out="out")
    before, (spoil, changed, message) = snapshot(), BAD[fault]
    spoil()
    done = run("screen", *as_flags(files | changed), "--pairs", "pairs.txt", "--out", "out")
    assert done.returncode == 1
    assert len(done.stderr.splitlines()) == 1
    assert message in done.stderr
    assert snapshot() == before


def test_only_an_earlier_runs_files_are_replaced(files):
    for _ in range(2):
        picv.screen(**files, pairs="pairs.txt", cv_repeats=0, out="hits")
    Path("link.tsv").symlink_to("hits.tsv")
    for pairs in ("hits.tsv", "link.tsv"):
        with refused("overwrite the input"):
            picv.screen(bfile="absent", pairs=pairs, out="hits")
    with refused("overwrite the input"):
        picv.screen(**files, pairs="hits.tsv", cv_repeats=0).write("hits")
    Path("study.log").write_text("PLINK's log")
    with refused("no earlier picv run"):
        picv.screen(**files, pairs="pairs.txt", out="study")
    assert Path("study.log").read_text() == "PLINK's log"


def test_two_runs_cannot_share_a_prefix(files):
    with Outputs("screen", "out", []).writing(), refused("Another run"):
        picv.screen(**files, pairs="pairs.txt", out="out")


def test_a_result_never_reads_a_later_runs_table(files):
    first = picv.screen(**files, pairs="pairs.txt", cv_repeats=0, out="out")
    picv.screen(**files, pairs="pairs.txt", cv_repeats=0, model="additive", out="out")
    with refused("replaced"):
        first.pairs  # noqa: B018


def test_text_stays_text_and_comes_back(people):
    names = ["=1+1", "@x", "-a", "-5", "-", 'q"\tr', "NA", "rs7"]
    people.doses.columns = names
    pairs = pd.DataFrame({"snp1": names[:-1], "snp2": "rs7", "=note": "+cmd|x"})
    picv.screen(people.cohort(), pairs, cv_repeats=1, out="out")
    raw = pd.read_csv("out.tsv", sep="\t", keep_default_na=False)
    assert raw.snp1.tolist() == ["'=1+1", "'@x", "'-a", "-5", "-", 'q"\tr', "NA"]
    assert (raw.columns[-1], raw.iloc[0, -1]) == ("'=note", "'+cmd|x")
    stored = picv.read_result("out")
    assert stored.pairs.snp1.tolist() == names[:-1]
    assert set(stored.cv.snp1) == set(names[:-1])
    assert quick(people.cohort(), "out.tsv").stat.tolist() == pytest.approx(stored.pairs.stat.tolist())


def test_max_p_keeps_the_corrections_of_the_whole_list():
    cohort = study(1, snps=30, interaction=1.5).cohort()
    whole, cut = quick(cohort), quick(cohort, max_p=0.1)
    expected = whole[whole.p <= 0.1].reset_index(drop=True)
    assert cut.drop(columns="q_bh").equals(expected.drop(columns="q_bh"))
    assert (cut.q_bh >= expected.q_bh).all()
    assert 0 < (exact := expected.q_bh <= 0.1).sum() < len(cut)
    assert np.array_equal(cut.q_bh[exact], expected.q_bh[exact])
    assert len(picv.screen(cohort, all_pairs=True, max_p=1e-200, out="none").pairs) == 0


def test_threads_and_the_stores_bound_change_no_byte(monkeypatch):
    cohort = study(2, snps=40).cohort()
    picv.screen(cohort, all_pairs=True, cv_repeats=2, threads=1, out="a")
    monkeypatch.setattr(store, "STORE_BYTES", 0)
    monkeypatch.setattr(store, "STORE_VARIANTS", 4)
    picv.screen(cohort, all_pairs=True, cv_repeats=2, threads=3, out="b")
    for suffix in (".tsv", ".cv.tsv"):
        assert Path(f"a{suffix}").read_bytes() == Path(f"b{suffix}").read_bytes()


def test_demo_finds_the_planted_pair_and_prints_its_command():
    done = run("demo", "--out", "my demo")
    assert "simulated" in done.stdout
    table = picv.read_result("my demo/demo").pairs
    assert table[table.p_bonferroni < 0.05][["snp1", "snp2"]].to_numpy().tolist() == [["v1", "v2"]]
    before = Path("my demo/demo.tsv").read_bytes()
    line = next(line for line in done.stdout.splitlines() if line.startswith("picv screen"))
    assert run(*shlex.split(line)[1:]).returncode == 0
    assert Path("my demo/demo.tsv").read_bytes() == before


def test_a_screens_best_keep_its_correction_on_the_same_people(files):
    first = picv.screen(**files, all_pairs=True, cv_repeats=0, max_p=0.3, out="first")
    again = picv.screen(**files, pairs="first.tsv", cv_repeats=0)
    assert len(again.pairs) < 28 and list(again.pairs.p_bonferroni) == pytest.approx(list(first.pairs.p_bonferroni))
    assert "counts the 28 pairs" in again.summary


def test_one_command_does_not_remove_anothers_results(files):
    picv.screen(**files, pairs="pairs.txt", cv_repeats=0, out="out")
    with refused("results of picv screen.*out.tsv"):
        picv.split(**files, snps="rs0,rs1", out="out")
    assert len(picv.read_result("out").pairs) == 3
