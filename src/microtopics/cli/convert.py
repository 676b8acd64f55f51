"""microtopics convert"""

from pathlib import Path
from typing import Annotated

from typer import Option

from microtopics.cli import options as shared

Target = Annotated[
    Path,
    Option("--out", "-o", metavar="FILE", help="The file to write: .tsv, .csv, .biom or .h5ad."),
]


def convert(tables: shared.Tables, out: Target, rank: shared.Rank = "genus") -> None:
    """Write what was read as one table."""
    from microtopics.cli.console import Console
    from microtopics.tables.convert import convert_table

    console = Console()
    with console.working():
        convert_table(tables, out, rank=rank, force=console.options["force"], **console.reading)
