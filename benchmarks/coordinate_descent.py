"""The algorithm of the R package fastTopics, written anew as a peer. It is not that package.

Counts are Poisson with mean L Fᵀ. An iteration makes four sweeps of co-ordinate descent over each
row of L and then of F, and extrapolates both. It starts from our seeds, a fifth of them single
taxa as suits it best, and ten of our accelerated passes. The package starts from Topic-SCORE and a
hundred steps of plain EM.
"""

import time
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from microtopics.core.executor import thread_map
from microtopics.core.jit import vector_kernel
from microtopics.core.sparse import csr_arrays
from microtopics.topics.engine.shards import cut
from microtopics.topics.inference import fitted_cells
from microtopics.topics.methods.fast.descent import Data, Descent
from microtopics.topics.methods.fast.seeding import first_topics
from microtopics.topics.settings import Corpus, Settings

_SWEEPS, _EM_PASSES, _PLAIN_EVERY = 4, 10, 20
_FLOOR, _EPSILON = np.float32(1e-10), np.float32(1e-8)


@vector_kernel
def _descend(starts, columns, counts, own, other, sums):
    """Newton steps on each entry of `own` in turn, visiting only the non-zero counts."""
    for row in range(len(own)):
        x = counts[starts[row] : starts[row + 1]]
        factors = np.ascontiguousarray(other[columns[starts[row] : starts[row + 1]]].T)
        mean = np.zeros(len(x), np.float32)
        for k in range(own.shape[1]):
            mean += own[row, k] * factors[k]
        for _ in range(_SWEEPS):
            for k in range(own.shape[1]):
                factor = factors[k]
                slope = np.float32(0)
                curvature = np.float32(_EPSILON)
                for cell in range(len(x)):
                    ratio = factor[cell] / (mean[cell] + _EPSILON)
                    slope += x[cell] * ratio
                    curvature += x[cell] * ratio * ratio
                new = max(own[row, k] + (slope - sums[k]) / curvature, _FLOOR)
                change = np.float32(new - own[row, k])
                if change != 0:
                    own[row, k] = new
                    for cell in range(len(x)):
                        mean[cell] = max(mean[cell] + change * factor[cell], np.float32(0))


def _update(counts: sparse.csr_array, own: np.ndarray, other: np.ndarray) -> np.ndarray:
    (starts, columns, values), new, sums = csr_arrays(counts), own.copy(), other.sum(axis=0)

    def part(rows: slice) -> None:
        _descend(starts[rows.start : rows.stop + 1], columns, values, new[rows], other, sums)

    thread_map(part, cut(counts))
    return new


def _loss(counts: sparse.csr_array, loadings: np.ndarray, factors: np.ndarray) -> float:
    means = fitted_cells(counts, loadings, factors.T).data
    expected = loadings.sum(axis=0, dtype=float) @ factors.sum(axis=0, dtype=float)
    return expected - counts.data @ np.log(means + _EPSILON)


def iterations(counts: sparse.csr_array, k: int, seed: int) -> Iterator[tuple[float, np.ndarray]]:
    """After each iteration: the seconds spent so far, and the best topics × taxa counts."""
    started, by_taxon = time.perf_counter(), counts.T.tocsr()
    data = Data.of(Corpus(counts), Settings(k))
    descent = Descent(data, Settings(k))
    state = descent.begin(first_topics(data, k, np.random.default_rng(seed), n_single=k // 5))
    state = descent.run(state, _EM_PASSES)
    loadings, factors = descent.shards.collect(state.theta)[:, :k] * data.total, state.topics
    loadings, factors = (np.ascontiguousarray(one, np.float32) for one in (loadings, factors))

    ahead, loss, seconds = (loadings, factors), _loss(counts, loadings, factors), 0.0
    beta, accepted, cap, lowest = 0.5, 0.5, 0.99, np.inf
    for iteration in range(1, 10**6):
        plain = iteration % _PLAIN_EVERY == 0
        step, ahead = (np.float32(0), (loadings, factors)) if plain else (np.float32(beta), ahead)
        new_loadings = _update(counts, *ahead)
        far_loadings = np.maximum(new_loadings + step * (new_loadings - loadings), _FLOOR)
        new_factors = _update(by_taxon, ahead[1], far_loadings)
        far_factors = np.maximum(new_factors + step * (new_factors - factors), _FLOOR)
        before, loss = loss, _loss(counts, far_loadings, new_factors)
        if loss < before or plain:
            loadings, factors, ahead = new_loadings, new_factors, (far_loadings, far_factors)
            accepted, beta, cap = beta, min(cap, 1.1 * beta), min(0.99, 1.05 * cap)
        else:
            ahead, cap, beta = (loadings, factors), accepted, 0.75 * beta
        if loss < lowest:
            lowest, best = loss, new_factors.T * far_loadings.sum(axis=0, dtype=float)[:, None]
        seconds += time.perf_counter() - started
        yield seconds, best
        started = time.perf_counter()
