"""The library function behind ``microtopics convert``."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Unpack

from microtopics.core.errors import counted
from microtopics.core.files import PathLike, refuse_overwrite
from microtopics.core.progress import note, step
from microtopics.tables.io.read import ReadOptions, load_table
from microtopics.tables.io.write import check_target, write_table
from microtopics.tables.table import Table, parse_rank


def convert_table(
    table: Any,
    out: PathLike | None = None,
    *,
    rank: str = "genus",
    force: bool = False,
    **reading: Unpack[ReadOptions],
) -> Table:
    """Read a table in any known format, add it up at a rank, and write it as one file.

    Parameters
    ----------
    table
        A file, several files or a folder, or a table in memory with samples in rows.
    out
        The file to write: ``.tsv``, ``.csv``, either with ``.gz``, ``.biom`` (BIOM 2.1) or
        ``.h5ad`` (AnnData). The last two hold the metadata too. Without it, the table is only
        returned.
    rank
        The rank to add features up at, from ``"domain"`` to ``"species"``, or ``"feature"`` to
        keep them as they are.
    force
        Replace `out` even if this function did not write it.
    **reading
        The options of `read_table`, such as ``taxonomy``.

    Returns
    -------
    Table
        The table as it is written.

    Examples
    --------
    >>> import pandas as pd
    >>> import microtopics as mt
    >>> counts = pd.DataFrame({"Blautia": [700], "Dorea": [300]}, index=["stool"])
    >>> families = mt.convert_table(counts, rank="family")
    >>> families.lineages[0].name, families.counts.toarray().tolist()
    ('Lachnospiraceae', [[1000.0]])
    """
    if out is not None:
        refuse_overwrite(
            [Path(out)], _files([table, reading.get("taxonomy"), reading.get("metadata")])
        )
        check_target(out, force=force)
    rank = parse_rank(rank)
    converted = load_table(table, **reading).at_rank(rank)
    if not converted.has_lineages:
        note("The features have no lineages, so they keep their ids.")
    if out is not None:
        write_table(converted, out)
        samples, features = map(counted, converted.shape, ("sample", "feature"))
        step(f"Wrote {samples} × {features} to {out}")
    return converted


def _files(arguments: Iterable[Any]) -> Iterator[Path]:
    """The files that these arguments name, those in a folder included."""
    for one in arguments:
        if isinstance(one, list | tuple):
            yield from _files(one)
        elif isinstance(one, str | os.PathLike):
            yield from Path(one).iterdir() if Path(one).is_dir() else [Path(one)]
