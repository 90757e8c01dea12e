"""Tie a list's names to variants: by ID, through positions or a map, or as genes."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from picv import limits
from picv.cohort.lookup import NOT_FOUND, Found, Lookup, match_positions, parse_position
from picv.cohort.panel import Panel
from picv.errors import require, some
from picv.io.annotation import read_variant_map
from picv.io.claims import role_column
from picv.io.genotypes import Rows, chromosome_name, flat, positions_in
from picv.io.numbers import to_numbers
from picv.io.pair_list import PairList
from picv.io.text import InputFile

type Places = dict[int, tuple[str, int, set[str]]]  # by name: chromosome, position and alleles
_SAMPLED = 1000  # variants compared to tell genome builds apart


def other_build(ours: pa.Table, rows: Rows, positions: Any) -> bool:
    """Whether most of the variants `rows` lie elsewhere than `positions` say. Unknown positions say nothing."""
    own = flat(ours["pos"]).take(rows).fill_null(0).to_numpy()
    known = (own > 0) & (np.nan_to_num(positions) > 0)
    return bool(2 * np.count_nonzero(own[known] != np.asarray(positions)[known]) > known.sum())


def _stated_places(listed: PairList, wanted: Rows) -> Places:
    """What the list's own columns say of the names `wanted`."""
    places: Places = {}
    for side, n in enumerate("12"):
        chrom, pos = (role_column(listed, f"{role}{n}") for role in ("chr", "pos"))
        if chrom is not None and pos is not None:
            rows = positions_in(pa.array(wanted, pa.int32()), pa.array(listed.rows[:, side]))
            names, rows = wanted[rows >= 0], rows[rows >= 0]
            numbers = to_numbers(pc.replace_substring(pos.take(rows), ",", ""), "", listed.source)
            letters = [role_column(listed, f"{kind}_allele{n}") for kind in ("effect", "other")]
            for name, row, number in zip(names.tolist(), rows, numbers, strict=True):
                alleles = {column[row].as_py().upper() for column in letters if column is not None} - {"", "NA"}
                if 0 < number < 1e12:
                    places[name] = (
                        chromosome_name(chrom[row].as_py()),
                        int(number),
                        alleles if len(alleles) == 2 else set(),
                    )
    return places


@dataclass
class Matcher:
    """Matches the names of one list, and keeps what there is to say about it."""

    panel: Panel
    listed: PairList
    log: list[str] = field(default_factory=list)
    files: list[InputFile] = field(default_factory=list)

    def find(self, variant_map: InputFile | None) -> Found:
        found, variants = self.panel.lookup.find(self.listed.names), self.panel.genotypes.variants
        stated = _stated_places(self.listed, np.flatnonzero(found.rows >= 0)[:_SAMPLED])
        if other_build(variants, found.rows[list(stated)], [place[1] for place in stated.values()]):
            self.log.append(
                "The list's positions are of another genome build, so its variants were matched by ID alone."
            )
            unnamed = found.names.filter(positions_in(found.names, self.panel.lookup.ids) < 0).to_pylist()
            needed = [name for name in unnamed if parse_position(name)]
            require(
                not needed,
                f"{self.listed.source}: its positions disagree with the cohort's for the same IDs, so they are of another "
                f"genome build, and {some(needed, 3)} can be found only by position. Give IDs, or lift the list over.",
            )
        elif not variant_map:
            self._place(
                found,
                _stated_places(self.listed, np.flatnonzero(found.rows == NOT_FOUND)),
                "the list's positions",
                either_strand=True,
            )
        if variant_map:
            self._through_map(found, variant_map)
        return found

    def _place(self, found: Found, places: Places, how: str, either_strand: bool = False) -> None:
        if places:
            found.rows[list(places)] = match_positions(
                list(places.values()), self.panel.genotypes.variants, either_strand
            )
            self.log.append(f"{(found.rows[list(places)] >= 0).sum():,} variants were found through {how}.")

    def _through_map(self, found: Found, file: InputFile) -> None:
        table, lost = read_variant_map(file), np.flatnonzero(found.rows == NOT_FOUND)
        self.files.append(file)
        sample = table.take(np.linspace(0, len(table) - 1, min(len(table), 20 * _SAMPLED)).astype(np.int64))
        shared = positions_in(sample["id"], self.panel.lookup.ids)
        shared[positions_in(sample["id"], pa.array(["."])) == 0] = -1
        wrong = other_build(
            self.panel.genotypes.variants, shared[shared >= 0], flat(sample["pos"]).to_numpy()[shared >= 0]
        )
        require(
            not (wrong and len(lost)),
            f"{file}: its positions disagree with the cohort's for the same IDs. Give a map in the cohort's genome build.",
        )
        rows = Lookup(table).find(found.names.take(lost)).rows
        found.rows[lost[rows < 0]] = rows[rows < 0]
        places: Places = {}
        for name, row in zip(lost[rows >= 0].tolist(), table.take(rows[rows >= 0]).to_pylist(), strict=True):
            alleles = {a.upper() for key in ("allele1", "allele2") for a in (row[key] or "").split(",")} - {
                "",
                "0",
                ".",
            }
            places[name] = chromosome_name(row["chrom"]), row["pos"], alleles if len(alleles) > 1 else set()
        self._place(found, places, str(file))

    def gene_members(self, found: Found, genes: pa.Table, window: float) -> dict[int, Rows]:
        """The usable variants of each name that is a gene: those in any of its ranges, widened by `window` kb."""
        require(window >= 0, f"--window must not be negative, but is {window}.")
        variants = self.panel.genotypes.variants
        lost = np.flatnonzero(found.rows == NOT_FOUND)
        spelled = pc.ascii_upper(found.names.take(lost))
        genes = genes.filter(positions_in(pc.ascii_upper(genes["gene"]), spelled) >= 0)
        ranges: dict[str, list[Rows]] = {}
        margin = int(1000 * min(window, 1e7))
        for name, gene in zip(pc.ascii_upper(genes["gene"]).to_pylist(), genes.to_pylist(), strict=True):
            span = self.panel.lookup.between(gene["chrom"], gene["start"] - margin, gene["end"] + margin)
            ranges.setdefault(name, []).append(span)
        inside = {gene: np.unique(np.concatenate(parts)) for gene, parts in ranges.items()}
        everything = np.unique(np.concatenate([np.zeros(0, np.int64), *inside.values()]))
        usable = np.zeros(len(variants), bool)
        usable[everything] = self.panel.passes(everything)
        inside = {gene: rows[usable[rows]] for gene, rows in inside.items()}
        for gene, rows in inside.items():
            self.log.append(
                f"{gene}: {len(rows):,} SNPs" + (f" ({some(variants['id'].take(rows[:21]), 20)})" if len(rows) else "")
            )
        return {
            name: inside[gene] for name, gene in zip(lost.tolist(), spelled.to_pylist(), strict=True) if gene in inside
        }


def expand_genes(listed: Any, names: int, members: dict[int, Rows]) -> tuple[Any, Rows, Rows]:
    """Every pair of SNPs that each listed pair stands for, with the row that it came from.

    The genes' variants become further names, numbered from `names`; they are returned third.
    A gene with no SNP stays as it is, to be reported as not found.
    """
    extra = np.unique(np.concatenate([np.zeros(0, np.int64), *members.values()]))
    sizes = np.ones(names, np.int64)
    own = {name: names + np.searchsorted(extra, rows) for name, rows in members.items() if len(rows)}
    sizes[list(own)] = [len(rows) for rows in own.values()]
    counts = sizes[listed[:, 0]] * sizes[listed[:, 1]]
    limits.check(
        int(counts.sum()),
        limits.LISTED_PAIRS,
        "Pairs of SNPs in the listed genes",
        "Use a smaller --window, or fewer genes.",
    )
    flat_names = np.concatenate([own.get(name, [name]) for name in range(names)]).astype(np.int32)
    starts, origin = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(listed), dtype=np.int32), counts)
    first, second = np.divmod(np.arange(len(origin)) - (np.cumsum(counts) - counts)[origin], sizes[listed[origin, 1]])
    pairs = np.column_stack(
        [flat_names[starts[listed[origin, 0]] + first], flat_names[starts[listed[origin, 1]] + second]]
    )
    one_gene = (listed[:, 0] == listed[:, 1])[origin]
    kept = (counts[origin] == 1) | np.where(one_gene, first < second, pairs[:, 0] != pairs[:, 1])
    return pairs[kept], origin[kept], extra
