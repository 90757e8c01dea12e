"""A real scheduler and worker processes, on loopback."""

import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from distributed import Client, LocalCluster
from helpers import COMMAND, as_flags, refused, study
from test_resume import tables, wait_for_block

import picv


@pytest.fixture
def cluster(tmp_path):
    """A client, and its two worker processes."""
    quiet = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=0, protocol="tcp", **quiet) as scheduler,
        Client(scheduler) as client,
        ExitStack() as stack,
    ):
        command = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            scheduler.scheduler_address,
            "--host",
            "127.0.0.1",
        ]
        command += ["--no-nanny", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--nthreads", "1"]
        command += ["--local-directory", str(tmp_path / "dask")]
        workers = [stack.enter_context(subprocess.Popen(command, cwd="/", stderr=subprocess.DEVNULL)) for _ in range(2)]
        for worker in workers:
            stack.callback(worker.kill)
        client.wait_for_workers(2, timeout=120)
        yield client, workers


@pytest.mark.parametrize("victim", [0, 1])
def test_killing_a_worker_changes_no_byte(victim, cluster):
    client, workers = cluster
    options = study(0, n=2000, snps=120).write("s") | {"cv_repeats": 20}
    picv.screen(**options, all_pairs=True, out="threads")
    arguments = [
        "screen",
        *as_flags(options),
        "--all-pairs",
        "--scheduler",
        client.scheduler.address,
        "--out",
        "spread",
    ]
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.DEVNULL) as process:
        wait_for_block(process, "spread")
        workers[victim].kill()
        assert not Path("spread.tsv").exists()
        assert process.wait(300) == 0
    assert tables("spread") == tables("threads")


def test_a_cohort_from_arrays_is_sent_once_and_released(cluster, monkeypatch):
    client, cohort, sent = cluster[0], study(1, snps=30).cohort(), []
    scatter = client.scatter
    monkeypatch.setattr(client, "scatter", lambda *args, **kwargs: sent.append(1) or scatter(*args, **kwargs))
    spread, local = (picv.screen(cohort, all_pairs=True, cv_repeats=2, client=where) for where in (client, None))
    assert spread.pairs.equals(local.pairs)
    assert spread.cv.equals(local.cv)
    assert len(sent) == 1
    deadline = time.monotonic() + 30
    while any(client.has_what().values()) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(client.has_what().values())


def test_a_worker_that_cannot_see_the_files_says_so(cluster, files, monkeypatch):
    client, scatter = cluster[0], cluster[0].scatter

    def hide_then_scatter(*args, **kwargs):
        Path("study.bed").unlink()
        return scatter(*args, **kwargs)

    monkeypatch.setattr(client, "scatter", hide_then_scatter)
    with refused(r"worker at tcp://127.0.0.1.*study\.bed.*same paths"):
        picv.screen(**files, pairs="pairs.txt", client=client)
