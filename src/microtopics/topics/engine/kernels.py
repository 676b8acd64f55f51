"""The inner loops of the `fast` method.

θ (`theta`) is samples × topics and φ (`phi`) is columns × topics, so that the work on one
non-zero cell reads one row of each. Both are `padded` float32; the padding of θ and α is zero.
Cells are in CSR form, with unsigned indices because those need no test for wrapping around.
"""

from functools import partial
from typing import Any

import numpy as np

from microtopics.core.jit import kernel
from microtopics.topics.engine.simd import LANES, load, maximum, ratios, splat, store, total

TINY = np.float32(1e-30)
N_BINS = 32

# The rows of a sweep's scratch matrix: the extrapolated θ, and the gradient there.
_POINT, _GRADIENT = 0, 1
_ONE, _TWO, _THREE, _FOUR = (np.uint64(n) for n in (1, 2, 3, 4))


@kernel
def sweep(
    starts: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray,
    theta: np.ndarray,
    phi: np.ndarray,
    alpha: np.ndarray,
    steps: int,
    max_momentum: float,
    tol: float,
    scratch: np.ndarray,
    fitted: np.ndarray,
    stats: np.ndarray,
) -> None:
    """Improve each sample's θ in place, by at most `steps` EM steps: θ ∝ expected counts + α.

    A sample stops early once a step moves it by less than `tol` (Euclidean). At the θ that the
    last step started from, `fitted` gets each cell's probability, and `stats`, unless it is
    empty, gains the expected counts divided by φ.
    """
    width = phi.shape[1]
    for sample in range(len(theta)):
        first, last = starts[sample], starts[sample + 1]
        for k in range(0, width, LANES):
            store(scratch, _POINT, k, load(theta, sample, k))
        streak = 0
        for step in range(steps):
            gather = step == steps - 1 and len(stats) > 0
            momentum = min(max_momentum, (streak + 2) / (streak + 3))
            # With a constant width the loops over topics vanish, which saves a quarter of the time.
            if width == LANES:
                _gradient(columns, counts, first, last, phi, LANES, scratch, fitted, stats, gather)
                moved, alignment = _step(theta, sample, alpha, momentum, LANES, scratch)
            else:
                _gradient(columns, counts, first, last, phi, width, scratch, fitted, stats, gather)
                moved, alignment = _step(theta, sample, alpha, momentum, width, scratch)
            streak = streak + 1 if alignment >= 0 else -2
            if moved < tol * tol:
                break


@partial(kernel, inline="always")
def _gradient(
    columns: np.ndarray,
    counts: np.ndarray,
    first: np.uint64,
    last: np.uint64,
    phi: np.ndarray,
    width: int,
    scratch: np.ndarray,
    fitted: np.ndarray,
    stats: np.ndarray,
    gather: bool,
) -> None:
    """The gradient of one sample's log likelihood: Σ count · φ / (θ·φ) over its cells.

    Four cells go together, so that each one's sum overlaps with the others' arithmetic. With
    `gather`, the sample's part is also added to `stats`.
    """
    for k in range(0, width, LANES):
        store(scratch, _GRADIENT, k, splat(0))
    c = first
    while c + _FOUR <= last:
        j0, j1, j2, j3 = columns[c], columns[c + _ONE], columns[c + _TWO], columns[c + _THREE]
        p0 = p1 = p2 = p3 = splat(TINY)
        for k in range(0, width, LANES):
            share = load(scratch, _POINT, k)
            p0 += share * load(phi, j0, k)
            p1 += share * load(phi, j1, k)
            p2 += share * load(phi, j2, k)
            p3 += share * load(phi, j3, k)
        r0, r1, r2, r3 = ratios((p0, p1, p2, p3), counts, fitted, c)
        for k in range(0, width, LANES):
            gain = r0 * load(phi, j0, k) + r1 * load(phi, j1, k)
            gain += r2 * load(phi, j2, k) + r3 * load(phi, j3, k)
            store(scratch, _GRADIENT, k, load(scratch, _GRADIENT, k) + gain)
        c += _FOUR
    for cell in range(c, last):
        j0, p0 = columns[cell], splat(TINY)
        for k in range(0, width, LANES):
            p0 += load(scratch, _POINT, k) * load(phi, j0, k)
        fitted[cell] = total(p0)
        r0 = splat(counts[cell] / fitted[cell])
        for k in range(0, width, LANES):
            store(scratch, _GRADIENT, k, load(scratch, _GRADIENT, k) + r0 * load(phi, j0, k))
    if gather:
        for cell in range(first, last):
            j0, r0 = columns[cell], splat(counts[cell] / fitted[cell])
            for k in range(0, width, LANES):
                store(stats, j0, k, load(stats, j0, k) + r0 * load(scratch, _POINT, k))


@partial(kernel, inline="always")
def _step(
    theta: np.ndarray,
    sample: int,
    alpha: np.ndarray,
    momentum: float,
    width: int,
    scratch: np.ndarray,
) -> tuple[float, float]:
    """Take the EM step from the extrapolated point, and extrapolate again.

    Returns the squared length of the move, and a number that is negative if momentum overshot.
    """
    mass = moved = alignment = splat(0)
    for k in range(0, width, LANES):
        expected = load(scratch, _POINT, k) * load(scratch, _GRADIENT, k) + load(alpha, 0, k)
        store(scratch, _GRADIENT, k, expected)
        mass += expected
    scale = splat(1 / (total(mass) + TINY))
    mass = splat(0)
    for k in range(0, width, LANES):
        new, old = load(scratch, _GRADIENT, k) * scale, load(theta, sample, k)
        moved += (new - old) * (new - old)
        alignment += (new - load(scratch, _POINT, k)) * (new - old) / (new + splat(TINY))
        store(theta, sample, k, new)
        extrapolated = _extrapolate(new, old, momentum)
        store(scratch, _POINT, k, extrapolated)
        mass += extrapolated
    scale = splat(1 / (total(mass) + TINY))
    for k in range(0, width, LANES):
        store(scratch, _POINT, k, load(scratch, _POINT, k) * scale)
    return total(moved), total(alignment)


@partial(kernel, inline="always")
def _extrapolate(new: Any, old: Any, momentum: float) -> Any:
    """Extrapolate from `old` through `new`: up by adding, and down by dividing, so never to 0."""
    rise = splat(momentum) * maximum(new - old, splat(0))
    fall = splat(momentum) * maximum(old - new, splat(0))
    return (new + rise) * (new / (new + fall + splat(TINY)))


@kernel
def update_topics(
    stats: np.ndarray,
    used: np.ndarray,
    old: np.ndarray,
    prior: float,
    momentum: float,
    sums: np.ndarray,
    extrapolated: np.ndarray,
) -> None:
    """Turn `stats`, gathered under the topics `used`, into φ ∝ expected counts + prior, in place.

    `extrapolated` gets the next topics to use: φ plus `momentum` times its move from `old`.
    """
    rows, width = stats.shape
    for j in range(rows):
        for k in range(0, width, LANES):
            store(stats, j, k, load(stats, j, k) * load(used, j, k) + splat(prior))
    _invert_sums(stats, sums)
    for j in range(rows):
        for k in range(0, width, LANES):
            new = load(stats, j, k) * load(sums, 0, k)
            store(stats, j, k, new)
            store(extrapolated, j, k, _extrapolate(new, load(old, j, k), momentum))
    _invert_sums(extrapolated, sums)
    for j in range(rows):
        for k in range(0, width, LANES):
            store(extrapolated, j, k, load(extrapolated, j, k) * load(sums, 0, k))


@kernel
def _invert_sums(matrix: np.ndarray, sums: np.ndarray) -> None:
    """One over each column's sum, added up in blocks to keep float32 accurate."""
    rows, width = matrix.shape
    for k in range(0, width, LANES):
        store(sums, 0, k, splat(TINY))
    for first in range(0, rows, 64):
        for k in range(0, width, LANES):
            block = splat(0)
            for j in range(first, min(first + 64, rows)):
                block += load(matrix, j, k)
            store(sums, 0, k, load(sums, 0, k) + block)
    for k in range(0, width, LANES):
        store(sums, 0, k, splat(1) / load(sums, 0, k))


@kernel
def histogram(counts: np.ndarray, bins: np.ndarray) -> None:
    """Bin each column's expected counts by powers of two: `bins` is (number, sum) × bin × column.

    A count under 1 stands for one read with that probability.
    """
    exponents = counts.view(np.uint32)
    for row in range(counts.shape[0]):
        for k in range(bins.shape[2]):
            count = counts[row, k]
            if count >= 1:
                place = min((exponents[row, k] >> 23) - 126, N_BINS - 1)
                bins[0, place, k] += 1
                bins[1, place, k] += count
            elif count > 0:
                bins[0, 0, k] += count
                bins[1, 0, k] += count


@kernel
def kmeans_plus_plus(
    starts: np.ndarray,
    columns: np.ndarray,
    roots: np.ndarray,
    draws: np.ndarray,
    trials: np.ndarray,
    similarity: np.ndarray,
    nearest: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Greedy k-means++ on Hellinger distance; `roots` are the square roots of proportions.

    Each centre is the best of `LANES` samples drawn by their distance from the centres so far,
    using one row of `draws`, sorted uniform numbers. Each sample's centre goes into `labels`.
    """
    n_samples = len(labels)
    for centre in range(len(draws)):
        potential = 1e-6 * n_samples
        for sample in range(n_samples):
            potential += 1 - nearest[sample]
        for j in range(len(trials)):
            store(trials, j, 0, splat(0))
        sample, passed = 0, 1 + 1e-6 - nearest[0]
        for lane in range(LANES):
            while passed < draws[centre, lane] * potential and sample < n_samples - 1:
                sample += 1
                passed += 1 + 1e-6 - nearest[sample]
            for cell in range(starts[sample], starts[sample + 1]):
                trials[columns[cell], lane] = roots[cell]
        coverage = splat(0)
        for sample in range(n_samples):
            overlap = splat(0)
            for cell in range(starts[sample], starts[sample + 1]):
                overlap += splat(roots[cell]) * load(trials, columns[cell], 0)
            store(similarity, sample, 0, overlap)
            coverage += maximum(overlap, splat(nearest[sample]))
        store(similarity, n_samples, 0, coverage)
        best = 0
        for lane in range(LANES):
            if similarity[n_samples, lane] > similarity[n_samples, best]:
                best = lane
        for sample in range(n_samples):
            if similarity[sample, best] > nearest[sample]:
                nearest[sample], labels[sample] = min(similarity[sample, best], 1), centre
