"""Finding a model's column for each feature of a table."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from microtopics.core import progress
from microtopics.core.errors import listing
from microtopics.tables.table import Table
from microtopics.taxonomy.lineage import Lineage
from microtopics.taxonomy.names import DOMAIN, spellings
from microtopics.taxonomy.reconcile import reconcile, taxon_key, with_ncbi_names

UNMATCHED = -1
OFF_TARGET = ("chloroplast", "mitochondrion", "host")
# A sample gets a warning if less than this share of its on-target reads is matched.
_POORLY_MATCHED = 0.5


@dataclass(frozen=True, eq=False)
class Matched:
    """A table in a model's columns.

    Attributes
    ----------
    counts
        Samples × the model's taxa, in the table's units.
    samples
        ``status`` and ``reads``, and as shares of all of a sample's reads ``matched``,
        ``matched_genus`` and ``set_aside`` (organelles and hosts), by sample id.
    mapping
        For each of the table's features, its ``lineage`` as read, the model's ``taxon`` that got
        its reads, and ``how``.
    """

    counts: sparse.csr_array
    samples: pd.DataFrame
    mapping: pd.DataFrame

    @property
    def usable(self) -> np.ndarray:
        """Mask of the samples that get results: ``ok`` or ``shallow``."""
        return self.samples["status"].isin(["ok", "shallow"]).to_numpy()

    @property
    def trainable(self) -> np.ndarray:
        """Mask of the samples that are deep enough to learn from."""
        return (self.samples["status"] == "ok").to_numpy()

    def take(self, rows: slice) -> "Matched":
        """Some consecutive samples."""
        return replace(self, counts=self.counts[rows], samples=self.samples.iloc[rows])


class NameIndex:
    """Columns by their lineage. Where several are one taxon, the first given is preferred."""

    def __init__(self, columns: Iterable[tuple[int, Lineage]]) -> None:
        self._exact: dict[Lineage, int] = {}
        self._accepted: dict[tuple[str, ...], list[_Column]] = defaultdict(list)
        for column, lineage in columns:
            self._exact.setdefault(lineage, column)
            accepted = reconcile(lineage)
            self._accepted[taxon_key(accepted)].append(
                _Column(column, lineage.name, accepted.domain)
            )
        self._names = {lineage.name for lineage in self._exact}

    def find(self, lineage: Lineage) -> tuple[int, str]:
        """The column for a lineage, or `UNMATCHED`, and how it was found."""
        if lineage in self._exact:
            return self._exact[lineage], "same name"
        accepted = reconcile(with_ncbi_names(lineage, self._names))
        if columns := self._columns(accepted):
            best = max(columns, key=lambda column: _name_similarity(column.name, lineage.name))
            return best.position, "same name" if best.name == lineage.name else "synonym"
        # A shared domain is not a match: the ancestor must be a phylum or lower.
        for ancestor in accepted.ancestry()[1:]:
            if ancestor.depth > DOMAIN and (columns := self._columns(ancestor)):
                return max(columns, key=lambda one: one.name in lineage).position, "ancestor"
        return UNMATCHED, "not in the model"

    def _columns(self, accepted: Lineage) -> list["_Column"]:
        domain = accepted.domain
        columns = self._accepted.get(taxon_key(accepted), [])
        return [one for one in columns if not domain or one.domain in ("", domain)]


class _Column(NamedTuple):
    position: int
    name: str
    domain: str


def _name_similarity(ours: str, theirs: str) -> int:
    """The length of the most exact spelling that two names share."""
    return max(map(len, set(spellings(ours)) & set(spellings(theirs))), default=0)


def distinct(lineages: Sequence[Lineage]) -> tuple[list[Lineage], np.ndarray]:
    """The different lineages in order of appearance, and each feature's place among them."""
    places: dict[Lineage, int] = {}
    codes = [places.setdefault(lineage, len(places)) for lineage in lineages]
    return list(places), np.array(codes, dtype=np.intp)


def summarize_samples(
    table: Table, how: np.ndarray, masks: dict[str, np.ndarray], min_reads: int
) -> pd.DataFrame:
    """Compute each sample's status and matched shares, and report the samples with problems.

    `masks` marks the features that are ``matched``, matched at a ``genus``, and ``informative``:
    in a column that says more than the domain.
    """
    total = table.counts.sum(axis=1)
    masks = masks | {kind: how == kind for kind in OFF_TARGET}
    with np.errstate(invalid="ignore"):
        # Sums in another order may differ in the last digit.
        share = {
            name: np.minimum(table.counts @ mask.astype(float) / total, 1.0).round(12)
            for name, mask in masks.items()
        }
    aside = sum(share[kind] for kind in OFF_TARGET)
    faults = {
        "no reads": total == 0,
        "only host and organelle reads": aside > 1 - 1e-9,
        "no taxon that the model knows": share["informative"] == 0,
        "shallow": np.round(table.reads * share["matched"]) < min_reads,
    }
    samples = pd.DataFrame(
        {
            "status": np.select(list(faults.values()), list(faults), "ok"),
            "reads": table.reads,
            "matched": share["matched"],
            "matched_genus": share["genus"],
            "set_aside": aside,
        },
        table.index,
    )
    _report(samples, {kind: share[kind] for kind in OFF_TARGET}, min_reads)
    return samples


def _report(samples: pd.DataFrame, off_target: dict[str, np.ndarray], min_reads: int) -> None:
    means = {kind: np.nanmean(shares) for kind, shares in off_target.items() if (shares > 0).any()}
    if means:
        parts = ", ".join(f"{100 * mean:.2g}% {kind}" for kind, mean in means.items())
        most = samples["set_aside"]
        progress.note(
            f"Set aside, in the mean sample: {parts}. "
            f"The most is {most.max():.1%} of the reads, in {most.idxmax()!r}."
        )
    for status, ids in samples.groupby("status").groups.items():
        which = f"{len(ids):,} of {len(samples):,} samples"
        if status == "shallow":
            progress.note(f"{which} have under {min_reads:,} usable reads: {listing(ids)}.")
        elif status != "ok":
            progress.warn(f"No results for {which}, which have {status}: {listing(ids)}.")
    usable = samples[samples["status"].isin(["ok", "shallow"])]
    poor = usable.index[usable["matched"] < _POORLY_MATCHED * (1 - usable["set_aside"])]
    if len(poor):
        progress.warn(
            f"In {len(poor):,} of {len(samples):,} samples, most reads are unassigned or from taxa "
            f"that the model lacks, and the results describe only the rest: {listing(poor)}."
        )
