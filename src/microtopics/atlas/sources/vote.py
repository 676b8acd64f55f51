"""The learned tracker's say in the call of the environment.

The classifier learns from whole samples and the tracker from the single reads of mixtures, so they
make different mistakes. A weighted geometric mean of the two is right more often than either.
"""

from dataclasses import dataclass

import numpy as np

from microtopics.atlas.network import log_sum
from microtopics.atlas.sources.references import References

# The tracker's weight, and the share below which it has nothing more to say against a source.
# These were chosen on the four folds of the built-in atlas's studies.
_WEIGHT, _FLOOR = 0.35, 0.002


@dataclass(frozen=True, eq=False)
class Vote:
    """The positions of the `labels` that are voted on, and the `offsets` of their log shares.

    Collecting places and simulated labels are left out, since few reads are traced to them. The
    offsets undo the tracker's leaning to the sources that it knows from many studies, and add the
    labels' own priors.
    """

    labels: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, references: References) -> "Vote | None":
        """None if no label can be voted on."""
        roles = references.roles
        labels = np.flatnonzero(~references.has(*roles.collectors, *roles.simulated))
        offsets = roles.log_priors_of(references.names) - references.log_studies
        return cls(labels, offsets[labels]) if len(labels) else None

    def __call__(self, logits: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """The classifier's `logits`, blended with the tracker's `shares` of the same samples.

        The labels that are voted on keep the probability that they had together.
        """
        own, blended = logits[:, self.labels], logits.copy()
        votes = np.log(shares[:, self.labels] + _FLOOR) + self.offsets
        means = (1 - _WEIGHT) * own + _WEIGHT * votes
        blended[:, self.labels] = means + log_sum(own) - log_sum(means)
        return blended
