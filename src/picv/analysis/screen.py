"""The main job: test each pair of a list, correct for the list, and cross-validate the best."""

import hashlib
from contextlib import ExitStack
from typing import Any

import numpy as np
import pyarrow as pa

from picv import limits, options, parallel
from picv.analysis.cross_validate import Plan, Validation, cross_validate
from picv.analysis.pair_set import PairSet, as_input, every_pair, listed_pairs, pair_keys, slots_of
from picv.analysis.record import cohort_record, log_text, model_lines
from picv.analysis.rows import Rows
from picv.analysis.scan import OK, Scan, scan
from picv.analysis.splitting import Splitting
from picv.analysis.store import Store
from picv.analysis.summary import SHOWN, screen_summary, untested_text
from picv.cohort.cohort import Cohort
from picv.cohort.load import given_or_loaded
from picv.errors import InputError, require, some
from picv.io import tsv
from picv.io.blocks import Blocks, SavedBlocks
from picv.io.outputs import Outputs, new_record
from picv.io.schema import CV_COLUMNS
from picv.io.text import InputFile, StrPath
from picv.progress import progress
from picv.result import Result
from picv.stats.codings import CODINGS
from picv.stats.tester import Tester

_SUFFIXES = (".tsv", ".cv.tsv", ".log")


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
    given = {name: value for name, value in locals().items() if name not in ("cohort", "cohort_options")}
    given |= {
        name: given[name] if isinstance(as_input(given[name]), InputFile | bool | None) else "<in memory>"
        for name in ("pairs", "all_pairs")
    }
    pairs, all_pairs = as_input(pairs), None if all_pairs is False else as_input(all_pairs)
    require((pairs is None) != (all_pairs is None), "Give either --pairs or --all-pairs.")
    require(out is not None or not resume, "--resume needs --out, beside which the blocks are saved.")
    _check_options(model, cv_repeats, cv_top, cutoff, alpha, max_p)
    lists = [file for file in map(as_input, (pairs, all_pairs, variant_map, genes)) if isinstance(file, InputFile)]
    outputs = None if out is None else Outputs(out, _SUFFIXES, lists)

    cohort = given_or_loaded(cohort, cohort_options, outputs, threads)
    plan = Plan(Splitting.of(cohort, stratify, train_fraction, seed), cv_repeats, cutoff)
    asked = (
        every_pair(cohort.panel, all_pairs, max_p)
        if pairs is None
        else listed_pairs(cohort.panel, pairs, pair_columns, variant_map, genes, window)
    )
    _check_found(cohort, asked)
    top = 0 if not cv_repeats else len(asked) if cv_top == "all" else int(cv_top)

    with ExitStack() as stack:
        if outputs:
            stack.enter_context(outputs.writing())
        workers = stack.enter_context(parallel.runner(threads, scheduler, client))
        store = Store(cohort.reader(asked.variants), prepare_tester(cohort, model, covar_interactions))
        calls = store.survey(workers.local)
        blocks = Blocks()
        if outputs:
            settings = model, covar_interactions, max_p, top, cv_repeats, cutoff, plan.splitting.share, seed
            blocks = SavedBlocks(outputs.work / "blocks", _fingerprint(cohort, asked, calls, settings, plan), resume)

        done = scan(store, asked, max_p, max(top, SHOWN), blocks, workers)
        if not done.tested:
            blocks.discard()
            raise InputError(f"{asked.source}: no pair could be tested ({untested_text(done.statuses)}).")
        rows = Rows.of(cohort, asked, store.tally, model, done.corrections)
        validation = _validate_best(cohort, store, plan, done, top, rows, workers)

        best = rows.table(
            done.best_rows[:SHOWN], done.best_values[:SHOWN], np.full(len(done.best_rows[:SHOWN]), OK, np.int8)
        )
        significant = int(np.searchsorted(done.p, alpha / done.tested, side="right"))
        record = cohort_record("screen", cohort, given, asked.files, calls)
        record["tests"] = {
            "requested": len(asked),
            "distinct": done.tested,
            "significant": significant,
            "status": done.statuses,
        }
        record["rows"] = {".tsv": done.written, ".cv.tsv": 4 * cv_repeats * len(validation.medians)}
        record["summary"] = screen_summary(cohort, model, done, best, validation, alpha, significant)
        formulas = model_lines(cohort, model, covar_interactions, bool(store.reader.on_x.any()))
        resumed = [f"Resumed: {done.resumed:,} pairs came from saved blocks."] * (done.resumed > 0)
        log = log_text(record, cohort.log, formulas, asked.log + resumed, [record["summary"]])

        inputs = [*cohort.files, *asked.files]
        if not outputs:
            tables = workers.local.map(lambda start: rows.table(*done.block(start)), done.starts)
            parts = {".tsv": pa.concat_tables(tables), ".cv.tsv": pa.concat_tables(validation.tables()), ".log": log}
            return Result(record, parts, inputs)
        _write_tables(outputs, rows, done, validation, workers.local)
        outputs.staged(".log").write_text(log, encoding="utf-8")
        return Result(outputs.commit(record), {suffix: outputs.path(suffix).absolute() for suffix in _SUFFIXES}, inputs)


def _check_options(
    model: str, cv_repeats: int, cv_top: int | str, cutoff: float | None, alpha: float, max_p: float
) -> None:
    require(model in CODINGS, f"--model must be one of {', '.join(CODINGS)}, not {model!r}.")
    options.check_whole("cv_repeats", cv_repeats, 0)
    limits.check(cv_repeats, limits.CV_REPEATS, "--cv-repeats", "A hundred are usually enough.")
    if cv_top != "all":
        options.check_whole("cv_top", cv_top, 0)
    if cutoff is not None:
        options.check_share("cutoff", cutoff)
    options.check_share("alpha", alpha)
    options.check_share("max_p", max_p, one=True)


def _check_found(cohort: Cohort, asked: PairSet) -> None:
    if not len(asked.variants):
        raise InputError(
            f"{asked.source}: no pair could be tested, since none of its variants ({some(asked.names, 3)}) is among those of the "
            f"genotypes ({some(cohort.genotypes.variants['id'], 3)}) and passes the filters. "
            "If the two name variants differently, add --variant-map; if the list names genes, add --genes."
        )


def prepare_tester(cohort: Cohort, model: str, covar_interactions: bool) -> Tester:
    tester = Tester.prepare(cohort.outcome, cohort.design.basis, cohort.male, model, covar_interactions)
    require(
        not tester.explained,
        f"The covariates ({some(cohort.covariates.columns, 10)}) predict the outcome perfectly, which leaves nothing to test. "
        "One may be a copy of the outcome: choose others with --covar-name.",
    )
    return tester


def _fingerprint(cohort: Cohort, asked: PairSet, calls: str, settings: tuple[Any, ...], plan: Plan) -> dict[str, str]:
    import pandas as pd

    def digest(*arrays: Any) -> str:
        return hashlib.sha256(b"".join(np.asarray(array).tobytes() for array in arrays)).hexdigest()

    covariates = pd.util.hash_pandas_object(cohort.covariates.assign(outcome_=cohort.outcome), index=False)
    labels = cohort.genotypes.variants.select(["id", "chrom"]).take(asked.variants).to_pandas()
    return {
        "picv version": new_record()["version"],
        "options": repr(settings) + digest(*plan.splitting.levels),
        "phenotypes or covariates": digest(covariates, cohort.male, cohort.kept),
        "pairs": asked.digest(),
        "genotypes": calls + digest(pd.util.hash_pandas_object(labels, index=False, categorize=False)),
    }


def _validate_best(
    cohort: Cohort, store: Store, plan: Plan, done: Scan, top: int, rows: Rows, workers: parallel.Threads
) -> Validation:
    named = rows.pairs.named(done.best_rows[:top])
    keys = pair_keys(rows.pairs.slots[named])
    slots = slots_of(keys)
    first, second = (cohort.genotypes.variants["id"].take(rows.pairs.variants[side]).to_pylist() for side in slots.T)
    names = [rows.pairs.names.take(side) for side in named.T]
    validation = cross_validate(store, plan, slots, list(zip(first, second, strict=True)), names, done.blocks, workers)
    for column in ("p_train", "p_test"):
        rows.add(column, keys, validation.median(column))
    rows.add("selected", keys, np.full(len(keys), len(keys) < done.tested))
    return validation


def _write_tables(outputs: Outputs, rows: Rows, done: Scan, validation: Validation, threads: parallel.Threads) -> None:
    with outputs.staged(".tsv").open("wb") as file, progress("Writing", len(rows.pairs), "pairs") as advance:

        def write(_: int, text: pa.Buffer) -> None:
            file.write(text)
            advance(done.starts.step)

        file.write(tsv.header(rows.names))
        threads.run(lambda _, start: rows.text(*done.block(start)), None, done.starts, write)
    with outputs.staged(".cv.tsv").open("wb") as file:
        file.write(tsv.header(list(CV_COLUMNS)))
        threads.run(
            lambda _, start: tsv.table_lines(validation.table(start)),
            None,
            validation.starts,
            lambda _, text: file.write(text),
        )
