"""Two-locus penetrance tables, and purely epistatic ones drawn in the manner of GAMETES."""

from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from picv.errors import require

type Numbers = NDArray[np.float64]
_CANDIDATES, _BATCH, _BATCHES = 1000, 20_000, 10


def hardy_weinberg(maf: float) -> Numbers:
    return np.array([(1 - maf) ** 2, 2 * maf * (1 - maf), maf**2])


@dataclass(frozen=True)
class TwoLocusModel:
    maf: tuple[float, float]
    penetrance: Numbers  # [copies of the first SNP's minor allele, copies of the second's]

    @property
    def frequencies(self) -> Numbers:
        return np.outer(*map(hardy_weinberg, self.maf))

    @property
    def prevalence(self) -> float:
        return float((self.frequencies * self.penetrance).sum())

    @property
    def heritability(self) -> float:
        k = self.prevalence
        return float((self.frequencies * (self.penetrance - k) ** 2).sum() / (k * (1 - k)))

    def described(self) -> dict[str, Any]:
        figures = {"prevalence": self.prevalence, "heritability": self.heritability}
        return {"maf": list(self.maf), "penetrance": self.penetrance.tolist(), **figures}


def _centring(maf: tuple[float, float]) -> NDArray[Any]:
    """The (9, 9) projection that takes the weighted margins out of a flat table."""
    return np.kron(*(np.eye(3) - hardy_weinberg(each) for each in maf))


def _corners(centring: Numbers, prevalence: float) -> Numbers:
    """The vertices of the set of pure deviations that keep every penetrance from 0 to 1: four cells are at a bound."""
    basis = np.linalg.svd(centring)[0][:, :4]
    systems = basis[np.array(list(combinations(range(9), 4)))]
    systems = systems[np.linalg.cond(systems) < 1e10]
    bounds = np.array(list(product((-prevalence, 1 - prevalence), repeat=4)))
    corners = (basis @ np.linalg.solve(systems, bounds.T[None])).transpose(0, 2, 1).reshape(-1, 9)
    return corners[(np.abs(corners + prevalence - 0.5) <= 0.5 + 1e-11).all(1)]


def draw_pure_model(
    maf: tuple[float, float], heritability: float, prevalence: float, rng: np.random.Generator
) -> TwoLocusModel:
    """A table with no marginal effects: of 1,000 drawn, the one nearest the middle of their ease of detection."""
    weights, centring = np.kron(*map(hardy_weinberg, maf)), _centring(maf)
    variance, corners = heritability * prevalence * (1 - prevalence), _corners(centring, prevalence)
    most = (corners**2 @ weights).max() / (prevalence * (1 - prevalence))  # a convex function peaks at a vertex
    require(
        heritability <= most,
        f"No purely epistatic table has a heritability of {heritability:g} with frequencies {maf[0]:g} and {maf[1]:g} and "
        f"a prevalence of {prevalence:g}. The most is {most:.4g}.",
    )

    def valid(shapes: Numbers) -> Numbers:
        shapes = shapes @ centring.T
        scaled = shapes * np.sqrt(variance / (shapes**2 @ weights))[:, None]
        return scaled[(np.abs(scaled + prevalence - 0.5) <= 0.5 + 1e-11).all(1)]

    found = np.zeros((0, 9))
    for _ in range(_BATCHES):
        if len(found) < _CANDIDATES:
            found = np.vstack([found, valid(rng.normal(size=(_BATCH, 9)))])
    if len(found) < _CANDIDATES:  # near the limit, only tables close to a vertex will do
        near, other = corners[rng.integers(len(corners), size=(2, _BATCH))]
        found = np.vstack([found, valid(near + (other - near) * rng.random((_BATCH, 1)) ** 4 / 3), valid(corners)])
    ease = found[:_CANDIDATES] ** 2 @ weights**2
    chosen = found[np.abs(ease - (ease.min() + ease.max()) / 2).argmin()]
    return TwoLocusModel(maf, (prevalence + chosen).clip(0, 1).reshape(3, 3))
