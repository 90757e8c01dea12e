"""Model-based multifactor dimensionality reduction, for eight outcomes at a time, one in each lane.

A main-effects fit gives each cell a residual, and the residuals a covariance. Cells whose own score
stands out are labelled high or low, and the statistic is the larger score of those two groups.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from picv.stats import bits, fitter, simd
from picv.stats.adjusted import Adjusted, Problem
from picv.stats.cholesky import backward, factor, forward
from picv.stats.codings import CELLS, Terms
from picv.stats.fitter import Fit, Rows, evaluate, factor_hessian, gather, leave_out, maximise
from picv.stats.jit import Array, aligned, kernel, round_up, scratch
from picv.stats.lrt import find_rank, fitted_cells, outcome_masks, start_from
from picv.stats.routines import inlined, routine
from picv.stats.simd import LANES, Pointer, Vec, absolute, fma, fms, if_above, larger, scalars, splat, vectors

LEAST_PEOPLE = 10  # in a labelled cell
_STANDS_OUT = 2.705543454095404  # the 10% point of chi-square with 1 df
_VANISHES = 1e-6  # a variance
_MAX_STEPS = 60
_BATCH_SAMPLES = 1 << 22


class Scores(NamedTuple):
    """The residuals' covariance is diag(weight) less the inner products of the cells' `explained`."""

    people: Array  # (9,)
    residual: Array  # (9, 8)
    weight: Array  # (9, 8)
    explained: Array  # (9, terms, 8)
    labels: Array  # (9, 8): 1 for high, -1 for low, else 0


@inlined
def _score(residual: Vec, variance: Vec) -> Vec:
    return if_above(variance, _VANISHES, residual * residual / variance, 0.0)


@routine
def _statistic(scores: Scores) -> Vec:
    terms = scores.explained.shape[1]
    residual, weight = vectors(scores.residual, 0), vectors(scores.weight, 0)
    explained, labels = vectors(scores.explained, 0), vectors(scores.labels, 0)
    best = splat(residual[0], 0.0)
    for cell in range(CELLS):
        variance = weight[cell]
        for term in range(terms):
            variance = fms(explained[cell * terms + term], explained[cell * terms + term], variance)
        sign = if_above(residual[cell], 0.0, 1.0, -1.0) * (1.0 if scores.people[cell] >= LEAST_PEOPLE else 0.0)
        labels[cell] = if_above(_score(residual[cell], variance), _STANDS_OUT, sign, 0.0)
    for way in (1.0, -1.0):
        together = variance = splat(best, 0.0)
        for cell in range(CELLS):
            inside = larger(labels[cell] * way, 0.0)
            together, variance = fma(inside, residual[cell], together), fma(inside, weight[cell], variance)
        for term in range(terms):
            along = splat(best, 0.0)
            for cell in range(CELLS):
                along = fma(larger(labels[cell] * way, 0.0), explained[cell * terms + term], along)
            variance = fms(along, along, variance)
        best = larger(best, _score(together, variance))
    return best


@inlined
def _fit_counts(codes: Array, cases: Pointer, scores: Scores, space: Array) -> None:
    """Without covariates the counts are sufficient: Newton's method on nine cells."""
    terms = len(codes)
    theta, step = vectors(space, 0), vectors(space, terms * LANES)
    inverse, floor = vectors(space, 2 * terms * LANES), vectors(space, 3 * terms * LANES)
    hessian = vectors(space, 4 * terms * LANES)
    residual, weight = vectors(scores.residual, 0), vectors(scores.weight, 0)
    zero = splat(theta[0], 0.0)
    for term in range(terms):
        theta[term], floor[term] = zero, zero + 1e-10
    for _ in range(_MAX_STEPS):
        for index in range(terms * terms):
            hessian[index] = step[index % terms] = zero
        for cell in range(CELLS):
            eta = zero
            for term in range(terms):
                eta = fma(theta[term], codes[term, cell], eta)
            risk = 1.0 / (1.0 + simd.exp(zero - eta))
            residual[cell] = fms(risk, scores.people[cell], cases[cell])
            weight[cell] = risk * (1.0 - risk) * scores.people[cell]
            for term in range(terms):
                if codes[term, cell]:  # each is 0 or 1
                    step[term] += residual[cell]
                    for other in range(term + 1):
                        hessian[term * terms + other] = fma(
                            weight[cell], codes[other, cell], hessian[term * terms + other]
                        )
        factor(hessian, inverse, floor, terms, 0, terms)
        forward(hessian, inverse, step, terms, terms)
        decrement, longest = zero, zero + 1.5
        for term in range(terms):
            decrement = fma(step[term], step[term], decrement)
        if simd.largest(decrement) < 1e-10:
            break
        backward(hessian, inverse, step, terms, terms)
        for term in range(terms):
            longest = larger(absolute(step[term]), longest)
        for term in range(terms):
            theta[term] = if_above(decrement, 1e-10, fma(step[term], 1.5 / longest, theta[term]), theta[term])
    for cell in range(CELLS):
        explained = vectors(scores.explained, cell * terms * LANES)
        for term in range(terms):
            explained[term] = weight[cell] * codes[term, cell]
        forward(hessian, inverse, explained, terms, terms)


@inlined
def _keep(scores: Scores, row: int, group: int, found: tuple[Array, Array, Array]) -> None:
    stats, labels, people = found
    vectors(stats, row * stats.shape[1])[group] = _statistic(scores)
    if not group:
        people[row] = 0
        for cell in range(CELLS):
            labels[row, cell] = scores.labels[cell, 0]
            people[row] += scores.people[cell]


@kernel
def _by_counts(
    codes: Array,
    genotypes: tuple[Array, Array, Array],
    outcomes: Array,
    scores: Scores,
    space: tuple[Array, Array, Array, Array],
    found: tuple[Array, Array, Array],
) -> None:
    """`outcomes` are masks, as (groups, words, 8 draws)."""
    (planes, pairs, everyone), (masks, whole, cases, solver) = genotypes, space
    words = outcomes.shape[1]
    for row in range(len(pairs)):
        for cell in range(CELLS):
            first, second = pairs[row, 0], pairs[row, 1]
            scores.people[cell] = bits.select(planes, first, cell // 3, second, cell % 3, everyone, masks[cell])
        for group in range(len(outcomes)):
            drawn = vectors(outcomes, group * words * LANES)
            for cell in range(CELLS):
                count, mask = splat(drawn[0], 0), scalars(masks, cell * words)
                for word in range(words):
                    count += simd.popcount(drawn[word] & mask[word])
                vectors(whole, 0)[0] = count
                for lane in range(LANES):
                    cases[cell, lane] = np.int64(whole[lane])
            _fit_counts(codes, vectors(cases, 0), scores, solver)
            _keep(scores, row, group, found)


@inlined
def _fit_samples(rows: Rows, terms: Terms, fit: Fit, start: Array, lane: int, scores: Scores) -> None:
    controls, cases = outcome_masks(rows.counts)
    cells, size = fitted_cells(terms.rays, 0, controls, cases), terms.main
    find_rank(rows, terms, fit, cells, start)
    if start_from(fit, size, start):
        evaluate(rows, terms, fit, cells, 0.1)
    maximise(rows, terms, fit, size, cells, 1e-9, 0.1)
    evaluate(rows, terms, fit, cells, 1e-4)
    leave_out(fit, cells)
    factor_hessian(terms, fit, size, 1e-11)
    for cell in range(CELLS):
        scores.people[cell] = rows.counts[cell, 0] + rows.counts[cell, 1]
        scores.residual[cell, lane], scores.weight[cell, lane] = (
            fit.cell_gradient[cell, 0],
            fit.cell_hessian[0, 0, cell],
        )
        for term in range(size):
            fit.step[term] = terms.codes[term, cell] * fit.cell_hessian[terms.columns[term], 0, cell]
        forward(scalars(fit.hessian, 0), scalars(fit.inverse, 0), scalars(fit.step, 0), len(fit.theta), size)
        for term in range(size):
            scores.explained[cell, term, lane] = fit.step[term]


@kernel
def _by_samples(
    model: tuple[Array, Terms, Array],
    genotypes: tuple[Array, Array, Array],
    outcomes: Array,
    scores: Scores,
    space: tuple[Rows, Fit, tuple[Array, Array, Array]],
    found: tuple[Array, Array, Array],
) -> None:
    (design, terms, start), (planes, pairs, everyone), (rows, fit, lists) = model, genotypes, space
    for row in range(len(pairs)):
        bits.list_cells(planes, pairs[row, 0], pairs[row, 1], everyone, lists)
        for draw in range(len(outcomes)):
            gather(rows, design, outcomes[draw], lists[1], lists[2])
            _fit_samples(rows, terms, fit, start, draw % LANES, scores)
            if draw % LANES == LANES - 1 or draw == len(outcomes) - 1:
                _keep(scores, row, draw // LANES, found)


class Found(NamedTuple):
    stats: Array  # (pairs, outcomes)
    labels: Array  # (pairs, 9), for the first outcome
    people: Array  # (pairs,)


def null_problem(adjusted: Adjusted, on_x: bool, main_effects: bool) -> Problem:
    """What cells are compared with: both main effects, or with `main_effects` under test, the covariates alone."""
    problem = adjusted.problem("genotypic", on_x)
    terms, size = problem.terms, 1 + adjusted.k + on_x if main_effects else problem.terms.main
    rays = terms.rays[:0] if main_effects else terms.rays
    return replace(problem, terms=Terms(terms.codes[:size], terms.columns[:size], size, rays))


def mbmdr_statistics(problem: Problem, planes: Array, pairs: Array, outcomes: Array) -> Found:
    """For `pairs` (pairs, 2) of `planes`, on each of `outcomes`, which are masks (draws, words)."""
    size, (draws, words), samples = problem.terms.main, outcomes.shape, len(problem.usable)
    scores = Scores(np.zeros(CELLS), *(scratch((CELLS, *inner, LANES)) for inner in ((), (), (size,), ())))
    genotypes = planes, np.ascontiguousarray(pairs, np.int64), bits.to_mask(problem.usable)
    counted = not problem.terms.columns.any()
    step = round_up(draws if counted else max(1, _BATCH_SAMPLES // samples), LANES)
    parts = []
    for batch in (outcomes[start : start + step] for start in range(0, draws, step)):
        width = round_up(len(batch), LANES)
        found = scratch((len(pairs), width)), np.zeros((len(pairs), CELLS)), np.zeros(len(pairs))
        if counted:
            groups = aligned(np.resize(batch, (width // LANES, LANES, words)).transpose(0, 2, 1))
            counting = scratch((CELLS, words), np.uint64), scratch(LANES, np.uint64), scratch((CELLS, LANES))
            _by_counts(
                problem.terms.codes, genotypes, groups, scores, (*counting, scratch((size + 4, size, LANES))), found
            )
        else:
            space = *fitter.new_workspace(problem.design, size), bits.new_cell_lists(samples)
            drawn = bits.from_mask(batch, samples).view(np.int8)
            _by_samples((problem.design, problem.terms, problem.mild), genotypes, drawn, scores, space, found)
        parts.append(Found(found[0][:, : len(batch)], *found[1:]))
    return parts[0]._replace(stats=np.hstack([part.stats for part in parts]))
