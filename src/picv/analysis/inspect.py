"""Show what the inputs hold, and how they would be read and joined. No test is run."""

import re
from dataclasses import dataclass, field
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from picv import options
from picv.analysis.pair_set import as_input, listed_pairs
from picv.cohort import ancestry
from picv.cohort.assemble import Coding
from picv.cohort.columns import Column
from picv.cohort.covariates import names_a_grouping
from picv.cohort.load import fam_column, load_cohort, outcome_column
from picv.cohort.outcome import code_outcome
from picv.cohort.panel import Panel
from picv.cohort.sources import Sources, open_sources
from picv.errors import InputError, some
from picv.io.genotypes import chromosome_names
from picv.parallel import Threads
from picv.report.text import columns_text

_KINSHIP_VARIANTS, _LEAST_VARIANTS, _KINSHIP_SAMPLES = 8192, 1000, 30_000  # a quick look; --king-cutoff uses all
_DEGREES = {"duplicates or identical twins": 0.354, "first-degree relatives": 0.177, "second-degree relatives": 0.0884}
_OUTCOME_NAME = re.compile(r"(?i)case|caco|status|affect|pheno|outcome|disease|class")


@dataclass(repr=False)
class Inspection:
    """`columns` has a row for each column of each table, and `related` for each related pair. Printing shows all."""

    lines: list[str] = field(default_factory=list)
    columns: pd.DataFrame = field(default_factory=pd.DataFrame)
    related: pd.DataFrame = field(default_factory=pd.DataFrame)
    command: str = ""

    def add(self, title: str, lines: list[str]) -> None:
        self.lines += [title, *(f"  {line}" for line in lines), ""]

    def __repr__(self) -> str:
        return "\n".join(self.lines).rstrip()


def _describe(column: Column, coding: Coding) -> dict[str, Any]:
    row = {
        "table": column.table.name,
        "column": column.name,
        "missing": int(column.by_sample(column.blank, True).sum()),
    }
    try:
        column.check_repeats()
        values = coding.read(column)
    except InputError as error:
        return row | {"type": "ambiguous", "values": str(error).removeprefix(str(column)).lstrip(": ")}
    if values.isna().all():
        kind, text = "empty", ""
    elif values.dtype != "category":
        kind, text = "numeric", f"{values.min():g} to {values.max():g}"
    elif len(values.cat.categories) > max(50, len(values) / 2):
        kind, text = "text", f"{len(values.cat.categories):,} different values"
    else:
        codes = {label: f"{value} = " for value, label in column.labels.items()}
        counts = [
            f"{codes.get(level, '')}{str(level)[:40]} ({count:,})"
            for level, count in values.value_counts(sort=False).items()
        ]
        kind, text = "categorical", ", ".join(counts[:8] + ["..."] * (len(counts) > 8))
    coded = [value for value in column.missing_codes if value != "."]
    return row | {
        "type": kind,
        "missing": int(values.isna().sum()),
        "values": text + (f"; missing: {', '.join(coded)}" if coded else ""),
    }


def _guess_outcome(sources: Sources, columns: list[Column]) -> str | None:
    """The column most like a case-control status: by its labels, then by its name."""
    labelled = [c for c in columns if {"case", "control"} <= {label.lower() for label in c.labels.values()}]
    for column in labelled + [c for c in columns if _OUTCOME_NAME.search(c.name)]:
        try:
            code_outcome(column, [], [], plink_rule=False)
        except InputError:
            continue
        return column.name
    return None


def _outcome_lines(sources: Sources, columns: list[Column], coding: Coding) -> list[str]:
    status = outcome_column(sources)
    column = status or fam_column(sources, "phenotype", "6")
    outcome, words = code_outcome(column, coding.case, coding.control, status is None)
    lines = [f"{column}: {words}. {(outcome == 1).sum():,} samples are cases and {(outcome == 0).sum():,} controls."]
    for site in [c for c in columns if names_a_grouping(c.name) or c.name.lower() == "country"][:3]:
        counts = pd.crosstab(coding.read(site).array[outcome >= 0], outcome[outcome >= 0]).reindex(
            columns=[1, 0], fill_value=0
        )
        rows = [
            [str(level), *(f"{count:,}" for count in row)]
            for level, row in zip(counts.index, counts.to_numpy(), strict=True)
        ]
        lines += columns_text([[site.name, "cases", "controls"], *rows[:40]])
    return lines


def _relatives(sources: Sources, found: Inspection, threads: int | None) -> list[str]:
    lines, samples = [], np.arange(len(sources.genotypes.samples))
    if subjects := sources.joiner.subjects:
        counts = np.bincount(subjects.subject[subjects.subject >= 0])
        lines.append(f"{(counts > 1).sum():,} subjects were genotyped more than once; each counts once.")
    usable = Panel.unfiltered(sources.genotypes).filter
    variants = ancestry.autosomal(usable, "Kinship", _KINSHIP_VARIANTS)
    if len(variants) < _LEAST_VARIANTS or len(samples) > _KINSHIP_SAMPLES:
        return [
            *lines,
            f"Kinship was not estimated: it needs {_LEAST_VARIANTS:,} variants, and at most {_KINSHIP_SAMPLES:,} samples.",
        ]
    pairs = ancestry.related_pairs(usable, samples, variants, min(_DEGREES.values()), Threads(threads))
    ids = sources.joiner.iid if sources.joiner.unique_iid else sources.joiner.fid
    found.related = pairs.assign(**{side: ids.take(pairs[side].to_numpy()).to_pylist() for side in ("first", "second")})
    counts = np.histogram(pairs.kinship, [*sorted(_DEGREES.values()), 1])[0][::-1]
    lines += [
        f"{count:,} pairs of {name} (kinship above {cut})."
        for (name, cut), count in zip(_DEGREES.items(), counts, strict=True)
    ]
    return [
        *lines,
        f"These come from {len(variants):,} variants. The test assumes unrelated people: see --king-cutoff.",
    ]


def _pair_lines(sources: Sources, pairs: Any, **matching: Any) -> list[str]:
    genotypes = sources.genotypes
    asked = listed_pairs(Panel.unfiltered(genotypes), as_input(pairs), **matching)
    assert asked.rows is not None
    used = np.unique(asked.rows)
    absent = asked.names.take(used[asked.slots[used] < 0])
    both = np.count_nonzero((asked.slots[asked.rows] >= 0).all(1))
    lines = [
        *asked.log,
        f"{len(used) - len(absent):,} of {len(used):,} variants are present, and both of {both:,} of {len(asked):,} pairs.",
    ]
    return lines + [f"Absent or ambiguous: {some(absent, 20)}"] * (len(absent) > 0)


def _suggestion(given: dict[str, Any], found: Inspection, outcome: str | None, variants: int) -> str:
    usable = found.columns[found.columns.type.isin(["numeric", "categorical"])] if len(found.columns) else found.columns
    complete = [
        row.column for row in usable.itertuples() if row.missing <= 0.2 * given["samples"] and row.column != outcome
    ]
    wanted = (
        lambda name: re.match(r"(?i)age", name),
        lambda name: re.fullmatch(r"(?i)sex|gender", name),
        names_a_grouping,
    )
    covariates = [name for test in wanted if (name := next(filter(test, complete), None))]
    pcs = [name for name in complete if re.fullmatch(r"PC\d+", name)]
    extra: dict[str, Any] = {"pheno_name": outcome, "covar_name": ",".join(covariates + pcs) or None, "pairs": "PAIRS"}
    extra["pcs"] = 6 if not pcs and variants >= _LEAST_VARIANTS else None
    merged = {name: value for name, value in (extra | given).items() if name != "samples"}
    return options.command_line("screen", merged)


@options.plain_options
def inspect(
    *,
    pairs: Any = None,
    pair_columns: Any = None,
    variant_map: Any = None,
    genes: Any = None,
    window: float | None = None,
    **cohort_options: Any,
) -> Inspection:
    """Describe the inputs of `load_cohort`, and of a pair list if one is given. The outcome need not be named."""
    signature(load_cohort).bind(**cohort_options)
    matching = {"pair_columns": pair_columns, "variant_map": variant_map, "genes": genes, "window": window}
    matching = {name: value for name, value in matching.items() if value is not None}
    sources = open_sources(
        **{name: value for name, value in cohort_options.items() if name in signature(open_sources).parameters}
    )
    coding = Coding.of(
        **{name: cohort_options.get(name) for name in ("case", "control", "categorical", "numeric")}, max_sample_loss=1
    )
    genotypes, found = sources.genotypes, Inspection()
    chromosomes = pc.unique(chromosome_names(genotypes.variants["chrom"])).drop_null().to_pylist()
    size = f"{len(genotypes.samples):,} samples and {len(genotypes.variants):,} variants; chromosomes: {', '.join(chromosomes[:30]) or 'not given'}."
    found.add("Genotypes", [*map(str, genotypes.files[::3]), size])
    if joins := sources.join_log():
        found.add("Joins", joins)

    columns = [
        sources.columns.of(joined, index) for joined in sources.columns.tables for index in joined.value_columns()
    ]
    found.columns = pd.DataFrame([_describe(column, coding) for column in columns])
    for name, table in found.columns.groupby("table", sort=False) if columns else ():
        rows = [[row.column, row.type, f"{row.missing:,}", row.values] for row in table.itertuples()]
        found.add(f"Columns of {name}", columns_text([["column", "read as", "missing", "values"], *rows]))
    named = sources.pheno_name is not None
    sources.pheno_name = sources.pheno_name or _guess_outcome(sources, columns)

    sections = {
        "Outcome" if named or not sources.pheno_name else "Outcome (a guess)": lambda: _outcome_lines(
            sources, columns, coding
        ),
        "Duplicated and related samples": lambda: _relatives(sources, found, cohort_options.get("threads")),
    }
    if named:
        light = {name: value for name, value in cohort_options.items() if name not in ("pcs", "save_pcs")}
        sections["With these options"] = lambda: load_cohort(**light).flow.lines()
    if pairs is not None:
        sections["Pairs"] = lambda: _pair_lines(sources, pairs, **matching)
    for title, section in sections.items():
        try:
            found.add(title, section())
        except InputError as error:
            found.add(title, [str(error)])
    given = cohort_options | matching | ({} if pairs is None else {"pairs": pairs})
    found.command = _suggestion(
        options.recordable(given) | {"samples": len(genotypes.samples)},
        found,
        sources.pheno_name,
        len(genotypes.variants),
    )
    found.add("Suggested command", [found.command])
    return found
