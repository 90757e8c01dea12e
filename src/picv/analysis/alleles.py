"""Is one study's effect allele the same as another's?"""

from typing import Any, NamedTuple

from picv.io.genotypes import other_strand

_UNKNOWN = (None, "", "0", ".", "-9", "NA")
_TOO_EVEN = (0.4, 0.6)  # frequencies that cannot tell two alleles apart
SAME, SWAPPED, UNRESOLVED, MISMATCH = 1, -1, 0, 2


def clear_side(freq: Any) -> Any:
    """-1 where an allele is clearly the minor one, 1 where clearly the major, else 0."""
    return 1 * (freq > _TOO_EVEN[1]) - 1 * (freq < _TOO_EVEN[0])


class Alleles(NamedTuple):
    effect: str | None
    other: str | None
    freq: float  # of the effect allele; NaN if unknown

    @property
    def letters(self) -> tuple[str | None, str | None]:
        effect, other = (None if allele in _UNKNOWN else str(allele).upper() for allele in self[:2])
        return effect, other

    @property
    def coded(self) -> bool:
        """Whether the letters are an array's A and B, or numbers, and so no bases."""
        return any(letter == "B" or (letter or "").isdecimal() for letter in self.letters)

    @property
    def side(self) -> int:
        return int(clear_side(self.freq))


def align(first: Alleles, second: Alleles) -> int:
    """`SAME` or `SWAPPED` where every reading of the letters, on either strand, agrees.

    A/T and C/G SNPs can be read both ways, as can unnamed alleles and codes beside bases, so there the frequencies decide.
    """
    if first.coded != second.coded:
        return first.side * second.side
    (effect, other), (own, own_other) = first.letters, second.letters
    readings = set()
    for a, b in ((effect, other), (effect and other_strand(effect), other and other_strand(other))):
        for sign, (x, y) in ((SAME, (own, own_other)), (SWAPPED, (own_other, own))):
            if (a == x or None in (a, x)) and (b == y or None in (b, y)):
                readings.add(sign)
        if readings and max(len(allele or "") for allele in (effect, other, own, own_other)) > 1:
            break  # insertions and deletions are written on the forward strand
    return MISMATCH if not readings else readings.pop() if len(readings) == 1 else first.side * second.side


def direction(first: Alleles, second: Alleles) -> int:
    """1 or -1, or 0 if the two cannot be aligned."""
    return 0 if (found := align(first, second)) == MISMATCH else found
