"""Propose candidate SNPs from one part of a cohort, to be tested in the other."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from picv import limits, options
from picv.analysis.origin import held_out
from picv.analysis.overlap import sketch
from picv.analysis.pair_set import as_input, chosen_variants
from picv.analysis.record import cohort_record, given_options, log_text
from picv.analysis.settings import digest, output_files
from picv.analysis.summary import SHOWN, samples_text
from picv.cohort.cohort import Cohort
from picv.cohort.load import given_or_loaded
from picv.cohort.reader import slabs
from picv.errors import require
from picv.io.genotypes import flat
from picv.io.plink import keep_text
from picv.io.schema import RANK_COLUMNS, typed_table
from picv.io.text import StrPath
from picv.ranking import Ranker
from picv.report.text import cells_of, summary
from picv.result import Result, deliver, writing
from picv.stats import bits
from picv.stats.jit import scratch


@dataclass(repr=False, eq=False, kw_only=True)
class Ranking(Result):
    """`table` ranks the SNPs. Test `candidates`, the pairs of the best, in `held_out`, the people who were not scored."""

    candidates: pd.DataFrame
    held_out: Cohort | None

    def __post_init__(self) -> None:
        self._marked(self.candidates)


@options.plain_options
def rank(
    cohort: Cohort | None = None,
    *,
    method: str = "multisurf",
    turf: bool = False,
    top: int = 50,
    holdout: float = 0.5,
    extract: Any = None,
    neighbours: int = 10,
    forests: int = 10,
    trees: int = 500,
    factor: float = 1,
    seed: int = 0,
    threads: int | None = None,
    out: StrPath | None = None,
    **cohort_options: Any,
) -> Ranking:
    """Score each variant, or those of `extract`, by a method that can see interactions. Covariates play no part."""
    given = given_options(locals())
    ranker = Ranker(method, turf, neighbours, forests, trees, seed, threads)
    options.check_whole("top", top, 2)
    options.check_share("holdout", holdout, zero=True)
    outputs = output_files("rank", given, [".tsv", ".pairs", *[".keep"] * (holdout > 0), ".log"], [as_input(extract)])
    whole = given_or_loaded(cohort, cohort_options, outputs, threads)
    spared = held_out(whole, holdout, seed)
    scored = whole.subset(~spared, "held out for testing")
    rest = whole.subset(spared, "used for ranking") if holdout else None

    found, files = chosen_variants(whole.panel, True if extract is None else as_input(extract))
    rows = np.sort(found.rows[whole.panel.passes(found.rows)])
    require(len(rows) > 1, "Ranking needs at least two variants that are present and pass the filters.")
    limits.check(len(rows) * scored.n, limits.RANKED_CALLS, "Calls to rank", "Choose fewer variants with --extract.")
    top = min(top, len(rows))
    limits.check(top * (top - 1) // 2, limits.LISTED_PAIRS, "Pairs of the --top SNPs", "Lower --top.")
    reader, people = scored.reader(rows), np.argsort(scored.outcome, kind="stable")
    planes = scratch((len(rows), 2, bits.word_count(scored.n)), np.uint64)
    for slab in slabs(len(rows), reader.genotyped):
        bits.pack_minor(reader.read(slab).take(people, axis=1), planes[slab])
    scores, order = ranker.rank(planes, scored.outcome[people], top)

    names = _names(whole, rows[order])
    columns = {"snp": names, "score": scores[order], "rank": np.arange(1, len(rows) + 1)}
    table = typed_table(RANK_COLUMNS, columns, len(rows))
    if method == "r2vim":
        table = table.append_column("selected", pa.array((scores[order] >= factor).astype(np.int64)))
    pairs = pa.table([names.take(side) for side in np.triu_indices(top, 1)], ["snp1", "snp2"])
    record = cohort_record("rank", scored, given, files, rows[order[:top]], digest(planes))
    record["people"], record["rows"] = [sketch(whole, rows[order[:top]])], {".tsv": len(table)}
    lines = [f"{len(rows):,} variants ranked by {method}{' with TuRF' * turf} on {samples_text(record)}."]
    lines += [f"{np.count_nonzero(scores >= factor):,} reach {factor:g} in every forest."] * (method == "r2vim")
    lines += ["The covariates play no part in the ranking."] * (whole.covariates.shape[1] > 0)
    where = f"in the {rest.n:,} people held out" if rest else "in another cohort"
    how = f": --pairs {out}.pairs{f' --keep {out}.keep' * bool(rest)}" if outputs else "."
    record |= summary(
        lines,
        cells_of(table[:SHOWN], table.column_names),
        [f"Test the {len(pairs):,} pairs of the best {top:,} {where}{how}"],
    )
    parts: dict[str, Any] = {".tsv": table, ".pairs": pairs}
    if rest:
        parts[".keep"] = keep_text(whole.genotypes.samples.take(rest.kept))
    parts[".log"] = log_text(record, whole.log, [record["summary"]])
    with writing(outputs):
        result = deliver(record, parts, [*whole.files, *files], outputs)
    return Ranking(result.record, result.parts, result.inputs, candidates=pairs.to_pandas(), held_out=rest)


def _names(cohort: Cohort, rows: Any) -> pa.Array:
    """Names that find these variants again: the ID, or where that is shared or blank, the position and alleles."""
    variants = cohort.genotypes.variants.take(rows)
    names = flat(variants["id"])
    lost = cohort.panel.lookup.find(names).rows != rows
    placed = [
        ":".join(str(row[key]) for key in ("chrom", "pos", "allele1", "allele2"))
        for row in variants.filter(lost).to_pylist()
    ]
    return pc.replace_with_mask(names, pa.array(lost), pa.array(placed, pa.string()))
