"""One pass over the samples, for the part of the likelihood that involves the covariate shift u.

That part is small, so single precision and a short series in u are ample. The pass also
measures how far the surrogate's gradient can be from the true one, and finds the true one on request.
"""

from picv.stats.baseline import Baseline
from picv.stats.batch import TILE, Batch, CellModel, Scratch, State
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
    if_above,
    if_equal,
    lane_of,
    larger,
    largest,
    look_up,
    scalars,
    splat,
    split_words,
    total,
    vectors,
)
from picv.stats.surrogate import GRADIENT, WEIGHT, T, cell_value

# Rows of `State.measure`. VALUE is subtracted from the log-likelihood. REWEIGHTED and BENT are squared
# norms of two errors in the surrogate's risks: from changed weights, and of second order in u.
# QUARTIC is the sum of w u^4, and REACH the largest u^2.
# INFORMATION is the true squared length of `State.direction`.
VALUE, REWEIGHTED, BENT, QUARTIC, REACH, INFORMATION = range(6)
_VECTORS = TILE // WIDE
_GROUP = 4  # vectors in each row of `Baseline.exact`
_LEFT_OUT = 1e15  # the t of samples with a missing call or in a separated cell; no real t is half of it
_NIBBLES = 0x1111111111111111


@inlined
def _class_of(cell: int) -> int:
    """A cell's four bits: `two` and `some` at the first variant, then at the second."""
    return 4 * ((1 << cell // 3) - 1) + (1 << cell % 3) - 1


@inlined
def _classify(a: Pointer, b: Pointer, length: int, classes: Pointer) -> None:
    """Each sample's four bits, from one vector of each plane, lowest in its lane.

    Lane l of vector v is the tile's sample 32 l + v, so that no bit has to leave its lane.
    """
    for offset in range(4):
        first = (a[0] >> offset & _NIBBLES) | (a[length] >> offset & _NIBBLES) << 1
        second = (b[0] >> offset & _NIBBLES) | (b[length] >> offset & _NIBBLES) << 1
        nibbles = split_words(first << 2 | second)
        for nibble in range(8):
            classes[4 * nibble + offset] = nibbles >> 4 * nibble


@inlined
def _combine(samples: Pointer, k: int, v: int, shift: Pointer, out: Pointer) -> None:
    """The covariates times `shift`, for the group of vectors that starts at v."""
    a = b = c = d = splat(out[0], 0.0)
    for column in range(k):
        at, by = v * (k + 2) + (2 + column) * _GROUP, shift[column]
        a, b = fma(samples[at], by, a), fma(samples[at + 1], by, b)
        c, d = fma(samples[at + 2], by, c), fma(samples[at + 3], by, d)
    out[v], out[v + 1], out[v + 2], out[v + 3] = a, b, c, d


@inlined
def _project(samples: Pointer, k: int, column: int, values: Pointer) -> float:
    """The sum of a tile's `values` times one covariate."""
    a = b = c = d = splat(values[0], 0.0)
    for group in range(_VECTORS // _GROUP):
        at, v = (group * (k + 2) + 2 + column) * _GROUP, group * _GROUP
        a, b = fma(samples[at], values[v], a), fma(samples[at + 1], values[v + 1], b)
        c, d = fma(samples[at + 2], values[v + 2], c), fma(samples[at + 3], values[v + 3], d)
    return total((a + b) + (c + d))


@inlined
def _locate(samples: Pointer, k: int, lane: int, space: Scratch) -> None:
    """Fill the tile's rows with each sample's u, t and 1 / (1 + m t).

    The divisions overlap with the sums here. In the series' own loop they would hold up all that follows.
    """
    own, shares, classes = vectors(space.tile, TILE), vectors(space.tile, 2 * TILE), vectors(space.classes, 0)
    ts = vectors(space.by_class, 0)[2 * lane]
    for first in range(0, _VECTORS, _GROUP):
        for v in range(first, first + _GROUP):
            own[v] = t = look_up(ts, classes[v])
            shares[v] = 1.0 / fma(samples[first * (k + 1) + v], t, 1.0)
        _combine(samples, k, first, scalars(space.shifts, 2 * lane * k), vectors(space.tile, 0))


@inlined
def _place(k: int, v: int) -> int:
    """Where a tile of `Baseline.exact` has the risks of its vector v. Each later column is `_GROUP` further on."""
    return (v & -_GROUP) * (k + 2) + (v & _GROUP - 1)


@inlined
def _at_offset(samples: Pointer, k: int, v: int, space: Scratch) -> tuple[Vec, Vec, Vec, Vec, Vec]:
    """For 16 samples at their cells' offsets: the weight at the baseline and now, minus its relative
    change, the change in risk, and a half minus the risk. Samples left out have no weight."""
    t, share = vectors(space.tile, TILE)[v], vectors(space.tile, 2 * TILE)[v]
    risk, weight = samples[_place(k, v)], if_above(t, _LEFT_OUT / 2, 0.0, samples[_place(k, v) + _GROUP])
    rate = t * share
    ratio, moved = fms(share, share + rate, 1.0), weight * rate
    return weight, fms(weight, ratio, weight), ratio, moved, (0.5 - risk) - moved


@inlined
def _short_series(samples: Pointer, k: int, space: Scratch, measure: Pointer) -> None:
    """Add a tile's `VALUE`, to third order in u, `REWEIGHTED` and `BENT`. This is the screen's hottest loop."""
    shifts = vectors(space.tile, 0)
    value = reweighted = bent = splat(shifts[0], 0.0)
    for v in range(_VECTORS):
        weight, new_weight, ratio, moved, skew = _at_offset(samples, k, v, space)
        u = shifts[v]
        first, leaning, changed = new_weight * u, skew * u, ratio * u
        value = fma(fma(first, fma(leaning, 1 / 3, 0.5), moved), u, value)
        bent, reweighted = fma(first * u, leaning * leaning, bent), fma(weight * changed, changed, reweighted)
    measure[VALUE * LANES] += total(value)
    measure[REWEIGHTED * LANES] += total(reweighted)
    measure[BENT * LANES] += total(bent)


@inlined
def _long_series(samples: Pointer, k: int, space: Scratch, measure: Pointer) -> None:
    """Add `VALUE` to fourth order, `QUARTIC` and `REACH`. The tile gets each sample's change in risk, and weight."""
    shifts, weights = vectors(space.tile, 0), vectors(space.tile, TILE)
    value = quartic = reach = splat(shifts[0], 0.0)
    for v in range(_VECTORS):
        _, weight, _, moved, skew = _at_offset(samples, k, v, space)
        u = if_above(weight, 0.0, shifts[v], 0.0)
        fourth, square = (1 / 6 - weight) * u, u * u
        second = weight * square
        value = fma(second, fma(u, fma(fourth, 0.25, skew * (1 / 3)), 0.5), fma(moved, u, value))
        quartic, reach = fma(second, square, quartic), larger(square, reach)
        shifts[v] = fma(second, skew + fourth, fma(weight, u, moved))
        weights[v] = fma(weight * u, fma(fourth, 3.0, skew + skew), weight)
    measure[VALUE * LANES] += total(value)
    measure[QUARTIC * LANES] += total(quartic)
    measure[REACH * LANES] = max(measure[REACH * LANES], largest(reach))


@inlined
def _add_gradient(samples: Pointer, k: int, space: Scratch, state: State, lane: int) -> None:
    moves, weights, classes = vectors(space.tile, 0), vectors(space.tile, TILE), vectors(space.classes, 0)
    for column in range(k):
        state.gradient[column, lane] -= _project(samples, k, column, moves)
    for cell in range(0, CELLS, 3):
        a = b = c = d = e = f = splat(moves[0], 0.0)
        none, one, two = _class_of(cell), _class_of(cell + 1), _class_of(cell + 2)
        for v in range(_VECTORS):
            own, move, weight = classes[v] & 15, moves[v], weights[v]
            a, d = a + if_equal(own, none, move, 0.0), d + if_equal(own, none, weight, 0.0)
            b, e = b + if_equal(own, one, move, 0.0), e + if_equal(own, one, weight, 0.0)
            c, f = c + if_equal(own, two, move, 0.0), f + if_equal(own, two, weight, 0.0)
        gradient = scalars(state.cell, (GRADIENT + cell) * LANES + lane)
        curvature = scalars(state.cell, (WEIGHT + cell) * LANES + lane)
        for j, move, weight in ((0, a, d), (LANES, b, e), (2 * LANES, c, f)):
            gradient[j] -= total(move)
            curvature[j] += total(weight)


@inlined
def _add_information(samples: Pointer, k: int, space: Scratch, state: State, lane: int) -> None:
    """The direction is the one of least length, so an error in it changes this only at second order."""
    weights, along, classes = vectors(space.tile, TILE), vectors(space.tile, 2 * TILE), vectors(space.classes, 0)
    for v in range(0, _VECTORS, _GROUP):
        _combine(samples, k, v, scalars(space.shifts, (2 * lane + 1) * k), along)
    by_class = vectors(space.by_class, 0)[2 * lane + 1]
    value = splat(by_class, 0.0)
    for v in range(_VECTORS):
        place = along[v] + look_up(by_class, classes[v])
        along[v] = weights[v] * place
        value = fma(along[v], place, value)
    state.measure[INFORMATION, lane] += total(value)
    for column in range(k):
        state.leak[column, lane] += _project(samples, k, column, along)


@inlined
def _start_lane(
    base: Baseline,
    model: CellModel,
    batch: Batch,
    full: int,
    lane: int,
    with_gradient: int,
    state: State,
    space: Scratch,
) -> None:
    k, cells = len(state.gradient), scalars(state.cell, lane)
    for row in range(len(state.measure)):
        state.measure[row, lane] = 0.0
    for column in range(k):
        space.shifts[lane, 0, column], state.leak[column, lane] = state.theta[column, lane], 0.0
        space.shifts[lane, 1, column] = state.direction[column, lane]
    for index in range(WIDE):
        space.by_class[lane, 0, index] = _LEFT_OUT
    for cell in range(CELLS):
        if batch.fitted[full, cell, lane]:
            space.by_class[lane, 0, _class_of(cell)] = cells[(T + cell) * LANES]
    if with_gradient:
        for column in range(k):
            state.gradient[column, lane] = batch.curvature[full, k, column, lane]
        for cell in range(CELLS):
            value = cell_value(model, vectors(state.direction, 0), k, len(model.codes), cell)
            space.by_class[lane, 1, _class_of(cell)] = lane_of(value, lane)
            residual = batch.sums[cell, len(base.nodes), lane] * batch.fitted[full, cell, lane]
            cells[(GRADIENT + cell) * LANES], cells[(WEIGHT + cell) * LANES] = residual, 0.0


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
    for lane in range(LANES):
        _start_lane(base, model, batch, full, lane, with_gradient >> lane & 1, state, space)
    for word in range(0, words, LANES):
        samples = vectors(base.exact, word * (k + 2) * 64)
        for lane in range(LANES):
            if not lanes >> lane & 1:
                continue
            a, b = 2 * words * batch.pair[lane, 1] + word, 2 * words * batch.pair[lane, 2] + word
            _classify(vectors(planes, a), vectors(planes, b), words // LANES, vectors(space.classes, 0))
            _locate(samples, k, lane, space)
            measure = scalars(state.measure, lane)
            if with_gradient >> lane & 1:
                _long_series(samples, k, space, measure)
                _add_gradient(samples, k, space, state, lane)
                if len(model.codes) == model.main + 1:
                    _add_information(samples, k, space, state, lane)
            else:
                _short_series(samples, k, space, measure)
