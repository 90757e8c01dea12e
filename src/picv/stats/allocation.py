"""The PICV allocation: samples are laid in a shuffled line, stratum by nested stratum, and dealt along it.

Any stratum, at any level, is a run of the line. Selecting systematically from a uniform random start
therefore gives each the floor or the ceiling of its share, and each sample the same chance.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from picv.stats.jit import Array, kernel
from picv.stats.simd import scalars


@kernel
def _line_up(members: Array, bounds: Array, leaf_order: Array, draws: Array, lines: Array) -> None:
    """For each repeat, lay the leaves in the given order and shuffle each one as it is laid."""
    samples, member = len(members), scalars(members, 0)
    for repeat in range(len(lines)):
        position = repeat * samples
        for leaf in leaf_order[repeat]:
            line, draw, first = scalars(lines, position), scalars(draws, position), bounds[leaf]
            for count in range(bounds[leaf + 1] - first):
                other = np.int64(draw[count]) * (count + 1) >> 32
                line[count] = line[other]
                line[other] = member[first + count]
            position += bounds[leaf + 1] - first


@kernel
def _deal(lines: Array, hands: Array, starts: Array, out: Array) -> None:
    for repeat in range(len(lines)):
        line, hand, part = scalars(lines[repeat], 0), scalars(hands, starts[repeat]), scalars(out[repeat], 0)
        for position in range(lines.shape[1]):
            part[line[position]] = hand[position]


def as_fraction(share: float) -> Fraction:
    return Fraction(share).limit_denominator(10_000)


@dataclass(frozen=True)
class Strata:
    members: Array  # (samples,) int32, leaf by leaf
    bounds: Array  # (leaves + 1,) into `members`
    ancestors: Array  # (levels, leaves): the stratum that holds each leaf, at each level

    @classmethod
    def nested(cls, levels: Sequence[Array], samples: int) -> Strata:
        """From each sample's whole-number code at each level, outermost first.

        Strata are numbered as they first appear, so recoding a level changes no split.
        """
        stratum, by_level = np.zeros(samples, np.int64), []
        for codes in levels:
            _, first, stratum = np.unique(
                stratum * (codes.max(initial=0) + 1) + codes, return_index=True, return_inverse=True
            )
            stratum = np.argsort(np.argsort(first))[stratum]
            by_level.append(stratum)
        members = np.argsort(stratum, kind="stable").astype(np.int32)
        bounds = np.concatenate([[0], np.cumsum(np.bincount(stratum, minlength=1))])
        leaders = members[bounds[:-1]]
        return cls(members, bounds, np.array([level[leaders] for level in by_level] or [[0]]))

    def _lines(self, rng: np.random.Generator, repeats: int) -> tuple[Array, Array]:
        """Shuffled lines, and a spare uniform draw for each. No repeat depends on how many are asked for."""
        samples, (levels, leaves) = len(self.members), self.ancestors.shape
        words = (samples + 1) // 2
        raw = rng.bit_generator.random_raw((repeats, words + levels * leaves + 1))
        keys = raw[:, words:-1].reshape(repeats, levels, leaves)
        leaf_order = np.lexsort([keys[:, level, self.ancestors[level]] for level in reversed(range(levels))])
        draws = np.ascontiguousarray(raw[:, :words].view(np.uint32)[:, :samples])
        lines = np.zeros((repeats, samples), np.int32)
        _line_up(self.members, self.bounds, np.ascontiguousarray(leaf_order), draws, lines)
        return lines, raw[:, -1]

    def training(self, share: Fraction, rng: np.random.Generator, repeats: int) -> Array:
        """(repeats, samples) booleans: True for the training part."""
        lines, spare = self._lines(rng, repeats)
        steps = np.arange(lines.shape[1] + share.denominator + 1) * share.numerator // share.denominator
        out = np.empty(lines.shape, np.int32)
        _deal(lines, np.diff(steps).astype(np.int32), (spare % np.uint64(share.denominator)).astype(np.int64), out)
        return out.astype(bool)

    def folds(self, count: int, rng: np.random.Generator) -> Array:
        """Each sample's fold, from 0."""
        lines, _ = self._lines(rng, 1)
        out = np.empty(lines.shape, np.int32)
        _deal(lines, np.resize(rng.permutation(count).astype(np.int32), lines.shape[1]), np.zeros(1, np.int64), out)
        return out[0]


def level_codes(values: Array, bins: int | None = None) -> Array:
    """Whole-number codes of a column, cut into quantile bins if asked. Missing values share a code."""
    import pandas as pd

    if bins is None:
        return pd.factorize(values)[0] + 1
    values = np.asarray(values, float)
    known = ~np.isnan(values)
    cuts = np.quantile(values[known], np.arange(1, bins) / bins) if known.any() else np.zeros(0)
    return np.where(known, np.searchsorted(cuts, values) + 1, 0)
