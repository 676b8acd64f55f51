"""Saying in words that a sample is mixed or contaminated, and which taxa show it."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from microtopics.atlas.sources.labels import UNKNOWN

MAX_TAXA = 5

# From the known sources' shares and their thresholds, to a number that is positive for a verdict.
Rule = Callable[[np.ndarray, np.ndarray], np.ndarray]

# A second source gets a verdict from this share, plus a margin times the usual crosstalk.
_MIN_SHARE = 0.025
_USUAL_MARGIN = 8.0
# The weights in `by_specificity`, after a logistic regression on one held-out fold. The last is set
# so that 3% of that fold's pure samples get a verdict.
_WEIGHTS = (0.7, 0.5, 2.5, 0.4, 4.08)
# From the first share a sample is described as a mixture, and from the second it is called mixed.
_DESCRIBED, _MIXED = 0.1, 0.25


def thresholds(
    crosstalk: np.ndarray, same_group: np.ndarray, margin: float = _USUAL_MARGIN
) -> np.ndarray:
    """Main source × second source: the share from which the second gets a verdict.

    It must stand well clear of the `crosstalk` between the two in pure samples, and the two must
    be of different groups. The unknown source, which is last, must have half the reads.
    """
    between = np.nan_to_num(crosstalk[:, :-1])
    needed = _MIN_SHARE + margin * np.maximum(between, between.T)
    needed[same_group] = np.inf
    return np.column_stack([needed, np.full(len(needed), 0.5)])


def suspects(sources: np.ndarray, needed: np.ndarray, rule: Rule | None = None) -> np.ndarray:
    """Each sample's second source that is furthest above its threshold, or -1 if none is.

    A `rule` says how far above each known source is. By default that is in shares of the reads.
    """
    bounds = needed[sources[:, :-1].argmax(axis=1)]
    excess = sources - bounds
    if rule is not None:
        excess[:, :-1] = rule(sources[:, :-1], bounds[:, :-1])
    second = np.where(excess[:, -1] >= 0, len(needed), excess.argmax(axis=1))
    return np.where(excess.max(axis=1) >= 0, second, -1)


def by_specificity(specificity: np.ndarray, shares: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The log odds of a real second source, over those that earn a verdict.

    `specificity` is near 1 where a source has its taxa to itself. That says more than its share
    does: a source that is confused with the main one takes a part of the same taxa.
    """
    odds = np.log((specificity + 0.01) / (1.01 - specificity))
    of_main = np.take_along_axis(odds, shares.argmax(axis=1)[:, None], axis=1)
    cues = np.broadcast_arrays(odds, of_main, shares, -np.log(bounds), -1)
    return np.where(shares >= _MIN_SHARE, sum(map(np.multiply, cues, _WEIGHTS)), -np.inf)


def by_margin(specificity: np.ndarray, shares: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The rule of a tracker that shares out taxa in proportion to the claims on them.

    The margin is tripled at a `specificity` of a half, and falls by a factor of e for each tenth.
    """
    return shares - _MIN_SHARE - 3 * np.exp(5 - 10 * specificity) * (bounds - _MIN_SHARE)


def describe_mixtures(mixtures: pd.DataFrame, sources: pd.DataFrame) -> pd.Series:
    """``marine water 70% + human gut 28%``, for the samples that have a sizeable second source."""
    mixed = mixtures[(mixtures["share"] >= _DESCRIBED) & (mixtures["source"] != UNKNOWN)]
    largest = sources.loc[mixed.index].iloc[:, :-1].max(axis=1)
    parts = zip(mixed["main"], largest, mixed["source"], mixed["share"], strict=True)
    texts = [f"{main} {most:.0%} + {other} {share:.0%}" for main, most, other, share in parts]
    return pd.Series(texts, mixed.index, object)


def mixture_table(sources: pd.DataFrame, second: np.ndarray, taxa: np.ndarray) -> pd.DataFrame:
    """The contents of mixtures.tsv, from the source shares of the samples with a `second` one."""
    names, shares = sources.columns.to_numpy(object), sources.to_numpy()
    columns = {
        "main": names[shares[:, :-1].argmax(axis=1)],
        "source": names[second],
        "share": shares[np.arange(len(shares)), second],
        "taxa": taxa,
    }
    verdicts = np.array(list(map(_verdict, *columns.values())), dtype=object)
    return pd.DataFrame({**columns, "verdict": verdicts}, sources.index)


def _verdict(main: str, source: str, share: float, taxa: str) -> str:
    led = f", led by {taxa}." if taxa else "."
    if source == UNKNOWN:
        return f"Largely unexplained: {share:.0%} of its reads fit no known source{led}"
    looks = "mixed" if share >= _MIXED else "contaminated"
    return f"Looks {looks}: besides {main}, {share:.0%} of its reads look like {source}{led}"


def leading_taxa(parts: sparse.csr_array, names: Sequence[str]) -> list[str]:
    """For each row of shares, its largest cells as ``Blautia (4.1%), Dorea (2.0%)``."""
    rows = np.repeat(np.arange(parts.shape[0]), np.diff(parts.indptr))
    # Sorting is the slow step, and a taxon with under 1% of a source's reads is no evidence.
    cells = np.flatnonzero(parts.data > 0.01 * parts.sum(axis=1)[rows])
    cells = cells[np.lexsort((-parts.data[cells], rows[cells]))]
    cells = cells[np.arange(len(cells)) - np.searchsorted(rows[cells], rows[cells]) < MAX_TAXA]
    listed: list[list[str]] = [[] for _ in range(parts.shape[0])]
    leading = rows[cells].tolist(), parts.indices[cells].tolist(), parts.data[cells].tolist()
    for row, taxon, share in zip(*leading, strict=True):
        listed[row].append(f"{names[taxon]} ({share:.1%})")
    return [", ".join(taxa) for taxa in listed]
