"""Sample trees, with nodes coloured by group or drawn as pies of topics."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from microtopics.cohort.inputs import group_codes
from microtopics.cohort.trees import SampleTree
from microtopics.report.plots.style import (
    FAINT,
    GREY,
    INK,
    WIDTH,
    add_legend,
    group_colours,
    new_figure,
    styled,
)
from microtopics.report.plots.topics import layer_colours, topic_legend
from microtopics.report.plots.tree_layout import lay_out

_THINNEST_SLICE = 0.02
_MAX_VECTOR_SHAPES = 600


@styled
def sample_tree(tree: SampleTree, model: Any = None) -> Figure:
    """Draw a tree of samples.

    Parameters
    ----------
    tree
        One of the trees from `sample_trees`.
    model
        With a fitted model the nodes are pies of its topics. Otherwise they are coloured by group.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import microtopics as mt
    >>> trees = mt.sample_trees([[0.9, 0.1], [0.5, 0.5], [0.1, 0.9]], ["a", "a", "b"])
    >>> figure = mt.plots.sample_tree(trees.spanning)
    """
    xy = lay_out(tree)
    across, down = np.ptp(xy, axis=0) + 4
    figure, axes = new_figure(height=0.3 + min(0.75 * WIDTH * down / across, 4.2))
    joined = np.flatnonzero(tree.parents >= 0)
    spine = tree.backbone[joined]
    twigs = FAINT if spine.any() else GREY
    for nodes, colour, width in (joined[~spine], twigs, 0.5), (joined[spine], INK, 1.2):
        # One line with gaps is drawn far sooner than a line for each edge.
        ends = np.stack([xy[nodes], xy[tree.parents[nodes]], np.nan * xy[nodes]], axis=1)
        axes.plot(*ends.reshape(-1, 2).T, color=colour, linewidth=width, zorder=0)
    radius = across * min(0.03, 0.13 / np.sqrt(len(tree)))
    radii = radius * np.where(tree.backbone, 1.5, 1)
    if model is None:
        codes, names = group_codes(tree.groups)
        colours = group_colours(len(names))
        if (codes < 0).any():
            names, colours = [*names, "(missing)"], [*colours, GREY]
        _draw_pies(axes, xy, radii, np.eye(len(names))[codes], colours)
        add_legend(figure, names, colours, title=tree.groups.name or "")
    else:
        _draw_pies(axes, xy, radii, tree.shares.to_numpy(float), layer_colours(model))
        topic_legend(figure, model)
    axes.set_aspect("equal", adjustable="datalim")
    axes.autoscale_view()
    axes.set_axis_off()
    return figure


def _draw_pies(
    axes: Axes, xy: np.ndarray, radii: np.ndarray, slices: np.ndarray, colours: list[str]
) -> None:
    slices = np.where(slices >= np.minimum(_THINNEST_SLICE, slices.max(axis=1))[:, None], slices, 0)
    turns = 2 * np.pi * slices / slices.sum(axis=1, keepdims=True)
    nodes, parts = np.nonzero(turns)
    # Large nodes go last, so that small ones do not hide them.
    order = np.argsort(radii[nodes], kind="stable")
    nodes, parts = nodes[order], parts[order]
    ends = turns.cumsum(axis=1)[nodes, parts]
    angles = np.linspace(ends - turns[nodes, parts], ends, 20, axis=1)
    rims = xy[nodes, None] + radii[nodes, None, None] * np.dstack([np.sin(angles), np.cos(angles)])
    # One array takes a quicker path than the list that matplotlib's types ask for.
    outlines: Any = np.concatenate([xy[nodes, None], rims], axis=1)
    wedges = PolyCollection(
        outlines,
        facecolors=np.array(colours)[parts],
        linewidths=0,
        rasterized=len(nodes) > _MAX_VECTOR_SHAPES,
    )
    axes.add_collection(wedges)
