"""`microtopics serve`."""

import gc
import signal
from typing import Annotated

from typer import Option

from microtopics.cli import options as shared


def serve(
    model: shared.Model = None,
    port: Annotated[
        int | None, Option(min=0, max=65535, metavar="N", show_default="8000, or a free one")
    ] = None,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any but loopback lets in others, with no password.")
    ] = "127.0.0.1",
    max_upload: Annotated[int, Option(min=1, metavar="MIB", help="The largest upload.")] = 256,
    jobs: shared.Jobs = None,
) -> None:
    """Serve the web map, its search and the REST API on this computer."""
    from microtopics.cli.console import Console
    from microtopics.web import server

    # So that being told to stop also removes the server's scratch folder.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A server lives long, so it collects its garbage more often than the other commands.
    gc.set_threshold(100_000)
    with Console().working():
        server.serve(
            model, port=port, host=host, max_upload=max_upload, jobs=jobs, on_ready=_announce
        )


def _announce(address: str) -> None:
    print(f"The map is at {address} (Ctrl-C stops the server)", flush=True)
