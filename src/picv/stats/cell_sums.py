"""Load one pair into a lane: its cells' row sums, and the effect of the samples it leaves out.

Only the four cells in which neither variant has its commonest genotype are summed, about a sixth of
the samples. The other five follow from each variant's own totals.
"""

from typing import NamedTuple

import numpy as np

from picv.stats.baseline import ROW_BITS, Baseline
from picv.stats.batch import Batch, CellModel, Scratch
from picv.stats.bits import MISSING, list_members, of_class, select
from picv.stats.codings import CELLS
from picv.stats.jit import Array, kernel
from picv.stats.lrt import fitted_cells
from picv.stats.routines import inlined, routine
from picv.stats.simd import LANES, WIDE, Pointer, fma, popcount, scalars, splat, total, vectors, widen

_RUN = 1 << (30 - ROW_BITS)  # this many rows cannot overflow an int32


class Variants(NamedTuple):
    """Packed variants with their totals. Pairs name them by row."""

    planes: Array  # (variants, 2, words): see `bits`
    commonest: Array  # (variants,) int8: the commonest dose
    totals: Array  # (variants, 2, width): row sums of the other two doses, in cyclic order


@routine
def _sum_rows(rows: Array, members: Array, count: int, out: Pointer) -> None:
    width, member = rows.shape[1], scalars(members, 0)
    for column in range(0, width, 2 * WIDE):
        a = b = c = d = splat(out[0], 0.0)
        for start in range(0, count, _RUN):
            low = high = splat(vectors(rows, 0)[0], 0)
            for position in range(start, min(start + _RUN, count)):
                row = vectors(rows, member[position] * width + column)
                low, high = low + row[0], high + row[1]
            a, b, c, d = a + widen(low, 0), b + widen(low, 1), c + widen(high, 0), d + widen(high, 1)
        first = column // LANES
        out[first], out[first + 1], out[first + 2], out[first + 3] = a, b, c, d


@kernel
def add_totals(base: Baseline, variants: Variants, first: int, last: int, mask: Array, members: Array) -> None:
    """Fill in `variants.totals` for rows `first` to `last`."""
    for variant in range(first, last):
        for other in range(2):
            dose = (variants.commonest[variant] + 1 + other) % 3
            count = select(variants.planes, variant, dose, variant, dose, base.everyone, mask)
            list_members(mask, count, members, 0)
            _sum_rows(base.rows, members, count, vectors(variants.totals, (2 * variant + other) * base.rows.shape[1]))


@inlined
def _class_at(planes: Pointer, words: int, sample: int) -> int:
    some = np.int64(planes[sample >> 6]) >> (sample & 63) & 1
    two = np.int64(planes[words + (sample >> 6)]) >> (sample & 63) & 1
    return some + two + 2 * (two & ~some)  # type: ignore[return-value]


@inlined
def _list_missing(planes: Array, first: int, second: int, space: Scratch) -> int:
    words = planes.shape[2]
    a, b, length = vectors(planes, 2 * first * words), vectors(planes, 2 * second * words), words // LANES
    mask, count = vectors(space.mask, 0), splat(a[0], 0)
    for v in range(length):
        mask[v] = of_class(a[v], a[length + v], MISSING) | of_class(b[v], b[length + v], MISSING)
        count += popcount(mask[v])
    missing = int(np.int64(total(count)))
    list_members(space.mask, missing, space.members, 0)
    return missing


@routine
def _remove(removal: Array, k: int, members: Array, count: int, outer: Array) -> None:
    """Add the members' outer products to `outer`: their share of the covariate Hessian and gradient."""
    width, member = removal.shape[1], scalars(members, 0)
    for row in range(0, k + 1, 4):
        for column in range(0, row + 4, WIDE):
            target, step = vectors(outer, row * width + column), width // WIDE
            a, b, c, d = target[0], target[step], target[2 * step], target[3 * step]
            for position in range(count):
                z = scalars(removal, member[position] * width + row)
                x = vectors(removal, member[position] * width + column)[0]
                a, b, c, d = fma(x, z[0], a), fma(x, z[1], b), fma(x, z[2], c), fma(x, z[3], d)
            target[0], target[step], target[2 * step], target[3 * step] = a, b, c, d


@inlined
def _fill_table(base: Baseline, variants: Variants, first: int, second: int, missing: int, space: Scratch) -> None:
    """Sum rows by the class at each variant. `space.members` lists the samples with a missing call."""
    planes, width, words = variants.planes, base.rows.shape[1], variants.planes.shape[2]
    length, table = width // LANES, vectors(space.table, 0)
    for v in range(16 * length):
        table[v] = splat(table[0], 0.0)
    a, b = scalars(planes, 2 * first * words), scalars(planes, 2 * second * words)
    for position in range(missing):
        sample = scalars(space.members, 0)[position]
        entry = vectors(space.table, (4 * _class_at(a, words, sample) + _class_at(b, words, sample)) * width)
        row = vectors(base.rows, sample * width)
        for v in range(width // WIDE):
            entry[2 * v] += widen(row[v], 0)
            entry[2 * v + 1] += widen(row[v], 1)
    top_i, top_j = variants.commonest[first], variants.commonest[second]
    for corner in range(4):
        i, j = (top_i + 1 + corner // 2) % 3, (top_j + 1 + corner % 2) % 3
        count = select(planes, first, i, second, j, base.everyone, space.mask)
        list_members(space.mask, count, space.members, 0)
        _sum_rows(base.rows, space.members, count, vectors(space.table, (4 * i + j) * width))
    for v in range(length):
        for other in range(2):
            i, j = (top_i + 1 + other) % 3, (top_j + 1 + other) % 3
            in_row = vectors(variants.totals, (2 * first + other) * width)[v]
            in_column = vectors(variants.totals, (2 * second + other) * width)[v]
            for kind in range(4):  # the entries being found are still zero
                in_row -= table[(4 * i + kind) * length + v]
                in_column -= table[(4 * kind + j) * length + v]
            table[(4 * i + top_j) * length + v], table[(4 * top_i + j) * length + v] = in_row, in_column
        rest = vectors(base.row_total, 0)[v]
        for index in range(16):
            rest -= table[index * length + v]
        table[(4 * top_i + top_j) * length + v] = rest


@inlined
def _load_counts(base: Baseline, counts: Array, batch: Batch, lane: int) -> None:
    """Without covariates every sample has the same risk, and the counts are sufficient."""
    risk = base.nodes[0]
    for cell in range(CELLS):
        controls, cases = counts[cell, 0], counts[cell, 1]
        batch.sums[cell, 0, lane] = (controls + cases) * risk * (1 - risk)
        batch.sums[cell, 1, lane] = cases - (controls + cases) * risk
        for full in range(2):
            if controls + cases and not batch.fitted[full, cell, lane]:
                batch.gain[full, lane] -= controls * np.log1p(-risk) + cases * np.log(risk)


@inlined
def _load_sums(base: Baseline, variants: Variants, batch: Batch, lane: int, space: Scratch) -> None:
    first, second = batch.pair[lane, 1], batch.pair[lane, 2]
    k, used, outer = base.exact.shape[1] - 2, batch.sums.shape[1], vectors(space.outer, 0)
    for v in range(space.outer.size // WIDE):
        outer[v] = splat(outer[0], 0.0)
    missing = _list_missing(variants.planes, first, second, space)
    _remove(base.removal, k, space.members, missing, space.outer)
    _fill_table(base, variants, first, second, missing, space)
    scale = scalars(base.row_scale, 0)
    for cell in range(CELLS):
        source = scalars(space.table, (cell + cell // 3) * base.rows.shape[1])
        target = scalars(batch.sums, cell * used * LANES + lane)
        for column in range(used):
            target[column * LANES] = source[column] * scale[column]
    gain = 0.0
    for full in range(2):
        for cell in range(CELLS):
            counted = batch.fitted[0, cell, lane] > 0 if full else space.counts[cell, 0] + space.counts[cell, 1] > 0
            if counted and not batch.fitted[full, cell, lane]:
                count = select(variants.planes, first, cell // 3, second, cell % 3, base.everyone, space.mask)
                list_members(space.mask, count, space.members, 0)
                _remove(base.removal, k, space.members, count, space.outer)
                for position in range(count):
                    gain += base.loss[space.members[position]]
        batch.gain[full, lane] = gain
        for row in range(k + 1):
            removed = scalars(space.outer, row * space.outer.shape[1])
            target = scalars(batch.curvature, (full * (k + 1) + row) * k * LANES + lane)
            for column in range(min(row + 1, k)):
                target[column * LANES] = (row == column) - removed[column]


@inlined
def load_lane(
    base: Baseline,
    model: CellModel,
    rays: Array,
    variants: Variants,
    masks: tuple[int, int],
    batch: Batch,
    lane: int,
    space: Scratch,
) -> None:
    """Load `batch.pair[lane]`, whose informative samples are counted in `space.counts`.

    `masks` are the cells with controls and with cases.
    """
    k = base.exact.shape[1] - 2
    for full in range(2):
        cells = fitted_cells(rays, full, masks[0], masks[1])
        batch.gain[full, lane] = 0.0
        for cell in range(CELLS):
            batch.fitted[full, cell, lane] = cells >> cell & 1
        for term in range(len(model.codes)):
            batch.floor[full, k + term, lane] = 1e-9 if model.estimable[cells] >> term & 1 else np.inf
    if k:
        _load_sums(base, variants, batch, lane, space)
    else:
        _load_counts(base, space.counts, batch, lane)
