"""What else, besides the microbes, tells a label's classes apart."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from microtopics.core import progress
from microtopics.core.errors import InputError, listing
from microtopics.design.groupings import Grouping, compact, crossed, restates
from microtopics.tables import columns
from microtopics.tables.numerals import is_number
from microtopics.tables.table import Table

DEPTH = "sequencing depth"
STRONG_AUC = 0.7

# A column is listed from these pairs of AUC and p. The second lets a small study show a large
# imbalance, which confounds it whether or not it arose by chance.
_LISTED = ((0.6, 0.01), (0.8, 0.05))
_MAX_NAMED = 6
_DATE = re.compile(r"\d{1,4}[-/. ](\d\d?|[^\W\d]{3,9})\b.*|.*\b(19|20)\d\d\b.*")
_YEAR = re.compile(r"\b((?:19|20)\d\d)\b")


class _Association(NamedTuple):
    auc: float
    p: float
    pattern: str


def confounders(table: Table, labels: pd.Series, subjects: Any = None) -> pd.DataFrame:
    """The metadata columns, and sequencing depth, that go with a label.

    Parameters
    ----------
    table
        The samples with their metadata.
    labels
        Each sample's class, with ``""`` for none, named after its column. Measurements (floats) are
        split at their median.
    subjects
        Each sample's subject. One sample of each subject and class is used.

    Returns
    -------
    pandas.DataFrame
        By column, strongest first. `auc` is that of the column alone for the class that it picks
        out best, `p` is from a chi-square or Kruskal-Wallis test, and `pattern` describes it.
        `relation` is ``inseparable`` if a class can be read off the column, ``restates`` if the
        column also reads as another spelling of the label, and otherwise ``partial``.
    """
    labels = _halves(labels) if labels.dtype.kind == "f" else labels
    label = Grouping.of(str(labels.name), labels)
    who = np.arange(len(table)) if subjects is None else compact(np.asarray(subjects))
    rows = np.unique(crossed(who, label.codes), return_index=True)[1]
    rows = rows[label.codes[rows] >= 0]
    classes = labels.iloc[rows].astype(str)
    found = {DEPTH: (_numeric(table.reads[rows], classes), False)}
    skipped = {labels.name, getattr(subjects, "name", None)}
    with progress.quiet():
        for name in table.metadata.columns.difference(list(skipped - {None}), sort=False):
            column = Grouping.of(name, table.metadata[name].iloc[rows])
            if len(column.levels):
                found[name] = _association(table, rows, column, classes), restates(column, label)
    listed = {
        name: (*one, "partial" if one.auc < 0.995 else "restates" if same else "inseparable")
        for name, (one, same) in found.items()
        if one is not None and _is_listed(one)
    }
    frame = pd.DataFrame.from_dict(listed, "index", columns=["auc", "p", "pattern", "relation"])
    return frame.sort_values("auc", ascending=False, kind="stable").rename_axis("column")


def warn_of_confounders(found: pd.DataFrame, label: str) -> None:
    """Warn of the strong `confounders` of the column `label`, and of depth. No value is quoted."""
    by_relation = dict(list(found.groupby("relation")))
    if "inseparable" in by_relation:
        progress.warn(
            f"Column {label!r} cannot be told from {listing(by_relation['inseparable'].index)}: "
            "the groups are completely confounded, and a difference between them may be due to "
            "either."
        )
    if "restates" in by_relation:
        progress.note(
            f"Column {label!r} can be read off {listing(by_relation['restates'].index)}. Going by "
            "the wording, that restates it; if it records a batch, the two cannot be told apart."
        )
    partial = by_relation.get("partial", found[:0])["auc"]
    strong = partial[(partial >= STRONG_AUC) | (partial.index == DEPTH)]
    if len(strong):
        parts = (
            f"{name if name == DEPTH else f'column {name!r}'} (AUC {auc:.2f} alone)"
            for name, auc in strong.items()
        )
        names = listing(parts, _MAX_NAMED, show=str)
        progress.warn(
            f"Column {label!r} is confounded with {names}. A difference between "
            "the groups may be due to that."
        )


def _is_listed(found: _Association) -> bool:
    # Three against three can reach no p below 0.05 by ranks, yet may be completely confounded.
    complete = found.auc >= 0.995 and found.p < 0.2
    return complete or any(found.auc >= auc and found.p < p for auc, p in _LISTED)


def _halves(values: pd.Series) -> pd.Series:
    median = values.median()
    high = values > median if (values > median).any() else values >= median
    return high.map({True: "high", False: "low"}).mask(values.isna(), "")


def _association(
    table: Table, rows: np.ndarray, column: Grouping, classes: pd.Series
) -> _Association | None:
    """The stronger of what the column's values say, and of whether it has a value at all."""
    given = column.codes >= 0
    found = [_categorical(given.astype(int), np.array(["no value", "a value"]), classes)]
    some = column.levels[:50]
    spelt = table.metadata[column.name].to_numpy()[rows]
    if all(map(is_number, some)) and len(column.levels) > 5:
        found.append(_numeric(_numbers(pd.Series(spelt)), classes))
    elif (
        not any(map(is_number, some))
        and all(map(_DATE.fullmatch, some))
        and ((days := _days(table, column.name)) is not None)
    ):
        found.append(_numeric(days[rows], classes, dates=True))
        found.append(_categorical(column.codes, np.full(len(column.levels), "one date"), classes))
    else:
        first = np.unique(column.codes, return_index=True)[1][int(not given.all()) :]
        quoted = np.array([repr(value[:40]) for value in spelt[first]])
        found.append(_categorical(column.codes, quoted, classes))
    usable = [one for one in found if one is not None and _is_listed(one)]
    return max(usable, key=lambda one: one.auc, default=None)


def _numbers(text: pd.Series) -> np.ndarray:
    try:
        numbers = columns.numbers(text)
    except InputError:  # A column that nobody asked for must not stop the run.
        numbers = None
    return np.full(len(text), np.nan) if numbers is None else numbers.to_numpy()


def _days(table: Table, name: str) -> np.ndarray | None:
    """A column of dates as days. Where day and month could be swapped, the year alone is used."""
    try:
        return columns.times(table, name).to_numpy(float)
    except InputError:
        text = table.metadata[name]
        if not text[text != ""].str.fullmatch(r"[\d\W]+").all():
            return None
        years = text.str.extract(_YEAR)[0].fillna(text.str.extract(r"[-/.](\d\d)$")[0])
        return 365.25 * years.astype(float).to_numpy()


def _numeric(values: np.ndarray, classes: pd.Series, *, dates: bool = False) -> _Association | None:
    known = pd.Series(values).dropna()
    groups = classes.to_numpy()[known.index]
    if known.nunique() < 2 or len(set(groups)) < 2:
        return None
    ranks = known.rank()
    sizes, mean_ranks = ranks.groupby(groups).size(), ranks.groupby(groups).mean()
    statistic = (sizes * (mean_ranks - ranks.mean()) ** 2).sum() / ranks.var()
    aucs = ((mean_ranks - (sizes + 1) / 2) / (len(known) - sizes))[sizes >= min(3, sizes.max())]
    medians = known.groupby(groups).median()
    if dates:
        pattern = f"{medians.idxmax()} is {np.ptp(medians):,.0f} days later than {medians.idxmin()}"
    else:
        pattern = ", ".join(f"{median:,.6g} in {name}" for name, median in medians.head(6).items())
    p = chdtrc(len(sizes) - 1, statistic)
    return _Association(0.5 + (aucs - 0.5).abs().max(), p, f"median {'date of ' * dates}{pattern}")


def _categorical(codes: np.ndarray, levels: np.ndarray, classes: pd.Series) -> _Association | None:
    given = codes >= 0
    y, names = pd.factorize(classes.to_numpy()[given], sort=True)
    counts = np.zeros((len(levels), len(names)))
    np.add.at(counts, (codes[given], y), 1)
    levels, counts = levels[counts.any(axis=1)], counts[counts.any(axis=1)]
    n = counts.sum()
    # With hardly two samples a value, a column is an id or free text.
    if len(names) < 2 or not 1 < len(levels) <= 0.6 * n:
        return None
    totals, sizes = counts.sum(axis=1), counts.sum(axis=0)
    expected = np.outer(totals, sizes) / n
    statistic = ((counts - expected) ** 2 / expected).sum() * (n - 1) / n
    p = chdtrc((len(levels) - 1) * (len(names) - 1), statistic)
    auc = max(_auc(members, totals) for members in counts.T[sizes >= min(3, sizes.max())])
    shares = counts / sizes
    level = np.ptp(shares, axis=1).argmax()
    shown = np.sort(np.argsort(-shares[level], kind="stable")[:6])
    parts = ", ".join(f"{shares[level, at]:.0%} of {names[at]}" for at in shown)
    return _Association(auc, p, f"{levels[level]} in {parts}")


def _auc(members: np.ndarray, totals: np.ndarray) -> float:
    """The AUC of scoring each sample by the share of class `members` in its level."""
    ranks = np.unique(members / totals, return_inverse=True)[1]
    cases, others = np.bincount(ranks, members), np.bincount(ranks, totals - members)
    return float(cases @ (others.cumsum() - others / 2) / (cases.sum() * others.sum()))
