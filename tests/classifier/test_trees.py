from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from microtopics.cohort import trees
from microtopics.cohort.trees import chi_square_distances, sample_trees
from microtopics.core.errors import InputError
from microtopics.report.plots import tree_layout
from microtopics.report.trees import to_graphml, to_newick


def distance(a, b):
    return sum((x - y) ** 2 / (x + y) for x, y in zip(a, b, strict=True) if x + y) ** 0.5


def prims_length(shares):
    inside, length = {0}, 0
    while outside := set(range(len(shares))) - inside:
        step, node = min((distance(shares[a], shares[b]), b) for a in inside for b in outside)
        inside, length = inside | {node}, length + step
    return length


def arms(*lengths):
    """Samples along straight lines from the even mixture towards each pure topic."""
    centre, corners = np.full(3, 1 / 3), np.eye(3)
    steps = [(arm, step / 12) for arm, n in enumerate(lengths) for step in range(1, n + 1)]
    return np.array([centre, *(centre + t * (corners[arm] - centre) for arm, t in steps)])


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 3).filter(any), min_size=1, max_size=12))
def test_trees_join_every_sample_and_the_spanning_tree_is_shortest(rows):
    shares = np.array(rows) / np.sum(rows, axis=1, keepdims=True)
    expected = [[distance(a, b) for b in shares] for a in shares]
    np.testing.assert_allclose(chi_square_distances(shares), expected, atol=1e-12)
    spanning, backbone = sample_trees(shares, width=0.3)
    assert spanning.lengths.sum() == pytest.approx(prims_length(shares))
    for tree in spanning, backbone, sample_trees(shares).backbone:
        assert sorted(tree.top_down()) == list(range(len(shares)))
    assert backbone.backbone[backbone.parents[backbone.parents >= 0]].all()


def test_the_backbone_is_the_longest_path_and_the_rest_hangs_from_its_nearest_node():
    tree = sample_trees(arms(10, 8, 1), width=0.3).backbone
    assert tree.top_down()[0] in (10, 18)
    assert tree.backbone.tolist() == [True] * 19 + [False] and tree.parents[19] == 0


def test_a_far_arm_becomes_a_branch_unless_the_width_covers_it():
    shares = arms(10, 9, 8)
    assert sample_trees(shares, width=0.05).backbone.backbone.all()
    assert sample_trees(shares, width=2).backbone.backbone.sum() == 20


def test_a_fork_of_close_children_is_closed():
    tree = sample_trees(arms(10, 9, 8), width=0.3).backbone
    # From the end of the second arm the path forks at the centre, into samples 1 and 20.
    assert tree.top_down()[0] == 19
    assert np.flatnonzero(~tree.backbone).tolist() == [20]
    assert tree.parents[[1, 2, 20, 21]].tolist() == [0, 1, 1, 1]


def test_the_root_is_the_centre_of_the_start_group():
    shares = arms(5, 3)

    def root(names, **options):
        groups = ["", *[names[0]] * 5, *[names[1]] * 3]
        return sample_trees(shares, groups, **options).spanning.top_down()[0]

    assert root(["wide", "tight"]) == 7
    assert root(["wide", "tight"], start="wide") == root(["2", "10"]) == 3
    with pytest.raises(InputError, match="No group 'x'"):
        root(["wide", "tight"], start="x")


def test_empty_rows_are_left_out_and_large_cohorts_are_sampled(monkeypatch):
    shares = np.vstack([[np.nan] * 3, arms(5, 5)])
    assert list(sample_trees(shares).spanning.shares.index) == list(range(1, 12))
    monkeypatch.setattr(trees, "MAX_SAMPLES", 6)
    assert len(sample_trees(shares).spanning) == 6


def test_exports_keep_awkward_ids():
    ids = ["it's (a)", "<b>&", "c:1,2"]
    tree = sample_trees(pd.DataFrame(arms(2), ids, ["t1", "t2", "t3"]), ["x\x01", "", ""]).spanning
    near, far = (f"{length:.6g}" for length in tree.lengths[1:])
    assert to_newick(tree) == f"(('c:1,2':{far})'<b>&':{near})'it''s (a)':0;\n"
    graph = ElementTree.fromstring(to_graphml(tree))
    assert [node.get("id") for node in graph.iterfind(".//{*}node")] == ids
    edges = [(edge.get("source"), edge.get("target")) for edge in graph.iterfind(".//{*}edge")]
    assert edges == [(ids[0], ids[1]), (ids[1], ids[2])]


def test_the_layout_moves_nodes_as_the_formula_does():
    rng = np.random.default_rng(0)
    xy, wanted = rng.normal(size=(2, 37)), rng.uniform(1, 5, (37, 37))
    others = 1 - np.eye(37)
    apart = xy[:, :, None] - xy[:, None]
    aims = xy[:, None] + wanted * apart / (np.hypot(*apart) + np.eye(37))
    weights = others / wanted**2
    expected = (xy + (weights * aims).sum(axis=2)) / (1 + weights.sum(axis=1))
    moved = tree_layout._majorised(xy.astype(np.float32), (others / wanted).astype(np.float32))
    np.testing.assert_allclose(moved, expected, atol=1e-5)
