"""Relief scores: does a SNP differ more between near neighbours of unlike class than of like class?

Both the distances and the scores are counts of bits, so they are exact, and no matrix of all
distances is ever held.
"""

from collections.abc import Callable

import numpy as np

from picv.stats.bits import from_mask, to_mask, word_count
from picv.stats.jit import Array, aligned, kernel, round_up, scratch
from picv.stats.routines import inlined
from picv.stats.simd import LANES, Pointer, Vec, fma, if_above, pick, popcount, scalars, splat, to_float, total, vectors

METHODS = ("multisurf", "surf", "relieff")
# Maps, and consumes in order.
type Each = Callable[[Callable[[int], Array], range, Callable[[int, Array], object]], object]
_PEOPLE = 64  # scored at a time
_SLAB = 512  # variants


@kernel
def _distances(people: Array, first: int, variants: int, out: Array) -> None:
    """The share of differing calls among those made in both. `people` are planes with a bit for each variant."""
    words = people.shape[2]
    length = words // LANES
    for other in range(len(people)):
        b = vectors(people, 2 * other * words)
        for row in range(len(out)):
            a = vectors(people, 2 * (first + row) * words)
            differ = absent = splat(a[0], 0)
            for v in range(length):
                missing = (a[length + v] & (a[v] ^ -1)) | (b[length + v] & (b[v] ^ -1))
                differ += popcount(((a[v] ^ b[v]) | (a[length + v] ^ b[length + v])) & (missing ^ -1))
                absent += popcount(missing)
            both = np.int64(total(differ + (absent << 32)))
            out[row, other] = (both & 0xFFFFFFFF) / (variants - (both >> 32))


@inlined
def _mean_difference(calls: tuple[Pointer, Pointer], own: tuple[Vec, Vec], near: Pointer, first: int, last: int) -> Vec:
    """For eight people: the share of their called neighbours, within some words, whose call differs from theirs."""
    differ = called = splat(near[0], 0)
    for word in range(first, last):
        some, two = calls[0][word], calls[1][word]
        counted = near[word] & (some | ~two)
        differ += popcount(((own[0] ^ some) | (own[1] ^ two)) & counted)
        called += popcount(counted)
    return if_above(to_float(called), 0.0, to_float(differ) / to_float(called), 0.0)


@kernel
def _add_scores(planes: Array, first: int, near: Array, spans: Array, signs: Array, scores: Array) -> None:
    """`near` (2 classes, groups, words, 8) marks the neighbours of the people from `first`; `spans` bound their words."""
    words = planes.shape[2]
    for variant in range(len(planes)):
        calls = scalars(planes, 2 * variant * words), scalars(planes, (2 * variant + 1) * words)
        gain = splat(vectors(signs, 0)[0], 0.0)
        for group in range(near.shape[1]):
            person = first + group * LANES
            some, two = (
                (np.int64(calls[0][person >> 6]) >> (person & 63)),
                (np.int64(calls[1][person >> 6]) >> (person & 63)),
            )
            controls, cases = (
                vectors(near, group * words * LANES),
                vectors(near, (near.shape[1] + group) * words * LANES),
            )
            ones = splat(cases[0], -1)
            own = pick(some, ones, 0), pick(two, ones, 0)
            gap = _mean_difference(calls, own, cases, spans[1, 0], spans[1, 1])
            gap -= _mean_difference(calls, own, controls, spans[0, 0], spans[0, 1])
            gain = fma(gap, pick(some | ~two, vectors(signs, 0)[group], 0.0), gain)
        scores[variant] = total(gain)


def _by_person(planes: Array, samples: int) -> Array:
    people = scratch((samples, 2, word_count(len(planes))), np.uint64)
    for start in range(0, len(planes), _SLAB):
        flags = np.ascontiguousarray(from_mask(planes[start : start + _SLAB], samples).transpose(2, 1, 0))
        people[:, :, start // 64 : (start + _SLAB) // 64] = to_mask(flags)
    return people


def _nearest(distances: Array, outcome: Array, count: int) -> Array:
    """The `count` nearest of each class. A tie goes to the earlier sample."""
    near = np.zeros(distances.shape, bool)
    for members in (np.flatnonzero(outcome == kind) for kind in (0, 1)):
        own = np.nan_to_num(distances[:, members], nan=2)
        bar = np.partition(own, min(count, len(members)) - 1, axis=1)[:, [min(count, len(members)) - 1]]
        room = count - (own < bar).sum(1, keepdims=True)
        near[:, members] = ((own < bar) | ((own == bar) & ((own == bar).cumsum(1) <= room))) & (own < 2)
    return near


def relief_scores(planes: Array, outcome: Array, method: str, neighbours: int, each: Each) -> Array:
    """A score for each variant. It is fastest if the samples are sorted by `outcome`."""
    samples, starts = len(outcome), range(0, len(outcome), _PEOPLE)
    people, radius = _by_person(planes, samples), 0.0
    members = [np.flatnonzero(outcome == kind) for kind in (0, 1)]
    spans = np.array([[own[0] // 64, own[-1] // 64 + 1] for own in members])

    def distances_from(first: int) -> Array:
        found = np.empty((min(_PEOPLE, samples - first), samples))
        _distances(people, first, len(planes), found)
        found[np.arange(len(found)), first + np.arange(len(found))] = np.nan
        return found

    def summed(work: Callable[[int], Array]) -> Array:
        sums = [np.zeros(1)]
        each(work, starts, lambda _, part: sums.append(sums.pop() + part))
        return sums[0]

    def distance_total(first: int) -> Array:
        distances = distances_from(first)
        return np.array([np.nansum(distances), np.count_nonzero(~np.isnan(distances))])

    def scores_from(first: int) -> Array:
        distances = distances_from(first)
        if method == "relieff":
            near = _nearest(distances, outcome, neighbours)
        elif method == "surf":
            near = distances < radius
        else:
            known = np.ma.masked_invalid(distances)
            near = distances < (known.mean(1) - known.std(1) / 2).filled(0)[:, None]
        rows = round_up(len(near), LANES)
        masks, signs = np.zeros((2, rows, planes.shape[2]), np.uint64), scratch(rows)
        masks[:, : len(near)] = [to_mask(near & (outcome == kind)) for kind in (0, 1)]
        signs[: len(near)], scores = 1 - 2.0 * outcome[first : first + _PEOPLE], np.empty(len(planes))
        _add_scores(
            planes, first, aligned(masks.reshape(2, -1, LANES, planes.shape[2]).swapaxes(2, 3)), spans, signs, scores
        )
        return scores

    if method == "surf":
        distance, count = summed(distance_total)
        radius = distance / max(count, 1)
    return summed(scores_from) / samples
