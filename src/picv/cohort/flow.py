"""What happens to each sample on its way from the genotype file to the analysis."""

import numpy as np
from numpy.typing import NDArray

from picv.errors import require

ANALYSED = "analysed"


class Flow:
    def __init__(self, samples: int) -> None:
        self.kept = np.ones(samples, bool)
        self.steps: list[tuple[str, int, int]] = [("genotyped", 0, samples)]  # reason, dropped, left
        self._step = np.zeros(samples, np.int16)

    def drop(self, samples: NDArray[np.bool_], reason: str) -> None:
        lost = self.kept & samples
        self.kept &= ~lost
        self._step[lost] = len(self.steps)
        self.steps.append((reason, int(lost.sum()), int(self.kept.sum())))
        require(
            self.kept.any(),
            f"No samples are left: the last {int(lost.sum()):,} were dropped for this reason: {reason}.",
        )

    def fates(self) -> NDArray[np.object_]:
        return np.array([ANALYSED, *(reason for reason, _, _ in self.steps[1:])], object)[self._step]

    def lines(self) -> list[str]:
        first = f"{self.steps[0][2]:>9,} genotyped"
        return [first, *(f"{left:>9,} after dropping {lost:,}: {reason}" for reason, lost, left in self.steps[1:])]
