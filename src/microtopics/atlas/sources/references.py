"""The labelled samples that the source models learn from, weighted so that no study dominates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from microtopics.atlas.sources import cultures
from microtopics.atlas.sources.hosts import Classes
from microtopics.atlas.sources.priors import Sketches
from microtopics.atlas.sources.roles import Roles
from microtopics.core.progress import note
from microtopics.core.sparse import scale_rows
from microtopics.tables.align.taxa import MIN_READS, Taxa

MAX_SAMPLES = 40_000
# Results are calibrated at these numbers of reads, and interpolated between them.
DEPTHS = (10, 100, 300, 1000, 3000, 10_000)
N_FOLDS = 4

# A study's samples of one label count no more beyond this many.
_FULL_STUDY = 50
_MAX_CHECKED = 8000
_READS_IF_RELATIVE = 100_000
_SIMULATED_STUDIES = 40
_HOST_POWER = 0.5


@dataclass(frozen=True, eq=False)
class References:
    """Samples × taxa as `shares`, with each sample's class, study and reads.

    Attributes
    ----------
    names
        The labels, in the order in which they first appear, so that spelling changes nothing.
    classes, codes
        The pairs of label and host, and the number of each sample's pair.
    studies
        Samples with the same number are left out together.
    sketches
        These are learned from too, but nothing is calibrated on them or compared with them.
    """

    shares: sparse.csr_array
    names: tuple[str, ...]
    roles: Roles
    classes: Classes
    codes: np.ndarray
    studies: np.ndarray
    reads: np.ndarray
    sketches: Sketches | None = None

    @classmethod
    def of(
        cls,
        counts: sparse.csr_array,
        labels: Sequence[str],
        studies: Sequence[str] | None,
        reads: np.ndarray,
        rng: np.random.Generator,
        *,
        hosts: Sequence[str] | None = None,
        roles: Roles | None = None,
        sketches: Sketches | None = None,
    ) -> "References":
        """Number the labels and studies, and draw at most `MAX_SAMPLES` samples by weight."""
        roles = roles or Roles()
        numbers, names = pd.factorize(np.asarray(labels, dtype=object))
        classes, codes = Classes.of(numbers, hosts, list(names), roles)
        every = cls(
            shares=counts,
            names=tuple(names),
            roles=roles,
            classes=classes,
            codes=codes,
            studies=_numbered(studies, numbers),
            reads=np.nan_to_num(reads, nan=_READS_IF_RELATIVE),
            sketches=sketches,
        )
        keys = rng.exponential(size=len(every)) / every.weights()
        kept = every.take(np.sort(np.argsort(keys)[:MAX_SAMPLES]))
        return replace(kept, shares=scale_rows(kept.shares))

    def with_simulated(self, taxa: Taxa, rng: np.random.Generator) -> "References":
        """Add samples of the simulated labels. Half their stray reads are those of blanks."""
        weights, blanks = self.weights(), self.has(self.roles.reagent)[self.labels]
        chances = weights * np.where(blanks, 1 / max(weights[blanks].sum(), 1e-9), 1)
        n, added = cultures.N_SIMULATED, self
        for name in self.roles.simulated:
            strays = self.shares[rng.choice(len(self), n, p=chances / chances.sum())]
            studies = added.studies.max() + 1 + np.arange(n) % _SIMULATED_STUDIES
            added = replace(
                added,
                shares=sparse.vstack(
                    [added.shares, cultures.simulate(name, taxa, strays, rng)], "csr"
                ),
                names=(*added.names, name),
                classes=added.classes.with_new_label(),
                codes=np.append(added.codes, np.full(n, len(added.classes))),
                studies=np.append(added.studies, studies),
                reads=np.append(added.reads, np.full(n, _READS_IF_RELATIVE)),
            )
        return added

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def labels(self) -> np.ndarray:
        """Each sample's position in `names`."""
        return self.classes.labels[self.codes]

    @property
    def n_examples(self) -> int:
        """How much there is to learn. A sketch is a kind of sample, and so counts as several."""
        return len(self) + (0 if self.sketches is None else 5 * len(self.sketches.labels))

    def has(self, *wanted: str | None) -> np.ndarray:
        """Mask of these labels among `names`."""
        return np.array([name in wanted for name in self.names])

    def take(self, rows: np.ndarray) -> "References":
        """The samples at these positions, or under this mask."""
        return replace(
            self,
            shares=self.shares[rows],
            codes=self.codes[rows],
            studies=self.studies[rows],
            reads=self.reads[rows],
        )

    @cached_property
    def strata(self) -> np.ndarray:
        """A number for each sample, shared by those of one study and label."""
        return pd.factorize(self.studies * len(self.names) + self.labels)[0]

    @property
    def firsts(self) -> np.ndarray:
        """The first sample of each of the `strata`."""
        return np.unique(self.strata, return_index=True)[1]

    @property
    def members(self) -> sparse.csr_array:
        """`strata` × samples: 1 where the sample belongs."""
        return sparse.csr_array((np.ones(len(self)), (self.strata, np.arange(len(self)))))

    @property
    def n_studies(self) -> np.ndarray:
        """How many studies have each label."""
        return np.bincount(self.labels[self.firsts], minlength=len(self.names))

    @property
    def log_studies(self) -> np.ndarray:
        """How well each label is known: the log of `n_studies`, between two and eighty."""
        return np.log(np.clip(self.n_studies, 2, 80))

    def weights(self, collectors: float = 1.0) -> np.ndarray:
        """Chances of being drawn, with those of collecting places multiplied by `collectors`.

        A study counts for less than its size and a shallow sample for less than a deep one. Labels
        count about equally, but for those with far less behind them than the rest. Within a label,
        rare hosts are drawn more often than their share.
        """
        sizes = np.bincount(self.strata)[self.strata]
        weights = np.minimum(sizes, _FULL_STUDY) ** 0.75 / sizes
        weights *= np.minimum(self.reads / MIN_READS, 1)
        totals = np.bincount(self.labels, weights)[self.labels]
        weights *= (totals / np.bincount(self.codes, weights)[self.codes]) ** _HOST_POWER
        totals = np.bincount(self.labels, weights)
        weights /= totals[self.labels] + np.median(totals) / 8
        weights *= np.where(self.has(*self.roles.collectors), collectors, 1)[self.labels]
        return weights / weights.sum()

    def folds(self, rng: np.random.Generator) -> np.ndarray:
        """Each sample's fold: every label's studies are dealt out in turn."""
        # A study with several labels is dealt out for the one that has the fewest studies.
        scarcest_first = np.lexsort(
            (rng.random(len(self)), self.codes, self.labels, self.n_studies[self.labels])
        )
        return pd.Index(pd.unique(self.studies[scarcest_first])).get_indexer(self.studies) % N_FOLDS

    def to_check(self, rng: np.random.Generator) -> np.ndarray:
        """Rows to calibrate on, with no more from a large study than from a full one."""
        drawn = rng.random(len(self)) * np.bincount(self.strata)[self.strata] < _FULL_STUDY
        drawn &= ~self.has(*self.roles.simulated)[self.labels] | (rng.random(len(self)) < 0.05)
        return np.sort(rng.permutation(np.flatnonzero(drawn))[:_MAX_CHECKED])

    def thinned(self, depth: int, rng: np.random.Generator) -> sparse.csr_array:
        """The shares as they would be with about `depth` reads, or with all if there are fewer."""
        reads = np.repeat(self.reads, np.diff(self.shares.indptr))
        counts = self.shares.copy()
        whole = np.round(counts.data * reads).astype(np.int64)
        counts.data = rng.binomial(whole, np.minimum(depth / reads, 1)).astype(float)
        counts.eliminate_zeros()
        return scale_rows(counts)


def at_depth(values: np.ndarray, reads: np.ndarray) -> np.ndarray:
    """Interpolate `values`, which is `DEPTHS` × samples, at each sample's own depth."""
    reads = np.maximum(np.nan_to_num(reads, nan=_READS_IF_RELATIVE), 1)
    place = np.interp(np.log(reads), np.log(DEPTHS), np.arange(len(DEPTHS)))
    return (values * np.maximum(1 - np.abs(np.arange(len(DEPTHS))[:, None] - place), 0)).sum(axis=0)


def _numbered(studies: Sequence[str] | None, labels: np.ndarray) -> np.ndarray:
    alone = np.arange(len(labels))
    if studies is None:
        return alone
    names = np.asarray(studies, dtype=object)
    numbers = np.where(names == "", alone, len(labels) + pd.factorize(names)[0])
    if pd.Series(numbers).groupby(labels).nunique().median() >= 2:
        return numbers
    note(
        "Most labels come from one study or subject, so confidence and novelty are calibrated on "
        "single samples left out. They will flatter samples from elsewhere."
    )
    return alone
