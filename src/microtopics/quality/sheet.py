"""The sample sheet: what the metadata says of each sample of a run."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from microtopics.contamination.blanks import marked
from microtopics.core.errors import InputError, listing
from microtopics.core.progress import note, quiet
from microtopics.quality.wells import Wells, read_wells
from microtopics.tables import columns
from microtopics.tables.ids import is_missing, plain
from microtopics.tables.numerals import is_number
from microtopics.tables.table import Table

_PEOPLE = ("subject", "hostsubject", "patient", "participant", "person", "individual")


@dataclass(frozen=True, eq=False)
class Sheet:
    """An entry for each sample; text is ``""`` where it is missing. None if no column was named.

    Attributes
    ----------
    blanks, mocks
        The value that marks the sample as a blank or a mock, and ``""`` for all others.
    columns
        The metadata's name for the column of each option that was given.
    """

    blanks: np.ndarray
    mocks: np.ndarray
    batches: np.ndarray | None
    plates: np.ndarray | None
    wells: Wells | None
    concentrations: np.ndarray | None
    types: np.ndarray | None
    subjects: np.ndarray | None
    columns: dict[str, str]

    @property
    def roles(self) -> np.ndarray:
        """``blank``, ``mock`` or ``sample``."""
        return np.select([self.blanks != "", self.mocks != ""], ["blank", "mock"], "sample")


def read_sheet(table: Table, options: dict[str, str | None]) -> Sheet:
    """Read the columns that `check_run`'s options name, by the options' names."""
    given = {option: value for option, value in options.items() if value is not None}
    for option in {"controls", "mock"} & set(given):
        if "=" not in given[option]:
            raise InputError(
                f"--{option} takes a column and its value, such as "
                f"sample_type={'mock' if option == 'mock' else 'blank'}, not {given[option]!r}."
            )
    names = {
        option: columns.find_column(table.metadata.columns, value.partition("=")[0].strip())
        for option, value in given.items()
    }

    def text(option: str) -> np.ndarray | None:
        return columns.labels(table, names[option]).to_numpy() if option in names else None

    blanks, mocks = (marked(table, given.get(option)) for option in ("controls", "mock"))
    if (both := (blanks != "") & (mocks != "")).any():
        raise InputError(f"--controls and --mock both match {listing(table.index[both])}.")
    plates = text("plate")
    wells = read_wells(table.metadata[names["well"]], plates) if "well" in names else None
    measured = None
    if "concentration" in names:
        measured = _concentrations(table.metadata[names["concentration"]].mask(blanks != "", ""))
    with quiet():  # A note on their spellings would put subjects' names into the report.
        subjects = text("subject")
    return Sheet(
        blanks=blanks,
        mocks=mocks,
        batches=text("batch"),
        plates=plates if wells is None else wells.plates,
        wells=wells,
        concentrations=measured,
        types=text("expect"),
        subjects=subjects,
        columns=names,
    )


def related_samples(table: Table) -> np.ndarray:
    """Whose each sample is, if a column's name plainly says so; else ``""``."""
    for name in table.metadata.columns:
        if plain(name).removesuffix("id") in _PEOPLE:
            note(f"Samples with the same {name!r} are expected to be alike, and are never a leak.")
            with quiet():
                return columns.labels(table, name).to_numpy()
    return np.full(len(table), "", dtype=object)


def _concentrations(values: pd.Series) -> np.ndarray:
    """Positive numbers or NaN. ``<0.05`` is read as half of that, and 0 as half the lowest."""
    below = values.str.lstrip().str.startswith("<").to_numpy(bool)
    text = values.str.strip().str.removeprefix("<").str.strip()
    if len(words := text[[not (is_missing(one) or is_number(one)) for one in text]]):
        raise InputError(
            f"Column {values.name!r} must hold concentrations as plain numbers, but sample "
            f"{words.index[0]!r} has {values[words.index[0]]!r}"
            f"{f' ({len(words):,} are not numbers)' if len(words) > 1 else ''}. Write 0 for too "
            "low to measure, and leave the cell empty if it was not measured."
        )
    with quiet():
        parsed = columns.numbers(text)
    if parsed is None or not (parsed > 0).any():
        raise InputError(f"Column {values.name!r} has no concentration above 0 for any sample.")
    numbers = parsed.where(np.isfinite(parsed)).to_numpy() / np.where(below, 2, 1)
    if (low := numbers <= 0).any():
        numbers[low] = numbers[numbers > 0].min() / 2
        note(f"Concentrations of 0 or less count as half the lowest: {listing(values.index[low])}.")
    return numbers
