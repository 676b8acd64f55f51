"""The pages' data about a model: its topics, and its samples' positions on the map."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from microtopics.atlas.atlas import Atlas
from microtopics.atlas.relations import divergences
from microtopics.core.sparse import scale_rows
from microtopics.report.payload import compact, drop_below, levels, sparse_rows
from microtopics.topics.topics import Topics, topics_of

_CLOUD_WORDS = 40
_PIE_TAXA = 10
_PIE_PHYLA = 5
_MIN_SLICE, _MIN_WORD = 0.002, 0.001
_NEAR_TOPICS = 4
_LABEL_GRID = 18


def model_view(model: Atlas | Topics) -> dict[str, Any]:
    """The topics, their phyla from the most abundant, and the dots if there is a map."""
    topics = topics_of(model)
    lineages, names = topics.taxa.lineages, topics.taxa.names
    codes, phyla = pd.factorize(np.array([one.phylum for one in lineages], dtype=object), sort=True)
    by_phylum = topics.phi @ sparse.csr_array((np.ones(len(codes)), (range(len(codes)), codes)))
    least = min(_MIN_SLICE, topics.phi.max(axis=1).min())
    apart = model.divergences if isinstance(model, Atlas) else divergences(model)
    near = {by: _nearest(matrix) for by, matrix in apart.items()}
    parts = zip(
        _largest(topics.shown_words, _MIN_WORD, _CLOUD_WORDS),
        _largest(topics.phi, least, _PIE_TAXA),
        _largest(by_phylum, least, _PIE_TAXA + _PIE_PHYLA),
        strict=True,
    )
    views = []
    for k, (words, taxa, ring) in enumerate(parts):
        needed = {lineages[j].phylum for j, _ in taxa} | {phyla[j] for j, _ in ring[:_PIE_PHYLA]}
        views.append(
            {
                "id": topics.ids[k],
                "name": topics.names[k],
                "environment": topics.environments[k] if topics.environments else "",
                "colour": topics.colours[k],
                "prevalence": topics.prevalence[k],
                "words": [(topics.words[j], share) for j, share in words],
                "taxa": [(names[j], lineages[j].phylum, share) for j, share in taxa],
                "phyla": [(phyla[j], share) for j, share in ring if phyla[j] in needed],
                "near": {by: pairs[k] for by, pairs in near.items()},
            }
        )
    if isinstance(model, Atlas):
        for view, (x, y) in zip(views, model.topic_xy.tolist(), strict=True):
            view.update(x=x, y=y)
    return {
        "topics": views,
        "phyla": [phyla[j] for j in np.argsort(-topics.prevalence @ by_phylum) if phyla[j]],
        "atlas": _dots(model) if isinstance(model, Atlas) else None,
    }


def samples_view(atlas: Atlas) -> dict[str, Any]:
    """A report's copy of what the server tells about the atlas's samples, less the least shares."""
    observed = None if atlas.counts is None else drop_below(scale_rows(atlas.counts), 0.01)
    return {
        "ids": atlas.samples.index.tolist(),
        "details": {
            name: levels(atlas.samples[name], sort=False)
            for name in atlas.samples
            if name not in ("x", "y")
        },
        "shares": sparse_rows(drop_below(atlas.sparse_shares, 0.01)),
        "phi": sparse_rows(drop_below(atlas.topics.phi, 0.0005), atlas.topics.taxa.names),
        "observed": None if observed is None else sparse_rows(observed),
    }


def _largest(shares: np.ndarray, least: float, top: int) -> list[list[tuple[int, float]]]:
    """For each row, the column and share of its `top` cells of at least `least`, largest first."""
    rows, columns = np.nonzero(shares >= least)
    values = shares[rows, columns].astype(float)
    order = np.lexsort((-values, rows))
    pairs = list(zip(columns[order].tolist(), values[order].round(5).tolist(), strict=True))
    starts = np.searchsorted(rows, np.arange(len(shares) + 1)).tolist()
    return [pairs[start : min(start + top, end)] for start, end in pairwise(starts)]


def _nearest(bits: np.ndarray) -> list[list[tuple[int, float]]]:
    """For each topic, its nearest others and their divergences."""
    count = min(_NEAR_TOPICS, len(bits) - 1)
    apart = bits + np.diag(np.full(len(bits), np.inf))
    others = np.argpartition(apart, range(count or 1), axis=1)[:, :count]
    gaps = np.take_along_axis(bits, others, axis=1).astype(float).round(3)
    return [
        list(zip(*row, strict=True)) for row in zip(others.tolist(), gaps.tolist(), strict=True)
    ]


def _dots(atlas: Atlas) -> dict[str, Any]:
    x, y = (atlas.samples[name].to_numpy() for name in "xy")
    environment, study = (levels(atlas.samples[name]) for name in ("environment", "study"))
    return {
        "x": x,
        "y": y,
        "environment": environment,
        "study": study,
        **{
            name: levels(atlas.samples[name])
            for name in ("host", "country")
            if name in atlas.samples
        },
        "mainTopic": compact(atlas.main_topics),
        "labels": _label_places(x, y, environment, study["codes"]),
    }


def _label_places(
    x: np.ndarray, y: np.ndarray, groups: dict[str, Any], studies: np.ndarray
) -> list[tuple]:
    """(code, x, y, count) for each named group, at the cell of a grid that is most its own.

    A study counts by the root of its samples there, so that no single large one decides.
    """
    across, down = (np.digitize(v, np.linspace(v.min(), v.max(), _LABEL_GRID)) for v in (x, y))
    cell = {"code": groups["codes"], "across": across, "down": down}
    points = pd.DataFrame({**cell, "study": studies, "x": x, "y": y, "count": 1})
    parts = points.groupby([*cell, "study"]).sum()
    cells = parts.assign(support=parts["count"] ** 0.5).groupby(list(cell)).sum().reset_index()
    best = cells.sort_values("support", ascending=False).drop_duplicates("code")
    places = zip(best["code"], best["x"], best["y"], best["count"], strict=True)
    return [(code, x / n, y / n, n) for code, x, y, n in places if groups["levels"][code]]
