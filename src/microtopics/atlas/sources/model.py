"""An atlas's answers to "where is this from, and is anything else in it?"."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy import sparse

from microtopics.atlas.network import softmax
from microtopics.atlas.sources.calibration import Calibration
from microtopics.atlas.sources.clades import Clades
from microtopics.atlas.sources.crosscheck import Checks
from microtopics.atlas.sources.culture_detector import doubt_pure_samples
from microtopics.atlas.sources.environment import EnvironmentClassifier
from microtopics.atlas.sources.estimates import SourceEstimates, SourceShares
from microtopics.atlas.sources.evidence import (
    by_margin,
    by_specificity,
    describe_mixtures,
    thresholds,
)
from microtopics.atlas.sources.labels import check_labels
from microtopics.atlas.sources.novelty import Prototypes, ReferenceQuantiles
from microtopics.atlas.sources.parts import Trace, blocks, known_shares
from microtopics.atlas.sources.priors import Sketches
from microtopics.atlas.sources.references import References
from microtopics.atlas.sources.roles import CULTURE, Roles
from microtopics.atlas.sources.tracking import Profiles
from microtopics.atlas.sources.training import TrackerName, choose_tracker, train
from microtopics.atlas.sources.unmixing import Unmixer
from microtopics.core.container import Tree
from microtopics.core.executor import thread_map, workers
from microtopics.core.sparse import scale_rows
from microtopics.tables.align.taxa import Matched, Taxa


@dataclass(frozen=True, eq=False, repr=False)
class SourceModel:
    """The environment classifier, the source tracker and the novelty scores of an atlas.

    Attributes
    ----------
    names
        The labels in the order of the networks' outputs. Results have them sorted, as `labels`.
    legacy
        True for a model of format 1 or 2, which keeps its answers: its ``environment`` need not be
        the largest source, and its verdicts and novelty follow simpler rules.
    """

    taxa: Taxa
    names: tuple[str, ...]
    roles: Roles
    clades: Clades
    classifier: EnvironmentClassifier
    calibration: Calibration
    prototypes: Prototypes
    quantiles: ReferenceQuantiles
    tracker: Profiles | Unmixer
    checked: Checks
    legacy: bool = False

    @classmethod
    def fit(
        cls,
        counts: sparse.csr_array,
        taxa: Taxa,
        labels: Sequence[str],
        studies: Sequence[str] | None,
        reads: np.ndarray,
        *,
        hosts: Sequence[str] | None = None,
        roles: Roles | None = None,
        sketches: Sketches | None = None,
        tracker: TrackerName = "auto",
        seed: int = 0,
    ) -> "SourceModel":
        """Learn from labelled samples, and calibrate on studies left out.

        Parameters
        ----------
        counts
            Samples × `taxa`, in any unit. No sample is empty.
        labels
            Each sample's environment. With only one, novelty is all that means anything.
        studies
            Samples with one name here are left out together; those with none, one by one.
        reads
            Each sample's depth, or NaN.
        hosts
            Each sample's host, or an empty string.
        roles
            What is known of the labels. By default nothing is.
        sketches
            Typical communities of some of the labels, to learn from as well.
        tracker
            By default ``learned`` with ten labels and 2,000 samples or more, else ``profiles``.
        """
        check_labels(set(labels))
        rng = np.random.default_rng(seed)
        with workers():
            references = References.of(
                counts, labels, studies, reads, rng, hosts=hosts, roles=roles, sketches=sketches
            )
            name = choose_tracker(tracker, references)
            references = references.with_simulated(taxa, rng)
            trained = train(references, taxa, name, seed)
        return cls(taxa=taxa, names=references.names, roles=references.roles, **trained)

    @property
    def labels(self) -> tuple[str, ...]:
        """The environments or sources, in alphabetical order."""
        return tuple(sorted(self.names))

    @property
    def tracker_name(self) -> str:
        """``profiles`` or ``learned``."""
        return self.tracker.name

    @property
    def checks(self) -> pd.DataFrame:
        """The contents of source_checks.tsv: a row for each label, from samples left out."""
        return self.checked.table(self.names)

    def apply(self, matched: Matched) -> SourceEstimates:
        """Estimate each sample's environment and sources, whatever the other samples are."""
        rows, index = np.flatnonzero(matched.usable), matched.samples.index
        results = thread_map(partial(self._apply, matched), blocks(matched, rows, len(self.names)))
        columns, chances, shares = zip(*results, strict=True)
        traced = SourceShares.joined(shares).frames(self.names, matched.samples)
        samples = pd.DataFrame(
            {name: np.concatenate([block[name] for block in columns]) for name in columns[0]},
            index[rows],
        ).reindex(index)
        samples.insert(
            samples.columns.get_loc("novelty"),
            "mixture",
            describe_mixtures(traced.mixtures, traced.sources),
        )
        text = ["environment", "group", "host", "main_source", "mixture"]
        samples[text] = samples[text].astype(object).fillna("")
        environments = pd.DataFrame(np.vstack(chances), index[rows], list(self.names))
        environments = environments.reindex(index=index, columns=list(self.labels))
        return SourceEstimates(**vars(traced), samples=samples, environments=environments)

    @cached_property
    def _thresholds(self) -> np.ndarray:
        return thresholds(self.checked.crosstalk, self.classifier.same_group)

    @property
    def _rule(self) -> Callable[..., np.ndarray] | None:
        """How verdicts weigh the taxa that a source has to itself, if they do."""
        if self.legacy or isinstance(self.tracker, Profiles):
            return None
        return by_specificity if self.tracker.claim_power > 1 else by_margin

    def _apply(
        self, matched: Matched, rows: np.ndarray
    ) -> tuple[dict[str, np.ndarray], np.ndarray, SourceShares]:
        about, shares = matched.samples.iloc[rows], known_shares(matched, rows)
        reads = (about["reads"] * about["matched"]).to_numpy(float)
        features = self.clades.features(self.clades.map_to_clades(scale_rows(shares)))
        logits, class_logits = self.classifier.logits(features)
        trace: Callable[..., Trace] = partial(self.tracker.trace, shares)
        if isinstance(self.tracker, Unmixer):
            weights = self.tracker.weigh(features)
            logits, trace = self.tracker.voted(logits, shares, weights), partial(trace, weights)
        likeliest = logits[:, :-1].argmax(axis=1)
        similarity = self.prototypes.similarity(features.amounts, likeliest)
        chances = self.calibration(logits, similarity.nearest, reads)
        if CULTURE in self.roles.simulated:
            chances = doubt_pure_samples(chances, features, self.names.index(CULTURE))
        traced = SourceShares.of(
            trace(chances),
            rows,
            self._thresholds,
            self.taxa.names,
            self._rule,
        )
        # A stranger can have none of any source, and then the classifier breaks the tie.
        largest = (traced.totals[:, :-1] + 1e-9 * chances).argmax(axis=1)
        if not self.legacy:
            chances = self._reconciled(chances, largest, traced.totals[:, -1:])
        calls = chances.argmax(axis=1)
        if (calls != likeliest).any():
            similarity = self.prototypes.similarity(features.amounts, calls)
        scales = self.calibration.scales(logits, similarity.nearest, reads)
        hosts, host_chances = self.classifier.classes.call_hosts(
            class_logits * scales, chances, calls
        )
        scores = self.classifier.outlier_scores(features, logits, similarity.nearest)
        novelty = self.quantiles.novelty(scores, reads)
        if not self.legacy:
            # The score alone misses a third of the tables whose names are shuffled.
            novelty = np.maximum(novelty, softmax(logits.astype(float))[:, -1])
        names = np.array(self.names, dtype=object)
        columns = {
            "environment": names[calls],
            "confidence": chances.max(axis=1),
            "group": self.roles.groups_of(self.names)[calls],
            "group_confidence": (chances * self.classifier.same_group[calls]).sum(axis=1),
            "host": hosts,
            "host_confidence": host_chances,
            "main_source": names[largest],
            "novelty": novelty,
            "typicality": self.quantiles.typicality(calls, similarity, reads),
        }
        return columns, chances, traced

    def _reconciled(
        self, chances: np.ndarray, largest: np.ndarray, unknown: np.ndarray
    ) -> np.ndarray:
        """The probabilities, with the largest source first unless a collecting place is.

        Where classifier and tracker disagree, their two answers share the probability of both,
        nearly evenly. The confidence is then about a half at most. A sample that a user's own
        sources leave largely `unknown` gets nearly even probabilities.
        """
        if isinstance(self.tracker, Profiles):
            doubt = 0.99 * unknown * (unknown >= 0.5)
            chances = (1 - doubt) * chances + doubt / len(self.names)
        calls = chances.argmax(axis=1)
        collects = np.isin(self.names, self.roles.collectors)
        rows = np.flatnonzero((calls != largest) & ~collects[calls])
        first, second = chances[rows, calls[rows]], chances[rows, largest[rows]]
        # A third label may lie between the two, and must not come out first.
        ceiling = np.minimum(chances[rows], 0.49 * (first + second)[:, None])
        ceiling[np.arange(len(rows)), largest[rows]] = 0
        ceiling[np.arange(len(rows)), largest[rows]] = 1 - ceiling.sum(axis=1)
        chances[rows] = ceiling
        return chances

    def to_tree(self) -> Tree:
        parts = ("roles", "clades", "calibration", "prototypes", "quantiles", "checked")
        return {
            "labels": self.names,
            **self.classifier.to_tree(),
            **{name: getattr(self, name).to_tree() for name in parts},
            "profiles" if isinstance(self.tracker, Profiles) else "unmixer": self.tracker.to_tree(),
            "calls_largest_source": not self.legacy,
        }

    @classmethod
    def from_tree(cls, tree: Tree, taxa: Taxa) -> "SourceModel":
        clades, roles = Clades.from_tree(tree["clades"]), Roles.from_tree(tree["roles"])
        return cls(
            taxa=taxa,
            names=tree["labels"],
            roles=roles,
            clades=clades,
            classifier=EnvironmentClassifier.from_tree(tree, roles.same_group(tree["labels"])),
            calibration=Calibration(**tree["calibration"]),
            prototypes=Prototypes.from_tree(tree["prototypes"]),
            quantiles=ReferenceQuantiles(**tree["quantiles"]),
            tracker=Profiles.from_tree(tree["profiles"])
            if "profiles" in tree
            else Unmixer.from_tree(tree["unmixer"], clades),
            checked=Checks(**tree["checked"]),
            legacy=not tree["calls_largest_source"],
        )
