"""Learning an atlas from a table and its metadata."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

import numpy as np
import pandas as pd
from scipy import sparse

from microtopics.atlas import relations
from microtopics.atlas.corpus import TrainingSet, training_subset
from microtopics.atlas.embedding import Embedding
from microtopics.atlas.map import Map
from microtopics.atlas.model import AtlasModel, features, pack_shares, topic_features
from microtopics.atlas.nested_fit import fit_nested
from microtopics.atlas.nesting import Nesting
from microtopics.atlas.options import BuildOptions, as_list
from microtopics.atlas.search.themes import Themes
from microtopics.atlas.source_tables import source_intervals, source_taxa
from microtopics.atlas.sources.estimates import Traced
from microtopics.atlas.sources.labels import check_labels
from microtopics.atlas.sources.model import SourceModel
from microtopics.atlas.sources.pairing import trace_pairs
from microtopics.atlas.sources.priors import Sketches, sketches_of
from microtopics.atlas.sources.roles import Roles
from microtopics.atlas.sources.training import TrackerName
from microtopics.core.errors import InputError
from microtopics.core.executor import workers
from microtopics.core.progress import note, step, warn
from microtopics.tables.align.taxa import Matched, Taxa
from microtopics.tables.table import Table, as_table, parse_rank
from microtopics.topics.fitting import training_rows
from microtopics.topics.settings import Settings
from microtopics.topics.topics import Topics

# Beyond this many samples, their amounts would make the file slow to open.
MAX_WITH_COUNTS = 100_000

# Unless a number is asked for, samples × topics are kept near this, to bound the memory.
_USUAL_SHARES = 40_000_000
_MAX_FLAT_TOPICS = 200
_SLAB = 20_000

Model = TypeVar("Model", bound=AtlasModel)


@dataclass(frozen=True, eq=False)
class Build(Generic[Model]):
    """A new atlas, and what its building showed.

    Attributes
    ----------
    atlas, matched
        The atlas, and the table in its taxa.
    samples, topics
        Every input sample's status, fit and place, and its topic shares.
    curve
        Held-out perplexity by number of topics, if there were several to choose from.
    paired
        With ``pair``: the sources of each sample that has no label, among its own.
    """

    atlas: Model
    matched: Matched
    samples: pd.DataFrame
    topics: pd.DataFrame
    curve: pd.DataFrame | None
    paired: Traced | None

    @property
    def sources(self) -> pd.DataFrame | None:
        """With ``pair``: samples that have no label × labels, and ``unknown``."""
        return None if self.paired is None else self.paired.sources.dropna(how="all")

    def files(self) -> dict[str, pd.DataFrame]:
        """The result tables, by file name."""
        atlas, topics = self.atlas, self.atlas.topics
        tables = {
            "samples.tsv": self.samples,
            "topics.tsv": self.topics,
            "taxa.tsv": topics.taxa_table(),
            "topic_names.tsv": atlas.legend(),
            "mapping.tsv": self.matched.mapping,
            **{f"divergence_{by}.tsv": atlas.divergence(by) for by in atlas.divergences},
        }
        if topics.words:
            words = pd.Index(topics.words, name="word")
            tables["words.tsv"] = pd.DataFrame(topics.psi.T, words, list(topics.ids))
        if atlas.labelled:
            tables["source_checks.tsv"] = atlas.readouts.checks
        if topics.words and atlas.labelled:
            tables["environment_topics.tsv"] = relations.environment_topics(atlas)
        if self.curve is not None:
            tables["perplexity.tsv"] = self.curve
        if (paired := self.paired) is not None:
            tables |= {
                "sources.tsv": self.sources,
                "source_intervals.tsv": source_intervals(paired.sources, paired.low, paired.high),
                "source_taxa.tsv": source_taxa(paired.sources, paired.parts, topics.taxa.names),
                "mixtures.tsv": paired.mixtures,
            }
        return tables


def build(cls: type[Model], table: Any, options: BuildOptions) -> Build[Model]:
    """Learn the models of sources, topics, words and a map, as an atlas of class `cls`."""
    table, seed = as_table(table), options.seed
    about, details = options.roles_of_samples(table), options.details(table)
    with workers():
        step("Matching the taxa")
        drawn = training_subset(table.counts, about, seed)
        taxa = _taxa(table if drawn.all() else table.take(drawn), options.rank)
        matched = taxa.match(table, min_reads=options.min_reads)
        usable = matched.usable
        if options.label is not None:
            _check_labels(about["environment"][usable], options.label)
        ks = _candidates(options.n_topics, int(usable.sum()), about["environment"].nunique())
        training = TrainingSet.of(matched.counts, about, _topic_rows(matched, about, drawn, ks[-1]))
        if options.text and not training.vocabulary:
            warn("The atlas has no words: all in the text are too rare, too common or not words.")
        paired = None
        if options.pair is not None:
            step("Tracing each sample to its own sources")
            paired = trace_pairs(matched, taxa, *about[["environment", "pair"]].to_numpy().T)
        labels = set(about["environment"][drawn & usable])
        sketches = _sketches(taxa, labels) if options.prior_knowledge else None
        readouts = _fit_readouts(matched, taxa, sketches, about, drawn, options)

        curve = training.curve(ks, seed) if len(ks) > 1 else None
        k = ks[0] if curve is None else enough_topics(curve["perplexity"])
        settings = Settings(n_topics=k, effort=options.effort, seed=seed)
        embedding = points = nested = None
        if options.label is None or options.flat:
            step(f"Fitting {k} topics to {len(training.rows):,} samples")
            topics = training.fit(taxa, settings, sketches)
        else:
            total, most = None if options.n_topics is None else k, _most_topics(len(table))
            topics = fit_nested(training, taxa, readouts.labels, total, most, settings, sketches)
            step("Explaining the atlas's own samples")
            nested = _nested_shares(topics, readouts, matched)
            learned = matched.counts[training.rows]
            embedding = Embedding.fit(learned, taxa, training.weights, seed=seed)
            points = embedding(matched.counts)
        samples, shares = topics.explain(matched, nested)

        step("Drawing the map")
        values = shares.to_numpy(np.float32)
        vectors = features(topics, values, points)
        pure = topic_features(topics, embedding)
        chart = Map.fit(vectors[training.rows], pure, training.weights, seed=seed)
        x, y = chart(vectors).T
        places = about[["study", "environment"]].assign(x=x, y=y)
        atlas = cls(
            topics=topics,
            samples=places.join(details)[usable],
            packed_shares=pack_shares(topics, values[usable]),
            embedding=embedding,
            packed_points=None if points is None else points[usable],
            searched=("environment", *details),
            map=chart,
            divergences=relations.divergences(topics),
            themes=Themes.fit(vectors[training.rows], training.words, training.weights, seed=seed),
            readouts=readouts,
            counts=_counts_to_keep(matched) if options.keep_counts else None,
            training=_record(options, sketches),
        )
    return Build(atlas, matched, samples.join(places), shares, curve, paired)


def _nested_shares(topics: Topics, readouts: SourceModel, matched: Matched) -> np.ndarray:
    """Samples × topics, a slab at a time: the taxa behind all sources would outweigh the table."""
    shares = np.empty((len(matched.samples), len(topics)))
    for start in range(0, len(shares), _SLAB):
        rows = slice(start, start + _SLAB)
        shares[rows] = Nesting(topics, readouts.apply(matched.take(rows))).shares()
    return shares


def enough_topics(perplexity: pd.Series) -> int:
    """The fewest topics that bring nine tenths of the fall in log perplexity over the range."""
    loss = np.log(perplexity) - np.log(perplexity.min())
    chosen = int((loss <= 0.1 * loss.max()).idxmax())
    note(f"{chosen} topics are the fewest that bring nine tenths of the gain in held-out fit.")
    return chosen


def _taxa(table: Table, rank: str) -> Taxa:
    return Taxa.reconciled(table) if parse_rank(rank) == "genus" else Taxa.of(table, rank=rank)


def _check_labels(environments: pd.Series, label: str) -> None:
    found = set(environments) - {""}
    if len(found) < 2:
        raise InputError(
            f"Column {label!r} has {len(found)} value{'' if found else 's'} among the usable "
            "samples, and telling environments apart takes two. Choose another --label, or none."
        )
    check_labels(found)
    if unlabelled := int((environments == "").sum()):
        note(f"{unlabelled:,} samples have no {label!r}: they are on the map, but are no source.")


def _topic_rows(matched: Matched, about: pd.DataFrame, drawn: np.ndarray, k: int) -> np.ndarray:
    """Mask of the samples to learn topics from: the deep ones, or all of a label that has none."""
    rows, labels = drawn & training_rows(matched, k), about["environment"]
    return rows | (drawn & matched.usable & ~labels.isin({"", *labels[rows]}).to_numpy())


def _candidates(n_topics: int | Sequence[int] | None, n_samples: int, n_labels: int) -> list[int]:
    """The numbers of topics that were asked for, or else the default for flat topics."""
    if n_topics is None:
        by_size = max(round(0.8 * np.sqrt(n_samples)), n_samples // 125)
        wanted = max(by_size, min(n_labels, n_samples // 2, 80), 2)
        return [min(wanted, _most_topics(n_samples), _MAX_FLAT_TOPICS)]
    return sorted(np.ravel(n_topics).tolist())


def _most_topics(n_samples: int) -> int:
    return max(_USUAL_SHARES // max(n_samples, 1), 80)


def _sketches(taxa: Taxa, labels: set[str]) -> Sketches | None:
    found = sketches_of(taxa, labels)
    if found is not None:
        note(
            f"{len(set(found.labels))} labels are the built-in atlas's, so model-written tables "
            "of habitats and typical communities are used too."
        )
    return found


def _fit_readouts(
    matched: Matched,
    taxa: Taxa,
    sketches: Sketches | None,
    about: pd.DataFrame,
    drawn: np.ndarray,
    options: BuildOptions,
) -> SourceModel:
    rows, labelled = drawn & matched.usable, (about["environment"] != "").to_numpy()
    if labelled.any():
        rows &= labelled
    step("Learning the environments" if labelled.any() else "Learning what is novel")
    labels, units, groups, hosts = (
        about[["environment", "unit", "group", "host"]][rows].to_numpy().T
    )
    roles = Roles.from_options(
        labels,
        groups=groups if options.group else None,
        collectors=[one.strip() for some in as_list(options.collectors) for one in some.split(",")],
        reagent=options.reagent,
        built_in=options.prior_knowledge,
    )
    return SourceModel.fit(
        matched.counts[rows],
        taxa,
        labels,
        units if any(units) else None,
        matched.samples["reads"].to_numpy(float)[rows],
        hosts=hosts if any(hosts) else None,
        roles=roles,
        sketches=sketches,
        tracker=cast(TrackerName, options.tracker),
        seed=options.seed,
    )


def _counts_to_keep(matched: Matched) -> sparse.csr_array | None:
    if matched.usable.sum() > MAX_WITH_COUNTS:
        note(f"With over {MAX_WITH_COUNTS:,} samples, the atlas does not store their amounts.")
        return None
    note("As asked, the atlas and its report hold each sample's amounts.")
    return matched.counts[matched.usable].astype(np.float32)


def _record(options: BuildOptions, sketches: Sketches | None) -> dict[str, Any]:
    """What the model file says of how the atlas was built."""
    names = ("label", "study", "subject", "host", "group", "min_reads")
    return {
        "text": as_list(options.text),
        **{name: getattr(options, name) for name in names},
        "sketches": sketches is not None,
    }
