"""Placing new samples on an atlas, or on a cohort's topics."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from microtopics.atlas.attribution import attribution
from microtopics.atlas.controls import Controls, trace_controls
from microtopics.atlas.model import AtlasModel, locate
from microtopics.atlas.nearest import Nearest
from microtopics.atlas.nesting import Nesting
from microtopics.atlas.resolution import coarse_samples, discounted, match_for_placing
from microtopics.atlas.source_tables import source_intervals, source_taxa
from microtopics.atlas.sources.estimates import SourceEstimates
from microtopics.core.errors import counted
from microtopics.core.executor import workers
from microtopics.core.progress import step
from microtopics.tables.align.taxa import MIN_READS, Matched
from microtopics.tables.columns import meets
from microtopics.tables.table import Table, as_table
from microtopics.topics.intervals import share_intervals
from microtopics.topics.topics import Topics, topics_of

Model = TypeVar("Model", bound=AtlasModel | Topics)

# Above this many non-zero cells, attribution.tsv would take longer to write than all else.
MAX_CELLS_ATTRIBUTED = 100_000


@dataclass(frozen=True, eq=False, repr=False)
class Placement(Generic[Model]):
    """New samples as a model explains them. What the model cannot give is None.

    Frames are indexed by sample id, in input order, with empty values for unusable samples.

    Attributes
    ----------
    model, table, matched
        The atlas or topics, the table as it was read, and the table in the model's taxa.
    samples
        Status and fit. On an atlas also environment, group and host with their confidences,
        novelty, typicality, x and y.
    topics
        Samples × topics: shares of reads. Nested topics add up to the `sources` without
        ``unknown``.
    estimates
        All that the atlas's models of sources give; see `environments`, `sources` and `mixtures`.
    nearest
        Each sample's five nearest samples, as rows of the atlas's `samples`.
    controls
        What the run's own blanks explain, if they were named.
    chains
        The mean and standard deviation of the topic shares over Gibbs chains, if asked for.
    subject, time, show
        The metadata columns that the user named for the report.
    always_attribute
        Whether `files` includes the `attribution` however large the table is.

    Examples
    --------
    >>> import microtopics as mt
    >>> placed = mt.place_samples(mt.example_table("samples"))
    >>> placed.sources.iloc[0].idxmax()
    'human gut'
    """

    model: Model
    table: Table
    matched: Matched
    samples: pd.DataFrame
    topics: pd.DataFrame
    estimates: SourceEstimates | None = None
    nearest: Nearest | None = None
    controls: Controls | None = None
    chains: tuple[pd.DataFrame, pd.DataFrame] | None = None
    subject: str | None = None
    time: str | None = None
    show: tuple[str, ...] = ()
    always_attribute: bool = False

    def __repr__(self) -> str:
        return f"<Placement of {len(self.samples):,} samples>"

    @property
    def environments(self) -> pd.DataFrame | None:
        """Samples × environments: the probability that the sample is from each."""
        return None if self.estimates is None else self.estimates.environments

    @property
    def sources(self) -> pd.DataFrame | None:
        """Samples × environments, and ``unknown``: the share of the sample's reads from each."""
        return None if self.estimates is None else self.estimates.sources

    @property
    def mixtures(self) -> pd.DataFrame | None:
        """The samples that look mixed or contaminated, and why."""
        return None if self.estimates is None else self.estimates.mixtures

    @property
    def source_intervals(self) -> tuple[pd.DataFrame, pd.DataFrame] | None:
        """The low and high ends of the intervals of `sources`."""
        if (found := self.estimates) is None or found.low is None or found.high is None:
            return None
        return found.low, found.high

    @property
    def nesting(self) -> Nesting | None:
        """The sources joined to their topics, if the atlas's topics are nested."""
        topics = topics_of(self.model)
        return Nesting(topics, self.estimates) if self.estimates and topics.environments else None

    @property
    def bulky(self) -> bool:
        """Whether the table is so large that `files` leaves the `attribution` out."""
        return self.table.counts.nnz > MAX_CELLS_ATTRIBUTED and not self.always_attribute

    def attribution(self) -> pd.DataFrame:
        """Split each sample's amount of each feature among the topics.

        Returns
        -------
        pandas.DataFrame
            ``feature``, ``topic`` and ``amount`` by sample id. The amounts add up to the table.

        Examples
        --------
        >>> import microtopics as mt
        >>> mt.place_samples(mt.example_table("samples")).attribution().columns.tolist()
        ['feature', 'topic', 'amount']
        """
        topics, shares = topics_of(self.model), self.topics.to_numpy()
        return attribution(topics, self.table, self.matched, shares, self.nesting)

    def source_taxa(self) -> pd.DataFrame | None:
        """List the taxa behind each source, for the whole table and then for each sample.

        Returns
        -------
        pandas.DataFrame or None
            ``source``, ``taxon``, its ``share`` of the sample's reads and its ``share_of_source``,
            by sample id. The first rows, ``(all samples)``, are means over the placed samples.

        Examples
        --------
        >>> import microtopics as mt
        >>> mt.place_samples(mt.example_table("samples")).source_taxa().index[0]
        '(all samples)'
        """
        if self.estimates is None or not self.matched.usable.any():
            return None
        taxa = topics_of(self.model).taxa.names
        return source_taxa(self.estimates.sources, self.estimates.parts, taxa)

    def topic_intervals(self, first: int | None = None) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Estimate intervals for the topic shares.

        Those of flat topics are 95% intervals that reflect the number of reads alone. A nested
        topic's is that interval within its source, times the interval of the source.

        Parameters
        ----------
        first
            Only for this many samples, since a thousand take about a second.

        Returns
        -------
        low, high : pandas.DataFrame
            Samples × topics; empty where a sample was not placed or its amounts are relative.

        Examples
        --------
        >>> import microtopics as mt
        >>> low, high = mt.place_samples(mt.example_table("samples")).topic_intervals(first=2)
        >>> bool((low <= high).all(axis=None))
        True
        """
        matched, shares = self.matched.take(slice(first)), self.topics.iloc[:first]
        if self.nesting is None:
            return share_intervals(topics_of(self.model), matched, shares)
        ends = self.nesting.intervals(
            matched, lambda topics, part: share_intervals(topics, part, topics.shares(part.counts))
        )
        low, high = (pd.DataFrame(end, shares.index, shares.columns) for end in ends)
        uncounted = matched.samples["reads"].isna()
        low.loc[uncounted] = high.loc[uncounted] = np.nan
        return low, high

    def neighbours(self) -> pd.DataFrame | None:
        """List each sample's five nearest atlas samples.

        Returns
        -------
        pandas.DataFrame or None
            A row for each sample and neighbour, closest first. None if the model is no atlas.

        Examples
        --------
        >>> import microtopics as mt
        >>> mt.place_samples(mt.example_table("samples")).neighbours()["environment"].iloc[0]
        'human gut'
        """
        if self.nearest is None or not isinstance(self.model, AtlasModel):
            return None
        sample, rank = np.nonzero(self.nearest.rows >= 0)
        found = self.model.samples.iloc[self.nearest.rows[sample, rank]]
        found = found.reset_index(names="atlas_sample").set_axis(self.samples.index[sample])
        found = found.assign(distance=self.nearest.distances[sample, rank].round(3))
        return found[["atlas_sample", "environment", "study", "distance", *self.model.details]]

    def files(self) -> dict[str, pd.DataFrame]:
        """Gather the tables that the command writes.

        Returns
        -------
        dict of pandas.DataFrame
            The tables by file name.

        Examples
        --------
        >>> import microtopics as mt
        >>> "sources.tsv" in mt.place_samples(mt.example_table("samples")).files()
        True
        """
        tables = {
            "samples.tsv": self.samples,
            "topics.tsv": self.topics,
            "topic_names.tsv": self.model.legend(),
            "environments.tsv": self.environments,
            "sources.tsv": self.sources,
            "source_taxa.tsv": self.source_taxa(),
            "mixtures.tsv": self.mixtures,
            "nearest.tsv": self.neighbours(),
            "mapping.tsv": self.matched.mapping,
            "attribution.tsv": self.attribution()
            if self.matched.usable.any() and not self.bulky
            else None,
        }
        if self.source_intervals is not None:
            tables["source_intervals.tsv"] = source_intervals(self.sources, *self.source_intervals)
        if not self.matched.usable.any():
            tables = {"samples.tsv": self.samples}
        if self.controls is not None:
            tables["controls.tsv"] = self.controls.samples
            tables["control_taxa.tsv"] = self.controls.taxa
        if self.chains is not None:
            tables["topics_gibbs_mean.tsv"], tables["topics_gibbs_sd.tsv"] = self.chains
        return {name: table for name, table in tables.items() if table is not None}


def place(
    model: Model,
    table: Any,
    *,
    controls: str | None = None,
    chains: int = 0,
    min_reads: int = MIN_READS,
    seed: int = 0,
) -> Placement[Model]:
    """Explain each sample by an atlas or a cohort's topics; `place_samples` has the options."""
    table, topics = as_table(table), topics_of(model)
    with workers():
        traced = None if controls is None else trace_controls(table, meets(table, controls))
        step(f"Placing {counted(len(table), 'sample')}")
        matched = match_for_placing(topics, table, min_reads, optional=traced is not None)
        coarse = coarse_samples(table, matched, topics)
        if isinstance(model, AtlasModel):
            placed = replace(_on_atlas(model, table, matched, coarse), controls=traced)
        else:
            samples, shares = topics.explain(matched)
            placed = Placement(model, table, matched, samples, shares, controls=traced)
        placed.samples.loc[coarse, "status"] = "coarse"
        if traced is not None:
            placed = replace(placed, samples=placed.samples.join(traced.shares))
        if chains:
            placed = replace(placed, chains=_gibbs_shares(placed, chains, seed))
    return placed


def _on_atlas(atlas: AtlasModel, table: Table, matched: Matched, coarse: np.ndarray) -> Placement:
    topics, estimates = atlas.topics, discounted(atlas.readouts.apply(matched), coarse)
    nested = Nesting(topics, estimates).shares() if topics.environments else None
    samples, shares = topics.explain(matched, nested)
    if atlas.labelled:
        samples = samples.join(estimates.samples)
    else:
        novelty = estimates.samples["novelty"]
        samples = samples.assign(environment="", confidence=np.nan, novelty=novelty)
    places, points = locate(atlas, matched.counts, shares.to_numpy())
    return Placement(
        model=atlas,
        table=table,
        matched=matched,
        samples=samples.assign(x=places[:, 0], y=places[:, 1]),
        topics=shares,
        estimates=estimates if atlas.labelled else None,
        nearest=atlas.neighbours.nearest(points),
    )


def _gibbs_shares(placed: Placement, chains: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    # Imported here since the sampler's kernels take a moment to load.
    from microtopics.topics.methods.gibbs.chains import sample_chains

    sampler = partial(sample_chains, chains=chains, seed=seed)
    if placed.nesting is None:
        return sampler(topics_of(placed.model), placed.matched)
    found = placed.nesting.chains(placed.matched, sampler)
    mean, sd = (pd.DataFrame(one, placed.topics.index, placed.topics.columns) for one in found)
    return mean, sd
