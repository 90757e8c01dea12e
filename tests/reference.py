"""A plain, slow statement of the interaction test, sharing no code with picv."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit


def coded(dose, model):
    return {
        "genotypic": np.column_stack([dose == 1, dose == 2]),
        "additive": dose[:, None],
        "dominant": dose[:, None] >= 1,
        "recessive": dose[:, None] == 2,
    }[model].astype(float)


def minor(dose):
    return 2 - dose if np.nanmean(dose) > 1 else dose


def products(left, right):
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)


def designs(a, b, covariates, model, modifiers=None):
    """The main-effects design and the product columns."""
    main = np.hstack([coded(a, model), coded(b, model)])
    crossed = [] if modifiers is None else [products(modifiers, main)]
    return np.hstack([np.ones((len(a), 1)), covariates, main, *crossed]), products(coded(a, model), coded(b, model))


def span(x):
    """An orthonormal basis of the columns."""
    u, size, _ = np.linalg.svd(x / np.maximum(np.linalg.norm(x, axis=0), 1e-300), full_matrices=False)
    return u[:, size > 1e-9]


def loglik(y, eta):
    return -np.logaddexp(0, np.where(y == 1, -eta, eta)).sum()


def fit(x, y):
    """The log-likelihood's supremum and the linear predictor, by damped Newton steps."""
    x, eta = span(x), np.zeros(len(y))
    for _ in range(500):
        weight = expit(eta) * expit(-eta)
        step = x @ np.linalg.solve((x.T * weight) @ x + 1e-14 * np.eye(x.shape[1]), x.T @ (y - expit(eta)))
        before = loglik(y, eta)
        while not loglik(y, eta + step) >= before - 1e-11:
            step /= 2
        eta = eta + step
        if loglik(y, eta) - before < 1e-10:
            break
    return loglik(y, eta), eta


def partial_variance(main, product, eta):
    """The product's weighted sum of squares, given the main effects."""
    root = np.sqrt(expit(eta) * expit(-eta))[:, None]
    basis = span(main) * root
    return float(((product * root - basis @ np.linalg.lstsq(basis, product * root, rcond=1e-13)[0]) ** 2).sum())


def firth(main, product, y):
    """The product's bias-reduced estimate and its standard error."""
    x = np.hstack([span(main), product])

    def penalised(beta):
        eta = x @ beta
        return loglik(y, eta) + np.linalg.slogdet((x.T * expit(eta) * expit(-eta)) @ x)[1] / 2

    beta = np.zeros(x.shape[1])
    for _ in range(2000):
        p = expit(x @ beta)
        inverse = np.linalg.inv((x.T * p * (1 - p)) @ x)
        leverage = p * (1 - p) * ((x @ inverse) * x).sum(1)
        gradient = x.T @ (y - p + leverage * (0.5 - p))
        step = inverse @ gradient / 2
        if step @ gradient < 1e-12:
            break
        while penalised(beta + step) < penalised(beta) - 1e-12:
            step /= 2
        beta += step
    return beta[-1], np.sqrt(inverse[-1, -1])


@dataclass
class Expected:
    n: int
    df: int
    stat: float = np.nan
    beta: float = np.nan
    se: float = np.nan
    score: float = np.nan
    score_var: float = np.nan
    infinite: bool = False


def interaction_test(a, b, y, covariates, model, modifiers=None):
    """`a` and `b` are doses of either allele, with NaN for missing."""
    a, b = minor(a), minor(b)
    called = ~np.isnan(a + b)
    y = y[called].astype(float)
    main, product = designs(
        a[called], b[called], covariates[called], model, None if modifiers is None else modifiers[called]
    )
    full = np.hstack([main, product])
    found = Expected(len(y), span(full).shape[1] - span(main).shape[1])
    if not found.df:
        return found
    (low, null), (high, eta) = fit(main, y), fit(full, y)
    found.stat = 2 * (high - low)
    if model != "genotypic":
        found.score, found.score_var = float(product[:, 0] @ (y - expit(null))), partial_variance(main, product, null)
        found.se = max(partial_variance(main, product, eta), 1e-300) ** -0.5
        found.beta = np.linalg.lstsq(np.hstack([span(main), product]), eta, rcond=None)[0][-1]
        if found.se > 50:
            found.infinite = True
            found.beta, found.se = firth(main, product, y)
    return found


def errors(row, expected):
    """A result row's errors, each as a share of what the stated accuracy allows."""
    assert (row.n, row.df) == (expected.n, expected.df), (row, expected)
    if not expected.df:
        assert row.status == "no_df"
        return {}
    assert row.status == "ok", row
    found = {"stat": abs(row.stat - expected.stat) / (5e-4 + 1e-6 * abs(expected.stat))}
    if not np.isnan(expected.beta):
        found["beta"] = abs(row.beta - expected.beta) / (0.005 * expected.se)
        found["se"] = abs(row.se - expected.se) / (0.005 * expected.se)
    return found
