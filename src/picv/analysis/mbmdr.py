"""MB-MDR: pool genotype cells into high and low risk, with step-down family-wise p-values."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from picv import limits, options
from picv.analysis.asking import ask
from picv.analysis.origin import check_not_ranked_here, picked_from, picked_text
from picv.analysis.pair_set import PairSet, as_input, chosen_variants, to_slots
from picv.analysis.record import cohort_record, given_options, log_text
from picv.analysis.settings import adjust, output_files
from picv.analysis.splitting import stratum_codes
from picv.analysis.statuses import OK, STATUSES, absences, testable
from picv.analysis.store import Store
from picv.analysis.summary import SHOWN, samples_text, untested_text
from picv.cohort.cohort import Cohort
from picv.cohort.load import given_or_loaded
from picv.errors import require
from picv.io.genotypes import MISSING_DOSE
from picv.io.schema import MBMDR_COLUMNS, typed_table
from picv.io.text import StrPath
from picv.parallel import Threads
from picv.progress import progress
from picv.report.text import cell, cells_of, summary
from picv.result import Result, deliver, writing
from picv.stats import bits
from picv.stats.codings import CELLS
from picv.stats.jit import Array, aligned
from picv.stats.mbmdr import Found, mbmdr_statistics, null_problem
from picv.stats.resampling import StepDown, expit, numbered_outcomes
from picv.stats.tester import Tester


@dataclass(frozen=True)
class _Tests:
    """Rows of two slots. With a `partner`, the first is crossed with that in place of the second."""

    store: Store
    slots: NDArray[Any]
    partner: Array | None  # (1, 2, words)
    main_effects: bool

    def run(self, rows: NDArray[np.int64], outcomes: Array) -> Found:
        variants, pairs = self.store.packed(self.slots[rows])
        planes, on_x = variants.planes, self.store.reader.on_x[self.slots[rows]].any(1)
        if self.partner is not None:
            planes, pairs[:, 1] = aligned(np.vstack([planes, self.partner])), len(planes)
        found = Found(np.zeros((len(rows), len(outcomes))), np.zeros((len(rows), CELLS)), np.zeros(len(rows)))
        for linked in np.unique(on_x).tolist():
            problem = null_problem(self.store.tester.adjusted, linked, self.main_effects)
            for whole, part in zip(
                found, mbmdr_statistics(problem, planes, pairs[on_x == linked], outcomes), strict=True
            ):
                whole[on_x == linked] = part
        return found

    def each(self, label: str, rows: NDArray[np.int64], outcomes: Array, threads: Threads, take: Any) -> None:
        tester = self.store.tester
        cost = len(outcomes) * tester.samples * (100 if tester.adjusted.k else 1)
        size = int(np.clip(min(10**9 // cost, (1 << 20) // len(outcomes), len(rows) // 8), 1, 4096))
        with progress(label, len(rows), "tests") as advance:
            parts = [rows[start : start + size] for start in range(0, len(rows), size)]
            threads.run(
                lambda _, part: self.run(part, outcomes),
                None,
                parts,
                lambda part, found: (take(part, found), advance(len(part))),
            )


def _single_snps(cohort: Cohort, extract: Any) -> PairSet:
    check_not_ranked_here(cohort, extract)
    found, files = chosen_variants(cohort.panel, True if extract is None else extract)
    rows = np.repeat(np.arange(len(found.rows), dtype=np.int32), 2).reshape(-1, 2)
    asked = PairSet(found.names, *to_slots(cohort.panel, found.rows), rows, pa.table({}), "--extract", files, [])
    require(len(asked.variants), "None of the variants is present and passes the filters.")
    return asked


def _levels(cohort: Cohort, by: str) -> tuple[NDArray[np.int8], list[str]]:
    """A covariate as if it were a SNP, and a line for the log."""
    codes, values = stratum_codes(cohort, by, "--by")
    known = values.notna().to_numpy()
    ranges = (
        values[known]
        .astype(str if values.dtype == "category" else float)
        .groupby(codes[known])
        .agg(["min", "max"])
        .sort_values("min")
    )
    require(
        2 <= len(ranges) <= 3,
        f"--by {by} has {len(ranges)} levels, and MB-MDR takes two or three. Cut a measurement as in age:3.",
    )
    names = [
        f"{at} is {cell(low, 'g')}" + f" to {cell(high, 'g')}" * (low != high)
        for at, (low, high) in enumerate(ranges.to_numpy().tolist())
    ]
    return np.where(known, ranges.index.get_indexer(codes), MISSING_DOSE).astype(np.int8), [
        f"Levels of {by}: {'; '.join(names)}."
    ]


@options.plain_options
def mbmdr(
    cohort: Cohort | None = None,
    pairs: Any = None,
    *,
    pair_columns: Any = None,
    variant_map: StrPath | None = None,
    genes: StrPath | None = None,
    window: float = 0,
    all_pairs: Any = None,
    main_effects: bool = False,
    by: str | None = None,
    extract: Any = None,
    permutations: int = 999,
    alpha: float = 0.05,
    seed: int = 0,
    threads: int | None = None,
    out: StrPath | None = None,
    **cohort_options: Any,
) -> Result:
    """Test `pairs` or `all_pairs`; or single SNPs (all, or `extract`) for `main_effects`, or crossed with the column `by`."""
    given = given_options(locals())
    single = main_effects or by is not None
    modes = (
        (pairs is not None) + (all_pairs is not None and all_pairs is not False) + bool(main_effects) + (by is not None)
    )
    require(modes == 1, "Give one of --pairs, --all-pairs, --main-effects and --by.")
    require(single or extract is None, "--extract goes with --main-effects or --by. For pairs, use --all-pairs FILE.")
    options.check_draws("permutations", permutations)
    options.check_whole("seed", seed, 0)
    options.check_share("alpha", alpha)
    outputs = output_files(
        "mbmdr", given, [".tsv", ".log"], list(map(as_input, (pairs, all_pairs, extract, variant_map, genes)))
    )
    cohort, workers = given_or_loaded(cohort, cohort_options, outputs, threads), Threads(threads)
    asked = _single_snps(cohort, as_input(extract)) if single else ask(cohort, pairs, all_pairs, given)
    limits.check(len(asked), limits.MBMDR_TESTS, "Tests", "Use picv screen or picv rank to shorten the list.")
    levels, notes = (np.zeros(cohort.n, np.int8), []) if by is None else _levels(cohort, by)
    if permutations and (earlier := picked_from(cohort, as_input(pairs), len(asked))):
        permutations, notes = 0, [f"No p_maxt: {picked_text(earlier)}"]
    store = Store(cohort.reader(asked.variants), Tester(adjust(cohort), "genotypic"))
    store.survey(workers)
    every = np.arange(len(asked))
    named = asked.named(every)
    tests = _Tests(store, asked.slots[named], bits.pack(levels[None]) if single else None, main_effects)
    usable = tests.slots[:, 0] >= 0 if single else testable(tests.slots)

    real = Found(np.full((len(asked), 1), np.nan), np.zeros((len(asked), CELLS), np.int8), np.full(len(asked), np.nan))

    def keep(rows: NDArray[np.int64], found: Found) -> None:
        for whole, part in zip(real, found, strict=True):
            whole[rows] = part

    tests.each("Testing", every[usable], bits.to_mask(cohort.outcome[None] > 0), workers, keep)
    reasons = [
        *absences(tests.slots),
        ~usable,
        (real.people == 0) & store.reader.on_x[tests.slots.clip(0)].any(1),
        real.people == 0,
    ]
    status = np.select(reasons, range(1, len(reasons) + 1), OK)
    statuses = dict(Counter(np.array(STATUSES)[status].tolist()))
    require("ok" in statuses, f"{asked.source}: nothing could be tested ({untested_text(statuses)}).")
    stat, p = np.where(status == OK, real.stats[:, 0], np.nan), np.full(len(asked), np.nan)
    rising = np.argsort(stat, kind="stable")[: statuses["ok"]]
    if permutations:
        risk, counts = expit(store.tester.adjusted.predictor), StepDown(permutations)
        outcomes = np.vstack([bits.to_mask(numbered_outcomes(risk, seed, [draw]) > 0) for draw in range(permutations)])
        tests.each("Resampling", rising, outcomes, workers, lambda rows, found: counts.add(stat[rows], found.stats))
        p[rising] = counts.p()

    cells = [0, 3, 6] if main_effects else [at for at in range(CELLS) if not single or at % 3 <= levels.max()]
    letters = np.ascontiguousarray(np.array([b"O", b"H", b"L"])[real.labels[:, cells]]).view(f"S{len(cells)}")[:, 0]
    columns = {
        "snp1": asked.names.take(named[:, 0]),
        "snp2": pa.repeat(pa.scalar(by, pa.string()), len(asked)) if single else asked.names.take(named[:, 1]),
        "labels": pa.array(letters, pa.binary(), mask=status != OK),
        "status": pa.array(STATUSES).take(status),
    }
    table = typed_table(MBMDR_COLUMNS, columns | {"n": real.people, "stat": stat, "p_maxt": p}, len(asked))
    record = cohort_record("mbmdr", cohort, given, asked.files, asked.variants, store.digest)
    record["rows"] = {".tsv": len(table)}
    lines = [f"{samples_text(record)}; {len(rising):,} MB-MDR tests.", *notes]
    lines += [f"Not tested: {untested_text(statuses)}."] * (len(statuses) > 1)
    lines += [f"With p_maxt <= {alpha:g} in {permutations:,} draws: {np.count_nonzero(p <= alpha):,}."] * (
        permutations > 0
    )
    record |= summary(lines, cells_of(table.take(rising[::-1][:SHOWN]), list(MBMDR_COLUMNS)[:-1]))
    with writing(outputs):
        parts = {".tsv": table, ".log": log_text(record, cohort.log, asked.log, [record["summary"]])}
        return deliver(record, parts, [*cohort.files, *asked.files], outputs)
