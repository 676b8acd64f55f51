"""The abundance table that every analysis takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from microtopics.core.errors import InputError, counted
from microtopics.tables.features import ID_MARK, Features, add_columns, disjoint, split_labels
from microtopics.tables.frames import contents_of
from microtopics.tables.ids import SERIAL, refuse_repeats
from microtopics.tables.units import check_amounts, read_counts, refuse_transformed
from microtopics.taxonomy.lineage import UNASSIGNED, Lineage, parse_lineage
from microtopics.taxonomy.names import RANKS

_PREVIEW = 5


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Samples × features, sparse, with ids as text.

    Attributes
    ----------
    counts
        Amounts in the file's own units, as float64 with no stored zeros.
    sample_ids, feature_ids
        Unique, in input order.
    lineages
        One for each feature; empty where there is none.
    reads
        Each sample's read count, or NaN where its amounts are relative.
    metadata
        Text, one row for each sample, indexed by ``sample_id``. A missing value is ``""``.
    named
        False for a plain array, whose features can only be matched by position.

    Examples
    --------
    >>> import pandas as pd
    >>> import microtopics as mt
    >>> counts = pd.DataFrame({"Blautia": [700, 50], "Dorea": [300, 950]}, index=["a", "b"])
    >>> table = mt.convert_table(counts, rank="feature")
    >>> table.shape, table.lineages[0].family
    ((2, 2), 'Lachnospiraceae')
    """

    counts: sparse.csr_array
    sample_ids: tuple[str, ...]
    feature_ids: tuple[str, ...]
    lineages: tuple[Lineage, ...]
    reads: np.ndarray
    metadata: pd.DataFrame
    named: bool = True

    def __len__(self) -> int:
        return len(self.sample_ids)

    def __getitem__(self, rows: Any) -> "Table":
        # scikit-learn's cross-validation selects samples with table[rows, ...].
        if isinstance(rows, tuple) and rows[1:] in ((Ellipsis,), (slice(None),)):
            rows = rows[0]
        return self.take(rows)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.counts.toarray(), dtype)

    def __repr__(self) -> str:
        return f"<Table: {self.summary()}>"

    def _repr_html_(self) -> str:
        corner = self.take(slice(_PREVIEW))
        top = np.argsort(-corner.counts.sum(axis=0), kind="stable")[:_PREVIEW]
        names = [self.lineages[at].name or self.feature_ids[at] for at in top]
        preview = pd.DataFrame(corner.counts[:, top].toarray(), corner.index, names)
        return f"<p>Table: {escape(self.summary())}</p>{preview.to_html(float_format='%g')}"

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of samples and of features."""
        return len(self.sample_ids), len(self.feature_ids)

    @property
    def index(self) -> pd.Index:
        """The index of every per-sample result."""
        return sample_index(self.sample_ids)

    @property
    def has_lineages(self) -> bool:
        """Whether any feature is a taxon."""
        return any(map(any, self.lineages))

    @property
    def labels(self) -> list[str]:
        """A name for each feature that tells its lineage too.

        It is the id if that is enough, and otherwise ``d__Bacteria;…;g__Blautia;id__OTU7``.
        """
        return [
            one if lineage in (UNASSIGNED, parse_lineage(one)) else lineage.label + ID_MARK + one
            for one, lineage in zip(self.feature_ids, self.lineages, strict=True)
        ]

    def summary(self) -> str:
        """Describe the table's size and kind in one line.

        Returns
        -------
        str

        Examples
        --------
        >>> import pandas as pd
        >>> import microtopics as mt
        >>> counts = pd.DataFrame({"Blautia": [700, 50], "Dorea": [300, 950]}, index=["a", "b"])
        >>> table = mt.convert_table(counts, rank="feature")
        >>> table.summary()
        '2 samples × 2 features, median 1,000 reads, with lineages'
        """
        known = self.reads[~np.isnan(self.reads)]
        return ", ".join(
            [
                " × ".join(map(counted, self.shape, ("sample", "feature"))),
                f"median {np.median(known):,.0f} reads" if len(known) else "relative amounts",
                "with lineages" if self.has_lineages else "no lineages",
            ]
        )

    def to_pandas(self) -> pd.DataFrame:
        """Return the amounts as a dense frame, which is accepted wherever a table is.

        Returns
        -------
        pandas.DataFrame
            Samples × features, with `labels` as the column names.

        Examples
        --------
        >>> import pandas as pd
        >>> import microtopics as mt
        >>> counts = pd.DataFrame({"Blautia": [700, 50], "Dorea": [300, 950]}, index=["a", "b"])
        >>> table = mt.convert_table(counts, rank="feature")
        >>> table.to_pandas()["Blautia"].tolist()
        [700.0, 50.0]
        """
        return pd.DataFrame(self.counts.toarray(), self.index, self.labels)

    def take(self, rows: Any) -> "Table":
        """Select samples.

        Parameters
        ----------
        rows
            Positions, a slice, or a boolean mask with one value for each sample.

        Returns
        -------
        Table
            Those samples, with all the features.

        Examples
        --------
        >>> import pandas as pd
        >>> import microtopics as mt
        >>> counts = pd.DataFrame({"Blautia": [700, 50], "Dorea": [300, 950]}, index=["a", "b"])
        >>> table = mt.convert_table(counts, rank="feature")
        >>> table.take([1]).sample_ids
        ('b',)
        """
        rows = np.atleast_1d(np.arange(len(self))[rows])
        return replace(
            self,
            counts=self.counts[rows],
            sample_ids=tuple(self.sample_ids[row] for row in rows),
            reads=self.reads[rows],
            metadata=self.metadata.iloc[rows],
        )

    def at_rank(self, rank: str) -> "Table":
        """Add up the features that share a lineage down to a rank.

        Parameters
        ----------
        rank
            From ``"domain"`` to ``"species"``. ``"feature"`` changes nothing.

        Returns
        -------
        Table
            One feature for each lineage. A table with no lineages is returned as it is.

        Examples
        --------
        >>> import pandas as pd
        >>> import microtopics as mt
        >>> counts = pd.DataFrame({"Blautia": [700, 50], "Dorea": [300, 950]}, index=["a", "b"])
        >>> table = mt.convert_table(counts, rank="feature")
        >>> table.at_rank("phylum").feature_ids
        ('d__Bacteria;p__Bacillota',)
        """
        rank = parse_rank(rank)
        if rank == "feature" or not self.has_lineages:
            return self
        cuts = {lineage: lineage.cut(rank) for lineage in dict.fromkeys(self.lineages)}
        places = {cut: place for place, cut in enumerate(dict.fromkeys(cuts.values()))}
        targets = np.array([places[cuts[lineage]] for lineage in self.lineages])
        return replace(
            self,
            counts=add_columns(self.counts, targets, len(places)),
            feature_ids=tuple(lineage.label for lineage in places),
            lineages=tuple(places),
        )


def parse_rank(word: str) -> str:
    """One of `RANKS` or ``"feature"``, from what a user typed."""
    rank = word.strip().lower()
    synonyms = {"kingdom": "domain"} | dict.fromkeys(("otu", "asv", "ko", "none"), "feature")
    rank = synonyms.get(rank, rank)
    if rank not in (*RANKS, "feature"):
        raise InputError(f"{word!r} is not a rank. Choose from {', '.join(RANKS)} and feature.")
    return rank


def sample_index(ids: Sequence[str]) -> pd.Index:
    """Sample ids as the index of a frame."""
    return pd.Index(ids, name="sample_id", dtype=object)


def make_table(
    name: str,
    counts: Any,
    samples: Sequence[str],
    labels: Sequence[str],
    *,
    lineages: Sequence[Lineage] | None = None,
    paths: Sequence[str] | None = None,
    metadata: Mapping[str, Sequence[str]] | None = None,
) -> Table:
    """Check what a reader found in the file `name`, and count each read once.

    Parameters
    ----------
    counts
        Samples × features; it is not copied.
    labels
        Feature ids, which are read as lineages unless `lineages` is given.
    paths
        The lineages as the file writes them, if the labels are not.
    """
    counts = sparse.csr_array(counts, dtype=np.float64)
    if not len(samples):
        raise InputError(f"{name} has no samples.")
    refuse_repeats(name, "sample ids", samples)
    check_amounts(name, counts, samples, labels)
    counts.sum_duplicates()
    counts.eliminate_zeros()
    if lineages is None:
        labels, lineages = split_labels(labels)
    features = disjoint(name, Features(counts, labels, lineages), paths)
    return Table(
        counts=features.counts,
        sample_ids=tuple(samples),
        feature_ids=tuple(features.ids),
        lineages=tuple(features.lineages),
        reads=read_counts(features.counts),
        metadata=pd.DataFrame(metadata or {}, sample_index(samples), dtype=object),
    )


def concat(tables: Sequence[Table]) -> Table:
    """Stack tables of different samples over the union of their features.

    If an id has different lineages in two tables, they were numbered separately. Ids such as
    ``OTU1`` then stay apart, as ``1:OTU1`` and ``2:OTU1``.
    """
    if len(tables) == 1:
        return tables[0]
    pairs = {pair for one in tables for pair in zip(one.feature_ids, one.lineages, strict=True)}
    last = dict(pairs)
    apart = {one for one, lineage in pairs if lineage != last[one]}
    if apart:
        apart |= {one for one in last if one.isdigit() or SERIAL.fullmatch(one)}
    places: dict[tuple[str, Lineage], int] = {}
    indices = []
    for number, table in enumerate(tables, 1):
        ids = (f"{number}:{one}" if one in apart else one for one in table.feature_ids)
        keys = zip(ids, table.lineages, strict=True)
        targets = np.array([places.setdefault(key, len(places)) for key in keys], np.int32)
        indices.append(targets[table.counts.indices])
    blocks = [
        sparse.csr_array((one.counts.data, columns, one.counts.indptr), (len(one), len(places)))
        for one, columns in zip(tables, indices, strict=True)
    ]
    counts = sparse.vstack(blocks, format="csr")
    counts.sort_indices()
    return Table(
        counts=counts,
        sample_ids=tuple(sample for table in tables for sample in table.sample_ids),
        feature_ids=tuple(one for one, _ in places),
        lineages=tuple(lineage for _, lineage in places),
        reads=np.concatenate([table.reads for table in tables]),
        metadata=pd.concat([table.metadata for table in tables]).fillna(""),
    )


def as_table(data: Any, *, screen: bool = True) -> Table:
    """Accept a Table, DataFrame, array, sparse matrix, ``biom.Table`` or AnnData.

    Samples are rows, except in a ``biom.Table``. The input is left unchanged. If `screen`, a
    frame's columns that describe the samples become metadata, and transformed amounts are refused.
    """
    if isinstance(data, Table):
        return data
    found = contents_of(data, screen=screen)
    table = make_table(
        found.name,
        found.counts,
        found.samples,
        found.features,
        lineages=found.lineages,
        metadata=found.metadata,
    )
    if screen and table.has_lineages:
        refuse_transformed("The table", table.counts)
    return replace(table, named=found.named)
