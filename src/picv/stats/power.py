"""The power of a chi-square test, and the effect that reaches a given power."""

from collections.abc import Callable

import numpy as np

WANTED = 0.8
_LARGEST_EFFECT = 7.0  # a log odds ratio: about 1,000
Z95 = 1.959963984540054


def power(noncentrality: float, df: float, level: float) -> float:
    from scipy.special import chdtri, chndtr

    return float(1 - chndtr(chdtri(df, level), df, min(noncentrality, 1e4)))


def cautious_effect(beta: np.ndarray, se: np.ndarray) -> np.ndarray:
    """The 95% limit nearest zero; zero if the interval covers it."""
    return np.sign(beta) * np.maximum(0, np.abs(beta) - Z95 * se)


def se_from_p(beta: np.ndarray, log_p: np.ndarray) -> np.ndarray:
    """The standard error that gives a two-sided p."""
    from scipy.special import ndtri_exp

    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(log_p == 0, np.inf, np.abs(beta / ndtri_exp(log_p - np.log(2))))


def se_from_interval(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.abs(high - low) / (2 * Z95)


def detectable_effect(noncentrality: Callable[[float], float], df: float, level: float) -> float:
    """The size of effect found with `WANTED` power, or NaN if there is none.

    The root of the noncentrality is nearly proportional to the effect, so a few secant steps find it.
    """
    from scipy.special import chdtri, chndtrinc

    goal = np.sqrt(chndtrinc(chdtri(df, level), df, 1 - WANTED))
    before, reached_before, size = 0.0, 0.0, 0.3
    for _ in range(30):
        reached = np.sqrt(noncentrality(size))
        if abs(reached - goal) < 1e-3 * goal:
            return size
        slope = (reached - reached_before) / (size - before)
        if not slope > 0 or (size == _LARGEST_EFFECT and reached < goal):
            break
        before, reached_before = size, reached
        size = float(np.clip(size + (goal - reached) / slope, size / 4, min(4 * size, _LARGEST_EFFECT)))
    return np.nan
