"""PLINK 2 filesets. pgenlib decodes the .pgen, and dosages become their nearest genotypes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, starmap
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from picv import limits
from picv.errors import InputError, require
from picv.io import plink
from picv.io.cells import SPACES, Cells, split_text
from picv.io.genotypes import MISSING_DOSE, Genotypes, Rows, flat, within_limits
from picv.io.numbers import NUMBER
from picv.io.text import InputFile, whole_lines

_QUALITY = rf"(?:^|;)(?:R2|DR2|INFO)=(?P<value>{NUMBER})"


@dataclass(frozen=True)
class PgenCalls:
    path: Path
    samples: int
    variants: int
    allele_offsets: NDArray[np.uintp] | None  # only if some variant has more than two alleles
    threshold: float

    def dosages(self, variants: Rows) -> NDArray[np.float32]:
        """Of the first alternative allele; negative where missing."""
        try:
            import pgenlib
        except ImportError:
            raise InputError('--pfile needs pgenlib: install picv with its "pgen" extra.') from None
        out = np.empty((len(variants), self.samples), np.float32)
        try:
            sizes = {
                "raw_sample_ct": self.samples,
                "variant_ct": self.variants,
                "allele_idx_offsets": self.allele_offsets,
            }
            with pgenlib.PgenReader(bytes(self.path), **sizes) as reader:
                if len(variants):
                    reader.read_dosages_list(variants.astype(np.uint32), out)
        except RuntimeError as error:
            raise InputError(
                f"{self.path} cannot be read as {self.variants:,} variants x {self.samples:,} samples: {str(error).strip()}"
            ) from None
        return out

    def read(self, variants: Rows, samples: Rows | None = None) -> NDArray[np.int8]:
        dosages = self.dosages(variants)
        dosages = dosages if samples is None else dosages.take(samples, axis=1)
        nearest = np.rint(dosages)
        doses = nearest.astype(np.int8)
        doses[(dosages < 0) | (np.abs(dosages - nearest) > self.threshold)] = MISSING_DOSE
        return doses

    def imputation_r2(self, variants: Rows) -> NDArray[np.float64]:
        """The dosages' variance over that of certain genotypes, as MaCH defines it."""
        dosages = np.ma.masked_less(self.dosages(variants), 0).astype(float)
        mean = dosages.mean(1)
        return np.ma.filled(dosages.var(1) / (mean * (1 - mean / 2)), 0)


def _with_header(file: InputFile) -> tuple[list[str], Iterator[Cells]] | None:
    """The names and rows of a .pvar or .psam; None if it has no header, and so is a .bim or .fam."""
    chunks = split_text(whole_lines(file.read_bytes(), file), SPACES, file, quotes=False)
    for cells in chunks:
        remarks = pc.starts_with(cells.raw_column(0), "##").to_numpy(zero_copy_only=False)
        if not remarks.all():
            first = int(remarks.argmin())
            names = cells.row(first)
            return (
                ([names[0][1:], *names[1:]], chain([cells[first + 1 :]], chunks)) if names[0].startswith("#") else None
            )
    raise InputError(f"{file} is empty.")


def _select(
    file: InputFile, names: list[str], chunks: Iterator[Cells], wanted: dict[str, str]
) -> Iterator[tuple[Cells, dict[str, pa.Array]]]:
    for cells in chunks:
        if (short := cells.widths < len(names)).any():
            raise InputError(f"{file}, line {cells.lines[short][0]}: fewer values than the header's {len(names)}.")
        yield cells, {ours: cells.raw_column(names.index(theirs)) for ours, theirs in wanted.items() if theirs in names}


def read_pvar(file: InputFile) -> pa.Table:
    """The variants, with `info` (imputation quality, or null) beside the usual columns."""
    if (found := _with_header(file)) is None:
        return plink.read_bim(file)
    require(
        {"CHROM", "POS", "ID", "REF", "ALT"} <= set(found[0]), f"{file} needs the columns #CHROM, POS, ID, REF and ALT."
    )
    wanted = {"id": "ID", "chrom": "CHROM", "allele1": "ALT", "allele2": "REF", "info": "INFO"}

    def part(cells: Cells, columns: dict[str, pa.Array]) -> pa.Table:
        if "info" in columns:
            columns["info"] = pc.struct_field(pc.extract_regex(columns["info"], _QUALITY), "value").cast(pa.float64())
        return pa.table(columns).add_column(
            2, "pos", plink.whole_numbers(cells, found[0].index("POS"), file, "position")
        )

    return pa.concat_tables(within_limits(starmap(part, _select(file, *found, wanted)), file)).combine_chunks()


def read_psam(file: InputFile) -> pa.Table:
    if (found := _with_header(file)) is None:
        return plink.read_fam(file)
    require("IID" in found[0], f"{file} has no IID column.")
    phenotype = next((name for name in found[0] if name not in ("FID", "IID", "SID", "PAT", "MAT", "SEX")), "")
    wanted = {"fid": "FID", "iid": "IID", "sex": "SEX", "phenotype": phenotype}
    table = pa.concat_tables(pa.table(columns) for _, columns in _select(file, *found, wanted))
    limits.check(len(table), limits.SAMPLES, f"{file}, samples", "Split the cohort.")
    return pa.table(
        {name: flat(table[name]) if name in table.column_names else pa.repeat("0", len(table)) for name in wanted}
    )


def read_pfile(pgen: InputFile, pvar: InputFile, psam: InputFile, threshold: float) -> Genotypes:
    require(pgen.path.exists(), f"{pgen} does not exist. --pfile takes the name that a .pgen, .pvar and .psam share.")
    samples, variants = read_psam(psam), read_pvar(pvar)
    require(len(samples) and len(variants), f"{psam if len(variants) else pvar} has no rows.")
    alleles = 2 + flat(pc.count_substring(variants["allele1"], ",")).to_numpy()
    offsets = np.append(0, np.cumsum(alleles)).astype(np.uintp) if (alleles > 2).any() else None
    calls = PgenCalls(pgen.path.resolve(), len(samples), len(variants), offsets, threshold)
    calls.dosages(np.array([len(variants) - 1]))  # fails if the file is cut short, or is not these tables' own
    stated = (
        flat(variants["info"]).to_numpy(zero_copy_only=False)
        if "info" in variants.column_names
        else np.full(len(variants), np.nan)
    )

    def quality(rows: Rows) -> NDArray[np.float64]:
        found = np.array(stated[rows])
        found[np.isnan(found)] = calls.imputation_r2(rows[np.isnan(found)])
        return found

    pgen.size = pgen.path.stat().st_size
    unusable = {"multiallelic": alleles > 2}
    return Genotypes(
        calls, variants.select(range(5)), samples, str(psam), [pgen, pvar, psam], unusable=unusable, quality=quality
    )
