"""Where the nodes of a sample tree are drawn."""

import numpy as np
import pandas as pd

from microtopics.cohort.trees import SampleTree
from microtopics.core.jit import vector_kernel

_LAYOUT_BUDGET = 2e7  # Pairs of nodes visited in all.


def lay_out(tree: SampleTree) -> np.ndarray:
    """Nodes × 2: a fan of branches, relaxed until distances on paper follow those in the tree."""
    order = tree.top_down()
    hanging = tree.backbone.any() & ~tree.backbone
    # Samples that hang from one node are staggered, so that they do not hide each other.
    places = pd.Series(tree.lengths).groupby([tree.parents, hanging]).rank(method="first")
    steps = np.where(hanging, 1 + places**0.65, 1.0)
    # The nodes are taken in `order`, so that those before one are a slice.
    position = np.argsort(order)
    wanted = np.zeros((len(tree), len(tree)), np.float32)
    for place, node in enumerate(order[1:], 1):
        path = wanted[position[tree.parents[node]], :place] + steps[node]
        wanted[place, :place] = wanted[:place, place] = path
    xy = _relax(_fan(tree.parents, order, steps)[order], wanted)[position]
    xy -= xy.mean()
    xy *= np.exp(-0.5j * np.angle((xy**2).sum()))  # The long axis lies across the page.
    return np.column_stack([xy.real, xy.imag]).astype(float)


def _relax(start: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Move complex positions by stress majorisation, in which near neighbours count for most."""
    xy = np.array([start.real, start.imag], np.float32)
    pull = np.divide(1, wanted, out=np.zeros_like(wanted), where=wanted > 0)
    for _ in range(min(80, int(_LAYOUT_BUDGET / wanted.size))):
        xy = _majorised(xy, pull)
    return xy[0] + 1j * xy[1]


@vector_kernel
def _majorised(xy: np.ndarray, pull: np.ndarray) -> np.ndarray:
    """Each node at the weighted mean of its own place and those that the others want for it."""
    x, y, moved = xy[0], xy[1], np.empty_like(xy)
    for i in range(len(x)):
        sum_x, sum_y, total = x[i], y[i], np.float32(1)
        for j in range(len(x)):
            dx, dy, weight = x[i] - x[j], y[i] - y[j], pull[i, j] * pull[i, j]
            push = pull[i, j] / np.sqrt(dx * dx + dy * dy + np.float32(1e-12))
            sum_x += weight * x[j] + push * dx
            sum_y += weight * y[j] + push * dy
            total += weight
        moved[0, i], moved[1, i] = sum_x / total, sum_y / total
    return moved


def _fan(parents: np.ndarray, order: list[int], steps: np.ndarray) -> np.ndarray:
    """Complex positions, giving each branch an angle in proportion to its leaves."""
    leaves = np.ones(len(parents))
    leaves[parents[parents >= 0]] = 0
    for node in order[:0:-1]:
        leaves[parents[node]] += leaves[node]
    turns = 2 * np.pi * leaves / (leaves[order[0]] + 1)
    free, xy = np.zeros(len(parents)), np.zeros(len(parents), complex)
    for node in order[1:]:
        parent = parents[node]
        free[node] = free[parent]
        free[parent] += turns[node]
        xy[node] = xy[parent] + steps[node] * np.exp(1j * (free[node] + turns[node] / 2))
    return xy
