"""The options that choose samples and variants, applied in PLINK's order."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from picv import options
from picv.cohort.conditions import meets
from picv.cohort.flow import Flow
from picv.cohort.quality import VariantFilter, missing_share
from picv.cohort.sources import Sources
from picv.errors import require
from picv.parallel import Threads


@dataclass(frozen=True)
class Selection:
    keep: Any = None
    remove: Any = None
    keep_if: Any = None
    keep_cases_if: Any = None
    mind: float | None = None
    geno: float | None = None
    hwe: float | None = None
    maf: float | None = None
    min_info: float | None = None
    king_cutoff: float | None = None
    pcs: int = 0
    threads: int | None = None

    def __post_init__(self) -> None:
        for field in fields(self)[4:10]:
            if (value := getattr(self, field.name)) is not None:
                options.check_share(field.name, value, zero=True, one=True)
        require((self.maf or 0) <= 0.5, f"--maf must be at most 0.5, not {self.maf}.")
        options.check_whole("pcs", self.pcs, 0)

    def by_list(self, sources: Sources, flow: Flow) -> None:
        for option, given, keeps in (("--keep", self.keep, True), ("--remove", self.remove, False)):
            if lists := options.several(given):
                listed = np.any([sources.joiner.listed(source, option, sources.files) for source in lists], axis=0)
                flow.drop(listed != keeps, f"not in {option}" if keeps else f"in {option}")

    def by_value(self, sources: Sources, outcome: NDArray[np.int8], numeric: list[str], flow: Flow) -> None:
        for text in options.several(self.keep_if):
            flow.drop(~meets(text, sources.columns, numeric, "--keep-if"), f"fails --keep-if {text}")
        for text in options.several(self.keep_cases_if):
            flow.drop(
                ~meets(text, sources.columns, numeric, "--keep-cases-if") & (outcome == 1),
                f"fails --keep-cases-if {text}",
            )

    def by_call_rate(self, sources: Sources, male: NDArray[np.bool_], flow: Flow) -> None:
        if self.mind is not None:
            share = np.zeros(len(male))
            share[flow.kept] = missing_share(sources.genotypes, np.flatnonzero(flow.kept), male[flow.kept])
            flow.drop(share > self.mind + 1e-12, f"over --mind {self.mind:g}")

    def variant_filter(
        self, sources: Sources, outcome: NDArray[np.int8], male: NDArray[np.bool_], flow: Flow
    ) -> VariantFilter:
        require(not self.min_info or sources.genotypes.quality, "--min-info needs imputed data, from --pfile.")
        kept = np.flatnonzero(flow.kept)
        return VariantFilter(
            sources.genotypes, kept, outcome[kept] == 0, male[kept], self.maf, self.geno, self.hwe, self.min_info
        )

    def by_kinship(self, usable: VariantFilter, flow: Flow) -> None:
        if self.king_cutoff is not None:
            from picv.cohort import ancestry
            from picv.stats.kinship import prune

            kept = np.flatnonzero(flow.kept)
            variants = ancestry.autosomal(usable, "--king-cutoff", 4 * ancestry.KINSHIP_BYTES // len(kept))
            pairs = ancestry.related_pairs(usable, kept, variants, self.king_cutoff, Threads(self.threads))
            removed = kept[prune(pairs[["first", "second"]].to_numpy())]
            reason = f"related above --king-cutoff {self.king_cutoff:g} ({len(pairs):,} pairs, on {len(variants):,} variants)"
            flow.drop(np.isin(np.arange(len(flow.kept)), removed), reason)


def drop_repeated_subjects(sources: Sources, male: NDArray[np.bool_], flow: Flow) -> None:
    """Of a subject's samples, keep the one with the highest call rate."""
    if sources.joiner.subjects is None:
        return
    subject = pd.Series(sources.joiner.subjects.subject)[flow.kept]
    repeated = subject[subject.duplicated(keep=False) & (subject >= 0)]
    extra = np.zeros(len(male), bool)
    if len(repeated):
        rows = repeated.index.to_numpy()
        ranked = repeated.iloc[np.argsort(missing_share(sources.genotypes, rows, male[rows]), kind="stable")]
        extra[ranked.index[ranked.duplicated()]] = True
    flow.drop(extra, "another sample of the same subject has a higher call rate")
