"""OUT.html: one file that needs no network."""

from typing import Any

import pyarrow as pa

from picv.report import figures
from picv.report.content import PICTURED, Portrait
from picv.report.html import fill, image
from picv.report.methods import methods
from picv.report.text import SELECTED, cells_of

_TITLES = {"screen": "Interaction screen", "replicate": "Replication", "meta": "Meta-analysis"}
_COLUMNS = (
    *(
        "snp1",
        "snp2",
        "verdict",
        "model",
        "cohorts",
        "n",
        "df",
        "stat",
        "p",
        "p_bonferroni",
        "q_bh",
        "p_boot",
        "p_maxt",
        "beta",
        "se",
    ),
    *("beta_aligned", "power", "or_detectable", "beta_random", "i2", "p_het", "r2", "min_cell", "p_train", "p_test"),
    *("p_conditional", "p_covar_interactions", "p_free_main", "flags"),
)
_VERDICTS_SHOWN = 200


def _sortable(table: pa.Table) -> tuple[list[dict[str, Any]], list[list[tuple[str, Any]]]]:
    """The headings, and rows of each cell's text and the number that it sorts by."""
    shown = cells_of(table, _COLUMNS)
    numeric = {name: not pa.types.is_string(table[name].type) for name in shown}
    keys = {name: table[name].to_pylist() if numeric[name] else [None] * len(table) for name in shown}
    keys["p"] = [None if value is None else -value for value in table["log10p"].to_pylist()]
    columns = [zip(shown[name], keys[name], strict=True) for name in shown]
    return [{"name": name, "numeric": numeric[name]} for name in shown], list(map(list, zip(*columns, strict=True)))


def _portrait(portrait: Portrait, row: dict[str, Any]) -> dict[str, Any]:
    names = [row.get(f"tested{side}") or row[f"snp{side}"] for side in "12"]
    labels = [figures.genotype_labels(row[f"effect_allele{side}"], row[f"other_allele{side}"]) for side in "12"]
    images = [image(figures.interaction(portrait.odds, names, labels), "Adjusted odds ratios by genotype pair")]
    if portrait.cv is not None:
        images.append(image(figures.consistency(portrait.cv.to_pandas()), "PICV beside random splits"))
    return {"names": names, "labels": labels, "counts": portrait.counts.tolist(), "images": images}


def render(record: dict[str, Any], table: pa.Table, model: list[str], portraits: list[Portrait]) -> str:
    command, tests, best = record["command"], record["tests"], table.slice(0, PICTURED)
    rows, texts = best.to_pylist(), cells_of(best, ("p", "p_boot", "n", "df", "i2"))
    pairs: list[dict[str, Any]]
    if command == "meta":
        plots = [figures.forest(row, record["options"]["tables"]) for row in rows]
        pairs = [{"images": [image(plot, "Each cohort's result, and their combination")]} for plot in plots]
    else:
        pairs = [_portrait(portrait, rows[portrait.row]) for portrait in portraits]
    for index, pair in enumerate(pairs):
        facts = [f"{name} = {values[index]}" for name, values in texts.items() if values[index] != "NA"]
        pair |= {"row": rows[index], "facts": facts, "selected": "selected" in rows[index]["flags"]}
    headings, cells = _sortable(table)
    claims = (
        table.select(["snp1", "snp2", "verdict", "reason"]).slice(0, _VERDICTS_SHOWN) if "verdicts" in tests else None
    )
    return fill(
        "pairs.html",
        title=_TITLES[command],
        record=record,
        doubts=[note for note in record["shown"]["notes"] if command == "screen" and "artefact" in note],
        claims=[] if claims is None else claims.to_pylist(),
        model=model,
        qq=image(figures.qq(tests["qq"]), "Observed against expected p-values"),
        headings=headings,
        cells=cells,
        pairs=pairs,
        selected=SELECTED,
        methods=methods(record),
    )
