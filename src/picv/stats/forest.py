"""Random forests on packed genotypes, for their out-of-bag permutation importances.

A node is a mask of samples, so a SNP's two splits cost a few bit counts. That is tens of times as
fast as a general tree grower, which sorts. A missing call goes the way of the major homozygote.
"""

from typing import Any, NamedTuple

import numpy as np

from picv.stats.bits import to_mask
from picv.stats.jit import Array, kernel, scratch
from picv.stats.routines import inlined
from picv.stats.simd import LANES, Pointer, popcount, scalars, splat, total, vectors

IN_BAG = 0.632  # the share of samples that a tree sees, drawn without replacement
TRIED = 0.2  # the share of SNPs tried at a node
SMALLEST = 0.05  # a node with this share of the samples or fewer is a leaf
_DEEPEST = 256
_VARIANT, _COPIES, _LOW, _HIGH, _CASE = range(5)  # columns of `Tree.nodes`


class Tree(NamedTuple):
    nodes: Array  # (nodes, 5): the variant or -1, the copies that go high, both children, and the prediction
    masks: Array  # (stack, words): the samples of the nodes still to grow
    waiting: Array  # (stack,) those nodes
    order: Array  # (variants,) shuffled as they are tried
    seen: Array  # (variants,) the last visit at which each was met on a path
    state: Array  # (1,) of the random numbers


@inlined
def _mixed(value: np.uint64) -> np.uint64:
    """SplitMix64's output function."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@inlined
def _below(value: np.uint64, bound: int) -> int:
    return np.int64(_mixed(value) >> np.uint64(33)) * bound >> 31  # type: ignore[return-value]


@inlined
def _counts(calls: Pointer, length: int, mask: Pointer, cases: Pointer) -> tuple[int, int]:
    """Among `mask`, the carriers of one or more copies and of two: people in the low half, cases in the high."""
    one = two = splat(mask[0], 0)
    for v in range(length):
        some = calls[v] & mask[v]
        both = some & calls[length + v]
        one += popcount(some) + (popcount(some & cases[v]) << 32)
        two += popcount(both) + (popcount(both & cases[v]) << 32)
    return np.int64(total(one)), np.int64(total(two))  # type: ignore[return-value]


@inlined
def _best_split(
    planes: Array, mask: Pointer, cases: Pointer, size: tuple[Any, Any], tried: int, tree: Tree
) -> tuple[int, int]:
    """The variant and copies that most lower the Gini impurity, or -1."""
    (people, affected), words = size, planes.shape[2]
    best, chosen, copies = 1e-9, -1, 0
    for attempt in range(tried):
        tree.state[0] += np.uint64(0x9E3779B97F4A7C15)
        other = attempt + _below(tree.state[0], len(planes) - attempt)
        variant = tree.order[other]
        tree.order[other], tree.order[attempt] = tree.order[attempt], variant
        counts = _counts(vectors(planes, 2 * variant * words), words // LANES, mask, cases)
        for split in range(2):
            high = counts[split] & 0xFFFFFFFF
            excess, spread = float((counts[split] >> 32) * people - high * affected), float(high * (people - high))
            if excess * excess > best * spread:
                best, chosen, copies = excess * excess / spread, variant, split + 1
    return chosen, copies


@inlined
def _grow(planes: Array, cases: Pointer, tried: int, smallest: int, tree: Tree) -> None:
    """From the samples in `tree.masks[0]`."""
    words = planes.shape[2]
    length, top, used = words // LANES, 0, 1
    tree.waiting[0] = 0
    while top >= 0:
        node, mask = tree.waiting[top], vectors(tree.masks, top * words)
        both = splat(mask[0], 0)
        for v in range(length):
            both += popcount(mask[v]) + (popcount(mask[v] & cases[v]) << 32)
        people, affected = np.int64(total(both)) & 0xFFFFFFFF, np.int64(total(both)) >> 32
        variant, copies = -1, 0
        if people > smallest and 0 < affected < people and top + 1 < len(tree.waiting):
            variant, copies = _best_split(planes, mask, cases, (people, affected), tried, tree)
        tree.nodes[node, _VARIANT], tree.nodes[node, _COPIES] = variant, copies
        tree.nodes[node, _CASE] = 2 * affected + (node & 1) > people  # a tie goes either way
        if variant < 0:
            top -= 1
            continue
        calls = vectors(planes, 2 * variant * words)
        for v in range(length):
            mask[length + v] = mask[v] & calls[v] & calls[(copies - 1) * length + v]
            mask[v] ^= mask[length + v]
        tree.nodes[node, _LOW] = tree.waiting[top] = used
        tree.nodes[node, _HIGH] = tree.waiting[top + 1] = used + 1
        top, used = top + 1, used + 2


@inlined
def _child(planes: Array, nodes: Array, node: int, sample: int) -> int:
    word = (
        planes[nodes[node, _VARIANT], 0, sample >> 6]
        & planes[nodes[node, _VARIANT], nodes[node, _COPIES] - 1, sample >> 6]
    )
    return nodes[node, _LOW + (np.int64(word) >> (sample & 63) & 1)]


@inlined
def _add_importance(planes: Array, outcome: Array, held_out: Array, tree: Tree, importance: Array) -> None:
    """Permuting a SNP can change only the predictions whose paths meet it, and only from there on."""
    nodes, count = tree.nodes, len(held_out)
    for index in range(count):
        sample, leaf, node = held_out[index], 0, 0
        tree.seen[-1] += 1
        while nodes[leaf, _VARIANT] >= 0:
            leaf = _child(planes, nodes, leaf, sample)
        while node != leaf:
            variant = nodes[node, _VARIANT]
            if tree.seen[variant] != tree.seen[-1]:
                tree.seen[variant], other = tree.seen[-1], node
                # `held_out` is in random order, so a rotation for each SNP is a permutation.
                donor = held_out[(index + 1 + _below(tree.state[0] + np.uint64(variant), count - 1)) % count]
                while nodes[other, _VARIANT] >= 0:
                    other = _child(planes, nodes, other, donor if nodes[other, _VARIANT] == variant else sample)
                importance[variant] += (nodes[leaf, _CASE] - nodes[other, _CASE]) * (2 * outcome[sample] - 1) / count
            node = _child(planes, nodes, node, sample)


@kernel
def _add_trees(
    planes: Array,
    outcome: tuple[Array, Array],
    bags: tuple[Array, Array],
    sizes: tuple[int, int],
    tree: Tree,
    importance: Array,
) -> None:
    for number in range(len(bags[0])):
        for word in range(planes.shape[2]):
            scalars(tree.masks, 0)[word] = bags[0][number, word]
        _grow(planes, vectors(outcome[1], 0), sizes[0], sizes[1], tree)
        _add_importance(planes, outcome[0], bags[1][number], tree, importance)


def importances(planes: Array, outcome: Array, trees: int, rng: np.random.Generator) -> Array:
    """Each variant's loss of out-of-bag accuracy when permuted, summed over `trees` trees."""
    (variants, _, words), samples = planes.shape, len(outcome)
    held_out = np.array([rng.permutation(samples)[round(IN_BAG * samples) :] for _ in range(trees)])
    in_bag = np.ones((trees, samples), bool)
    np.put_along_axis(in_bag, held_out, False, axis=1)
    tree = Tree(
        nodes=np.zeros((2 * samples + 1, 5), np.int64),
        masks=scratch((_DEEPEST, words), np.uint64),
        waiting=np.zeros(_DEEPEST, np.int64),
        order=np.arange(variants),
        seen=np.zeros(variants + 1, np.int64),  # the last counts the visits
        state=rng.bit_generator.random_raw(1),
    )
    sizes, importance = (max(1, int(TRIED * variants)), int(SMALLEST * samples)), np.zeros(variants)
    _add_trees(
        planes, (outcome.astype(np.int8), to_mask(outcome > 0)), (to_mask(in_bag), held_out), sizes, tree, importance
    )
    return importance
