"""Training the source models of an atlas, and calibrating them on studies that are left out."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from microtopics.atlas.sources import crosscheck
from microtopics.atlas.sources.agreement import Agreement
from microtopics.atlas.sources.calibration import Calibration
from microtopics.atlas.sources.clades import Clades
from microtopics.atlas.sources.crosscheck import Checks, FoldModels, LeftOut
from microtopics.atlas.sources.environment import EnvironmentClassifier
from microtopics.atlas.sources.intervals import Intervals
from microtopics.atlas.sources.novelty import Prototypes, ReferenceQuantiles
from microtopics.atlas.sources.references import References
from microtopics.atlas.sources.tracking import Profiles
from microtopics.atlas.sources.unmixing import Unmixer
from microtopics.core.errors import InputError
from microtopics.core.executor import parallel_map
from microtopics.core.progress import note
from microtopics.tables.align.taxa import Taxa

TrackerName = Literal["auto", "profiles", "learned"]

# With this many labels and samples, there is enough to learn how sources vary and mix.
_LABELS_TO_LEARN, _SAMPLES_TO_LEARN = 10, 2000
# The samples of one study and label are alike, so together they are worth only so many.
_WORTH_OF_A_STUDY = 10
# Intervals are learned from this many mixtures of each fold.
_TRIAL_MIXTURES = 1500


def choose_tracker(wanted: TrackerName, references: References) -> str:
    """The name of the tracker to train. The user is told which it is."""
    if wanted not in ("auto", "profiles", "learned"):
        raise InputError(f"The tracker must be 'auto', 'profiles' or 'learned', not {wanted!r}.")
    ample = len(references.names) >= _LABELS_TO_LEARN and len(references) >= _SAMPLES_TO_LEARN
    name = wanted if wanted != "auto" else "learned" if ample else "profiles"
    if len(references.names) > 1:
        how = {
            "profiles": "compares each sample with the sources' own samples",
            "learned": "is a network trained on simulated mixtures of the sources",
        }
        note(f"Sources are traced by the {name!r} tracker, which {how[name]} (see --tracker).")
    return name


def clades_of(taxa: Taxa, references: References) -> Clades:
    """The clades that are most widespread among the references.

    They get habitats only if there are sketches, which shows that the labels are environments.
    Between people, sites or treatments, habitats only blur the differences.
    """
    spread = references.weights() @ references.shares.sqrt()
    return Clades.of(taxa, spread, with_habitats=references.sketches is not None)


def train(references: References, taxa: Taxa, tracker_name: str, seed: int) -> dict[str, Any]:
    """The trained parts of a `SourceModel`, by the names of its fields."""
    rng = np.random.default_rng([seed, 1])
    clades, folds = clades_of(taxa, references), references.folds(rng)
    (classifier, learned), *by_fold = _networks(references, clades, folds, tracker_name, seed)
    tracker = learned or Profiles.of(references.shares, references.labels)
    features = clades.features(clades.map_to_clades(references.shares))
    prototypes, studies = Prototypes.of(features.amounts, references, rng)
    out = LeftOut.of(references, folds, by_fold, clades, prototypes, studies, rng)
    labels, n_labels = references.labels[out.rows], len(references.names)
    ordinary = crosscheck.ordinary_labels(references, folds)
    # A label of one study was unknown to the classifier that its samples were shown to.
    known = references.n_studies[labels] > 1
    calibration = _calibrate(references, out, known if known.any() else ~known)
    deep = np.full(known.sum(), np.nan)
    chances = calibration(out.logits[-1, known], out.similarity.nearest[-1, known], deep)
    if isinstance(tracker, Profiles):
        crosstalk = crosscheck.leave_one_out(references, rng)
    else:
        # The tracker follows the call on pure samples, and so confuses what the call confuses.
        # Its shares are more decided than probabilities are, and hence the power.
        padded = np.pad(chances**1.5 / (chances**1.5).sum(axis=1, keepdims=True), ((0, 0), (0, 1)))
        crosstalk = crosscheck.label_means(padded, labels[known], n_labels)
        agreement = Agreement.of(references, crosstalk)

        def trial(fold: int, left_out: References) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            """The shares found in mixtures of a fold's samples, their calls, and the truth."""
            shares, truth = crosscheck.mixed_in_pairs(left_out, _TRIAL_MIXTURES, rng)
            mixed = clades.features(clades.map_to_clades(shares))
            hidden = np.tile(np.isin(studies, left_out.studies), (len(truth), 1))
            nearest = prototypes.similarity(mixed.amounts, truth.argmax(axis=1), hidden).nearest
            logits, lacking = by_fold[fold].logits(shares, mixed), by_fold[fold].tracker
            called = calibration(logits, nearest, np.full(len(truth), np.nan))
            assert lacking is not None
            traced = replace(lacking, agreement=agreement).trace(
                shares, lacking.weigh(mixed), called
            )
            return traced.totals(), called, truth

        usable = ordinary[references.labels]
        trials = [
            trial(n, references.take(usable & (folds == n))) for n in np.unique(folds[usable])
        ]
        found, called, truth = map(np.vstack, zip(*trials, strict=True))
        intervals = Intervals.fit(found, called, truth, rng)
        tracker = replace(tracker, agreement=agreement, intervals=intervals)
    return {
        "clades": clades,
        "classifier": classifier,
        "calibration": calibration,
        "prototypes": prototypes,
        "quantiles": ReferenceQuantiles.fit(
            out.outlier_scores[:, ordinary[labels]], out.similarity.own, labels, n_labels
        ),
        "tracker": tracker,
        "checked": Checks.of(references, labels[known], chances.argmax(axis=1), crosstalk),
    }


def _networks(
    references: References, clades: Clades, folds: np.ndarray, tracker_name: str, seed: int
) -> list[FoldModels]:
    """The models that learn from all samples, and then those that lack each fold."""

    def tracker(fold: int) -> Unmixer | None:
        if tracker_name != "learned":
            return None
        return Unmixer.fit(references.take(folds != fold), clades, [seed, 0], brief=fold >= 0)

    def classifier(fold: int) -> EnvironmentClassifier:
        others = references.take(folds != fold)
        return EnvironmentClassifier.fit(others, clades, [seed, 3 + fold], brief=fold >= 0)

    # No sample is in fold -1, so those models learn from them all.
    every = range(-1, folds.max() + 1)
    tasks: list[Callable] = [partial(fit, fold) for fold in every for fit in (tracker, classifier)]
    trained = parallel_map(lambda task: task(), tasks)
    return list(map(FoldModels, trained[1::2], trained[::2]))


def _calibrate(references: References, out: LeftOut, known: np.ndarray) -> Calibration:
    strata = references.strata[out.rows[known]]
    return Calibration.fit(
        logits=out.logits[:, known],
        similarity=out.similarity.nearest[:, known],
        labels=references.labels[out.rows[known]],
        weights=np.minimum(_WORTH_OF_A_STUDY / np.bincount(strata)[strata], 1),
    )
