"""Genotypes at two bits a call, and sets of samples as bit masks.

A variant is two planes of 64-bit words, `some` and `two`: 0 copies is (0, 0), 1 is (1, 0), 2 is
(1, 1) and missing is (0, 1). Planes are padded with zeros to whole vectors.
"""

import numpy as np

from picv.stats.codings import CELLS
from picv.stats.jit import Array, aligned, kernel, round_up, scratch
from picv.stats.routines import inlined, routine
from picv.stats.simd import LANES, Vec, lowest_bit, popcount, scalars, splat, total, vectors

MISSING = 3  # the class of a missing call; classes 0, 1 and 2 are doses
LIST_SLACK = 72  # `list_members` may write this far past its last entry


def word_count(samples: int) -> int:
    return round_up(samples, 64 * LANES) // 64


def to_mask(flags: Array) -> Array:
    """Booleans (..., samples) as words (..., words)."""
    packed = np.zeros((*flags.shape[:-1], 8 * word_count(flags.shape[-1])), np.uint8)
    packed[..., : -(-flags.shape[-1] // 8)] = np.packbits(flags, axis=-1, bitorder="little")
    return aligned(packed.view(np.uint64))


def from_mask(words: Array, samples: int) -> Array:
    return np.unpackbits(words.view(np.uint8), axis=-1, count=samples, bitorder="little").view(bool)


def new_cell_lists(samples: int) -> tuple[Array, Array, Array]:
    """Space for `list_cells`."""
    return *new_lists(samples), np.zeros(CELLS + 1, np.int64)


def new_lists(samples: int) -> tuple[Array, Array]:
    """Space for a mask, and for `list_members`."""
    words = word_count(samples)
    return scratch(words, np.uint64), np.zeros(64 * words + LIST_SLACK, np.int32)


def pack(doses: Array) -> Array:
    """(variants, 2, words) planes of (variants, samples) int8 doses, which are negative where missing."""
    return aligned(np.stack([to_mask(doses > 0), to_mask(doses.view(np.uint8) > 1)], axis=1))


def pack_minor(doses: Array, planes: Array) -> Array:
    """Pack doses into `planes`, to count each minor allele.

    Returns (variants, 4): how many calls are of each class, before any flip. A tie is not flipped.
    """
    planes[...] = pack(doses)
    tally = np.zeros((len(doses), 4), np.int64)
    _count_minor(planes, to_mask(np.ones(doses.shape[1], bool)), tally)
    return tally


@inlined
def of_class(some: Vec, two: Vec, kind: int) -> Vec:
    return (some ^ -(kind == 0 or kind == MISSING)) & (two ^ -(kind < 2))


@kernel
def _count_minor(planes: Array, everyone: Array, tally: Array) -> None:
    words = planes.shape[2]
    valid = vectors(everyone, 0)
    for variant in range(len(planes)):
        some, two = vectors(planes, 2 * variant * words), vectors(planes, (2 * variant + 1) * words)
        for kind in range(4):
            count = splat(valid[0], 0)
            for v in range(words // LANES):
                count += popcount(of_class(some[v], two[v], kind) & valid[v])
            tally[variant, kind] = total(count)
        if tally[variant, 2] > tally[variant, 0]:
            for v in range(words // LANES):
                some[v], two[v] = (two[v] ^ valid[v]), (some[v] ^ valid[v])


@routine
def select(planes: Array, first: int, i: int, second: int, j: int, within: Array, mask: Array) -> int:
    """Set `mask` to the samples of `within` in class i at one variant and j at the other; count them."""
    words = planes.shape[2]
    a, b = vectors(planes, 2 * first * words), vectors(planes, 2 * second * words)
    chosen, allowed, length = vectors(mask, 0), vectors(within, 0), words // LANES
    count = splat(a[0], 0)
    for v in range(length):
        chosen[v] = of_class(a[v], a[length + v], i) & of_class(b[v], b[length + v], j) & allowed[v]
        count += popcount(chosen[v])
    return np.int64(total(count))  # type: ignore[return-value]


@routine
def count_cells(planes: Array, first: int, second: int, within: Array, cases: Array, counts: Array) -> None:
    """Set the (9, 2) counts of controls and cases among `within`."""
    words = planes.shape[2]
    a, b = vectors(planes, 2 * first * words), vectors(planes, 2 * second * words)
    allowed, affected, length = vectors(within, 0), vectors(cases, 0), words // LANES
    for cell in range(CELLS):
        both = splat(a[0], 0)  # everyone in the low half of each lane, cases in the high
        for v in range(length):
            chosen = of_class(a[v], a[length + v], cell // 3) & of_class(b[v], b[length + v], cell % 3) & allowed[v]
            both += popcount(chosen) + (popcount(chosen & affected[v]) << 32)
        packed = np.int64(total(both))
        counts[cell, 0], counts[cell, 1] = (packed & 0xFFFFFFFF) - (packed >> 32), packed >> 32


@routine
def list_members(mask: Array, count: int, members: Array, start: int) -> None:
    """Write the `count` samples of `mask`, in order, from `members[start]`.

    Each word writes a fixed number of entries, enough for nearly all words, and the next word
    overwrites the spare ones. That leaves no branch to mispredict.
    """
    if not count:
        return
    mean = count / len(mask)
    rounds = min(int(mean + 2 * np.sqrt(mean)) // 4 + 1, 16)
    one = np.uint64(1)
    for index in range(len(mask)):
        word, base = scalars(mask, 0)[index], 64 * index
        position, start = start, start + int(np.int64(popcount(word)))
        left = rounds
        while left > 0 or word:
            target = scalars(members, position)
            for k in range(4):
                target[k] = base + lowest_bit(word)
                word &= word - one
            position, left = position + 4, left - 1


@routine
def list_cells(planes: Array, first: int, second: int, within: Array, lists: tuple[Array, Array, Array]) -> None:
    """List the samples of `within` cell by cell, with each cell's bounds."""
    mask, members, bounds = lists
    for cell in range(CELLS):
        count = select(planes, first, cell // 3, second, cell % 3, within, mask)
        list_members(mask, count, members, bounds[cell])
        bounds[cell + 1] = bounds[cell] + count
