"""Fit a range of K, and choose one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from microtopics.core import progress
from microtopics.core.errors import InputError
from microtopics.core.executor import parallel_map, workers
from microtopics.topics.fitting import by_prevalence, estimate, prepare
from microtopics.topics.inference import infer
from microtopics.topics.methods import maptpx
from microtopics.topics.selection.covariation import Covariation
from microtopics.topics.selection.resampling import (
    DEFAULT_MAX_K,
    perplexities,
    refit_halves,
    stability,
)
from microtopics.topics.selection.rule import Choice, choose
from microtopics.topics.selection.units import independent_units
from microtopics.topics.settings import TOTAL, Estimate, Settings

SAMPLES_PER_TOPIC = 3


@dataclass(frozen=True, eq=False)
class Scan:
    """Every K's model, with the evidence for choosing among them.

    Attributes
    ----------
    table
        By ``n_topics``: held-out ``perplexity``, the method's own ``score``, the topics' mean
        ``stability`` and ``least_stability``, the ``covariation`` of the direction that the K-th
        topic would add (above 1 it exceeds chance), and the share of all such covariation that
        the topics have ``explained``.
    estimates, stability
        By K: the model of all samples, and a score from 0 to 1 for each of its topics.
    settings
        Those of the fits, with the chosen K.
    best, settled, verdict
        The chosen K, whether the data single it out, and the reason in plain words.
    """

    table: pd.DataFrame
    estimates: dict[int, Estimate]
    stability: dict[int, np.ndarray]
    settings: Settings
    best: int
    settled: bool
    verdict: str

    def flows(self, fewer: int, more: int) -> np.ndarray:
        """The share of all reads that goes from each topic of one K to each topic of a larger.

        Each of the `fewer` topics is explained as a mixture of the `more`.
        """
        parent, child = self.estimates[fewer], self.estimates[more]
        mixtures = infer(sparse.csr_array(parent.phi * TOTAL), child.phi, np.full(more, 1e-3))
        return parent.theta.mean(axis=0)[:, None] * mixtures


def scan(
    counts: sparse.csr_array,
    ks: Iterable[int] | None,
    settings: Settings,
    *,
    subjects: Sequence | np.ndarray | None = None,
) -> Scan:
    """Fit each K to all samples and to random halves of them, and choose K by `rule.choose`.

    Parameters
    ----------
    counts
        Samples × taxa, in any unit, with no empty sample.
    ks
        By default 2 to 15, with at least three samples a topic.
    subjects
        Each sample's subject. A subject's samples stay together in resamples.
    """
    ks = _checked(ks, counts)
    units = independent_units(subjects, counts.shape[0])
    halving, flipping = np.random.default_rng(settings.seed).spawn(2)
    span = f"{ks[0]} to {ks[-1]}" if len(ks) > 1 else ks[0]
    with workers():
        progress.step(f"Fitting {span} topics")
        estimates = _fit_each(counts, ks, settings)
        progress.step("Refitting on halves of the samples")
        refits = refit_halves(counts, units, ks, settings, halving)
        scores = {k: stability(estimates[k].phi, refits[k]) for k in ks}
        shared = Covariation.of(counts, units, flipping)
        index = pd.Index(ks, name="n_topics")
        columns = {
            "perplexity": perplexities(refits),
            "score": [estimates[k].score for k in ks],
            "stability": [scores[k].mean() for k in ks],
            "least_stability": [scores[k].min() for k in ks],
            "covariation": pd.Series(shared.strength, np.arange(len(shared.strength)) + 2),
            "explained": [shared.explained(estimates[k].theta) for k in ks],
        }
    table = pd.DataFrame(columns, index, dtype=float)
    if len(ks) == 1:
        choice = Choice(ks[0], False, f"K = {ks[0]} was the only number of topics tried.")
    else:
        choice = choose(table, shared.n_topics, shared.leftover)
        progress.note(choice.verdict)
    return Scan(
        table=table,
        estimates=estimates,
        stability=scores,
        settings=replace(settings, n_topics=choice.best),
        best=choice.best,
        settled=choice.settled,
        verdict=choice.verdict,
    )


def _checked(ks: Iterable[int] | None, counts: sparse.csr_array) -> list[int]:
    n_samples, n_taxa = counts.shape[0], len(np.unique(counts.indices))
    if ks is None:
        most = min(DEFAULT_MAX_K, n_samples // SAMPLES_PER_TOPIC, n_taxa)
        ks = range(2, max(most, 2) + 1)
    ks = sorted({int(k) for k in ks})
    if not ks:
        raise InputError("The range of K is empty. Give the smaller number first, as in 2:12.")
    if ks[-1] > n_samples:
        raise InputError(
            f"{n_samples} sample{'' if n_samples == 1 else 's'} cannot support {ks[-1]} topics. "
            "Ask for fewer topics (-k), or give more samples."
        )
    return ks


def _fit_each(counts: sparse.csr_array, ks: list[int], settings: Settings) -> dict[int, Estimate]:
    # Made first, so that a K out of bounds is refused before any work.
    options = [replace(settings, n_topics=k) for k in ks]
    if settings.method == "maptpx":
        grown = maptpx.grow(prepare(counts, settings), ks, settings)
        return {k: by_prevalence(found) for k, found in grown.items()}
    # The slowest fits go first, so that the threads finish together.
    found = parallel_map(lambda one: estimate(counts, one), options[::-1])
    return dict(zip(ks, found[::-1], strict=True))
