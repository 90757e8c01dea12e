"""Numbers and tables as people read them."""

import html
import math
from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa

SELECTED = "Pairs flagged selected were picked on these same people, so their held-out figures flatter them."
_STYLES = {"stat": ".2f", "power": ".2f", "i2": ".0%"}


def cell(value: Any, style: str = ".3g") -> str:
    if value is None or value != value:
        return "NA"
    return value if isinstance(value, str) else f"{value:,}" if isinstance(value, int) else format(value, style)


def p_text(log10p: float | None) -> str:
    """p, even where it underflows."""
    if log10p is None or log10p < 300:
        return cell(None if log10p is None else 10**-log10p)
    return f"{10 ** (math.ceil(log10p) - log10p):.2f}e-{math.ceil(log10p)}"


def cells_of(table: pa.Table, names: Iterable[str]) -> dict[str, list[str]]:
    """The named columns as text, less those that are absent or empty."""
    return {
        name: list(map(p_text, table["log10p"].to_pylist()))
        if name == "p" and "log10p" in table.column_names
        else [cell(value, _STYLES.get(name, ".3g")) for value in table[name].to_pylist()]
        for name in names
        if name in table.column_names and table[name].null_count < len(table)
    }


def columns_text(rows: list[list[str]]) -> list[str]:
    rows = [[printable(text) for text in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(text.ljust(width) for text, width in zip(row, widths, strict=True)).rstrip() for row in rows]


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in text)


def summary(lines: Sequence[str], table: dict[str, list[str]], notes: Sequence[str] = ()) -> dict[str, Any]:
    """A record's `summary` as text, and its parts as `shown`."""
    rows = [list(table), *map(list, zip(*table.values(), strict=True))]
    rows = rows if len(rows) > 1 else []
    blocks = [map(printable, lines), columns_text(rows), map(printable, notes)]
    text = "\n\n".join(filter(None, map("\n".join, blocks)))
    return {"summary": text, "shown": {"lines": list(lines), "rows": rows, "notes": list(notes)}}


def summary_html(shown: dict[str, Any]) -> str:
    def each(tag: str, texts: Iterable[str]) -> str:
        return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

    rows = "".join(f"<tr>{each('td' if index else 'th', row)}</tr>" for index, row in enumerate(shown["rows"]))
    body = f"{each('p', shown['lines'])}<table>{rows}</table>{each('p', shown['notes'])}"
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
