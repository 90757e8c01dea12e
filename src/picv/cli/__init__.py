"""The `picv` command: sets up the process, and turns failures into one message."""

import gc
import logging
import os
import signal
import sys

import click

from picv.cli.commands import cli
from picv.errors import InputError


def _run() -> int:
    try:
        cli.main(prog_name="picv", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        click.echo("Interrupted. Earlier results are untouched; a screen goes on with --resume.", err=True)
        return 130
    except InputError as error:
        message = str(error)
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        message = f"{error.strerror or error}{where}. Earlier results are untouched; a screen goes on with --resume."
    except MemoryError:
        message = "Out of memory. Use fewer --threads, or a larger machine."
    else:
        return 0
    click.echo(f"Error: {message}", err=True)
    return 1


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # --threads alone decides how many cores are used
    gc.set_threshold(200_000)  # importing makes many objects and no garbage
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as a batch system sends at its time limit
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    logger = logging.getLogger("picv")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    status = _run()
    gc.freeze()  # spares a last collection on the way out
    sys.exit(status)
