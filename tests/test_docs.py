"""The commands and code that the docs show are run, a page at a time, and so are the notebooks."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT

from picv.cli.commands import cli
from picv.io.schema import CLAIM_COLUMNS, FLAGS, META_COLUMNS, SCREEN_COLUMNS

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE))


@pytest.mark.parametrize(
    ("page", "language"),
    [(page, language) for page in PAGES for language in ("sh", "python") if blocks(page, language)],
    ids=lambda value: getattr(value, "name", value),
)
def test_examples_run(page, language):
    Path("data").symlink_to(ROOT / "data")
    program = ["sh", "-e"] if language == "sh" else [sys.executable]
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        [*program, "-c", blocks(page, language)], env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0 and done.stdout, done.stderr


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_run(path):
    import nbformat
    from nbclient import execute

    cells = execute(nbformat.read(path, 4), cwd=str(Path.cwd())).cells
    assert any("image/svg+xml" in output.get("data", {}) for cell in cells for output in cell.get("outputs", []))


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), (page, target)
            assert not anchor or anchor in [
                title.lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", path.read_text())
            ]


def test_every_option_column_and_flag_is_documented():
    text = "\n".join(page.read_text() for page in PAGES)
    options = [
        name for command in ("screen", "replicate") for option in cli.commands[command].params for name in option.opts
    ]
    columns = [name for name in (*SCREEN_COLUMNS, *CLAIM_COLUMNS, *META_COLUMNS, *FLAGS) if not name.endswith("2")]
    assert not [name for name in options + columns if f"`{name}" not in text]
