import numpy as np
from scipy.special import softmax

from microtopics.atlas.sources.evidence import by_specificity, suspects, thresholds
from microtopics.atlas.sources.vote import Vote

# Label 2 only collects microbes, and the last column is nonsense, or the unknown source.
VOTE = Vote(np.array([0, 1, 3]), np.zeros(3))


def test_the_vote_leaves_the_other_labels_their_probability():
    rng = np.random.default_rng(0)
    logits, shares = rng.normal(0, 3, (50, 5)), rng.dirichlet(np.full(5, 0.3), 50)
    before, after = softmax(logits, axis=1), softmax(VOTE(logits, shares), axis=1)
    np.testing.assert_allclose(after[:, [2, 4]], before[:, [2, 4]])
    assert np.abs(after - before).max() > 0.2


def test_the_tracker_decides_a_close_call_but_not_a_clear_one():
    logits = np.array([[0.2, 0, -9, -9, -9], [6, 0, -9, -9, -9]])
    shares = np.array([[0.1, 0.9, 0, 0, 0]] * 2)
    assert VOTE(logits, shares).argmax(axis=1).tolist() == [1, 0]


def verdict(share, specificity, *, one_group=False):
    needed = thresholds(np.full((2, 3), 0.005), np.eye(2, dtype=bool) | one_group)

    def rule(shares, bounds):
        return by_specificity(np.array([[0.97, specificity]]), shares, bounds)

    return suspects(np.array([[1 - share, share, 0]]), needed, rule)[0] == 1


def test_a_second_source_needs_taxa_of_its_own_for_a_verdict():
    assert verdict(0.05, 0.95)
    assert not verdict(0.15, 0.5)
    assert not verdict(0.02, 1.0)
    assert not verdict(0.45, 1.0, one_group=True)
