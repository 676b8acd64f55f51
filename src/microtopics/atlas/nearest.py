"""The atlas samples most like a new one, by the Hellinger distance of their topic shares."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from microtopics.core.executor import thread_map
from microtopics.core.jit import vector_kernel

_BLOCK = 64
_PAIRS_A_CALL = 20_000_000


class Nearest(NamedTuple):
    """Samples × neighbours, closest first; -1 and NaN for a sample without shares."""

    rows: np.ndarray
    distances: np.ndarray


@dataclass(frozen=True, eq=False)
class NeighbourIndex:
    """An exact search that passes over most of the atlas.

    Like samples share a block. No sample of a block can be closer than its `ceilings`, the
    largest value of each topic there, so most blocks need no further look.

    Attributes
    ----------
    roots
        Blocks × topics × samples: the square roots of the shares, padded with zeros.
    ceilings
        Topics × blocks.
    rows
        The atlas row of each sample, in block order.
    """

    roots: np.ndarray
    ceilings: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(cls, shares: np.ndarray) -> "NeighbourIndex":
        """Index an atlas's samples × topics."""
        n_samples, n_topics = shares.shape
        # Here and below, a little at a time stays in the cache, and needs no copy of the whole.
        parts = np.split(shares, range(16 * _BLOCK, n_samples, 16 * _BLOCK))
        first, second = np.hstack([_two_largest(part) for part in parts])
        rows = np.lexsort((shares[np.arange(n_samples), second], second, first))
        blocks = np.split(rows, range(_BLOCK, n_samples, _BLOCK))
        roots = np.zeros((len(blocks), n_topics, _BLOCK), np.float32)
        ceilings = np.empty((n_topics, len(blocks)), np.float32)
        for number, members in enumerate(blocks):
            block = np.sqrt(shares[members])
            roots[number, :, : len(members)], ceilings[:, number] = block.T, block.max(axis=0)
        return cls(roots, ceilings, rows)

    def nearest(self, shares: np.ndarray, count: int = 5) -> Nearest:
        """The `count` nearest atlas samples of each row of `shares`."""
        size = max(_PAIRS_A_CALL // len(self.rows), 1)
        roots = np.sqrt(np.nan_to_num(shares), dtype=np.float32)
        # Like queries look into the same blocks, which are then still in the cache.
        order = np.argsort(roots.argmax(axis=1))
        queries = np.split(roots[order], range(size, len(shares), size))
        found = thread_map(partial(self._search, min(count, len(self.rows))), queries)
        back = np.argsort(order)
        places, overlaps = (np.concatenate(part)[back] for part in zip(*found, strict=True))
        missing = places < 0
        distances = np.sqrt(np.maximum(1 - overlaps.astype(np.float64), 0))
        return Nearest(
            np.where(missing, -1, self.rows[places]), np.where(missing, np.nan, distances)
        )

    def _search(self, count: int, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        places = np.full((len(queries), count), -1)
        overlaps = np.full(places.shape, -1, np.float32)
        _search(queries, self.roots, self.ceilings, len(self.rows), places, overlaps)
        return places, overlaps


def _two_largest(shares: np.ndarray) -> np.ndarray:
    first, rest = shares.argmax(axis=1), shares.copy()
    rest[np.arange(len(rest)), first] = 0
    return np.array([first, rest.argmax(axis=1)])


@vector_kernel
def _search(
    queries: np.ndarray,
    roots: np.ndarray,
    ceilings: np.ndarray,
    n_samples: int,
    places: np.ndarray,
    overlaps: np.ndarray,
) -> None:
    n_blocks, _, size = roots.shape
    bounds, sums = np.empty(n_blocks, np.float32), np.empty(size, np.float32)
    for row in range(len(queries)):
        query, best, where = queries[row], overlaps[row], places[row]
        topics = np.flatnonzero(query)
        if not len(topics):
            continue
        _combine(query, topics, ceilings, bounds)
        # Starting at the most promising block raises the bar at once.
        start = bounds.argmax()
        for turn in range(n_blocks):
            block = (start + turn) % n_blocks
            if bounds[block] <= best[-1]:
                continue
            _combine(query, topics, roots[block], sums)
            for member in range(min(size, n_samples - block * size)):
                rank = len(best) - 1
                if sums[member] > best[rank]:
                    while rank > 0 and sums[member] > best[rank - 1]:
                        best[rank], where[rank] = best[rank - 1], where[rank - 1]
                        rank -= 1
                    best[rank], where[rank] = sums[member], block * size + member


@vector_kernel
def _combine(weights: np.ndarray, used: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    out[:] = 0
    for k in used:
        weight = weights[k]
        for j in range(len(out)):
            out[j] += weight * rows[k, j]
