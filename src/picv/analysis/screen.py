"""The main job: test each pair of a list, correct for the list, and look closer at the best."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from picv import options
from picv.analysis import follow_up
from picv.analysis.asking import ask
from picv.analysis.chosen import Chosen, Job
from picv.analysis.cross_validate import cross_validate
from picv.analysis.origin import picked_from, picked_text
from picv.analysis.pair_set import as_input, pair_keys, slots_of
from picv.analysis.record import cohort_record, given_options, log_text, model_lines
from picv.analysis.rows import Rows
from picv.analysis.scan import Scan, scan
from picv.analysis.settings import Settings, adjust, check_model, digest, output_files, started
from picv.analysis.statuses import LOG_P, OK
from picv.analysis.summary import screen_summary, untested_text
from picv.cohort.cohort import Cohort
from picv.cohort.load import given_or_loaded
from picv.errors import InputError, require
from picv.io import tsv
from picv.io.schema import ARTEFACT_COLUMNS
from picv.io.text import StrPath
from picv.progress import progress
from picv.report.content import LISTED, PICTURED, Page, Portrait, qq_points
from picv.result import Result, deliver
from picv.stats.tester import Tester

_FOLLOWED = 100  # the best pairs get the bootstrap and the artefact checks, if they are significant


@options.plain_options
def screen(
    cohort: Cohort | None = None,
    pairs: Any = None,
    *,
    pair_columns: Any = None,
    variant_map: StrPath | None = None,
    genes: StrPath | None = None,
    window: float = 0,
    all_pairs: Any = None,
    model: str = "genotypic",
    covar_interactions: bool = False,
    cv_repeats: int = 100,
    cv_top: int | str = 100,
    train_fraction: float = 2 / 3,
    cutoff: float | None = None,
    stratify: options.Names = None,
    bootstrap: int | None = None,
    permutations: int = 0,
    alpha: float = 0.05,
    seed: int = 0,
    max_p: float = 1.0,
    threads: int | None = None,
    scheduler: str | None = None,
    client: Any = None,
    resume: bool = False,
    out: StrPath | None = None,
    no_report: bool = False,
    **cohort_options: Any,
) -> Result:
    """Test pairs of variants for interaction.

    `pairs` is a file, a DataFrame or a sequence of (snp1, snp2). `all_pairs` takes its place: True,
    or a file or sequence of variants. `client` is a `dask.distributed.Client`. With `out`, rows stream
    to disk; without it they stay in memory. The other arguments are the command's options, and in
    place of `cohort` you may pass those of `load_cohort`.
    """
    given = given_options(locals())
    all_pairs = None if all_pairs is False else all_pairs
    require((pairs is None) != (all_pairs is None), "Give either --pairs or --all-pairs.")
    check_model(model)
    options.check_share("max_p", max_p, one=True)
    options.check_draws("permutations", permutations)
    settings = Settings.of(given)
    outputs = output_files(
        "screen", given, [".tsv", ".cv.tsv", ".log"], list(map(as_input, (pairs, all_pairs, variant_map, genes)))
    )

    cohort = given_or_loaded(cohort, cohort_options, outputs, threads)
    plan = settings.plan(cohort)
    asked = ask(cohort, pairs, all_pairs, given)
    earlier = picked_from(cohort, as_input(pairs), len(asked))
    require(not (earlier and permutations), f"--permutations: {picked_text(earlier)}")
    tester, top = Tester.prepare(adjust(cohort, covar_interactions), model), settings.validated(len(asked))

    with started(
        cohort, asked, tester, outputs, given, settings, max_p, permutations, digest(*plan.splitting.levels)
    ) as job:
        done = scan(job, asked, max_p, max(top, LISTED), earlier)
        if not done.tested:
            job.blocks.discard()
            raise InputError(f"{asked.source}: no pair could be tested ({untested_text(done.statuses)}).")
        rows = Rows.of(cohort, asked, job.store.tally, model, done.corrections)
        named = asked.named(done.best_rows)
        keys = pair_keys(asked.slots[named])
        best = _choose(cohort, rows, slots_of(keys[: max(top, _FOLLOWED)]))

        validation = cross_validate(job, plan, best[:top], [asked.names.take(side) for side in named[:top].T])
        late = {column: validation.median(column) for column in ("p_train", "p_test")}
        late["selected"] = np.full(len(validation), len(validation) < done.corrections.tests)
        followed, significant, doubts = _follow_up(cohort, job, settings, done, best[:_FOLLOWED])
        rows.add(keys, late | followed)
        if permutations:
            from picv.analysis.family_wise import least_log_p

            rows.drawn = least_log_p(job, asked, permutations, seed)

        table = rows.table(done.best_rows[:LISTED], done.best_values[:LISTED], np.full(len(keys[:LISTED]), OK))
        record = cohort_record("screen", cohort, given, asked.files, asked.variants, job.store.digest)
        record["tests"] = {
            "requested": len(asked),
            "distinct": done.corrections.tests,
            "tested": done.tested,
            "significant": significant,
            "status": done.statuses,
            "models": [model],
            "strata": options.names(stratify),
            "family_wise": rows.family_wise(done.p, alpha),
            "qq": qq_points(done.p, done.tested, done.best_values[:, LOG_P]),
        }
        record["rows"] = {".tsv": done.written, ".cv.tsv": 4 * cv_repeats * len(validation)}
        record |= screen_summary(record, table, validation, doubts)
        formulas = model_lines(cohort, [model], covar_interactions, bool(job.store.reader.on_x.any()))
        resumed = [f"Resumed: {done.resumed:,} pairs came from saved blocks."] * (done.resumed > 0)
        parts: dict[str, Any] = {
            ".log": log_text(record, cohort.log, formulas, asked.log + resumed, [record["summary"]])
        }
        if not no_report:
            pictured = _choose(cohort, rows, asked.slots[named[:PICTURED]])
            portraits = [
                Portrait.of(index, pair.open(job.store), validation.of_pair(index) if index < len(validation) else None)
                for index, pair in enumerate(pictured)
            ]
            parts[".html"] = Page(record, table, formulas, portraits)

        if outputs:
            _write_rows(outputs.staged(".tsv"), job, rows, done)
            validation.write(outputs.staged(".cv.tsv"))
        else:
            tables = job.workers.local.map(lambda start: rows.table(*done.block(start)), done.starts)
            parts = {".tsv": pa.concat_tables(tables), ".cv.tsv": validation.table(), **parts}
        return deliver(record, parts, [*cohort.files, *asked.files], outputs)


def _choose(cohort: Cohort, rows: Rows, slots: Any) -> list[Chosen]:
    ids = cohort.genotypes.variants["id"].take(rows.pairs.variants[slots.ravel()]).to_pylist()
    return [Chosen((a, b), (ids[2 * at], ids[2 * at + 1]), rows.model) for at, (a, b) in enumerate(slots.tolist())]


def _follow_up(
    cohort: Cohort, job: Job, settings: Settings, done: Scan, best: list[Chosen]
) -> tuple[dict[str, Any], int, list[str]]:
    """Columns for the first of `best`, the number of significant pairs, and what speaks against any of them."""
    level = settings.alpha / done.corrections.tests
    count = int(np.searchsorted(done.p, level, side="right"))
    best = best[:count]
    values = done.best_values[: len(best)]
    p_boot = follow_up.bootstrap_sparse(job, best, values, level, settings.bootstrap, settings.seed)
    stand = np.flatnonzero(~(p_boot > level))
    checks = follow_up.check_artefacts(cohort, job, [best[index] for index in stand], values[stand], level)
    refits, doubts = np.full((len(best), len(ARTEFACT_COLUMNS) + 1), np.nan), []
    for index, found in zip(stand, checks, strict=True):
        refits[index] = *found.p, bool(found.failures)
        if found.failures:
            doubts.append(f"{' x '.join(best[index].ids)} looks like an artefact: {'; '.join(found.failures)}.")
    columns = {"p_boot": p_boot, **dict(zip([*ARTEFACT_COLUMNS, "artefact"], refits.T, strict=True))}
    return columns, count - len(best) + len(stand), doubts


def _write_rows(path: Path, job: Job, rows: Rows, done: Scan) -> None:
    with path.open("wb") as file, progress("Writing", len(rows.pairs), "pairs") as advance:

        def write(_: int, text: pa.Buffer) -> None:
            file.write(text)
            advance(done.starts.step)

        file.write(tsv.header(rows.names))
        job.workers.local.run(lambda _, start: rows.text(*done.block(start)), None, done.starts, write)
