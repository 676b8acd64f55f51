"""Bringing the source models of an older atlas up to date."""

from typing import Any

import numpy as np

# Formats 1 and 2 gave these roles to labels by their spelling, in an atlas of ten labels or more.
_MIN_LABELS = 10
_COLLECTORS = ("air", "animal other", "animal surface", "biofilm", "built surface", "human other")
_GROUPS = {
    **dict.fromkeys(["human gut", "human infant gut", "animal gut", "rumen"], "gut"),
    "rhizosphere": "soil",
}


def upgrade_readouts(readouts: dict[str, Any]) -> None:
    """Store the roles that were implied, and switch off what format 3 added."""
    labels = readouts["labels"]
    special = labels if len(labels) >= _MIN_LABELS else ()
    readouts["roles"] = {
        "collectors": tuple(name for name in special if name in _COLLECTORS),
        "groups": [[name, _GROUPS[name]] for name in special if name in _GROUPS],
        "reagent": "reagent" if "reagent" in special else None,
    }
    readouts["classes"] = {"labels": np.arange(len(labels)), "hosts": ("",) * len(labels)}
    readouts["calibration"]["label_offsets"] = np.zeros(len(labels))
    quantiles = readouts.pop("yardsticks")
    readouts["quantiles"] = {"outlier_scores": quantiles["strangeness"], "own": quantiles["own"]}
    readouts.update(cultures=None, calls_largest_source=False)
    if "profiles" in readouts:
        readouts["profiles"].update(descriptions=None, network=None)
    else:
        readouts["unmixer"].update(agreement=None, intervals=None)


def complete_readouts(readouts: dict[str, Any]) -> None:
    """Give a learned tracker that has no vote and no powers the ones that it worked by."""
    if (tracker := readouts.get("unmixer")) and "vote" not in tracker:
        tracker.update(vote=None, share_power=0.5, claim_power=1)
