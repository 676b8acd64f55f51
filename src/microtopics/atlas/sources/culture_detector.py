"""Telling isolates and mock communities from natural samples.

The environment classifier learns from samples that are distorted so much that many are left with
one or two taxa. It therefore cannot take few taxa for a sign of a culture, and a small network of
its own does that.
"""

from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
from scipy import sparse

from microtopics.atlas.network import Adam, Network, softmax
from microtopics.atlas.sources.augmentation import batches
from microtopics.atlas.sources.clades import Clades, Features
from microtopics.atlas.sources.references import References

_WIDTH, _HIDDEN, _STEPS = 1000, 64, 800
# Samples are distorted this much, where the environment classifier's are by 1.
_DISTORTION = 0.25
# Each simulated label is this part of the training samples, and is given these odds beforehand.
# At these odds, about one held-out natural sample in a hundred is taken for a culture or mock.
_DRAWN, _PRIOR_ODDS = 0.2, 0.012
# A sample in which one taxon has this share could be a culture, wherever that taxon usually lives.
_PURE = 0.998


@dataclass(frozen=True, eq=False)
class CultureDetector:
    """The `network` gives a logit for natural samples, and one for each simulated label."""

    network: Network

    @classmethod
    def fit(
        cls, references: References, clades: Clades, seed: list[int]
    ) -> "CultureDetector | None":
        """None if no label is simulated. Those that are come last among the references' labels."""
        n = len(references.roles.simulated)
        if not n:
            return None
        rng, kinds = np.random.default_rng(seed), references.labels - len(references.names) + n + 1
        kinds, drawn = np.maximum(kinds, 0), np.array([1 - n * _DRAWN, *[_DRAWN] * n])
        weights = references.weights()
        weights *= (drawn / np.bincount(kinds, weights))[kinds]
        stream = batches(references, weights, clades, rng, mixed=0.1, distortion=_DISTORTION)
        n_inputs = _inputs(clades.features(clades.map_to_clades(references.shares[:1]))).shape[1]
        network = Network.random([n_inputs, _HIDDEN, 1 + n], rng).with_small_weights()
        adam = Adam(network.parameters, _STEPS, rate=0.01, decay=0.02)
        for batch in islice(stream, _STEPS):
            simulated = batch.truth[:, -n - 1 : -1] > 0.5
            truth = np.column_stack([~simulated.any(axis=1), simulated])
            truth[batch.truth[:, -1] > 0] = False
            inputs = _inputs(clades.features(batch.shares, _WIDTH))
            adam.step(network.gradients(inputs, partial(_slopes, truth)))
        network.biases[-1][1:] += np.log(_PRIOR_ODDS * drawn[0] / _DRAWN)
        return cls(network.rounded())

    def log_odds(self, features: Features) -> np.ndarray:
        """Samples × simulated labels: the log odds of each against a natural sample."""
        logits = self.network(_inputs(features))
        return logits[:, 1:] - logits[:, :1]


def doubt_pure_samples(chances: np.ndarray, features: Features, culture: int) -> np.ndarray:
    """The labels' probabilities, with no environment over a half for a sample of a single taxon."""
    doubt = np.full(chances.shape[1], 0.2 / chances.shape[1])
    doubt[culture] += 0.32
    return np.where(features.diversity[:, :1] >= _PURE, 0.48 * chances + doubt, chances)


def _inputs(features: Features) -> sparse.csr_array:
    largest, rare, *counts = features.diversity.T
    logs = np.log([np.abs(1 - largest) + 1e-3, rare + 1e-3, *np.add(counts, 0.5)]).T
    narrow = features.narrowed(_WIDTH)
    return sparse.hstack([sparse.csr_array(logs + np.array([2, 4, -2, -2])), narrow.inputs], "csr")


def _slopes(truth: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """The gradient of the cross-entropy. Nonsense has no true class, and teaches nothing."""
    return softmax(logits) * truth.any(axis=1, keepdims=True) - truth
