"""KING-robust kinship (Manichaikul et al. 2010), as PLINK 2 computes it."""

from collections import defaultdict
from heapq import heapify, heappop, heappush

import numpy as np

from picv.stats.jit import Array, kernel
from picv.stats.simd import LANES, popcount, splat, total, vectors


@kernel
def kinship_rows(planes: Array, first: int, out: Array) -> None:
    """Fill `out[i, j]` for sample `first + i` and each earlier j. `planes` is (samples, 2, words of variants)."""
    words = planes.shape[2]
    length = words // LANES
    for j in range(first + len(out) - 1):
        b = vectors(planes, 2 * j * words)
        for i in range(max(first, j + 1), first + len(out)):
            a = vectors(planes, 2 * i * words)
            both = one = splat(a[0], 0)  # each holds two counts, in the halves of its lanes
            for v in range(length):
                odd_a, odd_b = a[v] ^ a[length + v], b[v] ^ b[length + v]  # heterozygous or missing
                het_a, het_b, hom_a, hom_b = odd_a & a[v], odd_b & b[v], odd_a ^ -1, odd_b ^ -1
                both += popcount(het_a & het_b) + (popcount(hom_a & hom_b & (a[v] ^ b[v])) << 32)
                one += popcount(het_a & hom_b) + (popcount(hom_a & het_b) << 32)
            shared, single = np.int64(total(both)), np.int64(total(one))
            hets, opposite, only_a, only_b = shared & 0xFFFFFFFF, shared >> 32, single & 0xFFFFFFFF, single >> 32
            out[i - first, j] = 0.5 - (4 * opposite + only_a + only_b) / (4 * (hets + min(only_a, only_b)))


def prune(pairs: Array) -> list[int]:
    """Samples to remove so that none of (pairs, 2) is left, by PLINK 2's rule.

    While anyone has just one relative, remove the first such person's relative; else whoever has most.
    """
    relatives: dict[int, set[int]] = defaultdict(set)
    for i, j in pairs.tolist():
        relatives[i].add(j)
        relatives[j].add(i)

    def priority(sample: int) -> tuple[bool, int, int]:
        return len(relatives[sample]) > 1, -len(relatives[sample]), sample

    queue, removed = [priority(sample) for sample in relatives], []
    heapify(queue)
    while queue:
        entry = heappop(queue)
        if relatives[entry[2]] and entry == priority(entry[2]):
            removed.append(entry[2] if entry[0] else min(relatives[entry[2]]))
            for other in relatives[removed[-1]]:
                relatives[other].remove(removed[-1])
                heappush(queue, priority(other))
            relatives[removed[-1]] = set()
    return removed
