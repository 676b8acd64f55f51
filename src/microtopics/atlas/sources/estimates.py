"""The tables that source tracking returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from microtopics.atlas.sources.evidence import leading_taxa, mixture_table, suspects
from microtopics.atlas.sources.labels import UNKNOWN
from microtopics.atlas.sources.parts import MIN_PART, Parts, Trace, known_part


@dataclass(frozen=True, eq=False)
class Traced:
    """The sources of a table's samples, by sample id. Samples not traced have empty values.

    Attributes
    ----------
    sources
        The share of each sample's reads from each source, and ``unknown``.
    low, high
        The 90% intervals of those shares; None from a model of format 1 or 2.
    parts
        The taxa behind each share of 0.5% or more, by row and column of `sources`.
    mixtures
        A row for each sample that looks mixed or contaminated: ``main`` source, second ``source``,
        its ``share``, the ``taxa`` that say so, and the ``verdict`` in a sentence.
    """

    sources: pd.DataFrame
    low: pd.DataFrame | None
    high: pd.DataFrame | None
    parts: Parts
    mixtures: pd.DataFrame


@dataclass(frozen=True, eq=False)
class SourceEstimates(Traced):
    """The sources of a table's samples, and their environments.

    Attributes
    ----------
    samples
        ``environment``, ``group`` and ``host``, each with its confidence, then ``main_source``,
        ``mixture``, ``novelty`` and ``typicality``.
    environments
        The probability that the sample is from each environment.
    """

    samples: pd.DataFrame
    environments: pd.DataFrame


class SourceShares(NamedTuple):
    """`Traced` as arrays, for the samples at `rows`, with the sources in the tracker's order.

    `second` is each sample's second source that earns a verdict, or -1. `evidence` has the leading
    taxa of each that has one.
    """

    rows: np.ndarray
    totals: np.ndarray
    bounds: np.ndarray | None
    parts: Parts
    second: np.ndarray
    evidence: np.ndarray

    @classmethod
    def of(
        cls,
        trace: Trace,
        rows: np.ndarray,
        thresholds: np.ndarray,
        taxa: Sequence[str],
        rule: Callable[..., np.ndarray] | None = None,
    ) -> "SourceShares":
        """A `rule` for verdicts is given the known sources' specificity as its first argument."""
        totals = trace.totals()
        parts = trace.parts(*np.nonzero(totals >= MIN_PART))
        rule = rule and partial(rule, trace.specificity(parts)[:, :-1])
        second = suspects(totals, thresholds, rule)
        flagged = np.flatnonzero(second >= 0)
        evidence = leading_taxa(trace.parts(flagged, second[flagged]).shares, taxa)
        bounds = trace.bounds
        if bounds is not None:
            bounds = np.array([np.minimum(bounds[0], totals), np.maximum(bounds[1], totals)])
        parts = parts._replace(samples=rows[parts.samples])
        return cls(rows, totals, bounds, parts, second, np.array(evidence, dtype=object))

    @classmethod
    def joined(cls, blocks: Sequence["SourceShares"]) -> "SourceShares":
        rows, totals, bounds, parts, second, evidence = zip(*blocks, strict=True)
        return cls(
            rows=np.concatenate(rows),
            totals=np.vstack(totals),
            bounds=None if bounds[0] is None else np.concatenate(bounds, axis=1),
            parts=Parts.joined(parts),
            second=np.concatenate(second),
            evidence=np.concatenate(evidence),
        )

    def frames(self, names: Sequence[str], samples: pd.DataFrame) -> Traced:
        """With a row for each of the matched `samples`, and the sources in alphabetical order."""
        index = samples.index
        own, columns = [*names, UNKNOWN], pd.Index([*sorted(names), UNKNOWN])

        def frame(values: np.ndarray) -> pd.DataFrame:
            return pd.DataFrame(values, index[self.rows], own).reindex(index=index, columns=columns)

        flagged = self.second >= 0
        mixed = pd.DataFrame(self.totals[flagged], index[self.rows[flagged]], own)
        low, high = (None, None) if self.bounds is None else map(frame, self.bounds)
        return Traced(
            sources=frame(self.totals),
            low=low,
            high=high,
            parts=self.parts._replace(
                sources=columns.get_indexer(own)[self.parts.sources], known=known_part(samples)
            ),
            mixtures=mixture_table(mixed, self.second[flagged], self.evidence),
        )
