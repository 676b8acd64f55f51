"""Source tracking among many environments, learned from simulated mixtures.

Each source has `PROFILES` profiles, and each profile k an affinity P[t, k] for every clade t. A
network looks at the whole sample and weighs the profiles, w. Profile k then gets the part
w[k] P[t, k] / Σ w P[t] of the reads of t. The network and the affinities are learned together.

Those parts hedge: doubt spreads reads thinly over many sources. Fewer reads are misassigned when
each taxon goes mostly to the source with the largest claim, so that is how shares are reported.
"""

from dataclasses import dataclass
from functools import cached_property, partial, reduce
from itertools import islice

import numpy as np
from scipy import sparse

from microtopics.atlas.network import Adam, Network, softmax
from microtopics.atlas.sources.agreement import Agreement
from microtopics.atlas.sources.augmentation import Batch, batches
from microtopics.atlas.sources.clades import Clades, Features
from microtopics.atlas.sources.intervals import Intervals
from microtopics.atlas.sources.parts import Trace
from microtopics.atlas.sources.references import References
from microtopics.atlas.sources.vote import Vote
from microtopics.core.container import Tree
from microtopics.core.jit import vector_kernel
from microtopics.core.sparse import csr_arrays, scale_rows

PROFILES = 6

_WIDTH = 1000
_HIDDEN = (256, 256)
_MIN_STEPS, _MAX_STEPS = 200, 10_000
# The loss is each read's cross-entropy, plus this times the share of reads that are misassigned.
_MISASSIGNED = 8
# The weight of the side task, the part of the samples that are mixed, and how much they are
# distorted. These and the claims' power were chosen by the misassigned reads of held-out mixtures.
_SIDE_TASK, _MIXED, _DISTORTION = 4, 0.9, 0.7
_CLAIM_POWER = 3
# Collecting places are drawn this seldom, so that their reads go to where they came from.
_COLLECTORS = 0.04
# A source that is known from this many studies gets half its weight, since it would claim whatever
# shares those studies' methods. Blanks and cultures share their genera with many habitats, and get
# this part of theirs. All three were chosen by the misassigned reads of held-out mixtures.
_FEW_STUDIES, _ARTIFICIAL = 6, 0.25
_TINY = np.float32(1e-30)
_MIN_WEIGHT = np.float32(1e-12)


@dataclass(frozen=True, eq=False)
class Unmixer:
    """`weigher` gives log w. `inheritor` gives log P as a sum over a clade and its ancestors.

    Attributes
    ----------
    share_power
        A source's weights are multiplied by this power of its first estimated share. It is 0 but in
        older models, since it understates small sources.
    claim_power
        A taxon's reads are shared out by this power of the sources' claims.
    vote, agreement, intervals
        Older models lack some of these.
    """

    name = "learned"

    clades: Clades
    weigher: Network
    inheritor: Network
    share_power: float = 0
    claim_power: int = _CLAIM_POWER
    vote: Vote | None = None
    agreement: Agreement | None = None
    intervals: Intervals | None = None

    @classmethod
    def fit(
        cls, references: References, clades: Clades, seed: list[int], *, brief: bool = False
    ) -> "Unmixer":
        """Train on simulated mixtures; if `brief`, for a fifth as long."""
        rng = np.random.default_rng(seed)
        n_sources = len(references.names) + 1
        n_profiles = PROFILES * n_sources
        # Guessing the shares outright is a side task: it helps training and has no other use.
        sizes = [clades.n_inputs(_WIDTH), *_HIDDEN, n_profiles + n_sources]
        weigher = Network.random(sizes, rng).with_small_weights()
        inheritor = Network.random([len(clades), n_profiles], rng)
        steps = int(np.clip(len(references) // (20 if brief else 4), _MIN_STEPS, _MAX_STEPS))
        for_weigher = Adam(weigher.parameters, steps, rate=0.008, decay=0.08)
        for_inheritor = Adam(inheritor.parameters, steps, rate=0.1, decay=0.005)

        def learn(batch: Batch, outputs: np.ndarray) -> np.ndarray:
            """Move the affinities, and hand back the gradient for the weigher's outputs."""
            weights, guess = map(softmax, np.hsplit(outputs, [n_profiles]))
            slopes = np.zeros_like(weights)
            backward = partial(loss_slopes, batch, weights, slopes)
            for_inheritor.step(inheritor.gradients(clades.ancestors, backward))
            return np.hstack([slopes, _SIDE_TASK * (guess - batch.truth)])

        trust = references.n_studies / (references.n_studies + _FEW_STUDIES)
        chances = references.weights(collectors=_COLLECTORS) * trust[references.labels]
        stream = batches(references, chances, clades, rng, mixed=_MIXED, distortion=_DISTORTION)
        for batch in islice(stream, steps):
            inputs = clades.features(batch.shares, _WIDTH).inputs
            for_weigher.step(weigher.gradients(inputs, partial(learn, batch)))
        trust[references.has(references.roles.reagent, *references.roles.simulated)] = _ARTIFICIAL
        weigher.biases[-1][: n_profiles - PROFILES] += np.repeat(np.log(trust + 0.01), PROFILES)
        return cls(clades, weigher.rounded(), inheritor.rounded(), vote=Vote.of(references))

    @cached_property
    def _affinities(self) -> np.ndarray:
        return np.exp(self.inheritor(self.clades.ancestors))

    @cached_property
    def _affinities_by_profile(self) -> np.ndarray:
        return _profile_major(self._affinities)

    def weigh(self, features: Features) -> np.ndarray:
        """Samples × profiles: w."""
        outputs = self.weigher(features.narrowed(_WIDTH).inputs)
        return softmax(outputs[:, : self._affinities.shape[1]])

    def voted(
        self, logits: np.ndarray, shares: sparse.csr_array, weights: np.ndarray
    ) -> np.ndarray:
        """The classifier's `logits` for these samples, after the tracker has had its say."""
        if self.vote is None:
            return logits
        mapped = self.clades.map_to_clades(scale_rows(shares))
        return self.vote(logits, _allocate(mapped, weights, self._affinities))

    def trace(self, shares: sparse.csr_array, weights: np.ndarray, chances: np.ndarray) -> Trace:
        """Share out the reads of samples × taxa, given w and the labels' probabilities."""
        if self.agreement is not None:

            def shares_with(rows: np.ndarray, factors: np.ndarray) -> np.ndarray:
                return self._decided(shares[rows], _scaled(weights[rows], factors)).totals()

            weights = _scaled(weights, self.agreement.factors(chances, shares_with))
        trace = self._decided(shares, weights)
        if self.intervals is None:
            return trace
        return trace._replace(bounds=self.intervals(trace.totals(), chances))

    def _decided(self, shares: sparse.csr_array, weights: np.ndarray) -> Trace:
        """The reads shared out in favour of the claims that lead."""
        mapped = self.clades.map_to_clades(shares)
        if self.share_power:
            first = _allocate(mapped, weights, self._affinities)
            weights = _scaled(weights, first**self.share_power)
        weights = _profile_major(weights + _MIN_WEIGHT)
        parts = np.zeros((shares.nnz, weights.shape[2]), np.float32)
        _split(*csr_arrays(mapped), weights, self._affinities_by_profile, self.claim_power, parts)
        return Trace(shares, parts)

    def to_tree(self) -> Tree:
        return {
            "weigher": self.weigher.to_tree(),
            "inheritor": self.inheritor.to_tree(),
            "share_power": self.share_power,
            "claim_power": self.claim_power,
            "vote": self.vote and dict(vars(self.vote)),
            "agreement": self.agreement and dict(vars(self.agreement)),
            "intervals": self.intervals and self.intervals.network.to_tree(),
        }

    @classmethod
    def from_tree(cls, tree: Tree, clades: Clades) -> "Unmixer":
        return cls(
            clades=clades,
            weigher=Network.from_tree(tree["weigher"]),
            inheritor=Network.from_tree(tree["inheritor"]),
            share_power=tree["share_power"],
            claim_power=tree["claim_power"],
            vote=tree["vote"] and Vote(**tree["vote"]),
            agreement=tree["agreement"] and Agreement(**tree["agreement"]),
            intervals=tree["intervals"] and Intervals(Network.from_tree(tree["intervals"])),
        )


def _scaled(weights: np.ndarray, by_source: np.ndarray) -> np.ndarray:
    return weights * np.repeat(by_source, PROFILES, axis=1)


def _profile_major(values: np.ndarray) -> np.ndarray:
    """Rows × `PROFILES` × sources, so that the innermost loop of `_split` is the long one."""
    return values.reshape(len(values), values.shape[1] // PROFILES, PROFILES).swapaxes(1, 2).copy()


def loss_slopes(
    batch: Batch, weights: np.ndarray, for_weights: np.ndarray, log_affinities: np.ndarray
) -> np.ndarray:
    """The loss's gradient for log P. That for log w is added to `for_weights`."""
    affinities = np.exp(log_affinities)
    found = _allocate(batch.shares, weights, affinities)
    rewards = np.repeat(np.float32(_MISASSIGNED) * (found < batch.truth), PROFILES, axis=1)
    for_affinities = np.zeros_like(affinities)
    forward = *csr_arrays(batch.shares), weights + _MIN_WEIGHT, affinities
    _add_slopes(*forward, batch.origins, rewards, for_weights, for_affinities)
    return for_affinities


def _allocate(shares: sparse.csr_array, weights: np.ndarray, affinities: np.ndarray) -> np.ndarray:
    """Samples × sources: the share of the reads that each source's profiles get."""
    weights = weights + _MIN_WEIGHT
    gains = np.zeros_like(weights)
    _add_gains(*csr_arrays(shares), weights, affinities, gains)
    gains *= weights
    return reduce(np.add, (gains[:, k::PROFILES] for k in range(PROFILES)))


@vector_kernel
def _add_gains(
    starts: np.ndarray,
    clades: np.ndarray,
    shares: np.ndarray,
    weights: np.ndarray,
    affinities: np.ndarray,
    gains: np.ndarray,
) -> None:
    for row in range(len(weights)):
        for cell in range(starts[row], starts[row + 1]):
            clade, total = clades[cell], _TINY
            for k in range(weights.shape[1]):
                total += weights[row, k] * affinities[clade, k]
            scale = shares[cell] / total
            for k in range(weights.shape[1]):
                gains[row, k] += scale * affinities[clade, k]


@vector_kernel
def _split(
    starts: np.ndarray,
    clades: np.ndarray,
    shares: np.ndarray,
    weights: np.ndarray,
    affinities: np.ndarray,
    power: int,
    parts: np.ndarray,
) -> None:
    claims = np.empty(parts.shape[1], np.float32)
    for row in range(len(weights)):
        for cell in range(starts[row], starts[row + 1]):
            clade, total = clades[cell], _TINY
            for source in range(len(claims)):
                claim = np.float32(0)
                for k in range(PROFILES):
                    claim += weights[row, k, source] * affinities[clade, k, source]
                claims[source] = claim
                total += claim
            for source in range(len(claims)):
                claims[source] /= total
                parts[cell, source] = claims[source]
            for _ in range(power - 1):
                for source in range(len(claims)):
                    # The small term keeps the product out of the slow denormal range.
                    parts[cell, source] *= claims[source] + np.float32(1e-4)
            total = _TINY
            for source in range(len(claims)):
                total += parts[cell, source]
            for source in range(len(claims)):
                parts[cell, source] *= shares[cell] / total


@vector_kernel
def _add_slopes(
    starts: np.ndarray,
    clades: np.ndarray,
    shares: np.ndarray,
    weights: np.ndarray,
    affinities: np.ndarray,
    origins: np.ndarray,
    rewards: np.ndarray,
    for_weights: np.ndarray,
    for_affinities: np.ndarray,
) -> None:
    claims = np.empty(weights.shape[1], np.float32)
    for row in range(len(weights)):
        for cell in range(starts[row], starts[row + 1]):
            clade, total, rewarded, right = clades[cell], _TINY, _TINY, _TINY
            for k in range(len(claims)):
                claims[k] = weights[row, k] * affinities[clade, k]
                total += claims[k]
                rewarded += claims[k] * rewards[row, k]
            scale, usual = shares[cell] / total, np.float32(1) + rewarded / total
            for k in range(len(claims)):
                slope = scale * claims[k] * (usual - rewards[row, k])
                for_weights[row, k] += slope
                for_affinities[clade, k] += slope
            first = PROFILES * origins[cell]
            for k in range(first, first + PROFILES):
                right += claims[k]
            for k in range(first, first + PROFILES):
                for_weights[row, k] -= shares[cell] * claims[k] / right
                for_affinities[clade, k] -= shares[cell] * claims[k] / right
