"""One pass over the samples, for the part of the likelihood that involves the covariate shift u.

That part is small, so single precision and a short series in u are ample. The pass also
measures how far the surrogate's gradient can be from the true one, and finds the true one on request.
"""

from picv.stats.baseline import Baseline
from picv.stats.batch import TILE_WORDS, Batch, CellModel, Scratch, State
from picv.stats.codings import CELLS
from picv.stats.jit import Array
from picv.stats.routines import inlined, routine
from picv.stats.simd import (
    LANES,
    WIDE,
    Pointer,
    Vec,
    fma,
    fms,
    lane_of,
    larger,
    largest,
    pick,
    pieces,
    scalars,
    splat,
    total,
    vectors,
)
from picv.stats.surrogate import GRADIENT, WEIGHT, T, cell_value

# Rows of `State.measure`. VALUE is subtracted from the log-likelihood. REWEIGHTED and BENT are squared
# norms of two errors in the surrogate's risks: from changed weights, and of second order in u.
# QUARTIC is the sum of w u^4, and REACH the largest u^2.
# INFORMATION is the true squared length of `State.direction`.
VALUE, REWEIGHTED, BENT, QUARTIC, REACH, INFORMATION = range(6)
_PER_WORD = 64 // WIDE


@inlined
def _by_dose(some: int, two: int, none: Vec, one: Vec, both: Vec) -> Vec:
    return pick(two, both, pick(some, one, none))


@inlined
def _shifts(exact: Array, first: int, last: int, shift: Pointer, out: Pointer) -> None:
    columns = exact.shape[1]
    for word in range(first, last):
        a = b = c = d = splat(out[0], 0.0)
        for column in range(columns - 2):
            x, by = vectors(exact, (word * columns + 2 + column) * 64), shift[column]
            a, b, c, d = fma(x[0], by, a), fma(x[1], by, b), fma(x[2], by, c), fma(x[3], by, d)
        at = (word - first) * _PER_WORD
        out[at], out[at + 1], out[at + 2], out[at + 3] = a, b, c, d


@inlined
def _cell_constants(ts: Pointer, like: Vec) -> tuple[Vec, ...]:
    first = splat(like, ts[0]), splat(like, ts[1]), splat(like, ts[2]), splat(like, ts[3])
    return first + (splat(like, ts[4]), splat(like, ts[5]), splat(like, ts[6]), splat(like, ts[7]), splat(like, ts[8]))


@inlined
def _by_cell(masks: tuple[Pointer, ...], v: int, t: tuple[Vec, ...]) -> Vec:
    some, two = masks[2][v], masks[3][v]
    none, one = _by_dose(some, two, t[0], t[1], t[2]), _by_dose(some, two, t[3], t[4], t[5])
    return _by_dose(masks[0][v], masks[1][v], none, one, _by_dose(some, two, t[6], t[7], t[8]))


@inlined
def _project(exact: Array, first: int, last: int, column: int, values: Pointer) -> float:
    """The sum of a tile's `values` times one covariate."""
    a = b = c = d = splat(values[0], 0.0)
    for word in range(first, last):
        x, at = vectors(exact, (word * exact.shape[1] + 2 + column) * 64), (word - first) * _PER_WORD
        a, b = fma(x[0], values[at], a), fma(x[1], values[at + 1], b)
        c, d = fma(x[2], values[at + 2], c), fma(x[3], values[at + 3], d)
    return total((a + b) + (c + d))


@inlined
def _information(
    exact: Array, first: int, last: int, masks: tuple[Pointer, ...], direction: Pointer, by_cell: Pointer, tile: Array
) -> float:
    """The direction is the one of least length, so an error in it changes this only at second order.

    The tile's third row gets each sample's weight times its place along the direction.
    """
    weights, along = vectors(tile, tile.shape[1]), vectors(tile, 2 * tile.shape[1])
    _shifts(exact, first, last, direction, along)
    value = splat(along[0], 0.0)
    cells = _cell_constants(by_cell, value)
    for at in range((last - first) * _PER_WORD):
        z = along[at] + _by_cell(masks, first * _PER_WORD + at, cells)
        along[at] = weights[at] * z
        value = fma(along[at], z, value)
    return total(value)


@inlined
def _at_offset(
    sample: Pointer, masks: tuple[Pointer, ...], v: int, t: tuple[Vec, ...]
) -> tuple[Vec, Vec, Vec, Vec, Vec]:
    """For 16 samples at their cells' offsets: the weight at the baseline and now, minus its relative
    change, the change in risk, and a half minus the risk. Samples left out have no weight."""
    some, two = masks[2][v], masks[3][v]
    rows = (
        _by_dose(some, two, t[0], t[1], t[2]),
        _by_dose(some, two, t[3], t[4], t[5]),
        _by_dose(some, two, t[6], t[7], t[8]),
    )
    own = _by_dose(masks[0][v], masks[1][v], rows[0], rows[1], rows[2])
    risk, weight = sample[0], pick(masks[4][v], sample[_PER_WORD], 0.0)
    share = 1.0 / fma(risk, own, 1.0)
    rate = own * share
    ratio, moved = fms(share, share + rate, 1.0), weight * rate
    return weight, fms(weight, ratio, weight), ratio, moved, (0.5 - risk) - moved


@inlined
def _short_series(
    exact: Array, first: int, last: int, masks: tuple[Pointer, ...], ts: Pointer, tile: Array, measure: Pointer
) -> None:
    """Add a tile's `VALUE`, to third order in u, `REWEIGHTED` and `BENT`. This is the screen's hottest loop."""
    linear = square = cube = reweighted = bent = splat(vectors(tile, 0)[0], 0.0)
    t = _cell_constants(ts, linear)
    for word in range(first, last):
        shifts = vectors(tile, (word - first) * 64)
        for part in range(_PER_WORD):
            sample = vectors(exact, word * exact.shape[1] * 64 + part * WIDE)
            weight, new_weight, ratio, moved, skew = _at_offset(sample, masks, word * _PER_WORD + part, t)
            u = shifts[part]
            second, changed = new_weight * u * u, ratio * u
            third = second * (skew * u)
            linear, square, cube, bent = (
                fma(moved, u, linear),
                square + second,
                cube + third,
                fma(third, skew * u, bent),
            )
            reweighted = fma(weight * changed, changed, reweighted)
    measure[VALUE * LANES] += total(fma(cube, 1 / 3, fma(square, 0.5, linear)))
    measure[REWEIGHTED * LANES] += total(reweighted)
    measure[BENT * LANES] += total(bent)


@inlined
def _long_series(
    exact: Array, first: int, last: int, masks: tuple[Pointer, ...], ts: Pointer, tile: Array, measure: Pointer
) -> None:
    """Add `VALUE` to fourth order, `QUARTIC` and `REACH`. The tile gets each sample's change in risk, and weight."""
    shifts, weights = vectors(tile, 0), vectors(tile, tile.shape[1])
    value = quartic = reach = splat(shifts[0], 0.0)
    t = _cell_constants(ts, value)
    for v in range(first * _PER_WORD, last * _PER_WORD):
        at = v - first * _PER_WORD
        _, weight, _, moved, skew = _at_offset(
            vectors(exact, (v >> 2) * exact.shape[1] * 64 + (v & 3) * WIDE), masks, v, t
        )
        u = pick(masks[4][v], shifts[at], 0.0)
        fourth, square = (1 / 6 - weight) * u, u * u
        second = weight * square
        value = fma(second, fma(u, fma(fourth, 0.25, skew * (1 / 3)), 0.5), fma(moved, u, value))
        quartic, reach = fma(second, square, quartic), larger(square, reach)
        shifts[at] = fma(second, skew + fourth, fma(weight, u, moved))
        weights[at] = fma(weight * u, fma(fourth, 3.0, skew + skew), weight)
    measure[VALUE * LANES] += total(value)
    measure[QUARTIC * LANES] += total(quartic)
    measure[REACH * LANES] = max(measure[REACH * LANES], largest(reach))


@inlined
def _add_gradient(
    exact: Array, first: int, last: int, masks: tuple[Pointer, ...], tile: Array, state: State, lane: int
) -> None:
    some1, two1, some2, two2, _ = masks
    columns, moves, weights = exact.shape[1], vectors(tile, 0), vectors(tile, tile.shape[1])
    zero = splat(moves[0], 0.0)
    for column in range(columns - 2):
        state.gradient[column, lane] -= _project(exact, first, last, column, moves)
    for dose in range(3):
        a = b = c = d = e = f = zero
        for v in range(first * _PER_WORD, last * _PER_WORD):
            inside = (some1[v] ^ -(dose == 0)) & (two1[v] ^ -(dose < 2))
            at = v - first * _PER_WORD
            move, weight = pick(inside, moves[at], zero), pick(inside, weights[at], zero)
            some, two = some2[v], two2[v]
            a, b, c = pick(some, a, a + move), pick(some ^ two, b + move, b), pick(two, c + move, c)
            d, e, f = pick(some, d, d + weight), pick(some ^ two, e + weight, e), pick(two, f + weight, f)
        gradient = scalars(state.cell, (GRADIENT + 3 * dose) * LANES + lane)
        curvature = scalars(state.cell, (WEIGHT + 3 * dose) * LANES + lane)
        for j, move, weight in ((0, a, d), (LANES, b, e), (2 * LANES, c, f)):
            gradient[j] -= total(move)
            curvature[j] += total(weight)


@routine
def exact_pass(
    base: Baseline,
    model: CellModel,
    planes: Array,
    batch: Batch,
    full: int,
    lanes: int,
    with_gradient: int,
    state: State,
    space: Scratch,
) -> None:
    """Set `state.measure` for the bit mask `lanes`, and true gradients and curvatures for `with_gradient`."""
    k, words = len(state.gradient), planes.shape[2]
    cells = scalars(state.cell, 0)
    for lane in range(LANES):
        for row in range(len(state.measure)):
            state.measure[row, lane] = 0.0
        for column in range(k):
            space.constants[lane, 0, column], state.leak[column, lane] = state.theta[column, lane], 0.0
            space.constants[lane, 1, column] = state.direction[column, lane]
        for cell in range(CELLS):
            space.constants[lane, 0, k + cell] = cells[(T + cell) * LANES + lane]
        if with_gradient >> lane & 1:
            for column in range(k):
                state.gradient[column, lane] = batch.curvature[full, k, column, lane]
            for cell in range(CELLS):
                value = cell_value(model, vectors(state.direction, 0), k, len(model.codes), cell)
                space.constants[lane, 1, k + cell] = lane_of(value, lane)
                residual = batch.sums[cell, len(base.nodes), lane] * batch.fitted[full, cell, lane]
                cells[(GRADIENT + cell) * LANES + lane], cells[(WEIGHT + cell) * LANES + lane] = residual, 0.0
    end = (len(base.loss) + 63) // 64
    for first in range(0, end, TILE_WORDS):
        last = min(first + TILE_WORDS, end)
        for lane in range(LANES):
            if not lanes >> lane & 1:
                continue
            a, b = 2 * words * batch.pair[lane, 1], 2 * words * batch.pair[lane, 2]
            kept = pieces(batch.kept, (full * LANES + lane) * words)
            masks = pieces(planes, a), pieces(planes, a + words), pieces(planes, b), pieces(planes, b + words), kept
            own, other = 2 * lane * (k + CELLS), (2 * lane + 1) * (k + CELLS)
            _shifts(base.exact, first, last, scalars(space.constants, own), vectors(space.tile, 0))
            ts, measure = scalars(space.constants, own + k), scalars(state.measure, lane)
            if with_gradient >> lane & 1:
                _long_series(base.exact, first, last, masks, ts, space.tile, measure)
                _add_gradient(base.exact, first, last, masks, space.tile, state, lane)
                if len(model.codes) == model.main + 1:
                    direction, by_cell = scalars(space.constants, other), scalars(space.constants, other + k)
                    measure[INFORMATION * LANES] += _information(
                        base.exact, first, last, masks, direction, by_cell, space.tile
                    )
                    along = vectors(space.tile, 2 * space.tile.shape[1])
                    for column in range(k):
                        state.leak[column, lane] += _project(base.exact, first, last, column, along)
            else:
                _short_series(base.exact, first, last, masks, ts, space.tile, measure)
