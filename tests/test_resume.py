"""A broken run leaves no partial table, and --resume finishes it to the same bytes."""

import errno
import signal
import subprocess
import time
from pathlib import Path

import pytest
from helpers import COMMAND, as_flags, refused, run, study

import picv
from picv.io.blocks import SavedBlocks


def tables(prefix):
    return [Path(f"{prefix}{suffix}").read_bytes() for suffix in (".tsv", ".cv.tsv")]


def wait_for_block(process, prefix):
    deadline = time.monotonic() + 200
    while not any(Path(f"{prefix}.picv-work").glob("blocks/*.npz")):
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_after_a_signal(how):
    options = study(0, n=2000, snps=150).write("s") | {"cv_repeats": 30}
    picv.screen(**options, all_pairs=True, covar_interactions=True, out="whole")
    arguments = ["screen", *as_flags(options), "--all-pairs", "--covar-interactions", "--out", "broken"]
    with subprocess.Popen(
        [*COMMAND, *arguments, "--threads", "1"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_for_block(process, "broken")
        process.send_signal(how)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode != 0
    assert [path.name for path in Path().glob("broken*")] == ["broken.picv-work"]
    assert Path("broken.picv-work").stat().st_mode & 0o077 == 0
    assert run(*arguments, "--resume").returncode == 0
    assert tables("broken") == tables("whole")
    assert "from saved blocks" in Path("broken.log").read_text()
    assert not Path("broken.picv-work").exists()


@pytest.fixture
def stalled(monkeypatch):
    """The options of a run that met a full disk during cross-validation."""
    made = study(1, snps=20)
    options = made.write("s") | {"all_pairs": True, "cv_repeats": 2, "out": "out"}
    picv.screen(**options | {"out": "whole"})
    put = SavedBlocks.put

    def until_full(self, name, block):
        if name.startswith("Cross-validating") and not name.endswith("-0"):
            raise OSError(errno.ENOSPC, "No space left on device")
        put(self, name, block)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(SavedBlocks, "put", until_full)
        picv.screen(**options)
    return made, options


def test_after_a_full_disk_with_damaged_blocks(stalled):
    assert not Path("out.tsv").exists()
    cut, flipped = (Path(f"out.picv-work/blocks/pairs-{start}.npz") for start in (0, 16))
    cut.write_bytes(cut.read_bytes()[:100])
    content = bytearray(flipped.read_bytes())
    content[900] ^= 1
    flipped.write_bytes(content)
    picv.screen(**stalled[1], resume=True)
    assert tables("out") == tables("whole")


def test_blocks_of_other_inputs_or_options_are_refused_and_kept(stalled):
    made, options = stalled
    for change, what in (
        ({"model": "additive"}, "options"),
        ({"covar_name": "x1"}, "covariates"),
        ({"all_pairs": ["rs1", "rs2"]}, "pairs"),
    ):
        with refused(f"other .*{what}"):
            picv.screen(**options | change, resume=True)
    made.doses.iloc[:4, 0] = 2
    made.write("s")
    with refused("other genotypes"):
        picv.screen(**options, resume=True)
    assert any(Path("out.picv-work/blocks").glob("*.npz"))


def test_with_no_blocks_it_starts_afresh(files):
    assert len(picv.screen(**files, pairs="pairs.txt", cv_repeats=0, resume=True, out="out").pairs) == 3
