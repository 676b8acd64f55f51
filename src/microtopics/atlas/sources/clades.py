"""The tree of taxa through which the source models see a sample."""

from collections import Counter
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from microtopics.atlas.sources.priors import habitat_shares
from microtopics.core.container import Tree
from microtopics.core.jit import vector_kernel
from microtopics.core.sparse import csr_arrays
from microtopics.tables.align.taxa import Taxa
from microtopics.taxonomy.lineage import UNASSIGNED, Lineage
from microtopics.taxonomy.names import RANKS

MAX_CLADES = 3000
# Rarer clades are often one database's own, and tell the pipeline more than the place.
MAX_FEATURES = 1500

# The fourth root of one read in 10,000. What is rarer says more of the depth than of the sample.
_FLOOR = np.float32(0.1)
# Larger inputs are learned from sooner, and these carry over better than single clades do.
_HABITAT_SCALE = 10
_LONGEST_PATH = len(RANKS)


class Features(NamedTuple):
    """Samples as the networks see them.

    Attributes
    ----------
    habitats
        Samples × 2 × habitats: the clades' habitats added up by their amounts, and by the squares
        of those, as centred square roots of shares. They hardly depend on who named the taxa.
    amounts
        Samples × clades: the fourth root of each whole share, so that no dominant genus decides.
    diversity
        For each sample, its largest share, the sum of those under 0.5%, and how many taxa it has
        over and under that.
    """

    habitats: np.ndarray
    amounts: sparse.csr_array
    diversity: np.ndarray

    @property
    def inputs(self) -> sparse.csr_array:
        """Habitats and amounts, side by side, for a network."""
        profiles = sparse.csr_array(np.hstack([self.habitats[:, 0], self.habitats[:, 1]]))
        return sparse.hstack([profiles, self.amounts], "csr")

    def narrowed(self, width: int) -> "Features":
        """With the amounts of the first `width` clades alone."""
        return self._replace(amounts=self.amounts[:, :width])

    def take(self, rows: np.ndarray) -> "Features":
        return Features(self.habitats[rows], self.amounts[rows], self.diversity[rows])


@dataclass(frozen=True, eq=False)
class Clades:
    """Taxa and their ancestors, most widespread first. Clade 0 is the root, and its own parent.

    Attributes
    ----------
    of_taxon
        The narrowest clade that holds each of the model's taxa.
    parents
        Each clade's parent.
    is_genus
        Mask of the clades that a table of genus names could report.
    habitats
        Clades × habitats: where each is known to live. There may be no columns.
    """

    of_taxon: np.ndarray
    parents: np.ndarray
    is_genus: np.ndarray
    habitats: np.ndarray

    @classmethod
    def of(cls, taxa: Taxa, spread: np.ndarray, *, with_habitats: bool = False) -> "Clades":
        """Keep the `MAX_CLADES` clades over which the taxa's `spread` adds up highest."""
        # A feature with no lineage is taken for a genus of its own.
        paths = [
            [UNASSIGNED, *reversed(lineage.ancestry() or [Lineage(genus=label)])]
            for label, lineage in zip(taxa.labels, taxa.lineages, strict=True)
        ]
        totals = Counter[Lineage]()
        for path, amount in zip(paths, spread.tolist(), strict=True):
            totals.update(dict.fromkeys(path, amount))
        # Ties keep their order, so a clade is never kept without its ancestors.
        number = {clade: n for n, (clade, _) in enumerate((+totals).most_common(MAX_CLADES))}
        of_taxon, parents = [], np.zeros(len(number), np.int32)
        for path in paths:
            steps = [number[clade] for clade in path if clade in number]
            parents[steps[1:]] = steps[:-1]
            of_taxon.append(steps[-1])
        is_genus = np.array([bool(clade.genus) for clade in number])
        habitats = habitat_shares(list(number)) if with_habitats else _no_habitats(parents)
        return cls(np.array(of_taxon, np.int32), parents, is_genus, habitats)

    def __len__(self) -> int:
        return len(self.parents)

    def n_inputs(self, width: int) -> int:
        """How many columns `Features.inputs` has, at this `width`."""
        return 2 * self.habitats.shape[1] + min(len(self), width)

    @cached_property
    def ancestors(self) -> sparse.csr_array:
        """Clades × clades: 1 for the clade itself and for each one above it."""
        clades = above = np.arange(len(self))
        rows, columns = [], []
        while len(clades):
            rows.append(clades)
            columns.append(above)
            clades, above = clades[above > 0], self.parents[above[above > 0]]
        places = np.concatenate(rows), np.concatenate(columns)
        return sparse.csr_array((np.ones(len(places[0]), np.float32), places))

    def map_to_clades(self, shares: sparse.csr_array) -> sparse.csr_array:
        """Samples × clades: the same cells in the same order, each under its narrowest clade."""
        mapped = shares.data.astype(np.float32), self.of_taxon[shares.indices], shares.indptr.copy()
        return sparse.csr_array(mapped, (shares.shape[0], len(self)))

    def features(self, mapped: sparse.csr_array, width: int = MAX_FEATURES) -> Features:
        """What the networks see of the samples, with the amounts of the first `width` clades."""
        *rows, profiles = _roots(*csr_arrays(mapped), self.parents, self.habitats, width)
        profiles = np.sqrt(profiles / (profiles.sum(axis=2, keepdims=True) + 1e-6))
        profiles -= profiles.sum(axis=2, keepdims=True) / max(profiles.shape[2], 1)
        amounts = sparse.csr_array(tuple(rows), (mapped.shape[0], min(len(self), width)))
        return Features(_HABITAT_SCALE * profiles, amounts, _diversity(*csr_arrays(mapped)[::2]))

    def to_tree(self) -> Tree:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_tree(cls, tree: Tree) -> "Clades":
        return cls(**tree)


def _no_habitats(parents: np.ndarray) -> np.ndarray:
    return np.empty((len(parents), 0), np.float32)


@vector_kernel
def _diversity(starts: np.ndarray, shares: np.ndarray) -> np.ndarray:
    found = np.zeros((len(starts) - 1, 4), np.float32)
    for row in range(len(found)):
        for cell in range(starts[row], starts[row + 1]):
            rare = shares[cell] < 0.005
            found[row, 0] = max(found[row, 0], shares[cell])
            found[row, 1] += rare * shares[cell]
            found[row, 2 + rare] += 1
    return found


@vector_kernel
def _roots(
    starts: np.ndarray,
    columns: np.ndarray,
    shares: np.ndarray,
    parents: np.ndarray,
    habitats: np.ndarray,
    width: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    ends = np.zeros(len(starts), np.int32)
    room = min(_LONGEST_PATH * len(columns), width * len(starts) + len(parents)) + 1
    clades, roots = np.empty(room, np.int32), np.empty(room, np.float32)
    totals = np.zeros(len(parents), np.float32)
    profiles = np.zeros((len(starts) - 1, 2, habitats.shape[1]), np.float32)
    for row in range(len(starts) - 1):
        touched = kept = ends[row]
        for cell in range(starts[row], starts[row + 1]):
            clade = columns[cell]
            while clade > 0 and shares[cell] > 0:
                clades[touched] = clade
                touched += totals[clade] == 0
                totals[clade] += shares[cell]
                clade = parents[clade]
        for place in range(ends[row], touched):
            clade = clades[place]
            root = max(np.sqrt(np.sqrt(totals[clade])) - _FLOOR, np.float32(0))
            clades[kept], roots[kept], totals[clade] = clade, root, 0
            kept += (root > 0) & (clade < width)
            for k in range(habitats.shape[1]):
                profiles[row, 0, k] += root * habitats[clade, k]
                profiles[row, 1, k] += root * root * habitats[clade, k]
        ends[row + 1] = kept
    return roots[: ends[-1]], clades[: ends[-1]], ends, profiles
