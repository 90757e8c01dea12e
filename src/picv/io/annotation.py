"""Tables that place names on the genome: gene ranges, and maps from variant IDs to positions."""

import pyarrow as pa
import pyarrow.compute as pc

from picv.errors import InputError, require, some
from picv.io import pgen
from picv.io.genotypes import chromosome_names
from picv.io.layout import Hints, plain
from picv.io.numbers import to_numbers
from picv.io.table import Table, read_table
from picv.io.text import InputFile

_NAMES = {
    "id": ("id", "snp", "rsid", "rs", "variant", "variantid", "snpid", "name", "marker"),
    "gene": ("gene", "symbol", "genename", "genesymbol", "hgncsymbol", "name2", "name"),
    "chrom": ("chr", "chrom", "chromosome", "chromosomename"),
    "pos": ("pos", "bp", "position", "bpposition"),
    "start": ("start", "txstart", "chromstart", "genestart", "startposition"),
    "end": ("end", "stop", "txend", "chromend", "geneend", "endposition"),
    "allele1": ("alt", "a1", "allele1", "effectallele"),
    "allele2": ("ref", "a2", "allele2", "otherallele"),
}


def _columns(file: InputFile, usual: dict[str, int | None], layout: str) -> dict[str, pa.Array]:
    """Columns by their names, or by their `usual` places if there is no header. Alleles may be absent."""
    table: Table = read_table(file, Hints({name for role in usual for name in _NAMES[role]})).load()
    names = [plain(name) for name in table.columns]
    found = {}
    for role, place in usual.items():
        index = next((names.index(name) for name in _NAMES[role] if name in names), None) if table.has_header else place
        if index is None or index >= len(names):
            require(role.startswith("allele"), f"{file} needs {layout}. {table.describe_columns()}.")
            found[role] = pa.nulls(len(table), pa.string())
            continue
        found[role] = table.column(index)
        if role in ("pos", "start", "end"):
            digits = pc.replace_substring(found[role], ",", "")
            numbers = to_numbers(digits, "", str(file))  # R writes 1000000 as 1e+06
            if (wrong := ~((numbers >= 0) & (numbers < 1e12) & (numbers % 1 == 0))).any():
                raise InputError(
                    f"{table.place(int(wrong.argmax()))}: {some([digits[int(wrong.argmax())]])} is not a position. It needs {layout}."
                )
            found[role] = pa.array(numbers).cast(pa.int64())
    return found


def read_genes(file: InputFile) -> pa.Table:
    """`chrom`, `start`, `end` and `gene`, as in PLINK's glist files. Both ends are inside the gene."""
    found = _columns(file, {"chrom": 0, "start": 1, "end": 2, "gene": 3}, "the columns chromosome, start, end and gene")
    if ".bed" in file.path.suffixes:  # UCSC counts starts from zero
        found["start"] = pc.add(found["start"], 1)
    return pa.table(found | {"chrom": chromosome_names(found["chrom"])})


def read_variant_map(file: InputFile) -> pa.Table:
    """The columns of `Genotypes.variants`, from a .bim, a .pvar or a table."""
    if {".bim", ".pvar"} & set(file.path.suffixes):
        return pgen.read_pvar(file).select(range(5))
    return pa.table(
        _columns(
            file, {"id": 0, "chrom": 1, "pos": 2, "allele1": 3, "allele2": 4}, "the columns ID, chromosome and position"
        )
    )
