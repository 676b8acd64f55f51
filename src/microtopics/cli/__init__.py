"""The `microtopics` command.

Command modules import the library inside their functions, so that `--help` stays quick.
"""

import gc
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from microtopics._version import __version__
from microtopics.cli.shared import with_shared_options
from microtopics.core.errors import InputError, is_interrupt

COMMANDS = (
    *("place", "check", "serve", "search", "atlas", "fit"),
    *("enterotypes", "classify", "predict", "convert", "example"),
)
_INTERRUPTED = 130

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"microtopics {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Explain a microbiome sample as a mixture of sub-communities (topics)."""


for name in COMMANDS:
    command = getattr(import_module(f"microtopics.cli.{name}"), name)
    app.command(name)(with_shared_options(command))


def main(args: list[str] | None = None) -> None:
    """Run a command. A user's mistake exits with status 2, and a failure of the system with 1."""
    try:
        app(args, prog_name="microtopics")
    except (InputError, OSError, MemoryError) as error:
        print(f"error: {str(error) or 'out of memory'}", file=sys.stderr)
        users = InputError | PermissionError | FileNotFoundError | IsADirectoryError
        raise SystemExit(2 if isinstance(error, users) else 1) from None
    except SystemError as error:
        if is_interrupt(error):
            raise SystemExit(_INTERRUPTED) from None
        raise


def program() -> None:
    """`main` as a process of its own."""
    # BLAS would start threads at import that are never used.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A run makes many objects and little garbage; collecting seldom saves a tenth of its time.
    gc.set_threshold(2_000_000)
    try:
        main()
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:
            print("Stopped.", file=sys.stderr, flush=True)
            os._exit(_INTERRUPTED)  # Without waiting for other threads to finish their work.
        gc.freeze()
        raise
