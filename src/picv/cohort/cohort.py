"""The people of one analysis, with their outcome, covariates and genotypes."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from picv import options
from picv.cohort.assemble import Coding, assemble
from picv.cohort.columns import Columns
from picv.cohort.covariates import read_covariate
from picv.cohort.design import Design, build_design
from picv.cohort.flow import Flow
from picv.cohort.in_memory import is_pandas, line_up
from picv.cohort.join import Joiner
from picv.cohort.lookup import AMBIGUOUS, NOT_FOUND
from picv.cohort.panel import Panel
from picv.cohort.reader import Pair, Reader
from picv.cohort.selection import Selection
from picv.cohort.sources import Sources
from picv.errors import require
from picv.io.arrays import from_python
from picv.io.genotypes import Genotypes, chromosome_names, true_where
from picv.io.table import fold
from picv.io.text import InputFile
from picv.stats.codings import joint_cells


@dataclass(frozen=True, repr=False, eq=False)
class Cohort:
    """Made by `load_cohort` or `Cohort.from_arrays`.

    `outcome` (1 for a case) and `covariates` have a row for each analysed sample, in the genotypes'
    order. `samples` says what became of every sample, and `log` how each column was read.
    """

    panel: Panel
    sources: Sources
    kept: NDArray[np.int64]  # the analysed samples' rows among the genotyped
    outcome: NDArray[np.int8]
    outcome_name: str
    covariates: pd.DataFrame
    design: Design
    male: NDArray[np.float64]  # 1, 0 or NaN
    pc_variants: NDArray[np.int64]  # the variants that gave the principal components
    flow: Flow
    coding: Coding
    log: list[str]
    given: dict[str, Any] = field(default_factory=dict)  # the options it was loaded with

    @classmethod
    @options.plain_options
    def from_arrays(
        cls,
        genotypes: Any,
        status: Any,
        covariates: Any = None,
        *,
        variant_ids: Any = None,
        case: Any = None,
        control: Any = None,
        categorical: options.Names = None,
        numeric: options.Names = None,
        missing: options.Names = None,
        pcs: int = 0,
        max_sample_loss: float = 0.2,
    ) -> Cohort:
        """A cohort from data in Python.

        `genotypes` is samples x variants with 0, 1, 2 or NaN: a DataFrame, an ndarray (name its
        columns with `variant_ids`, or by number), a `bed_reader.open_bed` or a pandas-plink array.
        `status` and `covariates` join it by index where both sides have IDs, and otherwise by position.
        They are read by the rules for files, except that a plain array of covariates is numeric.
        """
        source = from_python(genotypes, variant_ids)
        inputs = {"status": status} | ({} if covariates is None else {"covariate": covariates})
        columns = Columns(line_up(source, genotypes, inputs), options.names(missing))
        found = [[columns.of(joined, index) for index in joined.value_columns()] for joined in columns.tables]
        require(len(found[0]) == 1, f"The status must be one column, not {len(found[0])}.")
        chosen = found[1] if found[1:] else []
        coding = Coding.of(case, control, categorical, numeric, max_sample_loss)
        if not is_pandas(covariates) and np.asarray(covariates).dtype.kind in "iufb":
            coding.numeric += [column.name for column in chosen if column.name not in coding.categorical]
        return cls(
            **assemble(Sources(source, Joiner(source), columns), found[0][0], chosen, coding, Selection(pcs=pcs))
        )

    @property
    def genotypes(self) -> Genotypes:
        return self.panel.genotypes

    @property
    def columns(self) -> Columns:
        return self.sources.columns

    @property
    def n(self) -> int:
        return len(self.kept)

    @property
    def n_cases(self) -> int:
        return int(self.outcome.sum())

    @property
    def samples(self) -> pd.DataFrame:
        """Every genotyped sample: `fid`, `iid`, and `fate`, which is "analysed" or the reason why not."""
        return self.genotypes.samples.select(["fid", "iid"]).to_pandas().assign(fate=self.flow.fates())

    @property
    def variants(self) -> pd.DataFrame:
        """Every variant: `id`, `chrom`, `pos`, `allele1` and `allele2`."""
        return self.genotypes.variants.to_pandas()

    @property
    def files(self) -> list[InputFile]:
        return [
            *self.genotypes.files,
            *self.sources.files,
            *(joined.table.file for joined in self.columns.tables if joined.table.file),
        ]

    def subset(self, chosen: Any, reason: str = "not in the subset") -> Cohort:
        """The analysed samples where `chosen` is True. Variant filters and principal components stay as they are."""
        if isinstance(chosen, pd.Series):
            require(
                chosen.index.sort_values().equals(self.covariates.index),
                "A Series for a subset needs the index of the cohort's covariates, in any order. For an array's order, pass an array.",
            )
            chosen = chosen.sort_index()
        chosen, flow = np.asarray(chosen), deepcopy(self.flow)
        require(
            chosen.dtype == bool and chosen.shape == (self.n,),
            f"A subset takes {self.n:,} booleans, one for each sample.",
        )
        require(len(np.unique(self.outcome[chosen])) == 2, "One part of the samples lacks cases or controls.")
        flow.drop(np.isin(np.arange(len(flow.kept)), self.kept[~chosen]), reason)
        covariates = self.covariates[chosen].reset_index(drop=True)
        own = {name: getattr(self, name)[chosen] for name in ("kept", "outcome", "male")}
        log = [*self.log, flow.lines()[-1]]
        return replace(self, **own, covariates=covariates, design=build_design(covariates), flow=flow, log=log)

    def reader(self, variants: NDArray[np.int64]) -> Reader:
        on_x = true_where(pc.equal(chromosome_names(self.genotypes.variants["chrom"].take(variants)), "X"))
        return Reader(self.genotypes.calls, variants, on_x, len(self.genotypes.samples), self.kept, self.male == 1)

    def find(self, names: list[str]) -> NDArray[np.int64]:
        """The rows of variants that must all be present."""
        rows = self.panel.lookup.find(pa.array([str(name) for name in names], pa.string())).rows
        for name, row in zip(names, rows, strict=True):
            require(row != NOT_FOUND, f"The variant {name!r} is not in the genotypes.")
            require(
                row != AMBIGUOUS, f"Several variants are named {name!r}. Name one as chromosome:position:allele:allele."
            )
            for reason, marked in self.genotypes.unusable.items():
                require(not marked[row], f"The variant {name!r} cannot be tested: {reason}.")
        return rows

    def doses(self, names: list[str]) -> pd.DataFrame:
        """Copies of each variant's effect (minor) allele in the analysed samples; NaN where missing."""
        doses = self.reader(self.find(names)).read_minor(slice(None))
        return pd.DataFrame(np.where(doses < 0, np.nan, doses).T, columns=list(names))

    def pair(self, snp1: str, snp2: str) -> Pair:
        rows = self.find([snp1, snp2])
        require(rows[0] != rows[1], f"{snp1!r} and {snp2!r} are the same variant.")
        reader = self.reader(rows)
        on_x = bool(reader.on_x.any())
        samples, cell = joint_cells(reader.read_minor(slice(None)), ~(np.isnan(self.male) & on_x))
        require(
            len(samples), f"No sample is called at both {snp1} and {snp2}" + (" and has a known sex." if on_x else ".")
        )
        return Pair(tuple(self.genotypes.variants["id"].take(rows).to_pylist()), samples, cell, on_x)

    def values(self, name: str, option: str) -> pd.Series:
        """A covariate, or any other column of the tables, for the analysed samples."""
        for covariate in self.covariates.columns:
            if fold(covariate) == fold(name):
                return self.covariates[covariate]
        column = self.columns.get(name, option)
        return read_covariate(
            column, numeric=not column.labels and not np.isnan(column.numbers[~column.blank]).any()
        ).iloc[self.kept]

    def __repr__(self) -> str:
        return (
            f"<Cohort: {self.n:,} samples ({self.n_cases:,} cases), {len(self.genotypes.variants):,} variants, "
            f"covariates: {', '.join(self.covariates.columns) or 'none'}>"
        )
