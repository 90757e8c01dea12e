"""PLINK 1 filesets. bed-reader decodes the .bed; the .bim and .fam are read here, as PLINK reads them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from picv import limits
from picv.errors import InputError, require, some
from picv.io.cells import SPACES, Cells, split_text
from picv.io.genotypes import Genotypes, Rows, true_where
from picv.io.gzipped_bed import GzippedBed
from picv.io.text import InputFile, whole_lines

_MAGIC = b"\x6c\x1b"


def _check_bed(path: Path, samples: int, variants: int, start: bytes, size: int) -> None:
    by_sample = start == _MAGIC + b"\x00"
    records, length = (samples, variants) if by_sample else (variants, samples)
    expected = 3 + records * -(-length // 4)
    sizes = f"{size:,} bytes, and {variants:,} variants x {samples:,} samples need {expected:,}"
    require(
        by_sample or start == _MAGIC + b"\x01",
        f"{path} is not a PLINK .bed file: its magic number is {start.hex(' ') or 'missing'}, not 6c 1b 01. It has {sizes}.",
    )
    require(size == expected, f"{path} has {sizes}. It is truncated, or the .bim or .fam is not its own.")


@dataclass(frozen=True)
class BedCalls:
    path: Path
    samples: int
    variants: int

    def check(self) -> None:
        try:
            with self.path.open("rb") as bed:
                start, size = bed.read(3), self.path.stat().st_size
        except OSError as error:
            raise InputError(f"{self.path}: cannot read it: {error.strerror}.") from None
        _check_bed(self.path, self.samples, self.variants, start, size)

    def read(self, variants: Rows, samples: Rows | None = None) -> NDArray[np.int8]:
        from bed_reader import open_bed

        self.check()  # this may be a worker, whose view of the file can differ
        if not len(variants) or (samples is not None and not len(samples)):
            return np.zeros((len(variants), self.samples if samples is None else len(samples)), np.int8)
        bed = open_bed(self.path, iid_count=self.samples, sid_count=self.variants, num_threads=1)
        return np.asarray(bed.read((samples, variants), dtype="int8", order="F", num_threads=1).T)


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
    calls = GzippedBed(*shape) if bed.path.suffix == ".gz" else BedCalls(*shape)
    if isinstance(calls, GzippedBed):
        _check_bed(*shape, *calls.start_and_size(3 + len(variants) * -(-len(samples) // 4)))
    else:
        calls.check()
    bed.size = bed.path.stat().st_size
    return Genotypes(calls, variants, samples, str(fam), [bed, bim, fam])


def keep_text(samples: pa.Table) -> str:
    """A PLINK --keep file."""
    return "".join(
        f"{fid}\t{iid}\n" for fid, iid in zip(samples["fid"].to_pylist(), samples["iid"].to_pylist(), strict=True)
    )
