"""A verdict for each claim, with its reason in words."""

import math
from dataclasses import dataclass

from picv.analysis.targets import Side
from picv.stats.power import WANTED

VERDICTS = ("replicated", "opposite", "significant", "not_replicated", "inconclusive", "untested")
_UNTESTABLE = {
    "same_variant": "both names lead to the same variant",
    "no_sex": "a SNP is on X, and nobody's sex is known",
    "no_df": "too few genotype pairs occur here to tell an interaction from main effects",
    "one_class": "the people called at both SNPs are all cases or all controls",
    "not_converged": "the fit did not converge",
}


@dataclass(frozen=True)
class Evidence:
    sides: list[Side]
    tested: tuple[str, str]
    status: str
    model: str
    p: float  # the one that decides
    bootstrapped: bool
    level: float
    pairs: float  # tested, if the claim names genes; else NaN
    reported: float  # log odds ratios, for the claim's alleles; NaN if unknown
    aligned: float
    effect: float  # at which `power` is stated
    power: float
    detectable: float
    failures: list[str]

    @property
    def significant(self) -> bool:
        return self.p <= self.level


def _known(value: float) -> bool:
    return value == value


def _ratio(beta: float) -> str:
    return f"{math.exp(beta):.3g}"


def _why_no_direction(found: Evidence) -> str:
    if _known(found.pairs):
        return "the claim names genes"
    if found.model == "genotypic":
        return "the genotypic model has none"
    if not _known(found.reported) or not found.reported:
        return "the claim reports no effect"
    return next(side.doubt for side in found.sides if side.doubt)


def _if_significant(found: Evidence) -> tuple[str, str]:
    if found.failures:
        return "inconclusive", f", but it looks like an artefact: {'; '.join(found.failures)}"
    if not _known(found.aligned * found.reported) or not found.reported:
        return "significant", f", with no direction to compare: {_why_no_direction(found)}"
    effects = f"OR {_ratio(found.aligned)} here, {_ratio(found.reported)} reported"
    if found.aligned * found.reported > 0:
        return "replicated", f" in the reported direction ({effects})"
    return "opposite", f", but in the other direction ({effects})"


def _if_not(found: Evidence) -> tuple[str, str]:
    if found.power >= WANTED:
        return "not_replicated", f", although power was {found.power:.0%} for an OR of {_ratio(found.effect)}"
    reach = f"; this cohort can detect an OR of {found.detectable:.3g}" if _known(found.detectable) else ""
    if not _known(found.power):
        why = "the claim names genes" if _known(found.pairs) else "the claim reports no effect"
        return "inconclusive", f", and power is unknown, since {why}{reach}"
    if not found.effect:
        return (
            "inconclusive",
            f", and no power can be assumed, since the reported 95% interval covers an OR of 1{reach}",
        )
    return "inconclusive", f", but power was only {found.power:.0%} for an OR of {_ratio(found.effect)}{reach}"


def judge(found: Evidence) -> tuple[str, str]:
    """The verdict and its reason."""
    if found.status != "ok":
        causes = [f"{side.name} {side.lacking}" for side in found.sides if side.lacking]
        if found.status == "allele_unresolved":
            causes = [
                f"a {found.model} model needs the effect allele, but {side.doubt}"
                for side in found.sides
                if not side.sign
            ]
        return "untested", f"Not tested: {'; '.join(causes) or _UNTESTABLE[found.status]}."
    verdict, rest = _if_significant(found) if found.significant else _if_not(found)
    name = "p_boot" if found.bootstrapped else "p"
    value = f"{name} = {found.p:.2g}" if found.p else "p < 1e-300"
    opening = "Significant" if found.significant else "Not significant"
    sentences = [f"{opening} ({value}, threshold {found.level:.2g}){rest}."]
    if _known(found.pairs):
        sentences.append(f"The p allows for {found.pairs:,.0f} pairs of SNPs; the best is {' x '.join(found.tested)}.")
    for side, tested in zip(found.sides, found.tested, strict=True):
        if side.proxy:
            sentences.append(f"{tested} stands in for {side.name} (r2 = {side.proxy.r**2:.2f}).")
    return verdict, " ".join(sentences)
