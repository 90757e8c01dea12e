"""Lists of pairs: which columns name the variants, and what else the list carries."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from picv import limits
from picv.errors import InputError, require, some
from picv.io.cells import Cells
from picv.io.genotypes import true_where
from picv.io.layout import SAMPLE_ROWS, Hints, plain
from picv.io.table import Table, read_table, table_from_frame
from picv.io.text import InputFile

type Known = Callable[[list[str]], Collection[str]]
_STEMS = ("snp", "rs", "rsid", "snpid", "variant", "variantid", "marker", "id", "locus")
_NAMED = [(stem + a, stem + b) for stem in _STEMS for a, b in ("12", "ab")]
_GENES = [("gene1", "gene2"), ("genea", "geneb")]
_HEADER_NAMES = {*chain(*_NAMED, *_GENES), *_STEMS, "snps", "pair", "snppair"}
_LOOKS_LIKE_VARIANT = re.compile(r"(?i)rs\d+|(chr)?(\d\d?|[xy]|mt?):\d+")
_TWO_IN_ONE = r"^\W*(?P<a>[rR][sS]\d+).*?(?P<b>[rR][sS]\d+)"
# What `--pair-columns` may assign, besides snp1 and snp2.
ROLES = (
    "or",
    "beta",
    "se",
    "interval",
    "low",
    "high",
    "p",
    "model",
    *(name + n for n in "12" for name in ("effect_allele", "other_allele", "freq", "chr", "pos")),
)


@dataclass(frozen=True)
class PairList:
    names: pa.Array  # each distinct spelling of a variant, once
    rows: NDArray[np.int32]  # (pairs, 2) into `names`
    others: pa.Table  # the list's other columns, as text
    source: str
    file: InputFile | None
    log: list[str]
    separator: str
    assigned: dict[str, int | None]  # by --pair-columns: each role's column of `others`, or None for none


def _assignments(spec: str | Mapping[str, str | int] | None, table: Table) -> dict[str, int | None]:
    if isinstance(spec, str):
        parts = [part.partition("=") for part in spec.split(",")]
        require(all(sign for _, sign, _ in parts), f"--pair-columns {spec!r} should look like snp1=2,snp2=8,or=none.")
        spec = {role.strip().lower(): column.strip() for role, _, column in parts}
    assigned: dict[str, int | None] = {}
    for role, column in (spec or {}).items():
        require(
            role in ("snp1", "snp2", *ROLES), f"--pair-columns: {role!r} is not one of snp1, snp2, {', '.join(ROLES)}."
        )
        name = str(column)
        index = int(name) - 1 if name.isdecimal() else table.find(name)
        if name.lower() == "none" and role in ROLES:
            assigned[role] = None
        elif index is None or not 0 <= index < len(table.columns):
            raise InputError(f"--pair-columns: there is no column {name!r}. {table.describe_columns()}.")
        else:
            assigned[role] = index
    require(("snp1" in assigned) == ("snp2" in assigned), "--pair-columns needs both snp1 and snp2, or neither.")
    return assigned


def _variant_columns(table: Table, head: Cells, known: Known) -> tuple[int, int]:
    """The two columns that name the variants: the same one twice if each of its cells holds both."""
    names = [plain(name) for name in table.columns]

    def by_name(choices: list[tuple[str, str]]) -> tuple[int, int] | None:
        return next(
            ((names.index(a), names.index(b)) for a, b in choices if names.count(a) == names.count(b) == 1), None
        )

    cassi = {"snp1", "id1", "bp1"} <= set(names)  # its SNP1 and SNP2 are row numbers
    if found := by_name([("id1", "id2")] * cassi + _NAMED):
        return found
    cells = [head.column(index) for index in range(min(len(names), 100))]
    ids = known([cell for column in cells for cell in column.to_pylist()])
    likely = [
        index
        for index, column in enumerate(cells)
        if 2 * sum(cell in ids or bool(_LOOKS_LIKE_VARIANT.match(cell)) for cell in column.to_pylist()) >= len(head)
    ]
    if len(likely) == 2:
        return likely[0], likely[1]
    doubled = [
        index
        for index in likely
        if 2 * true_where(pc.match_substring_regex(cells[index], _TWO_IN_ONE)).sum() > len(head)
    ]
    if len(likely) == len(doubled) == 1:
        return likely[0], likely[0]
    if found := by_name(_GENES) or ((0, 1) if len(names) == 2 else None):
        return found
    raise InputError(
        f"{table.name}: cannot tell which two columns name the variants (line {head.lines[0]} is {some(head.row(0), 10)}). "
        "Head them snp1 and snp2, or give --pair-columns snp1=N,snp2=M."
    )


def _other_names(table: Table, used: tuple[int, int], assigned: dict[str, int | None]) -> dict[int, str]:
    """Names for the columns carried along. A name that comes twice gains 1 and 2."""
    repeats, seen = Counter(table.columns), Counter[str]()
    roles = {index: role for role, index in assigned.items()}
    names = {}
    for index, name in enumerate(table.columns):
        seen[name] += 1
        if index not in used and (name or index in roles or not table.has_header):
            numbered = f"{name}{seen[name]}" if repeats[name] > 1 else name
            names[index] = roles.get(index) or (numbered if name else f"column{index + 1}")
    return names


def _both(cells: Cells, first: int, second: int) -> list[pa.Array]:
    if first != second:
        return [cells.column(first), cells.column(second)]
    whole = cells.column(first)
    parts = pc.extract_regex(whole, _TWO_IN_ONE)
    return [pc.coalesce(pc.struct_field(parts, "a"), whole), pc.struct_field(parts, "b").fill_null("")]


def _as_table(pairs: Any, known: Known) -> Table:
    if isinstance(pairs, InputFile):
        return read_table(pairs, Hints(_HEADER_NAMES, known))
    if not isinstance(pairs, pd.DataFrame):
        rows = pairs if isinstance(pairs, np.ndarray) else list(pairs)
        if not isinstance(rows, np.ndarray) or rows.shape[1:] != (2,):
            wrong = [row for row in rows if isinstance(row, str) or not hasattr(row, "__len__") or len(row) != 2]
            require(not wrong, f"pairs must be a list of (snp1, snp2), but holds {some(wrong, 2)}.")
        pairs = pd.DataFrame(rows, columns=["snp1", "snp2"])
    return table_from_frame(pairs, "the pair list")


def _as_tested(table: Table, cells: Cells, names: list[pa.Array]) -> list[pa.Array]:
    """Where a replication tested a proxy, its row's alleles, position and effect are the proxy's, so it stands for that."""
    places = [(table.find(f"tested{side}"), table.find(f"proxy_r2_{side}")) for side in "12"]
    return [
        own
        if tested is None or r2 is None
        else pc.if_else(pc.match_substring_regex(cells.column(r2), r"\d"), cells.column(tested), own)
        for own, (tested, r2) in zip(names, places, strict=True)
    ]


def read_pair_list(pairs: Any, known: Known, pair_columns: str | Mapping[str, str | int] | None = None) -> PairList:
    """Read an `InputFile`, a DataFrame or a sequence of pairs. `known` picks out a cohort's variant IDs."""
    table = _as_table(pairs, known)
    chunks = iter(table.chunks)
    head = next(chunks, None)
    if head is None or not len(head):
        raise InputError(f"{table.name} is empty: it lists no pairs.")
    assigned = _assignments(pair_columns, table)
    first, second = assigned.get("snp1"), assigned.get("snp2")
    if first is None or second is None:
        first, second = _variant_columns(table, head[:SAMPLE_ROWS], known)
    carried = _other_names(table, (first, second), assigned)

    spellings, codes, count = [], [], 0
    others: dict[int, list[pa.Array]] = {index: [] for index in carried}
    for cells in chain([head], chunks):
        count += len(cells)
        limits.check(count, limits.LISTED_PAIRS, f"{table.name}, pairs", "Split the list, or use --all-pairs.")
        encoded = pa.concat_arrays(_as_tested(table, cells, _both(cells, first, second))).dictionary_encode()
        spellings.append(encoded.dictionary)
        codes.append(encoded.indices.to_numpy().reshape(2, -1).T)
        for index, pieces in others.items():
            pieces.append(cells.column(index))
    merged = pa.concat_arrays(spellings).dictionary_encode()
    renumber = np.split(merged.indices.to_numpy(), np.cumsum([len(part) for part in spellings]))
    rows = np.concatenate([new[old] for new, old in zip(renumber, codes, strict=False)])

    def title(index: int) -> str:
        return f"column {index + 1}" + (f" ({table.columns[index]})" if table.columns[index] else "")

    log = [f"{table.name}: {count:,} pairs; snp1 is {title(first)} and snp2 is {title(second)}."]
    extras = pa.Table.from_arrays([pa.chunked_array(pieces) for pieces in others.values()], list(carried.values()))
    places = {index: place for place, index in enumerate(carried)}
    roles = {role: None if index is None else places.get(index) for role, index in assigned.items()}
    return PairList(merged.dictionary, rows, extras, table.name, table.file, log, table.separator, roles)


def read_variant_list(variants: Any, known: Known) -> tuple[pa.Array, InputFile | None]:
    """The distinct IDs in a file of one variant a line (or a .bim), or in a sequence."""
    if not isinstance(variants, InputFile):
        return pc.unique(table_from_frame(pd.DataFrame({"snp": list(variants)}), "the variants").column(0)), None
    table = read_table(variants, Hints(_HEADER_NAMES, known)).load()
    require(len(table), f"{variants} is empty: it lists no variants.")
    found = [
        len(known(table.chunks[0][:SAMPLE_ROWS].column(index).to_pylist()))
        for index in range(min(len(table.columns), 100))
    ]
    require(
        sum(2 * count > max(found) for count in found) <= 1,
        f"{variants} has variant IDs in several columns. --all-pairs takes one ID a line; --pairs takes pairs.",
    )
    return pc.unique(table.column(int(np.argmax(found)))), variants
