"""What topics are made of, and how samples are made of topics."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from microtopics.cohort.inputs import as_shares, group_codes, in_order
from microtopics.core.colours import told_apart
from microtopics.report.plots.grids import colour_bar, percent_map
from microtopics.report.plots.labels import shorten_taxa
from microtopics.report.plots.style import (
    FAINT,
    INK,
    WIDTH,
    add_legend,
    new_figure,
    panels,
    short,
    shorten,
    styled,
)
from microtopics.report.plots.svg import text_width
from microtopics.topics.topics import topics_of

MAX_TOPICS = 24
_MAX_IN_MAP = 40
_MAX_COLUMNS = 700
_MAX_NAMED = 40
_PLOT_WIDTH = 4.0  # Inches: the least that a legend or labels leave for the bars.


def topic_labels(model: Any, most: int = 28) -> list[str]:
    """Each topic's number and name; a name too long for `most` characters loses its last taxa."""
    names = topics_of(model).names
    room = most - len(f"{len(names)} ")
    firsts = [name.partition(", ")[0] for name in names]
    kept = [
        first if len(name) > room and firsts.count(first) == 1 else name
        for name, first in zip(names, firsts, strict=True)
    ]
    return [f"{number} {name}" for number, name in enumerate(shorten_taxa(kept, room), 1)]


def with_labels(model: Any, frame: pd.DataFrame) -> pd.DataFrame:
    """`frame`, whose columns are the model's first topics, under their `topic_labels`."""
    return frame.set_axis(topic_labels(model, 32)[: frame.shape[1]], axis=1)


def layer_colours(model: Any) -> list[str]:
    """The topics' colours in a stack. Those that `topic_legend` does not name share one grey."""
    colours = topics_of(model).colours
    return [*told_apart(colours[:MAX_TOPICS]), *[FAINT] * (len(colours) - MAX_TOPICS)]


def topic_legend(figure: Figure, model: Any) -> None:
    """Add a key to `layer_colours`, on the right."""
    labels = topic_labels(model, 44)
    if len(labels) > MAX_TOPICS:
        labels[MAX_TOPICS:] = [f"Other topics ({len(labels) - MAX_TOPICS})"]
    add_legend(figure, labels, layer_colours(model), title="Topic")


@styled
def top_taxa(model: Any, *, top: int = 10) -> Figure:
    """Bars of the largest taxa of each of the first 24 topics.

    Parameters
    ----------
    model
        A fitted model, or an atlas.
    top
        The number of taxa in each panel.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import microtopics as mt
    >>> table = mt.example_table("cohort")
    >>> model = mt.TopicModel(n_topics=3, random_state=0).fit(table)
    >>> figure = mt.plots.top_taxa(model, top=5)
    """
    topics = topics_of(model)
    names = topics.taxa.names
    top = min(top, len(names))
    largest = np.argsort(-topics.phi[:MAX_TOPICS], axis=1, kind="stable")[:, :top]
    labels = [shorten_taxa(names[taxon] for taxon in row) for row in largest]
    long = max(len(label) for row in labels for label in row) > 25
    grid: dict[str, Any] = {"columns": 2, "width": WIDTH} if long else {"columns": 3}
    figure, axes = panels(len(largest), height=0.135 * top + 0.45, **grid)
    for k, (panel, leading, taxa) in enumerate(zip(axes, largest, labels, strict=True)):
        percent = 100 * topics.phi[k, leading]
        bars = [
            [(0, y - 0.375), (x, y - 0.375), (x, y + 0.375), (0, y + 0.375)]
            for y, x in enumerate(percent)
        ]
        panel.add_collection(
            PolyCollection(bars, color=topics.colours[k], linewidth=0), autolim=False
        )
        # Plain text in place of tick labels: ticks are what makes a figure slow.
        beside = {"transform": panel.get_yaxis_transform(), "va": "center", "size": 7}
        for row, (taxon, value) in enumerate(zip(taxa, percent, strict=True)):
            panel.text(-0.03, row, taxon, ha="right", **beside)
            label = f"{value:.0f}%" if value >= 9.95 else f"{value:.1f}%"
            panel.text(value + percent[0] / 25, row, label, va="center", size=6.5, in_layout=False)
        panel.set(xlim=(0, 1.55 * percent[0]), ylim=(top - 0.4, -0.6))
        panel.set_axis_off()
        panel.set_title(f"Topic {k + 1}", weight="bold", y=1.0, pad=3)
    return figure


def taxa_heat_map(model: Any, *, top: int = 26) -> Figure:
    """A heat map of the first 40 topics by the taxa that are largest in any of them.

    Parameters
    ----------
    model
        A fitted model, or an atlas.
    top
        The number of taxa.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import microtopics as mt
    >>> table = mt.example_table("cohort")
    >>> model = mt.TopicModel(n_topics=3, random_state=0).fit(table)
    >>> figure = mt.plots.taxa_heat_map(model, top=10)
    """
    topics = topics_of(model)
    shares = pd.DataFrame(topics.phi.T, topics.taxa.names, topic_labels(topics, 48))
    return percent_map(shares.iloc[:, :_MAX_IN_MAP], "% of the topic", top)


@styled
def stacked_bars(model: Any, shares: Any, *, groups: Any = None) -> Figure:
    """A bar of topic shares for each sample.

    Samples are sorted by their largest topic. Past 700 samples, a bar is the mean of neighbours.

    Parameters
    ----------
    model
        A fitted model, for its topics' names and colours.
    shares
        Samples × topics. Samples with missing values are not drawn.
    groups
        A Series by sample id, or a label for each sample, to draw the groups side by side.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import microtopics as mt
    >>> table = mt.example_table("cohort")
    >>> model = mt.TopicModel(n_topics=3, random_state=0).fit(table)
    >>> shares, groups = model.transform(table), table.metadata["group"]
    >>> figure = mt.plots.stacked_bars(model, shares, groups=groups)
    """
    topics = topics_of(model)
    figure, axes = new_figure(height=3.2)
    columns, edges = _lay_out(axes, shares, groups)
    axes.stackplot(
        edges,
        np.vstack([columns, columns[-1:]]).T,
        step="post",
        colors=layer_colours(topics),
        linewidth=0,
        antialiased=False,
        rasterized=columns.size > 1000,
    )
    if len(columns) <= _MAX_NAMED:
        axes.vlines(edges[1:-1], 0, 1, "white", linewidth=1, zorder=1.5)
    axes.set(ylim=(0, 1), ylabel="Share of the sample")
    topic_legend(figure, topics)
    return figure


@styled
def sample_heat_map(model: Any, shares: Any, *, groups: Any = None) -> Figure:
    """A heat map of samples by topics, with the samples in the order of `stacked_bars`.

    Parameters
    ----------
    model
        A fitted model, or an atlas.
    shares
        Samples × topics. Samples with missing values are not drawn.
    groups
        A Series by sample id, or a label for each sample, to draw the groups side by side.

    Returns
    -------
    Figure

    Examples
    --------
    >>> import microtopics as mt
    >>> table = mt.example_table("cohort")
    >>> model = mt.TopicModel(n_topics=3, random_state=0).fit(table)
    >>> figure = mt.plots.sample_heat_map(model, model.transform(table))
    """
    labels = topic_labels(model, 40)
    figure, axes = new_figure(height=1.3 + min(0.2 * len(labels), 8))
    columns, edges = _lay_out(axes, shares, groups)
    rows = np.arange(len(labels) + 1)
    # With many topics no share comes near 1, and a scale up to there would leave the map blank.
    top = max(np.ceil(10 * np.quantile(columns, 0.995)) / 10, 0.1)
    mesh = axes.pcolormesh(edges, rows, columns.T, cmap="Blues", vmin=0, vmax=top, rasterized=True)
    every = -(-len(labels) // 56)
    axes.set_yticks(rows[:-1:every] + 0.5, labels[::every])
    axes.set_ylim(len(labels), 0)
    axes.tick_params(axis="y", length=0)
    label = "Share" if columns.max() <= top else f"Share, up to {top:g} or more"
    colour_bar(figure, mesh, label, [0, top / 2, top])
    return figure


def _lay_out(axes: Axes, shares: Any, groups: Any) -> tuple[np.ndarray, np.ndarray]:
    """Sort the samples and label the x axis; return the columns to draw and their edges."""
    frame = as_shares(shares, groups)
    drawn = frame.notna().all(axis=1).to_numpy()
    values = frame.to_numpy(float)[drawn]
    labels = np.full(len(frame), "") if groups is None else in_order(frame.index, groups, "groups")
    codes, names = group_codes(labels[drawn])
    if (codes < 0).any():
        codes, names = np.where(codes < 0, len(names), codes), [*names, "(missing)"]
    order = np.lexsort((-values.max(axis=1), values.argmax(axis=1), codes))
    count = len(order)
    bounds = np.append(0, np.bincount(codes).cumsum())
    edges = np.union1d(np.linspace(0, count, min(count, _MAX_COLUMNS) + 1).round(), bounds)
    edges = edges.astype(int)
    columns = np.add.reduceat(values[order], edges[:-1]) / np.diff(edges)[:, None]

    if groups is not None:
        _label_spans(axes, names, bounds)
        axes.vlines(bounds[1:-1], 0, 1, INK, transform=axes.get_xaxis_transform(), linewidth=0.7)
    elif count <= _MAX_NAMED:
        _label_spans(axes, frame.index[drawn][order].tolist(), np.arange(count + 1), size=6)
    else:
        axes.set_xticks([])
    by = f", by {short(groups.name, 40)}" if isinstance(getattr(groups, "name", 0), str) else ""
    axes.set(xlim=(0, count), xlabel=f"{count:,} samples{by}")
    axes.tick_params(axis="x", length=0)
    return columns, edges


def _label_spans(axes: Axes, names: list[str], bounds: np.ndarray, size: float = 7) -> None:
    """Name the spans between `bounds`, upright if need be, and the wider where two would touch."""
    texts = shorten(names, 28)
    inches = _PLOT_WIDTH * bounds / bounds[-1]
    middles, spans = (inches[:-1] + inches[1:]) / 2, np.diff(inches)
    lengths = np.array([text_width(text, size) for text in texts])
    upright = bool((lengths + 0.05 > spans).any())
    named: list[int] = []
    for at in np.argsort(-spans, kind="stable"):
        if (abs(middles[named] - middles[at]) >= size / 72).all():
            named.append(at)
    ticks = (bounds[:-1] + bounds[1:])[named] / 2
    axes.set_xticks(ticks, [texts[at] for at in named], rotation=90 * upright, size=size)
    figure: Any = axes.figure
    figure.set_figheight(figure.get_figheight() + upright * lengths.max())
