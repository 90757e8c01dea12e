"""The screening kernel: tests the pairs whose accuracy it can vouch for, and marks the rest.

A fit is accepted only if bounds on every approximation in it fit within the stated accuracy (a
statistic within 5e-4, an estimate and its standard error within 0.5% of that error).
"""

from picv.stats import simd, surrogate
from picv.stats.baseline import Baseline
from picv.stats.batch import Batch, CellModel, Scratch, State
from picv.stats.bits import count_cells
from picv.stats.cell_sums import Variants, load_lane
from picv.stats.codings import CELLS
from picv.stats.exact_pass import BENT, INFORMATION, QUARTIC, REACH, REWEIGHTED, VALUE, exact_pass
from picv.stats.jit import Array, kernel
from picv.stats.lrt import BETA, DF, SCORE, SCORE_VAR, SE, SEPARATED, STAT, describe_cells, fitted_cells, outcome_masks
from picv.stats.routines import inlined, routine
from picv.stats.simd import LANES, Vec, absolute, fma, if_above, lane_of, larger, pick, popcount, splat, sqrt, vectors
from picv.stats.surrogate import cell_value, solve_back, sum_of_squares

# A model's log-likelihood may be off by 1.25e-4. The shares of that:
_VALUE_BUDGET = 6e-5  # interpolation, the series' remainder and rounding
_GRADIENT_BUDGET = 1.2e-4  # twice the gain that an error in the gradient could hide
_ESTIMATE_BUDGET = 4e-3  # in standard errors, for the estimate and for the standard error
_ROUNDS = 4  # exact passes before a pair is given up


@inlined
def _lanes_under(values: Vec, limit: float) -> int:
    lanes = 0
    for lane in range(LANES):
        lanes |= (lane_of(values, lane) < limit) << lane
    return lanes


@inlined
def _confounding(state: State) -> Vec:
    """Above 1 if a covariate or a cell term is close to aliased, where only a true Hessian will do."""
    k, size, inverse = len(state.gradient), len(state.theta), vectors(state.inverse, 0)
    worst = splat(inverse[0], 0.0)
    for row in range(size):
        explained = sum_of_squares(vectors(state.hessian, row * size * LANES), 0, k) if row >= k else splat(worst, 1.0)
        worst = larger(worst, explained * inverse[row] * inverse[row] / 3.0)
    return worst


@inlined
def _influence(model: CellModel, batch: Batch, full: int, state: State) -> tuple[Vec, Vec]:
    """For the last term: the share of its variance that comes through covariates, and its largest pull."""
    k, size = len(state.gradient), len(state.theta)
    direction = vectors(state.direction, 0)
    for index in range(size):
        direction[index] = splat(direction[0], index == size - 1)
    solve_back(state, direction, size)
    return sum_of_squares(direction, 0, k), _largest_in_cells(model, batch, full, direction, k, size - k)


@inlined
def _largest_in_cells(model: CellModel, batch: Batch, full: int, values: simd.Pointer, k: int, terms: int) -> Vec:
    most = splat(values[0], 0.0)
    for cell in range(CELLS):
        fitted = vectors(batch.fitted, 0)[full * CELLS + cell]
        most = larger(most, absolute(cell_value(model, values, k, terms, cell) * fitted))
    return most


@routine
def _fit(
    base: Baseline, model: CellModel, planes: Array, batch: Batch, full: int, lanes: int, state: State, space: Scratch
) -> int:
    """Fit one model in `lanes` and return those accepted, with their results in `state.result`."""
    k, size = len(state.gradient), len(state.theta)
    used = size if full else k + model.main
    one_df = size == k + model.main + 1
    theta, step, inverse = vectors(state.theta, 0), vectors(state.step, 0), vectors(state.inverse, 0)
    measure, result = vectors(state.measure, 0), vectors(state.result, full * 3 * LANES)
    surrogate.maximise(base, model, batch, full, state)
    accepted = 0
    for attempt in range(_ROUNDS):
        if attempt:
            surrogate.approximate(base, model, batch, full, state)
        if attempt or not full:
            surrogate.whiten_gradient(model, batch, full, size - k, state)
        loglik, error, cross_error, cross_worst, reweighting = surrogate.offset_loglik(base, batch, full, state)
        shift, offsets = sum_of_squares(theta, 0, k), _largest_in_cells(model, batch, full, theta, k, size - k)
        # Bounds that hold before any pass. An offset scales a weight by at most exp(offset).
        quartic = shift * shift * base.quartic * simd.exp(if_above(offsets, 9.0, 9.0, offsets))
        reach = sqrt(shift) * base.widest
        through = pull = splat(shift, 0.0)
        if one_df:
            through, pull = _influence(model, batch, full, state)
        stale = fma(sqrt(reweighting) + reach, 0.5, cross_worst)  # the covariate Hessian's relative error
        se, exact = inverse[size - 1], 0  # `exact` lanes get the true gradient
        if k:
            likely = larger(
                fma(reweighting * shift, 0.5, cross_error * 2.0) / _GRADIENT_BUDGET, quartic / (12 * _VALUE_BUDGET)
            )
            likely = larger(larger(shift * (0.4 * base.bending**0.5), through * stale * 1.5) / _ESTIMATE_BUDGET, likely)
            exact = lanes if attempt else lanes & ~_lanes_under(likely, 1.0)
            exact_pass(base, model, planes, batch, full, lanes, exact, state, space)
        if exact:
            surrogate.whiten_gradient(model, batch, full, size - k, state)
            se = pick(exact, se / sqrt(measure[INFORMATION]), se)
            quartic, reach = pick(exact, measure[QUARTIC], quartic), pick(exact, sqrt(measure[REACH]), reach)
        for column in range(k):
            loglik = fma(vectors(batch.curvature, (full * (k + 1) + k) * k * LANES)[column], theta[column], loglik)
        loglik -= measure[VALUE]
        decrement = sum_of_squares(step, 0, used)
        score = step[size - 1] / inverse[size - 1] if one_df else sum_of_squares(step, used, size)
        solve_back(state, step, used)

        # Errors over their budgets: `lasting` whatever is done, `hidden` in the surrogate's gradient and
        # curvature, and `unsettled` in the step that is left.
        rounding = sqrt(absolute(loglik) * shift) * 2e-7
        lasting = (error + rounding + quartic * pick(exact, reach / 100.0, 1 / 20)) / _VALUE_BUDGET
        lasting = larger(larger(reach / 0.7, offsets / (4.0 if k else 15.0)), larger(_confounding(state), lasting))
        bent = fma(sqrt(quartic), reach / 6.0, sqrt(measure[BENT]))
        reweighted = sqrt(measure[REWEIGHTED]) + sqrt(cross_error)
        hidden = (bent + reweighted) * (bent + reweighted) / _GRADIENT_BUDGET
        unsettled = decrement / (2 * _GRADIENT_BUDGET)
        if one_df:
            leak = sum_of_squares(vectors(state.leak, 0), 0, k) * 2.0  # with room for a Hessian well under I
            lasting = larger(fma(reach * reach, reach / 12.0, leak) / _ESTIMATE_BUDGET, lasting)
            in_estimate = fma(reweighted, sqrt(through), bent)
            in_se = fma(fma(sqrt(quartic), 0.25, reweighted), pull, through * stale)
            hidden = larger(larger(in_estimate, in_se) / _ESTIMATE_BUDGET, hidden)
            move = _largest_in_cells(model, batch, full, step, k, used - k)
            move = fma(sqrt(sum_of_squares(step, 0, k)), base.widest, move)  # the most that any log odds would change
            unsettled = larger(move / (1.5 * _ESTIMATE_BUDGET), unsettled)
        sound = _lanes_under(fma(loglik, 0.0, lasting), 1.0)  # NaN fails
        lanes &= sound | ~exact if k else sound  # a pass with the gradient also has tighter bounds
        done = lanes & sound & _lanes_under(unsettled, 1.0) & (exact | _lanes_under(hidden, 1.0))
        result[0] = pick(done, fma(decrement, 0.5, loglik), result[0])
        result[1] = pick(done, theta[size - 1] + step[size - 1] if full else score, result[1])
        result[2] = pick(done, se, result[2])
        accepted, lanes = accepted | done, lanes & ~done
        if not lanes:
            break
        surrogate.take_step(state, used, pick(lanes, splat(loglik, 1.0), 0.0))
    return accepted


@inlined
def _solve(
    base: Baseline, model: CellModel, planes: Array, batch: Batch, count: int, state: State, space: Scratch, out: Array
) -> None:
    theta = vectors(state.theta, 0)
    for index in range(len(state.theta)):
        theta[index] = splat(theta[0], 0.0)
    lanes = (1 << count) - 1
    for full in range(2):
        if lanes:
            lanes = _fit(base, model, planes, batch, full, lanes, state, space)
    for lane in range(count):
        if lanes >> lane & 1:
            row, result = batch.pair[lane, 0], state.result
            out[row, STAT] = max(0.0, 2 * (result[1, 0, lane] - result[0, 0, lane]))
            out[row, SCORE] = result[0, 1, lane]
            if len(model.codes) == model.main + 1:
                out[row, BETA], out[row, SE] = result[1, 1, lane], result[1, 2, lane]
                out[row, SCORE_VAR] = 1 / result[0, 2, lane] ** 2


@kernel
def screen_pairs(
    base: Baseline,
    model: CellModel,
    rays: Array,
    variants: Variants,
    pairs: Array,
    batch: Batch,
    state: State,
    space: Scratch,
    out: Array,
) -> None:
    """Test `pairs` (pairs, 2) into `out`. A pair left with `DF` above 0 or NaN and no `STAT` is not done."""
    planes, count = variants.planes, 0
    for row in range(len(pairs) + 1):
        if count == LANES or (count and row == len(pairs)):
            _solve(base, model, planes, batch, count, state, space, out)
            count = 0
        if row == len(pairs):
            break
        first, second = pairs[row, 0], pairs[row, 1]
        count_cells(planes, first, second, base.everyone, base.cases, space.counts)
        describe_cells(space.counts, out[row])
        controls, cases = outcome_masks(space.counts)
        occupied = controls | cases
        out[row, DF], out[row, SEPARATED] = popcount(model.estimable[occupied] >> model.main), controls != cases
        if not base.all_informative:
            count_cells(planes, first, second, base.informative, base.cases, space.counts)
            controls, cases = outcome_masks(space.counts)
        finite = model.estimable[fitted_cells(rays, 1, controls, cases)] >> model.main
        if out[row, DF] and controls | cases == occupied and (finite or len(model.codes) > model.main + 1):
            batch.pair[count, 0], batch.pair[count, 1], batch.pair[count, 2] = row, first, second
            load_lane(base, model, rays, variants, (controls, cases), batch, count, space)
            count += 1
