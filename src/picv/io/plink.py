"""PLINK 1 filesets: the .bim and .fam, read as PLINK reads them."""

import pyarrow as pa
import pyarrow.compute as pc

from picv import limits
from picv.errors import InputError, require, some
from picv.io.bed import Bed, GzippedBed
from picv.io.cells import SPACES, Cells, split_text
from picv.io.genotypes import Genotypes, true_where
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


def _rows(file: InputFile, layout: str) -> list[Cells]:
    chunks = list(split_text(whole_lines(file.read_bytes(), file), SPACES, file, quotes=False))
    require(chunks, f"{file} is empty.")
    for cells in chunks:
        if (wrong := cells.widths != 6).any():
            row = int(wrong.argmax())
            raise InputError(f"{file}, line {cells.lines[row]}: {cells.widths[row]} values, not 6 ({layout}).")
    return chunks


def _columns(chunks: list[Cells], **indices: int) -> dict[str, pa.Array]:
    return {name: pa.concat_arrays([cells.raw_column(index) for cells in chunks]) for name, index in indices.items()}


def read_bim(file: InputFile) -> pa.Table:
    chunks = _rows(file, "chromosome, ID, cM, position and two alleles")
    positions = pa.concat_arrays([whole_numbers(cells, 3, file, "position") for cells in chunks])
    return pa.table({**_columns(chunks, id=1, chrom=0), "pos": positions, **_columns(chunks, allele1=4, allele2=5)})


def read_fam(file: InputFile) -> pa.Table:
    chunks = _rows(file, "FID, IID, father, mother, sex and phenotype")
    limits.check(sum(map(len, chunks)), limits.SAMPLES, f"{file}, samples", "Split the cohort.")
    columns = _columns(chunks, fid=0, iid=1, sex=4, phenotype=5)
    return pa.table({name: pc.ascii_trim(values, '"') for name, values in columns.items()})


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
