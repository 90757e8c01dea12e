"""The covariate-only fit, and the tables that the screening kernel derives from it.

The kernel writes a sample's log odds as this fit's, plus an offset a for its genotype cell, plus a
small shift u of the covariates' part. With risk m and weight w = m(1 - m) under this fit, the offset
alone moves the risk by w t / (1 + m t), where t = exp(a) - 1. That is smooth in m for any a, so
interpolating in m turns a cell of any size into a few pseudo-samples at fixed risks (`nodes`), whose
weights are sums of one fixed row per sample.
"""

from typing import NamedTuple

import numpy as np

from picv.stats import fitter
from picv.stats.bits import to_mask, word_count
from picv.stats.codings import CELLS, Terms, build_terms
from picv.stats.jit import Array, aligned, kernel, round_up, scratch
from picv.stats.lrt import fit_covariates
from picv.stats.resampling import expit
from picv.stats.simd import WIDE

NODES = {"additive": 7, "dominant": 7, "recessive": 11, "genotypic": 11}  # rarer cells take larger offsets
_FEW_SAMPLES = 1500  # and so do all cells of a smaller cohort
ROW_BITS = 22  # rows are integers of this size, so sums are exact and cells can be subtracted
_CERTAIN = 1e-8  # samples fitted this closely are separated by a covariate, and carry no information


class Baseline(NamedTuple):
    """Per-sample tables. x is the covariates, whitened under w; `k` is their number."""

    rows: Array  # (samples, width) int32: node weights, residual, then w x at each of two `cross_nodes`
    row_scale: Array  # (width,) the value of 1 in each column
    row_total: Array  # (width,) the sum of all rows
    nodes: Array  # (nodes,)
    cross_nodes: Array  # (2,)
    node_error: float  # the largest value of the product of (m - node)
    cross_error: float  # the root mean square of that product over `cross_nodes`
    cross_worst: float  # and its largest size
    widest: float  # the length of the longest x
    quartic: float  # for a shift of unit length, a bound on the sum of w u^4
    bending: float  # and on the sum of w (1/2 - m)^2 u^4
    total_weight: float
    removal: Array  # (samples, k + 1, padded) float32: sqrt(w) x, then the residual / sqrt(w)
    loss: Array  # (samples,) minus the log-likelihood
    exact: Array  # (words, k + 2, 64) float32: m, w and x, in the order of `exact_pass._classify`
    everyone: Array  # masks (words,)
    informative: Array
    cases: Array
    all_informative: bool


@kernel
def _fit(
    rows: fitter.Rows, terms: Terms, fit: fitter.Fit, design: Array, outcome: Array, order: Array, bounds: Array
) -> float:
    fitter.gather(rows, design, outcome, order, bounds)
    return fit_covariates(rows, terms, fit)


def covariate_coefficients(design: Array, outcome: Array, covariates: int) -> Array:
    """Coefficients of the intercept and the first `covariates` columns; zeros if the fit fails."""
    full = build_terms("additive", range(1, 1 + covariates))
    terms = full._replace(main=1 + covariates)
    rows, fit = fitter.new_workspace(design, len(terms.columns))
    bounds = np.array([0, *[len(design)] * CELLS])
    loglik = _fit(rows, terms, fit, design, outcome, np.arange(len(design), dtype=np.int32), bounds)
    return np.nan_to_num(fit.theta[: terms.main]) * np.isfinite(loglik)


def _lagrange(nodes: Array, points: Array) -> Array:
    """(points, nodes): each node's interpolation weight at each point."""
    weights = np.ones((len(nodes), len(points)))
    for k, node in enumerate(nodes):
        for other in np.delete(nodes, k):
            weights[k] *= (points - other) / (node - other)
    return weights.T


def _whiten(x: Array, weight: Array) -> Array:
    centred = (x - weight @ x / weight.sum()) * (weight > 0)[:, None]
    variances, axes = np.linalg.eigh((centred.T * weight) @ centred)
    kept = variances > 1e-12 * len(x)
    return centred @ (axes[:, kept] / np.sqrt(variances[kept]))


def _fourth_moment(x: Array, weight: Array) -> float:
    """A bound on the weighted sum of (x . g)^4 over all unit vectors g: (x . g)^2 is at most |x|^2."""
    return float(np.linalg.eigvalsh((x.T * (weight * (x * x).sum(1))) @ x).max(initial=0))


def _gauss_nodes(risk: Array, weight: Array) -> Array:
    """The two risks at which linear interpolation has the least weighted error."""
    mean = np.average(risk, weights=weight)
    variance = np.average((risk - mean) ** 2, weights=weight) + 1e-12
    lean = np.average((risk - mean) ** 3, weights=weight) / variance / 2
    return mean + lean + np.array([-1, 1]) * np.sqrt(variance + lean**2)


def build_baseline(covariates: Array, outcome: Array, predictor: Array, model: str) -> Baseline | None:
    """Tables for `predictor`, the covariate-only log odds; None if that fit leaves nothing to explain."""
    n = len(outcome)
    padded = 64 * word_count(n)
    loss = np.logaddexp(0, np.where(outcome, -predictor, predictor))
    informative = loss > _CERTAIN
    if not informative.any() or loss.max() > 25:
        return None
    risk = expit(predictor)
    weight, residual = informative * risk * (1 - risk), informative * (outcome - risk)
    x = _whiten(covariates, weight)
    k = x.shape[1]

    low, high = risk[informative].min(), risk[informative].max()
    count = (NODES[model] if n >= _FEW_SAMPLES else max(NODES.values())) if k else 1
    radius = max((high - low) / 2, 1e-3 * min(low, 1 - high)) if k else 0.0
    nodes = (low + high) / 2 + radius * np.cos(np.pi * (np.arange(count) + 0.5) / count)
    risk = np.where(informative, risk, low)
    cross_nodes = _gauss_nodes(risk, weight)
    columns = [*(_lagrange(nodes, risk).T * weight), residual]
    columns += [share * column for share in _lagrange(cross_nodes, risk).T * weight for column in x.T]
    rows = scratch((padded, round_up(len(columns), 2 * WIDE)), np.int32)
    row_scale = np.ones(rows.shape[1])
    row_scale[: len(columns)] = [(np.abs(column).max() or 1) / 2**ROW_BITS for column in columns]
    rows[:n, : len(columns)] = np.array([np.rint(c / s) for c, s in zip(columns, row_scale, strict=False)], np.int32).T

    left_out = (risk - cross_nodes[0]) * (risk - cross_nodes[1])
    root = np.sqrt(weight)
    removal = scratch((padded, round_up(k + 1, WIDE)), np.float32)
    removal[:n, :k], removal[:n, k] = x * root[:, None], residual / np.where(informative, root, 1)
    exact = np.zeros((k + 2, padded), np.float32)
    exact[0, :n], exact[1, :n], exact[2:, :n] = risk, weight, x.T
    exact = exact.reshape(k + 2, -1, WIDE, 32).swapaxes(2, 3)
    return Baseline(
        rows=rows,
        row_scale=row_scale,
        row_total=aligned(rows.sum(0, dtype=np.float64)),
        nodes=nodes,
        cross_nodes=cross_nodes,
        node_error=float(2 * (radius / 2) ** count),
        cross_error=float(np.sqrt(np.average(left_out**2, weights=weight))),
        cross_worst=float(np.abs(left_out).max()),
        widest=float(np.sqrt((x * x).sum(1).max())),
        quartic=_fourth_moment(x, weight),
        bending=_fourth_moment(x, weight * (0.5 - risk) ** 2),
        total_weight=float(weight.sum()),
        removal=removal,
        loss=informative * loss,
        exact=aligned(exact.reshape(k + 2, -1, 64).transpose(1, 0, 2)),
        everyone=to_mask(np.ones(n, bool)),
        informative=to_mask(informative),
        cases=to_mask(outcome.astype(bool)),
        all_informative=bool(informative.all()),
    )
