"""Fill the report's templates. All text is escaped."""

import base64
import warnings
from typing import Any

import jinja2

from picv.report.figures import Plot


def image(figure: Plot, text: str) -> dict[str, str]:
    """As an image, a plot can run nothing and share no IDs with the page."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser's fonts draw the text
        svg = figure.svg()
    return {"src": "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode(), "alt": text}


def fill(template: str, **values: Any) -> str:
    loader = jinja2.PackageLoader("picv.report")
    return (
        jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
        .get_template(template)
        .render(values)
    )
