"""PLINK 1 filesets: the .bim and .fam, read as PLINK reads them."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from picv import limits
from picv.errors import InputError, require, some
from picv.io.bed import Bed, GzippedBed
from picv.io.cells import SPACES, Cells, split_text
from picv.io.genotypes import Genotypes, flat, true_where, within_limits
from picv.io.text import InputFile, whole_lines


def whole_numbers(cells: Cells, index: int, file: InputFile, what: str) -> pa.Array:
    """A column of integers. R writes 100000 as 1e+05, so that is allowed."""
    text = cells.raw_column(index)
    try:
        return text.cast(pa.float64()).cast(pa.int64())
    except pa.ArrowInvalid:
        row = int(true_where(pc.match_substring_regex(text, r"^-?\d{1,15}$")).argmin())
        raise InputError(
            f"{file}, line {cells.lines[row]}: the {what} {some([text[row].as_py()])} is not a whole number."
        ) from None


def _rows(file: InputFile, layout: str) -> Iterator[Cells]:
    cells = None
    for cells in split_text(whole_lines(file.read_bytes(), file), SPACES, file, quotes=False):
        if (wrong := cells.widths != 6).any():
            row = int(wrong.argmax())
            raise InputError(f"{file}, line {cells.lines[row]}: {cells.widths[row]} values, not 6 ({layout}).")
        yield cells
    require(cells is not None, f"{file} is empty.")


def _columns(cells: Cells, **indices: int) -> pa.Table:
    return pa.table({name: cells.raw_column(index) for name, index in indices.items()})


def read_bim(file: InputFile) -> pa.Table:
    parts = (
        _columns(cells, id=1, chrom=0, allele1=4, allele2=5).add_column(
            2, "pos", whole_numbers(cells, 3, file, "position")
        )
        for cells in _rows(file, "chromosome, ID, cM, position and two alleles")
    )
    return pa.concat_tables(within_limits(parts, file)).combine_chunks()


def read_fam(file: InputFile) -> pa.Table:
    chunks = _rows(file, "FID, IID, father, mother, sex and phenotype")
    table = pa.concat_tables(_columns(cells, fid=0, iid=1, sex=4, phenotype=5) for cells in chunks)
    limits.check(len(table), limits.SAMPLES, f"{file}, samples", "Split the cohort.")
    return pa.table({name: pc.ascii_trim(flat(table[name]), '"') for name in table.column_names})


def read_bfile(bed: InputFile, bim: InputFile, fam: InputFile) -> Genotypes:
    require(bed.path.exists(), f"{bed} does not exist. --bfile takes the name that a .bed, .bim and .fam share.")
    samples, variants = read_fam(fam), read_bim(bim)
    shape = bed.path.absolute(), len(samples), len(variants)
    calls = GzippedBed(*shape) if bed.path.suffix == ".gz" else Bed(*shape)
    calls.check()
    bed.size = bed.path.stat().st_size
    return Genotypes(calls, variants, samples, str(fam), [bed, bim, fam])


def keep_text(samples: pa.Table) -> str:
    """A PLINK --keep file."""
    return "".join(
        f"{fid}\t{iid}\n" for fid, iid in zip(samples["fid"].to_pylist(), samples["iid"].to_pylist(), strict=True)
    )
