"""The tables that are installed with the package."""

from collections.abc import Iterator
from pathlib import Path


def data_rows(module: str, file: str) -> Iterator[list[str]]:
    """The fields of each line of `file`, which lies beside the `module` file."""
    lines = Path(module).with_name(file).read_text(encoding="utf-8").splitlines()
    return (line.split("\t") for line in lines if not line.startswith("#"))
