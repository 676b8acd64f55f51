"""Which environment a sample is from, and how far it is from those that the atlas knows."""

from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from microtopics.atlas.network import Adam, Network, log_sum, softmax
from microtopics.atlas.sources.augmentation import BATCH, batches
from microtopics.atlas.sources.clades import Clades, Features
from microtopics.atlas.sources.culture_detector import CultureDetector
from microtopics.atlas.sources.hosts import Classes
from microtopics.atlas.sources.niches import Niches
from microtopics.atlas.sources.references import References
from microtopics.core.container import Tree

# Members that see more or fewer clades make different mistakes.
_WIDTHS = (1500, 500, 1000, 300)
_HIDDEN = 160
_MAX_STEPS = 800
# Habitats are hidden in this part of the training samples, so that single clades are learned too.
# Training this many times as long then pays; without habitats it only learns the studies by heart.
_HABITATS_HIDDEN, _LONGER = 0.3, 3
_SMOOTHING = 0.02
_DOUBT_WEIGHT = 0.25
# Shuffled names can still have sensible habitats, so the odds of nonsense are multiplied by this.
_CAUTION = 6
# A class that is known from few studies is called too seldom in new ones. So a label's odds are
# divided by this power of its number of studies, and the logit of a host that is singled out from
# all the others is raised. Both were chosen on the four folds of the built-in atlas's studies.
_FEW_STUDIES, _NAMED_HOST = 0.3, 1.2


@dataclass(frozen=True, eq=False)
class EnvironmentClassifier:
    """The `network` gives a logit for each of the `classes`, and a last one for nonsense.

    Attributes
    ----------
    same_group
        Labels × labels: which are of one group.
    cultures
        This gives the logits of the simulated labels, which are the last.
    sharpness
        Within a group, the odds of its labels are raised to this power. It is 1 but in format 2.
    """

    classes: Classes
    same_group: np.ndarray
    network: Network
    niches: Niches | None
    cultures: CultureDetector | None
    sharpness: float = 1

    @classmethod
    def fit(
        cls, references: References, clades: Clades, seed: list[int], *, brief: bool = False
    ) -> "EnvironmentClassifier":
        """Train on distorted samples; if `brief`, with only two members."""
        return cls(
            classes=references.classes,
            same_group=references.roles.same_group(references.names),
            network=_train(references, clades, _WIDTHS[: 2 if brief else None], seed),
            niches=Niches.fit(references, clades, seed),
            cultures=CultureDetector.fit(references, clades, seed),
        )

    def logits(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        """Those of the labels and nonsense, and those of the classes."""
        outputs = self.network(features.inputs)
        if self.cultures is not None:
            odds = self.cultures.log_odds(features)
            first = len(self.classes) - odds.shape[1]
            outputs[:, first:-1] = log_sum(outputs[:, :first]) + odds
        logits = self.classes.by_label(outputs)
        groups = np.unique(self.same_group, axis=0)
        for members in map(np.flatnonzero, groups[groups.sum(axis=1) > 1]):
            own = logits[:, members]
            sharp = self.sharpness * own
            logits[:, members] = sharp + (log_sum(own) - log_sum(sharp))
        return logits, outputs[:, :-1]

    def outlier_scores(
        self, features: Features, logits: np.ndarray, similarity: np.ndarray
    ) -> np.ndarray:
        """A score that rises with the call's doubt, and falls with the `similarity` to the atlas.

        With `niches`, it also rises with the distance from the environments that are called.
        """
        chances = softmax(logits.astype(float))
        # Nonsense counts as complete doubt, and so does a culture: neither is a natural community.
        if self.cultures is not None:
            simulated = slice(-len(self.cultures.network.biases[-1]), -1)
            chances[:, -1] += chances[:, simulated].sum(axis=1)
            chances[:, simulated] = 0
        chances = chances[:, :-1] + chances[:, -1:] / len(self.same_group)
        if self.niches is None:
            doubt = -(chances * np.log(chances + 1e-300)).sum(axis=1) / np.log(logits.shape[1])
        else:
            wrong = 1 - (chances[:, None] * self.same_group).sum(axis=2).max(axis=1)
            distance = (chances * self.niches.distances(features)).sum(axis=1)
            doubt = np.log(wrong + 1e-4) + 2 * np.log(distance + 1e-4)
        return _DOUBT_WEIGHT * doubt - similarity

    def to_tree(self) -> Tree:
        return {
            "classes": self.classes.to_tree(),
            "network": self.network.to_tree(),
            "niches": self.niches and self.niches.to_tree(),
            "cultures": self.cultures and self.cultures.network.to_tree(),
            "sharpness": self.sharpness,
        }

    @classmethod
    def from_tree(cls, tree: Tree, same_group: np.ndarray) -> "EnvironmentClassifier":
        return cls(
            classes=Classes(**tree["classes"]),
            same_group=same_group,
            network=Network.from_tree(tree["network"]),
            niches=tree["niches"] and Niches.from_tree(tree["niches"]),
            cultures=tree["cultures"] and CultureDetector(Network.from_tree(tree["cultures"])),
            sharpness=tree["sharpness"],
        )


def _train(
    references: References, clades: Clades, widths: tuple[int, ...], seed: list[int]
) -> Network:
    rng = np.random.default_rng(seed)
    natural = ~references.has(*references.roles.simulated)[references.labels]
    stream = batches(references, references.weights() * natural, clades, rng, mixed=0.2)
    steps, decay = int(np.clip(references.n_examples // 10, 80, _MAX_STEPS)), 0.1
    if clades.habitats.size:
        steps, decay = _LONGER * steps, 0.2
    sizes = [_HIDDEN, len(references.classes) + 1]
    members = []
    for width in widths[: 1 + len(references) // 500]:
        member = Network.random([clades.n_inputs(width), *sizes], rng).with_small_weights()
        adam = Adam(member.parameters, steps, rate=0.01, decay=decay)
        for batch in islice(stream, steps):
            features = clades.features(batch.shares, width)
            if clades.habitats.size:
                features.habitats[rng.random(BATCH) < _HABITATS_HIDDEN] = 0
            adam.step(member.gradients(features.inputs, partial(_slopes, batch.class_truth)))
        members.append(member)
    network = _mean_of(members)
    network.biases[-1][:-1] += _log_priors(references)
    if clades.habitats.size:
        network.biases[-1][-1] += np.log(_CAUTION)
    return network.rounded()


def _log_priors(references: References) -> np.ndarray:
    """What is added to the logit of each class."""
    classes, roles = references.classes, references.roles
    logs = references.log_studies
    given = roles.log_priors_of(references.names)
    hosts = np.array(classes.hosts)
    singled_out = np.isin(hosts, roles.hosts) & (np.bincount(classes.labels) > 1)[classes.labels]
    return (given - _FEW_STUDIES * (logs - logs.mean()))[classes.labels] + _NAMED_HOST * singled_out


def _slopes(truth: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """The gradient of the cross-entropy, with smoothed labels.

    The call is of the largest source, so a mixture's target leans to that one.
    """
    truth = truth**3 + 1e-12
    truth /= truth.sum(axis=1, keepdims=True)
    return softmax(logits) - (1 - _SMOOTHING) * truth - _SMOOTHING / truth.shape[1]


def _mean_of(members: list[Network]) -> Network:
    """One wide network that gives the members' mean logits. The first has the most inputs."""
    width = len(members[0].weights[0])
    first = [np.pad(one.weights[0], ((0, width - len(one.weights[0])), (0, 0))) for one in members]
    return Network(
        (np.hstack(first), np.vstack([one.weights[1] for one in members]) / len(members)),
        (
            np.concatenate([one.biases[0] for one in members]),
            np.mean([one.biases[1] for one in members], axis=0),
        ),
    )
