"""Newton's method for eight pairs at once, on a likelihood built from their cells' sums.

It is exact in the cell offsets, up to the interpolation of `baseline`, and of second order in the
covariate shifts. It touches no sample. `exact_pass` then supplies what it leaves out.
"""

from picv.stats import simd
from picv.stats.baseline import Baseline
from picv.stats.batch import Batch, CellModel, State
from picv.stats.cholesky import backward, factor, forward
from picv.stats.codings import CELLS
from picv.stats.routines import inlined, routine
from picv.stats.simd import LANES, Pointer, Vec, absolute, fma, fms, if_above, larger, splat, vectors

# Rows of `State.cell`: the offset a, t = exp(a) - 1, and the gradient and curvature in a.
OFFSET, T, GRADIENT, WEIGHT = (row * CELLS for row in range(4))
_SETTLED = 1e-6
_MAX_STEPS = 14


@inlined
def cell_value(model: CellModel, parameters: Pointer, k: int, terms: int, cell: int) -> Vec:
    """What the first `terms` cell terms of `parameters` add up to in `cell`."""
    value = splat(parameters[0], 0.0)
    for term in range(terms):
        value = fma(parameters[k + term], model.codes[term, cell], value)
    return value


@routine
def approximate(base: Baseline, model: CellModel, batch: Batch, full: int, state: State) -> None:
    """Set the gradients and curvatures at `state.theta`."""
    k, nodes, used = len(state.gradient), len(base.nodes), batch.sums.shape[1]
    theta, gradient, cells = vectors(state.theta, 0), vectors(state.gradient, 0), vectors(state.cell, 0)
    curvature = vectors(batch.curvature, full * (k + 1) * k * LANES)
    for row in range(k):
        value = curvature[k * k + row]
        for column in range(k):
            value = fms(curvature[max(row, column) * k + min(row, column)], theta[column], value)
        gradient[row] = value
    for cell in range(CELLS):
        fitted, sums = vectors(batch.fitted, 0)[full * CELLS + cell], vectors(batch.sums, cell * used * LANES)
        offset = cell_value(model, theta, k, len(model.codes), cell) * fitted
        odds = simd.exp(if_above(absolute(offset), 30.0, 30.0, offset))
        t = odds - 1.0
        moved = weight = splat(t, 0.0)
        for node in range(nodes):
            share = 1.0 / fma(t, base.nodes[node], 1.0)
            moved, weight = fma(sums[node], share, moved), fma(sums[node] * share, share, weight)
        slope, weight = fms(moved, t, sums[nodes]), weight * odds
        low, high = 1.0 / fma(t, base.cross_nodes[0], 1.0), 1.0 / fma(t, base.cross_nodes[1], 1.0)
        low_slope, high_slope = fitted * odds * low * low, fitted * odds * high * high
        low_sum = high_sum = splat(t, 0.0)
        cross = vectors(state.cross, cell * k * LANES)
        for column in range(k):
            at_low, at_high = sums[nodes + 1 + column], sums[nodes + 1 + k + column]
            low_sum, high_sum = fma(at_low, theta[column], low_sum), fma(at_high, theta[column], high_sum)
            gradient[column] = fms(t * low, at_low, fms(t * high, at_high, gradient[column]))
            cross[column] = fma(low_slope, at_low, high_slope * at_high)
        low_sum, high_sum = low_sum * low_slope, high_sum * high_slope
        weight += low_sum * fms(odds * low, 2 * base.cross_nodes[0], 1.0)
        weight += high_sum * fms(odds * high, 2 * base.cross_nodes[1], 1.0)
        cells[OFFSET + cell], cells[T + cell] = offset, t
        cells[GRADIENT + cell], cells[WEIGHT + cell] = (slope - low_sum - high_sum) * fitted, weight * fitted


@routine
def whiten_gradient(model: CellModel, batch: Batch, full: int, terms: int, state: State) -> None:
    """Factor the Hessian up to `terms` cell terms, and put the gradient in standard errors in `step`."""
    k, size = len(state.gradient), len(state.theta)
    hessian, step, cells = vectors(state.hessian, 0), vectors(state.step, 0), vectors(state.cell, 0)
    for column in range(k):
        step[column] = vectors(state.gradient, 0)[column]
    for term in range(terms):
        row = vectors(state.hessian, (k + term) * size * LANES)
        slope = splat(step[0], 0.0)
        for column in range(k + term + 1):
            row[column] = slope
        for cell in range(CELLS):
            code = model.codes[term, cell]
            if code:
                slope = fma(cells[GRADIENT + cell], code, slope)
                cross = vectors(state.cross, cell * k * LANES)
                for column in range(k):
                    row[column] = fma(cross[column], code, row[column])
                for other in range(term + 1):
                    row[k + other] = fma(cells[WEIGHT + cell], code * model.codes[other, cell], row[k + other])
        step[k + term] = slope
    inverse = vectors(state.inverse, 0)
    factor(hessian, inverse, vectors(batch.floor, full * size * LANES), size, k, k + terms)
    forward(hessian, inverse, step, size, k + terms)


@inlined
def sum_of_squares(values: Pointer, first: int, last: int) -> Vec:
    value = splat(values[0], 0.0)
    for index in range(first, last):
        value = fma(values[index], values[index], value)
    return value


@inlined
def solve_back(state: State, vector: Pointer, size: int) -> None:
    backward(vectors(state.hessian, 0), vectors(state.inverse, 0), vector, len(state.theta), size)


@inlined
def take_step(state: State, size: int, moving: Vec) -> None:
    """Step in the lanes where `moving` is positive, by at most 1.5 in any cell term."""
    theta, step = vectors(state.theta, 0), vectors(state.step, 0)
    longest = splat(moving, 1.5)
    for index in range(len(state.gradient), size):
        longest = larger(absolute(step[index]), longest)
    for index in range(size):
        theta[index] = if_above(moving, 0.0, fma(step[index], 1.5 / longest, theta[index]), theta[index])


@inlined
def maximise(base: Baseline, model: CellModel, batch: Batch, full: int, state: State) -> None:
    """Maximise from `state.theta`. A lane stops once it settles, so no pair depends on its neighbours."""
    k, size = len(state.gradient), len(state.theta)
    terms = len(model.codes) if full else model.main
    hessian, step = vectors(state.hessian, 0), vectors(state.step, 0)
    curvature = vectors(batch.curvature, full * (k + 1) * k * LANES)
    for row in range(k):
        for column in range(row + 1):
            hessian[row * size + column] = curvature[row * k + column]
    factor(hessian, vectors(state.inverse, 0), vectors(batch.floor, 0), size, 0, k)
    for steps in range(_MAX_STEPS + 1):
        approximate(base, model, batch, full, state)
        whiten_gradient(model, batch, full, terms, state)
        moving = if_above(sum_of_squares(step, 0, k + terms), _SETTLED, 1.0, 0.0)
        if steps == _MAX_STEPS or not simd.total(moving):
            return
        solve_back(state, step, k + terms)
        take_step(state, k + terms, moving)


@inlined
def offset_loglik(base: Baseline, batch: Batch, full: int, state: State) -> tuple[Vec, Vec, Vec, Vec, Vec]:
    """The log-likelihood that the offsets alone gain over the baseline, and four sizes.

    They are: a bound on that value's error; the squared norm of what the cross terms' interpolation
    leaves out of the gradient; the largest relative error that it puts in `State.cross`; and the mean
    squared relative change in the samples' weights.
    """
    nodes, used, cells = len(base.nodes), batch.sums.shape[1], vectors(state.cell, 0)
    value = vectors(batch.gain, 0)[full]
    error = cross_error = cross_worst = reweighting = splat(value, 0.0)
    for cell in range(CELLS):
        sums, offset, t = vectors(batch.sums, cell * used * LANES), cells[OFFSET + cell], cells[T + cell]
        value = fma(sums[nodes], offset, value)
        weight = moved = splat(t, 0.0)
        remainder = splat(t, base.node_error / 3)
        for node in range(nodes):
            risk = base.nodes[node]
            rise = fma(t, risk, 1.0)
            value = fms(sums[node] * (1 / (risk * (1 - risk))), fms(offset, risk, simd.log(rise)), value)
            share = t / rise
            weight, moved, remainder = weight + sums[node], fma(sums[node], share, moved), remainder * share
        error += absolute(remainder * moved * offset)
        low, high = 1.0 / fma(t, base.cross_nodes[0], 1.0), 1.0 / fma(t, base.cross_nodes[1], 1.0)
        left_out = moved * t * t * low * high * (3 * base.cross_error)
        cross_error += left_out * left_out / larger(weight, 1e-12)
        cross_worst = larger(t * t * low * high * (2 * base.cross_worst), cross_worst)
        low, high = fma(t + 1.0, low * low, -1.0), fma(t + 1.0, high * high, -1.0)
        reweighting = fma(weight, larger(low * low, high * high), reweighting)
    return value, error, cross_error, cross_worst, reweighting / base.total_weight
