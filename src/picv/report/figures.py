"""The plots, as matplotlib figures of plain numbers. They need no display, and leave pyplot alone."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, MaxNLocator
from numpy.typing import NDArray

from picv.io.schema import FITS, MEASURES, SPLITTERS
from picv.report.text import printable
from picv.stats.power import Z95

BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#777777"  # told apart by colour-blind readers


class Plot(Figure):
    """A figure that shows itself in a notebook."""

    def svg(self) -> str:
        text = io.StringIO()
        with rc_context({"svg.fonttype": "none", "svg.hashsalt": "picv"}):
            self.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
        return text.getvalue()

    _repr_svg_ = svg


def _new(width: float = 4.4, height: float = 3.2, left: float = 0.7, right: float = 0.1) -> tuple[Plot, Axes]:
    """Margins are in inches, and fixed: measuring the labels would double the time to draw."""
    figure = Plot(figsize=(width, height))
    axes = figure.add_axes((left / width, 0.55 / height, 1 - (left + right) / width, 1 - 0.95 / height))
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=8)
    return figure, axes


def plain_text(text: str, most: int = 24) -> str:
    """A user's text as a label: cut short, and never read as mathematics."""
    return printable(text if len(text) <= most else text[: most - 3] + "...").replace("$", r"\$")


def _legend(axes: Axes, title: str | None = None) -> None:
    settings: dict[str, Any] = {"frameon": False, "fontsize": 8, "title_fontsize": 8, "borderpad": 0, "ncols": 3}
    axes.legend(loc="lower left", bbox_to_anchor=(0, 0.99), title=title, alignment="left", **settings)


def _ratio_ticks(axis: Any, limits: tuple[float, float]) -> None:
    """Label an axis of log odds with round odds ratios."""
    low, high = np.exp(np.clip(limits, -20, 20))
    ticks = np.asarray(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high))
    if high / low > 4:
        step = int(np.ceil(np.log2(high / low) / 6))
        ticks = 2.0 ** (step * np.arange(-30 // step, 30 // step))
    ticks = ticks[(ticks >= low) & (ticks <= high)]
    axis.set_major_locator(FixedLocator(np.log(ticks)))
    axis.set_ticklabels([f"{tick:.3g}" for tick in ticks])


def qq(points: Mapping[str, Any]) -> Plot:
    """`points` come from `content.qq_points`."""
    from scipy.special import betaincinv

    figure, axes = _new()
    ranks, tests = np.array(points["ranks"], float), points["tests"]
    expected = -np.log10(ranks / (tests + 1))
    band = [-np.log10(betaincinv(ranks, tests + 1 - ranks, tail)) for tail in (0.025, 0.975)]
    axes.fill_between(expected, *band, color="#e4e4e4", linewidth=0, label="95% of null screens")
    axes.plot([0, np.log10(tests + 1)], [0, np.log10(tests + 1)], color=GREY, linewidth=0.8)
    inflation = "pairs" if points["lambda"] is None else f"pairs, λ = {points['lambda']:.2f}"
    axes.plot(expected, points["log10p"], "o", color=BLUE, markersize=3, label=inflation)
    axes.set(xlabel="Expected −log10 p", ylabel="Observed −log10 p", xlim=(0, None), ylim=(0, None))
    _legend(axes)
    return figure


def genotype_labels(effect: str | None, other: str | None) -> list[str]:
    """For 0, 1 and 2 copies of the effect allele."""
    if not (effect and other and max(len(effect), len(other)) <= 3):
        return ["0", "1", "2"]
    return [f"{other}/{other}", f"{effect}/{other}", f"{effect}/{effect}"]


def interaction(odds: tuple[NDArray[Any], NDArray[Any]], names: Sequence[str], labels: Sequence[Sequence[str]]) -> Plot:
    """Adjusted odds by genotype pair, with 95% intervals. With no interaction the lines run parallel."""
    figure, axes = _new()
    axes.axhline(0, color="#cccccc", linewidth=0.8)
    for dose, (colour, mark) in enumerate(zip((BLUE, ORANGE, GREEN), ("o-", "s-", "^-"), strict=True)):
        x, y, reach = np.arange(3) + 0.07 * (dose - 1), odds[0][:, dose], Z95 * odds[1][:, dose]
        axes.vlines(x, y - reach, y + reach, color=colour, linewidth=1)
        axes.plot(x, y, mark, color=colour, markersize=4, linewidth=1.2, label=plain_text(labels[1][dose]))
    axes.set_xticks(range(3), list(map(plain_text, labels[0])))
    axes.set(xlim=(-0.4, 2.4), xlabel=plain_text(names[0], 40), ylabel="Adjusted odds ratio")
    _ratio_ticks(axes.yaxis, axes.get_ylim())
    _legend(axes, plain_text(names[1], 40))
    return figure


def consistency(cv: pd.DataFrame) -> Plot:
    """The gap between training and held-out measures over one pair's splits: median, quartiles, 5% and 95%."""
    figure, axes = _new()
    measures = MEASURES[:4]
    train, test = (cv[[f"{part}_{name}" for name in measures]].to_numpy(float) for part in ("train", "test"))
    gaps = pd.DataFrame(np.abs(train - test))
    places = np.arange(len(measures))[:, None] * 2.5 + np.arange(len(FITS))
    for splitter, colour, shift, label in zip(
        SPLITTERS, (BLUE, ORANGE), (-0.19, 0.19), ("PICV", "random"), strict=True
    ):
        chosen = [((cv.splitter == splitter) & (cv.fit == fit)).to_numpy() for fit in FITS]
        spread = np.array([gaps[rows].quantile([0.05, 0.25, 0.5, 0.75, 0.95]) for rows in chosen])
        least, low, middle, high, most = spread.transpose(1, 2, 0).reshape(5, -1)
        x = places.ravel() + shift
        axes.vlines(x, least, most, color=colour, linewidth=0.8)
        axes.vlines(x, low, high, color=colour, linewidth=7, label=label)
        axes.plot(x, middle, "_", color="white", markersize=7)
    axes.set_xticks(places.ravel(), ["main", "+int."] * len(measures))
    for place, name in zip(places.mean(1), ("Sensitivity", "Specificity", "PPV", "NPV"), strict=True):
        axes.text(place, -0.17, name, ha="center", fontsize=9, transform=axes.get_xaxis_transform())
    axes.set(ylabel="|training − held-out|", ylim=(0, None))
    _legend(axes)
    return figure


def forest(row: Mapping[str, Any], cohorts: Sequence[str]) -> Plot:
    """One row of a meta-analysis. The genotypic model has no single estimate, so its p-values are shown."""
    names = [plain_text(name if len(name) <= 22 else "..." + name[-19:]) for name in cohorts]

    def column(name: str, *pooled: str) -> NDArray[np.float64]:
        keys = [*(f"{name}_cohort{at + 1}" for at in range(len(cohorts))), *pooled]
        return np.array([row[key] for key in keys], float)

    genotypic = row["model"] == "genotypic"
    names += ["Combined"] if genotypic else ["Fixed effect", "Random effects"]
    figure, axes = _new(5.6, 1.1 + 0.3 * len(names), left=1.6, right=0.2 if genotypic else 1.45)
    y, colours = -np.arange(len(names)), [BLUE] * len(cohorts) + [ORANGE] * (len(names) - len(cohorts))
    if genotypic:
        axes.barh(y, [*-np.log10(np.maximum(column("p"), 1e-320)), row["log10p"]], 0.5, color=colours)
        axes.set_xlabel("−log10 p")
    else:
        beta, reach = column("beta", "beta", "beta_random"), Z95 * column("se", "se", "se_random")
        axes.axvline(0, color="#cccccc", linewidth=0.8)
        axes.hlines(y, beta - reach, beta + reach, color=colours, linewidth=1.2)
        axes.scatter(beta, y, 24, colours, marker="s")
        for place, ratios in zip(y, np.exp([beta, beta - reach, beta + reach]).T, strict=True):
            text = "not tested" if np.isnan(ratios[0]) else "{:.3g} ({:.3g} to {:.3g})".format(*ratios)
            axes.text(1.03, float(place), text, va="center", fontsize=8, transform=axes.get_yaxis_transform())
        _ratio_ticks(axes.xaxis, axes.get_xlim())
        axes.set_xlabel("Interaction odds ratio")
    axes.set_yticks(y, names)
    axes.set_ylim(0.4 - len(names), 0.6)
    return figure
