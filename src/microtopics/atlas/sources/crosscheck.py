"""What the source models say of reference samples that they were not trained on."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from microtopics.atlas.sources.clades import Clades, Features
from microtopics.atlas.sources.environment import EnvironmentClassifier
from microtopics.atlas.sources.labels import UNKNOWN
from microtopics.atlas.sources.novelty import Prototypes, Similarity
from microtopics.atlas.sources.references import DEPTHS, N_FOLDS, References
from microtopics.atlas.sources.tracking import Profiles
from microtopics.atlas.sources.unmixing import Unmixer
from microtopics.core.container import Tree

_MAX_LEFT_OUT = 20
_MAX_BESIDE = 100


class FoldModels(NamedTuple):
    """The classifier that lacks a fold and, if the atlas's tracker is learned, such a tracker."""

    classifier: EnvironmentClassifier
    tracker: Unmixer | None

    def logits(self, shares: sparse.csr_array, features: Features) -> np.ndarray:
        """Those of the labels and nonsense, with the tracker's vote."""
        logits = self.classifier.logits(features)[0]
        if self.tracker is None:
            return logits
        return self.tracker.voted(logits, shares, self.tracker.weigh(features))


@dataclass(frozen=True, eq=False)
class LeftOut:
    """Out-of-fold results of the references at `rows`; the others are `DEPTHS` × samples."""

    rows: np.ndarray
    logits: np.ndarray
    similarity: Similarity
    outlier_scores: np.ndarray

    @classmethod
    def of(
        cls,
        references: References,
        folds: np.ndarray,
        models: list[FoldModels],
        clades: Clades,
        prototypes: Prototypes,
        prototype_studies: np.ndarray,
        rng: np.random.Generator,
    ) -> "LeftOut":
        """Show each fold's samples, thinned to each depth, to the models that lack them."""
        rows = references.to_check(rng)
        checked = references.take(rows)
        hidden = checked.studies[:, None] == prototype_studies
        # With its only study hidden, a label would have nothing to be compared with.
        hidden &= references.n_studies[checked.labels, None] > 1
        logits = np.zeros((len(DEPTHS), len(rows), len(references.names) + 1), np.float32)
        nearest, own, scores = np.zeros((3, len(DEPTHS), len(rows)))
        for level, depth in enumerate(DEPTHS):
            shares = checked.thinned(depth, rng)
            features = clades.features(clades.map_to_clades(shares))
            nearest[level], own[level] = prototypes.similarity(
                features.amounts, checked.labels, hidden
            )
            for fold, lacking in enumerate(models):
                at = level, folds[rows] == fold
                part = features.take(at[1])
                logits[at] = lacking.logits(shares[at[1]], part)
                scores[at] = lacking.classifier.outlier_scores(part, logits[at], nearest[at])
        return cls(rows, logits, Similarity(nearest, own), scores)


def ordinary_labels(references: References, folds: np.ndarray) -> np.ndarray:
    """Mask of the labels whose left-out samples set what is ordinary, for novelty and verdicts.

    A label with few studies fares worse than it will in use, since a fold takes much of what is
    known of it, and collecting places are mixtures by nature. If that leaves too few labels, the
    test is eased.
    """
    spread = pd.Series(folds).groupby(references.labels).nunique().to_numpy()
    special = references.has(*references.roles.collectors, *references.roles.simulated)
    for ordinary in (~special & (spread >= N_FOLDS), spread > 1):
        if ordinary.mean() >= 1 / 3:
            return ordinary
    return spread > 0


@dataclass(frozen=True, eq=False)
class Checks:
    """How well each label is told from the others.

    Attributes
    ----------
    n_samples, n_groups
        How many samples each label was learned from, and in how many studies or subjects.
    called_right
        The share of its left-out samples that are called right; NaN if none could be left out.
    crosstalk
        Labels × labels and unknown: where its left-out samples are put, on average.
    """

    n_samples: np.ndarray
    n_groups: np.ndarray
    called_right: np.ndarray
    crosstalk: np.ndarray

    @classmethod
    def of(
        cls, references: References, labels: np.ndarray, calls: np.ndarray, crosstalk: np.ndarray
    ) -> "Checks":
        right = label_means(calls == labels, labels, len(references.names))[:, 0]
        return cls(np.bincount(references.labels), references.n_studies, right, crosstalk)

    def table(self, names: tuple[str, ...]) -> pd.DataFrame:
        """A row for each label, in alphabetical order."""
        index = pd.Index(names, name="environment", dtype=object)
        counts = {"samples": self.n_samples, "groups": self.n_groups}
        about = pd.DataFrame({**counts, "called_right": self.called_right}, index)
        crosstalk = pd.DataFrame(self.crosstalk, index, [*names, UNKNOWN])
        crosstalk = crosstalk[[*sorted(names), UNKNOWN]].add_prefix("to ")
        return about.join(crosstalk).sort_index().round(3)

    def to_tree(self) -> Tree:
        return dict(vars(self))


def label_means(values: np.ndarray, labels: np.ndarray, n_labels: int) -> np.ndarray:
    """Labels × columns of `values`; NaN for a label with no row."""
    return pd.DataFrame(values).groupby(labels).mean().reindex(range(n_labels)).to_numpy(float)


def leave_one_out(references: References, rng: np.random.Generator) -> np.ndarray:
    """Labels × sources: the mean shares of samples traced without themselves among the sources.

    One sample of every label is left out at a time, so that many labels need no more refits.
    """
    labels, n_labels = references.labels, len(references.names)
    turns = pd.Series(rng.random(len(labels))).groupby(labels).rank(method="first").to_numpy()
    can_spare = np.bincount(labels)[labels] > 1
    found = np.full((len(labels), n_labels + 1), np.nan)
    for turn in np.unique(turns[can_spare])[:_MAX_LEFT_OUT]:
        out = can_spare & (turns == turn)
        beside = ~out & (turns <= _MAX_BESIDE)
        others = Profiles.of(references.shares[beside], labels[beside])
        found[out] = others.trace(references.shares[out]).totals()
    return label_means(found, labels, n_labels)


def mixed_in_pairs(
    references: References, n: int, rng: np.random.Generator
) -> tuple[sparse.csr_array, np.ndarray]:
    """`n` samples, every other one a mixture of two, and their true shares of each source."""
    # Collecting places are mixtures already, so they are drawn only if there is nothing else.
    first, second = rng.choice(len(references), (2, n), p=references.weights(collectors=1e-9))
    parts = np.arange(n) % 2 * rng.uniform(0, 0.5, n)
    ones = np.append(1 - parts, parts), (np.tile(np.arange(n), 2), np.append(first, second))
    mixer = sparse.csr_array(ones, (n, len(references)))
    truth = mixer @ np.eye(len(references.names) + 1)[references.labels]
    return mixer @ references.shares, truth
