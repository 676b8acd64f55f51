"""contaminants.tsv: what was done with each doubtful feature, and why, in numbers and words."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from microtopics.contamination.predictors import Predictors
from microtopics.contamination.wording import percent
from microtopics.core.errors import counted
from microtopics.tables.features import add_columns
from microtopics.tables.table import Table

# A feature that loses nothing is listed if it has this share of the blanks.
_COMMON_IN_BLANKS = 0.005
# A weaker correlation, or one over fewer samples, is not mentioned.
_CLEAR_TREND, _MIN_FOR_TREND = 0.35, 4


def feature_evidence(
    table: Table,
    predictors: Predictors,
    fractions: np.ndarray,
    kinds: np.ndarray,
    kept: np.ndarray,
    dropped: np.ndarray,
) -> pd.DataFrame:
    """A row for each feature that loses reads or is common in blanks; the largest loss first.

    `fractions` is the part removed of each cell of the samples, and `kinds` names each blank's.
    """
    numbers = _numbers(predictors, fractions)
    listed = (numbers["removed"] > 0) | (numbers["in_blanks"] >= _COMMON_IN_BLANKS) | kept | dropped
    numbers["by_hand"] = kept | dropped
    numbers["kinds"] = _kinds_holding(predictors, kinds)
    rows = numbers[listed & (predictors.n_present > 0)]
    rows = rows.sort_values(["share_removed", "in_blanks"], ascending=False, kind="stable")
    action = np.select(
        [rows["removed"] > 0.995, rows["removed"] > 0], ["removed", "reduced"], "kept"
    )
    n_blanks, n_laboratories = len(kinds), predictors.priors.n_laboratories
    words = ["; ".join(_reasons(row, n_blanks, n_laboratories)) for row in rows.itertuples()]
    described = rows.drop(columns=["by_hand", "kinds"]).assign(
        evidence=[f"{text[0].upper()}{text[1:]}." for text in words]
    )
    described.insert(0, "action", action)
    described.insert(0, "name", [table.lineages[at].name for at in rows.index])
    ids = pd.Index([table.feature_ids[at] for at in rows.index], name="feature", dtype=object)
    return described.set_axis(ids)


def leading_contaminants(table: Table, removed: sparse.csr_array, *, amounts: bool) -> list[str]:
    """For each sample, the three taxa that lose most; with `amounts`, and their shares of it."""
    features = np.unique(removed.indices)
    labels = [table.lineages[at].name or table.feature_ids[at] for at in features]
    codes, names = pd.factorize(np.array(labels, dtype=object))
    lost = add_columns(removed[:, features], codes, len(names))
    texts = []
    for row, total in enumerate(table.counts.sum(axis=1)):
        cells = slice(lost.indptr[row], lost.indptr[row + 1])
        taxa, shares = lost.indices[cells], lost.data[cells] / (total or 1)
        texts.append(
            ", ".join(
                f"{names[taxa[at]]} ({shares[at]:.1%})" if amounts else names[taxa[at]]
                for at in np.argsort(-shares, kind="stable")[:3]
            )
        )
    return texts


def _numbers(predictors: Predictors, fractions: np.ndarray) -> pd.DataFrame:
    run, n_features = predictors.run, predictors.n_features
    foreign = fractions * predictors.shares
    levels = np.minimum(np.bincount(predictors.rows, foreign), 1)
    lost = np.bincount(predictors.features, foreign, n_features) / predictors.n_samples
    held = np.bincount(predictors.features, predictors.shares, n_features) / predictors.n_samples
    common, named = predictors.n_present >= _MIN_FOR_TREND, run.clades.deepest > 0
    measured = np.isfinite(run.concentrations).any()
    own = (predictors.shares - foreign) / np.maximum(1 - levels, 1e-6)[predictors.rows]
    laboratories = predictors.priors.reagents[1] * predictors.priors.n_laboratories
    return pd.DataFrame(
        {
            "removed": np.minimum(lost / np.maximum(held, 1e-300), 1),
            "share_removed": lost,
            "in_samples": held,
            "in_blanks": predictors.in_blanks,
            "samples": predictors.n_present.astype(int),
            "blanks": np.bincount(run.blanks.shares.indices, minlength=n_features),
            "with_contaminants": np.where(common, predictors.trend(foreign, levels)[1], np.nan),
            "with_concentration": np.where(
                common & measured, predictors.concentration_trend[1], np.nan
            ),
            "other_laboratories": np.where(named, laboratories[run.clades.deepest].round(), np.nan),
            "expected": np.where(named, predictors.expected_in_run(own, levels), np.nan),
        }
    )


def _kinds_holding(predictors: Predictors, kinds: np.ndarray) -> np.ndarray:
    """For a feature that just one of several kinds of blank holds, that kind; else ``""``."""
    codes, names = pd.factorize(kinds)
    if len(names) < 2:
        return np.full(predictors.n_features, "")
    blanks = predictors.run.blanks
    holding = np.zeros((len(names), predictors.n_features), bool)
    holding[codes[blanks.rows], blanks.shares.indices] = True
    return np.where(holding.sum(axis=0) == 1, np.asarray(names)[holding.argmax(axis=0)], "")


def _reasons(row: Any, n_blanks: int, n_laboratories: int) -> Iterator[str]:
    if row.by_hand:
        yield f"{'removed' if row.removed else 'kept'} at your request"
    if row.blanks:
        where = "the blank" if n_blanks == 1 else f"{row.blanks} of {n_blanks} blanks"
        kind = f" (only {row.kinds!r})" if row.kinds else ""
        yield (
            f"in {where}{kind}, at {percent(row.in_blanks)} on average against "
            f"{percent(row.in_samples)} in the samples"
        )
    else:
        where = f"in {counted(row.samples, 'sample')}"
        yield f"{where} and no blank" if n_blanks else where
        if row.removed and not row.by_hand and not row.with_contaminants >= _CLEAR_TREND:
            yield "removed where it occurs along with other contaminants"
    if row.with_contaminants >= _CLEAR_TREND:
        yield "rises and falls with the other contaminants"
    elif row.with_contaminants <= 0 and row.removed < 0.5:
        yield "does not rise with the contaminants"
    if row.with_concentration <= -_CLEAR_TREND:
        yield "more abundant where there is less DNA"
    elif row.with_concentration >= 0 and row.removed < 0.5:
        yield "no more abundant where there is less DNA"
    if row.other_laboratories >= 3:
        yield (
            f"its taxon is enriched in the blanks of {row.other_laboratories:.0f} of "
            f"{n_laboratories} reference laboratories"
        )
    if row.expected >= 0.005:
        yield f"samples of this kind usually hold about {percent(row.expected)} of its taxon"
    elif row.expected < 0.001:
        yield "not expected in this kind of sample"
