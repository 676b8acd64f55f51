"""`check_run`: every check of a sequencing run, and the cleaned table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy import sparse

from microtopics.contamination.cleaning import Contamination, find_contaminants
from microtopics.contamination.evidence import leading_contaminants
from microtopics.core.errors import InputError, LimitError, counted
from microtopics.core.executor import workers
from microtopics.core.files import PathLike
from microtopics.core.progress import note, step
from microtopics.quality.identity import check_identity
from microtopics.quality.leaks import find_leaks
from microtopics.quality.mocks import Mocks, check_mocks
from microtopics.quality.sheet import Sheet, read_sheet, related_samples
from microtopics.quality.verdicts import (
    CONTAMINATED,
    VERDICTS,
    depth_of_blanks,
    judge,
    like_a_blank,
)
from microtopics.tables.align.taxa import MIN_READS
from microtopics.tables.io.read import ReadOptions, load_table
from microtopics.tables.table import Table

# Every sample is compared with every other, so time and memory grow with the square.
MAX_SAMPLES = 5000

_COLUMNS = (
    *("role", "verdict", "advice", "reasons", "reads", "reads_kept", "contaminant_share"),
    *("leaked_share", "mislabelled", "likely_label", "likely_subject"),
    *("swapped_with", "duplicate_of"),
)


@dataclass(frozen=True, eq=False, repr=False)
class RunCheck:
    """What went wrong in a sequencing run, and its cleaned table.

    Attributes
    ----------
    samples
        By sample id, blanks included: ``verdict`` (pass, warn or fail), ``advice``, ``reasons``,
        ``contaminant_share``, ``mislabelled`` (a probability), ``likely_label`` and more.
    cleaned_table, removed_table
        The samples without the blanks, in the input's units. The two add up to the input. They can
        be given to any other function, and `cleaned` and `removed` have them as DataFrames.
    contaminants
        By feature: what was removed, and the evidence.
    leakage
        A row for each leak: ``source``, ``target``, ``rate`` and ``probability``.
    mocks, mock_taxa
        Each mock well's comparison with its composition, in sum and by taxon; None without one.
    checks
        Each check, whether it was ``run``, and if not what it needs.
    table, sheet, contamination, facts
        The input, what its metadata says, and the details that the report is made from.
    min_reads, blank_reads
        The depth under which a sample is shallow, and that up to which it is like a blank.

    Examples
    --------
    >>> import microtopics as mt
    >>> checked = mt.check_run(mt.example_table("plate"))
    >>> checked.samples.loc["stool_03_1", ["verdict", "advice"]].tolist()
    ['fail', 'repeat']
    """

    samples: pd.DataFrame
    cleaned_table: Table
    removed_table: Table
    contaminants: pd.DataFrame
    leakage: pd.DataFrame
    mocks: pd.DataFrame | None
    mock_taxa: pd.DataFrame | None
    checks: pd.DataFrame
    table: Table
    sheet: Sheet
    contamination: Contamination
    facts: pd.DataFrame
    min_reads: int
    blank_reads: float

    def __repr__(self) -> str:
        return f"<RunCheck: {', '.join(f'{n:,} {verdict}' for verdict, n in self.tally.items())}>"

    @property
    def tally(self) -> dict[str, int]:
        """How many samples have each verdict, without blanks and mocks."""
        verdicts = self.samples["verdict"][self.samples["role"] == "sample"]
        return {verdict: int((verdicts == verdict).sum()) for verdict in VERDICTS}

    def summary(self) -> str:
        """The verdict on the whole run.

        Returns
        -------
        str
            One or two sentences.
        """
        tally, others = self.tally, self.samples[self.samples["role"] != "sample"]
        text = (
            f"Of {counted(sum(tally.values()), 'sample')}, {tally['pass']:,} passed, "
            f"{tally['warn']:,} had a warning and {tally['fail']:,} failed."
        )
        failed = others["role"][others["verdict"] == "fail"].value_counts(sort=False)
        controls = " and ".join(counted(count, str(role)) for role, count in failed.items())
        return f"{text} Of the controls, {controls} failed." if controls else text

    @property
    def cleaned(self) -> pd.DataFrame:
        """Features × samples, as in cleaned.tsv."""
        return _by_feature(self.cleaned_table)

    @property
    def removed(self) -> pd.DataFrame:
        """Features × samples, as in removed.tsv."""
        return _by_feature(self.removed_table)


def _by_feature(table: Table) -> pd.DataFrame:
    features = pd.Index(table.feature_ids, name="feature", dtype=object)
    return pd.DataFrame(table.counts.T.toarray(), features, list(table.sample_ids))


def check_run(
    table: Any,
    *,
    controls: str | None = None,
    batch: str | None = None,
    plate: str | None = None,
    well: str | None = None,
    concentration: str | None = None,
    expect: str | None = None,
    subject: str | None = None,
    mock: str | None = None,
    mock_composition: PathLike | Mapping[str, float] | pd.DataFrame | None = None,
    keep: str | Sequence[str] | None = None,
    drop: str | Sequence[str] | None = None,
    min_reads: int = MIN_READS,
    seed: int = 0,
    **reading: Unpack[ReadOptions],
) -> RunCheck:
    """Find what went wrong in a sequencing run and clean it, as ``microtopics check`` does.

    Every option may be left out. A check that lacks its input is listed as not run.

    Parameters
    ----------
    table
        The path of a table, several paths, or a table in memory. Lineages help but are not needed.
    controls
        ``COL=V1,V2``: the metadata that marks the blanks. Each value is one kind of blank.
    batch
        The column of extraction batches or kit lots. Samples are judged by their batch's blanks.
    plate, well
        The columns of plates, and of positions such as ``A1``.
    concentration
        The column of DNA concentrations, in any unit.
    expect
        The column that says what each sample should be, in your own words.
    subject
        The column that says whose each sample is.
    mock
        ``COL=VALUE``: the metadata that marks the mock communities.
    mock_composition
        What the mocks should hold: a built-in product such as ``"D6300"``, a file with a column of
        taxa and one of amounts, or a dict. By default, the product that they resemble most.
    keep, drop
        Feature ids or names of taxa to keep whole, or remove whole, whatever the evidence.
    min_reads
        Samples with fewer reads are flagged as shallow.
    seed
        Accepted as by every command. Nothing here is random.
    **reading
        The options of `read_table`, such as ``metadata`` and ``taxonomy``.

    Returns
    -------
    RunCheck
        Its ``samples``, ``cleaned``, ``contaminants`` and ``leakage`` are DataFrames.

    Examples
    --------
    >>> import microtopics as mt
    >>> checked = mt.check_run(mt.example_table("plate"), controls="role=blank", expect="site")
    >>> checked.samples.loc["stool_04_2", "reasons"]
    "It is labelled 'stool' but looks like 'saliva'. It seems to be swapped with saliva_04_2."
    """
    run = load_table(table, **reading)
    if len(run) > MAX_SAMPLES:
        raise LimitError(
            f"The table has {len(run):,} samples, and check takes at most {MAX_SAMPLES:,}. "
            "Check one sequencing run at a time, with --where."
        )
    if mock_composition is not None and mock is None:
        raise InputError("--mock-composition needs --mock COL=VALUE, to say which wells hold it.")
    options = {"controls": controls, "batch": batch, "plate": plate, "well": well, "mock": mock}
    options |= {"concentration": concentration, "expect": expect, "subject": subject}
    sheet = read_sheet(run, options)
    step(f"Checking {len(run):,} samples")
    with workers():
        is_mock = sheet.roles == "mock"
        mocks = (
            check_mocks(run.take(is_mock), sheet.mocks[is_mock], mock_composition) if mock else None
        )
        found = find_contaminants(
            run,
            sheet.blanks,
            batches=sheet.batches,
            concentrations=sheet.concentrations,
            keep=[keep] if isinstance(keep, str) else keep or (),
            drop=[drop] if isinstance(drop, str) else drop or (),
        )
        return _after_cleaning(run, sheet, found, mocks, min_reads)


def _with_counts(table: Table, counts: sparse.csr_array) -> Table:
    reads = np.where(np.isnan(table.reads), np.nan, np.rint(counts.sum(axis=1)))
    return replace(table, counts=counts, reads=reads)


def _after_cleaning(
    run: Table, sheet: Sheet, found: Contamination, mocks: Mocks | None, min_reads: int
) -> RunCheck:
    roles, cleaned = sheet.roles, _with_counts(run, run.counts - found.removed)
    # A sample with so little DNA is too noisy to be recognised, and too weak to leak.
    sound = (roles != "blank") & ~(found.shares >= CONTAMINATED[1]).to_numpy()
    identity = check_identity(cleaned, sheet, sound & (roles == "sample"))
    people = identity["likely_subject"] if sheet.subjects is not None else related_samples(run)
    # One mock well resembles another as one person's samples do.
    origins = np.select([roles == "mock", roles == "sample"], ["\t" + sheet.mocks, people], "")
    leaks = find_leaks(run, own=cleaned.counts, is_source=sound, origins=origins, wells=sheet.wells)
    facts = identity.assign(
        role=roles,
        label="" if sheet.types is None else sheet.types,
        subject="" if sheet.subjects is None else sheet.subjects,
        empty=np.diff(run.counts.indptr) == 0,
        reads=run.reads,
        reads_kept=np.where(roles == "blank", np.nan, cleaned.reads),
        false_blank=found.false_blanks,
        contaminant_share=found.shares,
        like_a_blank=like_a_blank(found.shares, found.used),
        contaminants=leading_contaminants(run, found.removed, amounts=False),
        leaked_share=leaks.groupby("target")["rate"]
        .sum()
        .reindex(run.index, fill_value=0)
        .clip(upper=1),
        mislabelled=identity[["wrong_type", "wrong_subject"]].max(axis=1).round(4),
    )
    facts = facts.assign(composition=np.nan) if mocks is None else facts.join(mocks.samples)
    blank_reads = depth_of_blanks(run.reads, found.used, roles == "sample")
    samples = facts.join(judge(facts, leaks, min_reads, blank_reads))[list(_COLUMNS)]
    checks = _checks(run, sheet, found, facts, mocks)
    for check, needs in checks["needs"][~checks["run"]].items():
        note(f"Not run: {check}. It needs {needs}.")
    return RunCheck(
        samples=samples,
        cleaned_table=cleaned.take(roles != "blank"),
        removed_table=_with_counts(run, found.removed).take(roles != "blank"),
        contaminants=found.features,
        leakage=leaks,
        mocks=mocks and mocks.samples,
        mock_taxa=mocks and mocks.taxa,
        checks=checks,
        table=run,
        sheet=sheet,
        contamination=found,
        facts=facts,
        min_reads=min_reads,
        blank_reads=blank_reads,
    )


def _checks(
    run: Table, sheet: Sheet, found: Contamination, facts: pd.DataFrame, mocks: Mocks | None
) -> pd.DataFrame:
    rows = {
        "contaminants": (
            found.judged,
            "usable blanks (--controls) or DNA concentrations (--concentration)",
        ),
        "sample types": (
            facts["wrong_type"].notna().any(),
            "--expect, with labels that several samples share or the atlas knows",
        ),
        "subjects": (
            facts["wrong_subject"].notna().any(),
            "--subject, with repeated samples of two subjects or more",
        ),
        "duplicates": ((facts["role"] == "sample").sum() >= 6, "six samples or more"),
        "leaks": (len(run) > 1, "two samples or more"),
        "plate maps": (sheet.wells is not None, "--well"),
        "mocks": (mocks is not None, "--mock, and a composition that is built in or given"),
        "depth": (not np.isnan(run.reads).all(), "read counts, and the table has relative amounts"),
    }
    checks = pd.DataFrame(list(rows.values()), pd.Index(rows, name="check"), ["run", "needs"])
    return checks.assign(needs=checks["needs"].mask(checks["run"], ""))
