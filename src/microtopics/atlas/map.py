"""The map: a network that takes unit vectors to the plane (parametric t-SNE).

Source: van der Maaten 2009, as used by Higashi et al. 2018. For flat topics the vectors are the
square roots of the topic shares, so that a sample's lesser topics count too.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from microtopics.atlas.embedding import unit_rows
from microtopics.atlas.network import Adam, Network
from microtopics.core.container import Tree
from microtopics.core.executor import thread_map

BATCH = 1024
PERPLEXITY = 10
_HIDDEN = (128, 128, 128)
_MAX_BATCHES = 150
_STEPS_A_BATCH = 20
_MIN_STEPS = 400
# Strong attraction at first lets groups pass each other and gather; a weak one then opens them.
_EXAGGERATION = (4.0, 0.7)
# A slight pull to the centre along x and y: the map fills a wide frame without distant outliers.
_CENTRING = np.array([0.0016, 0.0024], np.float32)
# t-SNE spreads over tens of units, which an untrained network's weights are slow to reach.
_SCALE = 10.0


@dataclass(frozen=True, eq=False)
class Map:
    """A fixed map: a sample's place depends on its own vector alone."""

    network: Network

    @classmethod
    def fit(
        cls,
        points: np.ndarray,
        topics: np.ndarray,
        weights: np.ndarray | None = None,
        *,
        seed: int = 0,
    ) -> "Map":
        """Learn from the vectors of the samples, `points`, and those of the pure `topics`.

        A sample takes up room by the square root of its weight: large studies shrink, yet keep
        their detail. The network sees at most 150 batches, however many samples there are.
        """
        rng = np.random.default_rng(seed)
        chances = None if weights is None else np.sqrt(weights) / np.sqrt(weights).sum()
        n_batches = int(np.clip(len(points) // 50, 4, _MAX_BATCHES))
        batches = [_draw_batch(points, topics, chances, rng) for _ in range(n_batches)]
        affinities = thread_map(neighbour_affinities, batches)
        network = Network.random([points.shape[1], *_HIDDEN, 2], rng)
        network.weights[-1][:] *= 0.01
        steps = max(_STEPS_A_BATCH * n_batches, _MIN_STEPS)
        adam = Adam(network.parameters, steps, rate=0.005)
        for step in range(steps):
            exaggeration = float(np.interp(step / steps, [0.1, 0.3], _EXAGGERATION))
            loss_gradient = partial(_output_gradient, affinities[step % n_batches] * exaggeration)
            adam.step(network.gradients(batches[step % n_batches], loss_gradient))
        return cls(network.rounded())

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Samples × (x, y); NaN for a sample whose vector is."""
        blocks = np.split(points, range(2048, len(points), 2048))
        return (_SCALE * np.concatenate(thread_map(self.network, blocks))).astype(np.float64)

    def to_tree(self) -> Tree:
        return self.network.to_tree()

    @classmethod
    def from_tree(cls, tree: Tree) -> "Map":
        return cls(Network.from_tree(tree))


def _draw_batch(
    points: np.ndarray, topics: np.ndarray, chances: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    """Some samples, blends of them, and some pure topics.

    The blends and the pure topics teach the network places that new samples will need.
    """
    size = min(len(points), BATCH * 7 // 8)
    drawn = points[rng.choice(len(points), size, replace=False, p=chances)]
    n_extra = max(len(drawn) // 14, 16)
    first, second = drawn[rng.integers(len(drawn), size=(2, n_extra))]
    mixed = rng.random((n_extra, 1))
    blends = unit_rows(np.sqrt(1 - mixed) * first + np.sqrt(mixed) * second)
    pure = topics[rng.permutation(len(topics))[:n_extra]]
    return np.concatenate([drawn, blends, pure], dtype=np.float32)


def neighbour_affinities(points: np.ndarray, perplexity: int = PERPLEXITY) -> sparse.csr_array:
    """t-SNE's symmetric P, over each point's nearest neighbours; the points have length 1."""
    n_points = len(points)
    n_near = min(3 * perplexity, n_points - 1)
    squares = 2 - 2 * points @ points.T
    np.fill_diagonal(squares, np.inf)
    near = np.argpartition(squares, n_near - 1, axis=1)[:, :n_near]
    conditional = _at_perplexity(np.take_along_axis(squares, near, axis=1), n_near / 3)
    starts = np.arange(n_points + 1) * n_near
    one_way = sparse.csr_array((conditional.ravel(), near.ravel(), starts), squares.shape)
    return (one_way + one_way.T) / (2 * n_points)


def _at_perplexity(squares: np.ndarray, perplexity: float) -> np.ndarray:
    """Gaussian weights of each row's squared distances, the width found by bisection."""
    squares = squares - squares.min(axis=1, keepdims=True)
    log_precision = np.full((len(squares), 1), 4, np.float32)
    for halving in range(12):
        scaled = np.exp(log_precision) * squares
        weights = np.exp(-scaled)
        total = weights.sum(axis=1, keepdims=True)
        entropy = np.log(total) + (weights * scaled).sum(axis=1, keepdims=True) / total
        log_precision += np.sign(entropy - np.log(perplexity)) * 4 / 2**halving
    return weights / total


def kl_gradient(affinities: sparse.csr_array, places: np.ndarray) -> np.ndarray:
    """The gradient of KL(P‖Q) with respect to the places, Q being Student's t."""
    # The places are centred, since |a|² + |b|² − 2a·b loses digits far from the origin.
    places = places - places.mean(axis=0)
    ones = np.ones((len(places), 1), places.dtype)
    lengths = (places**2).sum(axis=1, keepdims=True)
    closeness = np.hstack([places, lengths + 1, ones]) @ np.hstack([-2 * places, ones, lengths]).T
    np.reciprocal(closeness, out=closeness)
    np.fill_diagonal(closeness, 0)
    total = (closeness @ ones).sum()
    rows = np.repeat(np.arange(len(places)), np.diff(affinities.indptr))
    pull = affinities.copy()
    pull.data *= closeness[rows, affinities.indices]
    padded = np.hstack([places, ones])
    forces = pull @ padded - np.square(closeness, out=closeness) @ padded / total
    return 4 * (forces[:, 2:] * places - forces[:, :2])


def _output_gradient(affinities: sparse.csr_array, outputs: np.ndarray) -> np.ndarray:
    places = _SCALE * outputs
    return _SCALE * (kl_gradient(affinities, places) + _CENTRING * places / len(places))
