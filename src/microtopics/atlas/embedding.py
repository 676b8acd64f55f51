"""The coordinates in which an atlas with nested topics compares samples.

An environment's few topics are too coarse to tell its samples apart, so the map, the neighbours and
search use principal components of the samples' taxa instead.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from microtopics.core.container import Tree
from microtopics.core.executor import thread_map
from microtopics.core.sparse import scale_rows
from microtopics.tables.align.taxa import Taxa
from microtopics.taxonomy.names import RANKS

# The number of components, the fourth root and the ranks were chosen by how often a sample's five
# neighbours shared its environment, on studies left out (docs/methods/atlas.md).
_COMPONENTS = 96
_POWER = 0.25
_COARSEST_RANK = RANKS.index("order")

_OVERSAMPLING = 16
_POWER_ITERATIONS = 4
_INT8_SCALE = 127
_BLOCK = 10_000


@dataclass(frozen=True, eq=False)
class Embedding:
    """A truncated singular value decomposition of the fourth roots of clades' shares.

    Attributes
    ----------
    clades
        Taxa × taxa: 1 where the column is the row's own taxon, or its ancestor up to the order.
    axes
        Taxa × components, in half precision.
    """

    clades: sparse.csr_array
    axes: np.ndarray

    @classmethod
    def fit(
        cls, counts: sparse.csr_array, taxa: Taxa, weights: np.ndarray, *, seed: int = 0
    ) -> "Embedding":
        """Find the components by randomised subspace iteration, with a weight for each sample."""
        clades = _clade_matrix(taxa)
        roots = _roots(counts, clades)
        scales = np.sqrt(weights / roots.power(2).sum(axis=1)).astype(np.float32)
        roots = sparse.diags_array(scales) @ roots
        size = len(taxa), _COMPONENTS + _OVERSAMPLING
        basis = np.random.default_rng(seed).standard_normal(size, np.float32)
        for _ in range(_POWER_ITERATIONS):
            basis = np.linalg.qr(roots.T @ (roots @ basis))[0]
        scores = roots @ basis
        rotation = np.linalg.eigh(scores.T @ scores)[1][:, ::-1]
        return cls(clades, (basis @ rotation[:, :_COMPONENTS]).astype(np.float16))

    def __call__(self, counts: sparse.csr_array) -> np.ndarray:
        """Samples × components: unit vectors in 127ths, as int8. An empty sample gets zeros."""
        axes = self.axes.astype(np.float32)

        def points(start: int) -> np.ndarray:
            scores = _roots(counts[start : start + _BLOCK], self.clades) @ axes
            return np.rint(_INT8_SCALE * unit_rows(scores)).astype(np.int8)

        return np.vstack(thread_map(points, range(0, max(counts.shape[0], 1), _BLOCK)))

    def to_tree(self) -> Tree:
        return {"starts": self.clades.indptr, "clades": self.clades.indices, "axes": self.axes}

    @classmethod
    def from_tree(cls, tree: Tree) -> "Embedding":
        ones, n_taxa = np.ones(len(tree["clades"]), np.float32), len(tree["axes"])
        clades = sparse.csr_array((ones, tree["clades"], tree["starts"]), (n_taxa, n_taxa))
        return cls(clades, tree["axes"])


def unit_rows(values: np.ndarray) -> np.ndarray:
    """Scale each row to length 1, in float32. A row of zeros stays as it is."""
    values = values.astype(np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->i", values, values))[:, None]
    return np.divide(values, np.maximum(lengths, 1e-30), out=values)


def _roots(counts: sparse.csr_array, clades: sparse.csr_array) -> sparse.csr_array:
    return (scale_rows(counts).astype(np.float32) @ clades).power(_POWER)


def _clade_matrix(taxa: Taxa) -> sparse.csr_array:
    # Several features may share a lineage, and none of them is the ancestor of another.
    columns = {} if taxa.rank == "feature" else {one: j for j, one in enumerate(taxa.lineages)}
    pairs = [(j, j) for j in range(len(taxa))] + [
        (j, columns[ancestor])
        for j, lineage in enumerate(taxa.lineages)
        for ancestor in lineage.ancestry()[1:]
        if ancestor.depth >= _COARSEST_RANK and ancestor in columns
    ]
    ones = np.ones(len(pairs), np.float32)
    return sparse.csr_array((ones, np.array(pairs, np.int32).T), (len(taxa), len(taxa)))
