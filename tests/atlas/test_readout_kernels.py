import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from microtopics.atlas.network import softmax
from microtopics.atlas.sources import clades as clades_module
from microtopics.atlas.sources import refinement, unmixing
from microtopics.atlas.sources.augmentation import Batch, batches
from microtopics.atlas.sources.calibration import Calibration
from microtopics.atlas.sources.clades import Clades
from microtopics.atlas.sources.intervals import Intervals
from microtopics.atlas.sources.references import DEPTHS, References
from microtopics.atlas.sources.tracking import Profiles
from microtopics.core.sparse import csr_arrays
from microtopics.tables.align.taxa import Taxa
from microtopics.taxonomy.lineage import Lineage

LINEAGES = (
    Lineage("Bacteria", "P", "C", "O", "F", "G1"),
    Lineage("Bacteria", "P", "C", "O", "F", "G2"),
    Lineage("Bacteria", "P", "C", "O", "F"),
    Lineage("Bacteria", "Q", genus="G3"),
    Lineage(),
)
TAXA = Taxa(tuple("abcde"), LINEAGES, "genus")


@pytest.fixture
def shares():
    amounts = np.random.default_rng(0).dirichlet(np.full(5, 0.3), 12)
    amounts[amounts < 1e-5] = 0
    return sparse.csr_array(amounts / amounts.sum(axis=1, keepdims=True))


@pytest.fixture
def references(shares):
    reads, rng = np.full(12, np.nan), np.random.default_rng(0)
    return References.of(shares, list("xyz" * 4), None, reads, rng)


def test_features_are_fourth_roots_of_whole_clades(shares):
    clades = Clades.of(TAXA, np.ones(5))
    mapped = clades.map_to_clades(sparse.vstack([shares, np.zeros((1, 5))], "csr"))
    totals = (mapped @ clades.ancestors).toarray()
    np.testing.assert_allclose(totals[:12, clades.of_taxon[2]], shares[:, :3].sum(axis=1), 1e-6)
    expected = np.maximum(totals**0.25 - 0.1, 0)
    expected[:, 0] = 0
    np.testing.assert_allclose(clades.features(mapped).amounts.toarray(), expected, atol=1e-6)


def test_a_rare_taxon_is_counted_under_its_ancestor(monkeypatch):
    monkeypatch.setattr(clades_module, "MAX_CLADES", 7)
    clades = Clades.of(TAXA, np.array([9, 1, 5, 1, 0.0]))
    first, second, family, other_phylum, bare = clades.of_taxon
    assert second == family == clades.parents[first]
    assert (clades.parents[other_phylum], bare) == (0, 0)


def test_a_batch_tells_the_truth_about_its_cells(references):
    clades = Clades.of(TAXA, np.ones(5))
    batch = next(batches(references, np.ones(12), clades, np.random.default_rng(0), mixed=0.5))
    rows = np.repeat(np.arange(len(batch.truth)), np.diff(batch.shares.indptr))
    truth = np.zeros_like(batch.truth)
    np.add.at(truth, (rows, batch.origins), batch.shares.data)
    np.testing.assert_allclose(batch.truth, truth, atol=1e-5)
    assert set(truth.sum(axis=1).round(4)) <= {0, 1}
    assert 0.2 < ((truth > 0).sum(axis=1) > 1).mean() < 0.5


def test_the_unmixers_slopes_match_finite_differences(shares):
    rng, width = np.random.default_rng(0), 3 * unmixing.PROFILES
    rows = np.repeat(np.arange(12), np.diff(shares.indptr))
    origins = rng.integers(3, size=shares.nnz)
    truth = pd.crosstab(rows, origins, shares.data, aggfunc="sum").fillna(0).to_numpy()

    def loss(log_weights, log_affinities):
        claims = softmax(log_weights[rows] + log_affinities[shares.indices])
        parts = claims.reshape(-1, 3, unmixing.PROFILES).sum(axis=2)
        found = pd.DataFrame(parts * shares.data[:, None]).groupby(rows).sum().to_numpy()
        entropy = -shares.data @ np.log(parts[np.arange(len(parts)), origins])
        return entropy + unmixing._MISASSIGNED * np.maximum(truth - found, 0).sum()

    point = [rng.normal(size=(n, width)).astype(np.float32) for n in (12, 5)]
    for_weights = np.zeros_like(point[0])
    batch = Batch(shares, origins, truth, truth)
    for_affinities = unmixing.loss_slopes(batch, softmax(point[0]), for_weights, point[1])
    moves = [1e-6 * rng.normal(size=part.shape) for part in point]
    change = loss(*map(np.add, point, moves)) - loss(*map(np.subtract, point, moves))
    expected = (for_weights * moves[0]).sum() + (for_affinities * moves[1]).sum()
    assert change / 2 == pytest.approx(expected, rel=1e-3)


def slow_trace(profiles, sample):
    """The last taxon stands for those that no source has."""
    roots = np.vstack([profiles.roots, np.zeros(len(profiles.sources))])
    seen, own = (sample**power / (sample**power).sum() for power in (0.5, 0.375))
    weights, unknown = np.full(len(profiles.sources), 1 / len(profiles.sources)), 0.5
    for _ in range(16):
        weights = weights * (seen / (roots @ weights + 0.18 * unknown * own + 1e-30) @ roots)
        unknown = np.sqrt(1 - weights.sum())
    known = (roots * weights) @ np.eye(3)[profiles.sources]
    claims = np.column_stack([known, 0.18 * unknown * own + 1e-30]) ** 4
    return sample[:, None] * claims / claims.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("known", [1, 0.7])
def test_profiles_trace_as_the_formula_does(references, known):
    fitted = Profiles.of(references.shares, references.labels)
    first_fit_alone = Profiles(fitted.roots, fitted.sources, None, None)
    samples = known * np.random.default_rng(1).dirichlet(np.ones(5), 4)
    trace = first_fit_alone.trace(sparse.csr_array(samples))
    for row, sample in enumerate(samples):
        expected = slow_trace(fitted, np.append(sample, 1 - known))
        np.testing.assert_allclose(trace.totals()[row], expected.sum(axis=0), atol=1e-4)
        np.testing.assert_allclose(trace.cells[5 * row : 5 * row + 5], expected[:5], atol=1e-4)


@pytest.mark.parametrize("power", [1, 3])
def test_the_unmixer_splits_cells_as_the_formula_does(shares, power):
    rng, width = np.random.default_rng(0), 3 * unmixing.PROFILES
    weights, affinities = (rng.random((n, width), np.float32) for n in (12, 5))
    rows = np.repeat(np.arange(12), np.diff(shares.indptr))
    claims = (weights[rows] * affinities[shares.indices]).reshape(-1, 3, unmixing.PROFILES).sum(2)
    parts = np.zeros((shares.nnz, 3), np.float32)
    unmixing._split(
        *csr_arrays(shares), *map(unmixing._profile_major, (weights, affinities)), power, parts
    )
    claims **= power
    np.testing.assert_allclose(parts, claims * (shares.data / claims.sum(1))[:, None], atol=1e-4)


def test_the_robust_regression_ignores_taxa_that_another_source_adds():
    rng = np.random.default_rng(0)
    profiles = rng.dirichlet(np.full(200, 0.3), 2).T.astype(np.float32, order="C")
    seen = profiles @ np.float32([0.1, 0.5])
    seen[:10] += 0.04
    alpha = np.float32([0.5, 0.5])
    refinement._regress(seen, profiles, alpha, 1e-4)
    np.testing.assert_allclose(alpha, [0.1, 0.5], rtol=0.06)


def test_intervals_cover_nine_in_ten():
    rng = np.random.default_rng(0)
    found = np.column_stack([first := rng.uniform(0.3, 0.7, 4000), 1 - first])
    chances = rng.choice([0.5, 1.0], (4000, 1))
    truth = found + rng.normal(0, 1, found.shape) * np.where(chances == 1, 0.02, 0.1)
    low, high = Intervals.fit(found, chances, truth, rng)(found, chances)
    for rows in (chances[:, 0] == 1, chances[:, 0] < 1):
        assert ((low <= truth) & (truth <= high))[rows].mean() == pytest.approx(0.9, abs=0.04)


def test_calibration_undoes_overconfidence():
    rng = np.random.default_rng(0)
    honest = rng.normal(0, 2, (3000, 5))
    labels = (honest + rng.gumbel(size=honest.shape)).argmax(axis=1)
    logits, similarity = np.column_stack([3 * honest, np.full(3000, -50)]), rng.random(3000)
    depths = len(DEPTHS)
    calibration = Calibration.fit(
        np.array([logits] * depths), [similarity] * depths, labels, np.ones(3000)
    )
    found = calibration(logits, similarity, np.full(3000, 500.0))
    assert np.abs(found - softmax(honest)).max() < 0.1
