"""Bringing the contents of older model files up to the current format.

A model's ``from_tree`` reads the current format only. Each step here takes the tree of one format
to the next, in place, so that the model gives the answers that it gave when it was saved.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from microtopics.core.migrations_sources import complete_readouts, upgrade_readouts

FORMAT_VERSION = 3

Tree = dict[str, Any]


def migrate(kind: str, tree: Tree, version: int) -> Tree:
    """The `tree` of a model of this `kind`, read from a file of format `version`, made current."""
    for older in range(version, FORMAT_VERSION):
        _STEPS[older](kind, tree)
    if kind == "classifier":
        # Only classifiers that were trained in Python stored their labels' original values.
        tree.setdefault("labels", list(tree["classes"]))
    if kind == "atlas":
        complete_readouts(tree["readouts"])
    return tree


def _from_format_1(kind: str, tree: Tree) -> None:
    """Format 2 added the usual words of topics, and what an atlas knows of habitats."""
    if "topics" in tree:
        tree["topics"]["usual_words"] = None
    if kind == "atlas":
        readouts = tree["readouts"]
        n_clades = len(readouts["clades"]["parents"])
        readouts["clades"]["habitats"] = np.empty((n_clades, 0), np.float32)
        readouts.update(niches=None, sharpness=1)


def _from_format_2(kind: str, tree: Tree) -> None:
    """Format 3 added topics that belong to environments, and details of an atlas's samples."""
    if "topics" in tree:
        tree["topics"].update(environments=(), stored_names=())
    if kind == "enterotypes":
        tree.setdefault("members", None)
    if kind == "atlas":
        samples = tree["samples"]
        shares = sparse.csr_array(samples["shares"])
        samples["shares"] = {name: getattr(shares, name) for name in ("data", "indices", "indptr")}
        samples.update(details={"names": ()}, searched=(), points=None)
        samples.setdefault("counts", None)
        tree["embedding"] = None
        upgrade_readouts(tree["readouts"])
        if themes := tree["themes"]:
            themes["precision"] = np.ones(themes["psi"].shape[1], np.float32)


_STEPS: dict[int, Callable[[str, Tree], None]] = {1: _from_format_1, 2: _from_format_2}
