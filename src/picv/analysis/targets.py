"""From reported claims to what this cohort can test: which variants, which alleles, which model."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from picv import limits
from picv.analysis.alleles import MISMATCH, Alleles, align, direction
from picv.analysis.pair_set import PairSet, match_list, to_slots
from picv.analysis.proxies import Proxy, ProxyFinder
from picv.cohort.panel import ABSENT, Panel
from picv.io.claims import Claims, read_claims
from picv.io.genotypes import Genotypes

_LACKING = {
    ABSENT["not_found"]: "is not among the cohort's variants",
    ABSENT["ambiguous_id"]: "names several variants",
    ABSENT["filtered"]: "fails the variant filters",
    ABSENT["allele_mismatch"]: "has other alleles in some of the filesets",
    ABSENT["multiallelic"]: "has more than two alleles",
}


@dataclass
class Side:
    """One half of a claim."""

    name: str
    claimed: Alleles
    proxy: Proxy | None = None
    gene: tuple[int, ...] = ()  # the slots of a gene's SNPs
    lacking: str = ""  # why there is nothing to test
    sign: int = 0  # 1 if the claim's effect allele goes with the tested variant's minor one, -1 if not, 0 if unknown
    doubt: str = ""  # why it is unknown

    def orient(self, minor: Alleles, model: str) -> None:
        """Set `sign` and `doubt`, given the tested variant."""
        reported = self.proxy.target if self.proxy else minor
        if self.claimed.letters[0]:
            self.sign = direction(self.claimed, reported)
            if align(self.claimed, reported) == MISMATCH:
                self.doubt = f"{self.name}'s reported alleles are not its own ({reported.effect}/{reported.other})"
            elif not all(reported.letters) or reported.coded != self.claimed.coded:
                self.doubt = "" if self.sign else f"the genotypes do not name {self.name}'s alleles as the claim does"
            elif not self.sign:
                self.doubt = f"{self.name} is an A/T or C/G SNP, which needs both frequencies outside 0.4 to 0.6"
        elif model == "additive":
            self.doubt = f"the claim names no effect allele for {self.name}"
        else:  # dominant and recessive then follow the minor allele
            self.sign = 1 if reported.freq <= 0.5 else -1
            self.doubt = "" if reported.side else f"{self.name} has no effect allele, nor a clearly minor one"
        if self.proxy and self.sign:
            self.sign *= int(np.sign(self.proxy.r)) * direction(self.proxy.own, minor)
            if not self.sign:
                self.doubt = f"the alleles of {self.name}'s proxy cannot be aligned with the reference's"


@dataclass
class Targets:
    """Claim i has `sides[2 * i]` and the next, which are also the names of `asked`."""

    asked: PairSet
    claims: Claims
    sides: list[Side]
    models: list[str] = field(default_factory=list)

    @property
    def slots(self) -> NDArray[np.int32]:
        return self.asked.slots.reshape(-1, 2)

    def halves(self, claim: int) -> list[Side]:
        return self.sides[2 * claim : 2 * claim + 2]

    def names_genes(self, claim: int) -> bool:
        return any(side.gene for side in self.halves(claim))


def find_targets(
    panel: Panel,
    matching: tuple[Any, Any, Any, Any, float],
    ld: tuple[Genotypes | None, float],
    model: str | None,
) -> Targets:
    """`matching` is the arguments of `match_list`; `ld` the reference and the least r2."""
    matcher, found, members = match_list(panel, *matching)
    listed = matcher.listed
    limits.check(len(listed.rows), limits.CLAIMS, f"{listed.source}, claims", "Keep the best, as --max-p does.")
    claims = read_claims(listed)
    rows, names = panel.checked(found.rows), found.names.to_pylist()
    lacking = {int(name): _LACKING[rows[name]] for name in np.flatnonzero(rows < 0)}
    for name, inside in members.items():
        rows[name], lacking[name] = (inside[0], "") if len(inside) else (rows[name], "holds no SNP of the cohort")
    proxies: dict[int, Proxy] = {}
    if ld[0] is not None:
        lost = [
            name for name in lacking if rows[name] in (ABSENT["not_found"], ABSENT["filtered"]) and name not in members
        ]
        finder = ProxyFinder(panel, ld[0], ld[1])
        matcher.log += ["--ld-ref is of another genome build, so was matched by ID alone."] * finder.other_build
        for name, proxy in zip(lost, finder.find(found.names.take(np.array(lost, np.int64))), strict=True):
            if isinstance(proxy, str):
                lacking[name] += f", and {proxy}"
            else:
                rows[name], lacking[name], proxies[name] = proxy.row, "", proxy
        matcher.files += ld[0].files

    everything = np.concatenate([rows, *members.values()])
    slots, variants = to_slots(panel, everything)
    genes = {name: tuple(np.searchsorted(variants, inside).tolist()) for name, inside in members.items()}
    order = listed.rows.ravel()
    sides = []
    for place, name in enumerate(order.tolist()):
        claim, half = divmod(place, 2)
        claimed = Alleles(claims.effect_allele[half][claim], claims.other_allele[half][claim], claims.freq[half, claim])
        sides.append(Side(names[name], claimed, proxies.get(name), genes.get(name, ()), lacking.get(name, "")))
    for first, second in zip(sides[::2], sides[1::2], strict=True):
        size = len(first.gene) * len(second.gene)
        limits.check(size, limits.GENE_PAIRS, f"Pairs in {first.name} x {second.name}", "Use a smaller --window.")
    pairs = np.arange(len(order), dtype=np.int32).reshape(-1, 2)
    log = [*matcher.log[:1], *claims.log, *matcher.log[1:]]
    asked = PairSet(
        pa.array(names).take(order), slots[order], variants, pairs, listed.others, listed.source, matcher.files, log
    )
    models = [
        own or model or ("genotypic" if np.isnan(beta) else "additive")
        for own, beta in zip(claims.model, claims.beta, strict=True)
    ]
    return Targets(asked, claims, sides, models)
