"""A placement's results in plain words."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from microtopics.atlas.placement import Placement
from microtopics.core.errors import counted, listing
from microtopics.topics.topics import topics_of

# Novelty is a quantile, so one in twenty samples like the atlas's own is above this.
NOVEL = 0.95

_LOW_CONFIDENCE = 0.5
_LOW_MATCHED = 0.5
_MAX_NAMED = 5


class Flag(NamedTuple):
    """A reason to look at some samples: as the summary says it, and as their rows' remark."""

    text: str
    remark: str
    rows: list[int]


def findings(placement: Placement) -> list[tuple[int, str]]:
    """The row of each sample that looks mixed or contaminated, with a sentence that says why."""
    frames = [
        None if placement.controls is None else placement.controls.samples,
        placement.mixtures,
    ]
    said = [frame["verdict"] for frame in frames if frame is not None]
    rows = placement.samples.index.get_indexer
    return [
        (row, verdict)
        for verdicts in said
        for row, verdict in zip(rows(verdicts.index).tolist(), verdicts, strict=True)
        if verdict
    ]


def flags(placement: Placement) -> list[Flag]:
    """The samples that deserve a second look, by reason."""
    samples, usable = placement.samples, placement.matched.usable
    by_verdict: dict[str, list[int]] = {}
    for row, verdict in findings(placement):
        by_verdict.setdefault(verdict.partition(":")[0], []).append(row)
    found = [Flag(text, text.lower(), sorted(set(rows))) for text, rows in by_verdict.items()]
    tests = []
    if "confidence" in samples:
        novel = f"Unlike anything in the atlas (novelty over {NOVEL})"
        tests += [
            ("Environment under 50% sure", "unsure", samples["confidence"] < _LOW_CONFIDENCE),
            (novel, "novel", samples["novelty"] > NOVEL),
        ]
    coarse = "Named only to the class or phylum, so the results mean little"
    unknown = "Under half of the reads in taxa that the model knows"
    tests += [
        (unknown, "poorly matched", samples["matched"] < _LOW_MATCHED),
        ("Few reads, so the results are rough", "shallow", samples["status"] == "shallow"),
        (coarse, "coarse names", samples["status"] == "coarse"),
    ]
    found += [Flag(text, remark, _rows(usable & met)) for text, remark, met in tests]
    for reason in samples.loc[~usable, "status"].unique():
        rows = _rows(~usable & (samples["status"] == reason))
        found.append(Flag(f"Not placed ({reason})", f"not placed ({reason})", rows))
    return [flag for flag in found if flag.rows]


def calls(placement: Placement) -> pd.Series:
    """What each sample is, in a few words. The atlas must have environments.

    That is its environment, unless it is a mixture, or a place such as air whose reads come
    mostly from elsewhere.
    """
    assert placement.mixtures is not None
    samples = placement.samples[["environment", "main_source", "mixture"]].fillna("")
    environment, largest = samples["environment"], samples["main_source"]
    mixed = placement.mixtures.loc[samples.index[samples["mixture"] != ""]]
    said = environment.copy()
    said[mixed.index] = "a mixture of " + mixed["main"] + " and " + mixed["source"]
    second = mixed["source"].reindex(samples.index)
    collects = (largest != "") & (environment != largest) & (environment != second)
    return said.mask(collects, environment + " with microbes of " + largest)


def overview(placement: Placement) -> list[str]:
    """What the samples are."""
    usable = placement.matched.usable & (placement.samples["status"] != "coarse").to_numpy()
    if not usable.any():
        return []
    if placement.sources is None:
        names = topics_of(placement.model).names
        means = placement.topics.set_axis(names, axis=1).mean().nlargest(3)
        parts = [f"“{name}” ({share:.0%})" for name, share in means.items()]
        return [f"The largest topics, by mean share of reads, are {_series(parts)}."]
    counts = calls(placement)[usable].value_counts()
    start = "The sample looks like" if usable.sum() == 1 else "The samples look like"
    parts = [f"{name} ({count:,})" for name, count in counts.items()]
    if len(parts) > _MAX_NAMED + 3:
        parts[_MAX_NAMED:] = [f"other things ({counts.iloc[_MAX_NAMED:].sum():,})"]
    lines = [f"{start} {_series(parts)}."]
    if "host" in placement.samples:
        hosts = placement.samples.loc[usable, "host"].replace("", None).value_counts()
        parts = [f"{name} ({count:,})" for name, count in hosts.items()]
        if parts:
            lines.append(f"The gut samples' hosts look like: {_series(parts)}.")
    return lines + ["No sample looks mixed or contaminated."] * (not findings(placement))


def summary(placement: Placement) -> list[str]:
    """The `overview` and the `flags` as sentences."""
    ids = placement.samples.index
    return overview(placement) + [
        f"{text}: {counted(len(rows), 'sample')} ({listing(ids[rows], 3)})."
        for text, _, rows in flags(placement)
    ]


def _rows(mask: pd.Series) -> list[int]:
    return np.flatnonzero(mask.to_numpy(bool, na_value=False)).tolist()


def _series(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
