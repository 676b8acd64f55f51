"""The weighted-LDA paper's comparison of features for the samples, on held-out samples."""

import warnings
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from microtopics.classifier.folds import Labelled, Split
from microtopics.classifier.model import Classifier, WeightedTopics
from microtopics.classifier.settings import ClassifierSettings
from microtopics.classifier.training import fit_topics, fit_weights
from microtopics.classifier.validation import Predictor, Validation
from microtopics.core import progress
from microtopics.core.executor import parallel_map
from microtopics.core.sparse import scale_rows

_NAMES = {
    "leave-one-out": "weighted LDA, leave-one-out weights",
    "auto": "weighted LDA, default weights",
}
_MAX_TAXA = 500  # Rarer taxa add nothing to distances between relative abundances.
_STARTS, _MAX_STEPS = 5, 100


def compare_features(
    data: Labelled, final: Classifier, validation: Validation, *, full: bool = False
) -> pd.DataFrame:
    """Raw abundances, PCA, LDA and weighted LDA, on the splits of `validation`.

    Each gets the adjusted Rand index of k-means, whose centres are found in the training samples
    and scored on the held-out ones. `full` adds the slow parts: the accuracy of a tuned SVM and of
    a forest, and a row for the kind of weights that the classifier does not use. Weights are fitted
    within each split. PCA and plain LDA see no labels, so they are fitted once. Without `full`,
    topics that serve only this table get a short fit.
    """
    abundances = scale_rows(data.counts)
    order = np.argsort(-abundances.sum(axis=0), kind="stable")
    raw = abundances[:, order if full else order[:_MAX_TAXA]].toarray()
    with progress.quiet():
        plain = (
            final.weighted
            if final.settings.weights == "none"
            else _refit(data, final, "none", not full)
        )
    unsupervised = {
        "raw abundances": raw,
        "PCA": _principal_components(raw[:, :_MAX_TAXA], len(final.topics)),
        "LDA": plain.shares(plain.amounts(data.counts)),
    }
    folds = zip(validation.splits, validation.models, strict=True)
    results = parallel_map(partial(_compare_fold, data, final, unsupervised, full), folds)
    sizes = np.array([len(split.test) for split in validation.splits])
    mean = sum(result * share for result, share in zip(results, sizes / sizes.sum(), strict=True))
    return pd.DataFrame(mean).rename_axis("features")


def k_means(training: np.ndarray, points: np.ndarray, k: int, seed: int) -> np.ndarray:
    """The cluster of each of `points`, from Lloyd's algorithm on `training` with five starts.

    scikit-learn has this and the next, but loading it would add a third to the command's time.
    """
    rng, k = np.random.default_rng(seed), min(k, len(training))

    def distances(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """Starts × centres × rows, less each row's own square."""
        products = (centres.reshape(_STARTS * k, -1) @ rows.T).reshape(_STARTS, k, -1)
        return np.square(centres).sum(axis=2, keepdims=True) - 2 * products

    centres = training[[rng.choice(len(training), k, replace=False) for _ in range(_STARTS)]]
    for _ in range(_MAX_STEPS):
        members = distances(training, centres).argmin(axis=1)[:, None] == np.arange(k)[:, None]
        sums = (members.reshape(_STARTS * k, -1).astype(float) @ training).reshape(centres.shape)
        sizes, before = members.sum(axis=2, keepdims=True), centres
        centres = np.where(sizes > 0, sums / sizes.clip(1), centres)
        if np.array_equal(centres, before):
            break
    best = distances(training, centres).min(axis=1).sum(axis=1).argmin()
    return distances(points, centres)[best].argmin(axis=0)


def adjusted_rand_index(y: np.ndarray, clusters: np.ndarray) -> float:
    """The agreement of two partitions; 0 for a fold of one class, or of one sample a class."""
    if not 1 < len(set(y)) < len(y):
        return 0.0
    cells = y * (clusters.max() + 1) + clusters
    both, first, second, total = (
        float(np.sum(sizes * (sizes - 1)))
        for sizes in (np.bincount(cells), np.bincount(y), np.bincount(clusters), np.array(len(y)))
    )
    expected = first * second / total
    return (both - expected) / ((first + second) / 2 - expected)


def _compare_fold(
    data: Labelled,
    final: Classifier,
    unsupervised: dict[str, np.ndarray],
    full: bool,
    fold: tuple[Split, Predictor],
) -> pd.DataFrame:
    (train, test), model = fold
    training, feature_sets = data.take(train), dict(unsupervised)
    settings = replace(final.settings, ks=(max(len(final.topics), len(data.classes)),))
    rows: dict[str, dict[str, float]] = {}
    with progress.quiet(), warnings.catch_warnings(action="ignore"):
        for weights, name in _NAMES.items():
            if weights != settings.weights:
                topics = _refit(training, final, weights, rough=False) if full else None
            elif isinstance(model, Classifier):
                topics = model.weighted
            else:
                topics = fit_topics(
                    training, final.topics.taxa, settings, model.weighting, rough=not full
                )
            if topics is not None:
                feature_sets[name] = topics.shares(topics.amounts(data.counts))
        for name, features in feature_sets.items():
            rows[name] = _accuracies(features, data, fold[0], settings.seed) if full else {}
            clusters = k_means(features[train], features[test], len(data.classes), settings.seed)
            rows[name]["k_means_ari"] = adjusted_rand_index(data.y[test], clusters)
    return pd.DataFrame.from_dict(rows, orient="index")


def _accuracies(features: np.ndarray, data: Labelled, split: Split, seed: int) -> dict[str, float]:
    from microtopics.classifier.learners import LEARNERS

    train, test = split
    heads = {name: fit(features[train], data.take(train), seed) for name, fit in LEARNERS.items()}
    return {
        f"{name}_accuracy": (head.logits(features[test]).argmax(axis=1) == data.y[test]).mean()
        for name, head in heads.items()
    }


def _principal_components(values: np.ndarray, n_components: int) -> np.ndarray:
    centred = values - values.mean(axis=0)
    return centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :n_components]


def _refit(data: Labelled, final: Classifier, weights: str, rough: bool) -> WeightedTopics:
    """As many topics as the `final` model has, with another kind of weights."""
    n_topics = max(len(final.topics), len(data.classes))
    settings = ClassifierSettings.of(weights, ks=[n_topics], seed=final.settings.seed)
    return fit_topics(data, final.topics.taxa, settings, fit_weights(data, settings), rough=rough)
