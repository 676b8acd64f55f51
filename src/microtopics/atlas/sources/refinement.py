"""Whether a sink holds a source itself, or only another community of the same habitat.

Two people share most of their common gut species, so shared taxa alone do not show transfer. But
if a share α of a sink came from a source, then each of the source's taxa should be there at about α
times its amount. This module fits α that way, by robust regression on logarithms, and describes how
well it fits. A small network then reads that description, and says how many of the reads that the
source could explain are really its own, with an interval. It was trained once, on simulated
mixtures of public samples, by scripts/train_tracker.py.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from microtopics.atlas.network import Network
from microtopics.core import container
from microtopics.core.jit import vector_kernel
from microtopics.core.sparse import csr_arrays

SHIPPED = Path(__file__).with_name("tracker.h5")

# At most this many sources are fitted to one sink: those with this weight in the first fit.
_MAX_SOURCES, _MIN_WEIGHT = 12, 0.002
_ROUNDS = 30
# A taxon that is this many times commoner than the sources predict is the first to go to unknown.
_EXCESS = 8.0
# Taxa are counted by the logarithm of their observed over their expected share, in these bins.
_EDGES = np.array([-3, -1.5, -0.6, -0.2, 0.2, 0.6, 1.5, 3], np.float32)
_N_BINS = len(_EDGES) + 1
_N_SUMS = 2 * _N_BINS + 10


class Fit(NamedTuple):
    """Sinks as fitted by their likely sources.

    Attributes
    ----------
    parts
        Cells × sources: the most that each source could have given to each cell.
    expected
        For each cell, from 1 if the sources predict its amount to 0 if it is far above that.
    sinks, sources
        The pairs that were fitted.
    most, core
        For each pair, the sum of its `parts`, and that sum weighted by `expected`.
    inputs
        For each pair, what the network reads.
    """

    parts: np.ndarray
    expected: np.ndarray
    sinks: np.ndarray
    sources: np.ndarray
    most: np.ndarray
    core: np.ndarray
    inputs: np.ndarray


@cache
def shipped_network() -> Network:
    return Network.from_tree(container.load(SHIPPED, "tracker"))


def describe_source(shares: sparse.csr_array) -> list[float]:
    """A source's detection limit, its number of samples, and how much those differ."""
    n = shares.shape[0]
    limit = float(np.median(np.minimum.reduceat(shares.data, shares.indptr[:-1])))
    if n == 1:
        return [limit, 1, 0, 0, 0, 0]
    some = shares[:: 1 + n // 50]
    roots = some[:, np.unique(some.indices)].toarray() ** 0.5
    others = (roots.sum(axis=0) - roots) / (len(roots) - 1)
    # How alike each sample and the mean of the others are, in common taxa and in rare ones.
    near = [_cosines(roots**power, others**power) for power in (1, 0.4)]
    return [limit, 0, np.log(min(n, 20)) / 2, 1 - near[0].mean(), 1 - near[1].mean(), near[1].std()]


def fit_sources(
    shares: sparse.csr_array,
    weights: np.ndarray,
    first_shares: np.ndarray,
    roots: np.ndarray,
    owners: np.ndarray,
    descriptions: np.ndarray,
) -> Fit:
    """Fit each sink, from the first fit's `weights` of profiles and `first_shares` of sources.

    `roots` is taxa × profiles, and `owners` has the source of each profile.
    """
    n_sources = len(descriptions)
    by_source = np.add.reduceat(weights, np.unique(owners, return_index=True)[1], axis=1)
    ranks = np.argsort(np.argsort(-by_source, axis=1, kind="stable"), axis=1)
    chosen = (ranks == 0) | (ranks < _MAX_SOURCES) & (by_source >= _MIN_WEIGHT)
    sinks, sources = np.nonzero(chosen)
    parts = np.zeros((shares.nnz, n_sources), np.float32)
    expected = np.zeros(shares.nnz, np.float32)
    sums = np.zeros((len(sinks), _N_SUMS), np.float32)
    _fit(
        *csr_arrays(shares),
        pair_starts=np.append(0, np.cumsum(chosen.sum(axis=1))),
        sources=np.ascontiguousarray(sources),
        weights=weights,
        roots=roots,
        first_profiles=np.searchsorted(owners, np.arange(n_sources + 1)),
        limits=np.ascontiguousarray(descriptions[:, 0]),
        parts=parts,
        expected=expected,
        sums=sums,
    )
    counted, claimed = sums[:, :_N_BINS], sums[:, _N_BINS : 2 * _N_BINS]
    alpha, total, limit, absent, detectable, specific, core, novel, *cosines = sums[:, -10:].T
    most, n_taxa = claimed.sum(axis=1), counted.sum(axis=1) + 1e-6
    first = first_shares[sinks, sources]
    inputs = np.column_stack(
        [
            3 * counted / n_taxa[:, None],
            2 * claimed / (most[:, None] + 1e-9),
            *(most, core, np.sqrt(most), np.minimum(alpha, 1), np.minimum(total, 1.5)),
            *(np.log(values + 1e-5) / 5 + 1 for values in (alpha, most, limit, novel)),
            *(3 * absent / n_taxa, np.log1p(detectable) / 2 - 1, specific / n_taxa),
            *(2 * np.sqrt(novel), *(3 * cosine - 2 for cosine in cosines)),
            *(first, np.sqrt(first), 2 * np.minimum(first / (most + 1e-6), 1.5)),
            *(first_shares[sinks, -1], core / (most + 1e-6)),
            descriptions[sources, 1:] * [1, 1, 4, 4, 8],
        ]
    )
    return Fit(parts, expected, sinks, sources, most, core, inputs.astype(np.float32))


def read_outputs(outputs: np.ndarray, most: np.ndarray) -> np.ndarray:
    """Pairs × (share, low, high), from the network's outputs."""
    share = most * np.clip(outputs[:, 0], 0, 1)
    low, high = (most + 0.05) * outputs[:, 1:].T
    # An exact copy of a source gets a narrower interval than counting reads can support.
    slack = 0.02 * np.sqrt(share * (1 - np.minimum(share, 1)))
    low, high = np.minimum(low, share - slack), np.maximum(high, share + slack)
    return np.clip(np.column_stack([share, low, high]), 0, 1)


def refine(fit: Fit, network: Network, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cells × sources after the network's verdict, and (low, high) × sinks × sources.

    A source gives up first the taxa that are far commoner in the sink than it predicts.
    """
    share, *bounds = read_outputs(network(fit.inputs), fit.most).T
    of_core, of_rest, *intervals = np.zeros((4, len(starts) - 1, fit.parts.shape[1]), np.float32)
    pairs = fit.sinks, fit.sources
    of_core[pairs] = np.minimum(share / (fit.core + 1e-12), 1)
    of_rest[pairs] = np.clip((share - fit.core) / (np.abs(fit.most - fit.core) + 1e-12), 0, 1)
    intervals[0][pairs], intervals[1][pairs] = bounds
    rows, expected = np.repeat(np.arange(len(of_core)), np.diff(starts)), fit.expected[:, None]
    kept = of_core[rows] * expected + of_rest[rows] * (1 - expected)
    return fit.parts * kept, np.array(intervals)


def _cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first * second).sum(axis=1) / np.sqrt((first**2).sum(axis=1) * (second**2).sum(axis=1))


@vector_kernel
def _blend(
    sources: np.ndarray, weights: np.ndarray, roots: np.ndarray, first_profiles: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Taxa × sources: each one's profiles blended by `weights`, as shares; and its total weight."""
    profiles = np.zeros((len(roots), len(sources)), np.float32)
    totals = np.zeros(len(sources), np.float32)
    for i, source in enumerate(sources):
        first, last = first_profiles[source], first_profiles[source + 1]
        totals[i] = weights[first:last].sum() + 1e-6
        squares = np.float32(1e-30)
        for taxon in range(len(roots)):
            root = np.float32(0)
            for k in range(first, last):
                root += (weights[k] / totals[i] + np.float32(1e-6)) * roots[taxon, k]
            profiles[taxon, i] = root * root
            squares += root * root
        for taxon in range(len(roots)):
            profiles[taxon, i] /= squares
    return profiles, totals


@vector_kernel
def _regress(seen: np.ndarray, profiles: np.ndarray, alpha: np.ndarray, limit: float) -> None:
    """Move `alpha` to the Huber fit of log(seen + limit) by log(profiles @ alpha + limit)."""
    by_source, floor = profiles.T.copy(), np.float32(limit)
    fitted, weights, pulls = np.empty((3, len(seen)), np.float32)
    for turn in range(_ROUNDS):
        bound = np.float32(np.exp(1.2 - turn / _ROUNDS))
        fitted[:] = floor
        for i in range(len(alpha)):
            for taxon in range(len(seen)):
                fitted[taxon] += alpha[i] * by_source[i, taxon]
        for taxon in range(len(seen)):
            ratio = min(max((seen[taxon] + floor) / fitted[taxon], np.float32(1) / bound), bound)
            weights[taxon] = np.sqrt(np.sqrt(fitted[taxon])) / fitted[taxon]
            pulls[taxon] = weights[taxon] * _log_near_one(ratio)
        for i in range(len(alpha)):
            pull, total = np.float32(0), np.float32(1e-12)
            for taxon in range(len(seen)):
                pull += pulls[taxon] * by_source[i, taxon]
                total += weights[taxon] * by_source[i, taxon]
            alpha[i] = min(alpha[i] * np.exp(1.5 * pull / total), 2)


@vector_kernel
def _log_near_one(ratio: np.float32) -> np.float32:
    """The logarithm from 0.3 to 3.4, by a series: a loop that calls `np.log` is not vectorised."""
    one = np.float32(1)
    z, series = (ratio - one) / (ratio + one), np.float32(0)
    for power in range(15, 0, -2):
        series = series * z * z + np.float32(2 / power)
    return z * series


@vector_kernel
def _predicted(alpha: np.ndarray, profile: np.ndarray) -> float:
    """One taxon's share of the sink, from its share of each source. It is never quite 0."""
    fitted = 1e-30
    for i in range(len(alpha)):
        fitted += alpha[i] * profile[i]
    return fitted


@vector_kernel
def _add_sums(
    seen: np.ndarray, profiles: np.ndarray, alpha: np.ndarray, limit: float, sums: np.ndarray
) -> None:
    """For each source, the histograms and totals that `fit_sources` unpacks."""
    products = np.full((len(alpha), 2, 3), 1e-20)
    for taxon in range(len(seen)):
        fitted = _predicted(alpha, profiles[taxon])
        ratio = (seen[taxon] + limit) / (fitted + limit)
        at, log = 0, np.log(ratio)
        for edge in _EDGES:
            at += edge < log
        for i in range(len(alpha)):
            if profiles[taxon, i] == 0:
                continue
            own, root = alpha[i] * profiles[taxon, i], np.sqrt(np.sqrt(np.sqrt(profiles[taxon, i])))
            part = own / fitted
            # A taxon tells of a source if it would be detected, and no other source hides it.
            weight = part * own / (own + 2 * limit)
            sums[i, at] += weight * root
            sums[i, _N_BINS + at] += part * seen[taxon]
            sums[i, -7] += weight * root * (seen[taxon] == 0)
            sums[i, -6] += weight
            sums[i, -5] += weight * root * part
            sums[i, -4] += part * seen[taxon] / (1 + (ratio / _EXCESS) ** 2)
            for j, power in enumerate((np.float32(0.5), np.float32(0.2))):
                found = np.float32(part * seen[taxon]) ** power if seen[taxon] else 0.0
                known = profiles[taxon, i] ** power
                products[i, j, 0] += found * known
                products[i, j, 1] += found * found
                products[i, j, 2] += known * known
    for i in range(len(alpha)):
        sums[i, -10], sums[i, -9], sums[i, -8] = alpha[i], alpha.sum(), limit
        sums[i, -3] = max(1 - seen.sum(), 0)
        for j in range(2):
            sums[i, j - 2] = products[i, j, 0] / np.sqrt(products[i, j, 1] * products[i, j, 2])


@vector_kernel
def _of_sources(seen: np.ndarray, profiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the taxa that some source has. Indexing by a mask takes seconds to compile."""
    kept_seen, kept_profiles, count = np.empty_like(seen), np.empty_like(profiles), 0
    for taxon in range(len(seen)):
        kept_seen[count], known = seen[taxon], False
        for i in range(profiles.shape[1]):
            kept_profiles[count, i] = profiles[taxon, i]
            known |= profiles[taxon, i] > 0
        count += known
    return kept_seen[:count], kept_profiles[:count]


@vector_kernel
def _fit(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    pair_starts: np.ndarray,
    sources: np.ndarray,
    weights: np.ndarray,
    roots: np.ndarray,
    first_profiles: np.ndarray,
    limits: np.ndarray,
    parts: np.ndarray,
    expected: np.ndarray,
    sums: np.ndarray,
) -> None:
    for row in range(len(weights)):
        first, last = pair_starts[row], pair_starts[row + 1]
        profiles, alpha = _blend(sources[first:last], weights[row], roots, first_profiles)
        seen, limit = np.zeros(len(roots), np.float32), 1.0
        for cell in range(starts[row], starts[row + 1]):
            seen[columns[cell]] += values[cell]
            limit = min(limit, values[cell])
        of_sources = 0.0
        for i in range(len(alpha)):
            of_sources += alpha[i] * limits[sources[first + i]]
        limit = min(max(limit, of_sources, 2e-5), 0.003)
        seen, known = _of_sources(seen, profiles)
        _regress(seen, known, alpha, limit)
        _add_sums(seen, known, alpha, limit, sums[first:last])
        for cell in range(starts[row], starts[row + 1]):
            profile = profiles[columns[cell]]
            fitted = _predicted(alpha, profile)
            expected[cell] = 1 / (1 + ((values[cell] + limit) / (fitted + limit) / _EXCESS) ** 2)
            for i in range(len(alpha)):
                parts[cell, sources[first + i]] = values[cell] * alpha[i] * profile[i] / fitted
