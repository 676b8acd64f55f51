import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, jensenshannon

import microtopics as mt
from microtopics.atlas import corpus as training
from microtopics.atlas.build import enough_topics
from microtopics.atlas.corpus import study_weights
from microtopics.atlas.relations import environment_topics

pytestmark = pytest.mark.filterwarnings("ignore::microtopics.core.errors.MicrotopicsWarning")


def test_topics_and_taxa_give_back_the_abundances(built):
    files = built.files()
    observed = built.matched.counts.toarray()
    observed /= observed.sum(axis=1, keepdims=True)
    fitted = files["topics.tsv"] @ files["taxa.tsv"].T
    assert np.median(np.abs(fitted - observed).sum(axis=1)) / 2 < 0.3
    np.testing.assert_allclose(files["taxa.tsv"].sum(), 1, rtol=1e-6)


def test_an_atlas_sample_is_placed_where_the_atlas_has_it(atlas, run):
    placed = atlas.place(run)
    pd.testing.assert_frame_equal(placed.samples[["x", "y"]], atlas.samples[["x", "y"]])
    assert placed.nearest.distances[:, 0].max() < 0.01


def test_saving_changes_no_result(atlas, run, tmp_path):
    atlas.save(tmp_path / "model.h5")
    loaded = mt.load(tmp_path / "model.h5")
    before, after = atlas.place(run).files(), loaded.place(run).files()
    for name in before:
        pd.testing.assert_frame_equal(before[name], after[name], check_dtype=False)


def test_amounts_are_stored_only_if_asked(atlas, run, tmp_path):
    assert atlas.counts is None
    mt.Atlas.fit(run, n_topics=3, keep_counts=True).save(tmp_path / "model.h5")
    np.testing.assert_allclose(
        mt.load(tmp_path / "model.h5").counts.sum(axis=1), run.reads, rtol=0.1
    )


def test_the_report_and_model_hold_no_metadata_that_was_not_named(command, run, tmp_path):
    run.to_pandas().T.to_csv(tmp_path / "table.tsv", sep="\t")
    people = [f"Kowalczyk{n % 9}" for n in range(len(run))]
    about = run.metadata[["source"]].assign(subject=people, born="1961-07-23", town="Ouagadougou")
    about.to_csv(tmp_path / "about.tsv", sep="\t")
    inputs = tmp_path / "table.tsv", "--metadata", tmp_path / "about.tsv", "-o", tmp_path / "out"
    result = command(
        "atlas", *inputs, "--label", "source", "--subject", "subject", "--show", "town"
    )
    assert result.status == 0, result.err
    page, saved = (tmp_path / "out/report.html").read_text(), mt.load(tmp_path / "out/model.h5")
    for private in ("Kowalczyk", "1961-07-23", str(tmp_path)):
        assert private not in page + repr(saved.to_tree())
    assert "table.tsv" in page
    assert "separately within each of the 6 environments" in page
    assert set(saved.place(run).neighbours()["town"]) == {"Ouagadougou"}


def test_each_sink_is_traced_to_its_own_donor_at_the_rank_asked_for():
    rng = np.random.default_rng(0)
    species = [f"g__Bacteroides;s__Bacteroides sp{n}x" for n in range(120)]
    rows, about = {}, {}
    for patient in "ab":
        donor, before = rng.dirichlet(np.full(len(species), 0.08), 2)
        after = 0.3 * donor + 0.7 * before
        for role, shares in {"donor": donor, "recipient": before, "": after}.items():
            rows[patient + role] = rng.multinomial(50_000, shares)
            about[patient + role] = {"role": role, "patient": patient}
    table, metadata = pd.DataFrame(rows, species).T, pd.DataFrame(about).T
    built = mt.build_atlas(table, metadata=metadata, label="role", pair="patient", rank="species")
    assert built.sources["donor"].to_dict() == pytest.approx({"a": 0.3, "b": 0.3}, abs=0.08)
    assert {"source_taxa.tsv", "source_intervals.tsv"} <= set(built.files())


def test_the_number_of_threads_changes_nothing(run):
    atlases = []
    for jobs in (1, 2):
        with mt.workers(jobs):
            atlases.append(mt.Atlas.fit(run, text="description", n_topics=5))
    assert atlases[0].samples.equals(atlases[1].samples)


def test_ten_samples_without_text_or_labels_make_an_atlas(run):
    small = mt.Atlas.fit(run.to_pandas().iloc[::4])
    placed = small.place(run)
    assert (len(small.samples), len(small.topics), small.counts) == (10, 3, None)
    assert placed.environments is None
    assert placed.samples.loc[placed.matched.usable, ["x", "y", "novelty"]].notna().all(axis=None)
    with pytest.raises(mt.InputError, match="no words"):
        small.associated("soil")
    with pytest.raises(mt.InputError, match="compared by 'taxa', not by 'words'"):
        small.divergence("words")


def test_one_label_is_refused(run):
    same = replace(run, metadata=run.metadata.assign(source="gut"))
    with pytest.raises(mt.InputError, match="'source' has 1 value"):
        mt.Atlas.fit(same, label="source")


def test_samples_of_unknown_source_are_mapped_but_are_no_source(run):
    sources = run.metadata["source"].replace({"soil": "Unknown", "skin": ""})
    partly = mt.Atlas.fit(
        replace(run, metadata=run.metadata.assign(source=sources)), label="source"
    )
    assert partly.readouts.labels == ("blank", "gut", "mouth", "sea")
    assert len(partly.samples) == len(run)


def test_a_huge_study_weighs_no_more_than_a_fair_one():
    sizes = {"huge": 5000, "fair": 200, "tiny": 5}
    about = pd.DataFrame(
        {"study": np.repeat(list(sizes), list(sizes.values())), "environment": "x"}
    )
    weights = pd.Series(study_weights(about)).groupby(about["study"]).sum()
    assert weights["huge"] == pytest.approx(weights["fair"])
    assert weights["tiny"] < weights["fair"]
    assert weights.sum() == pytest.approx(len(about))


def test_a_table_too_large_is_learned_from_in_part_and_mapped_whole(run, monkeypatch):
    monkeypatch.setattr(training, "MAX_CELLS", run.counts.nnz // 2)
    large = mt.Atlas.fit(run, n_topics=4)
    assert 0.3 < large.topics.n_samples / len(run) < 0.7
    assert len(large.samples) == len(run)


def test_topics_stop_where_the_gain_does():
    assert enough_topics(pd.Series({2: 100.0, 4: 30.0, 8: 11.0, 16: 10.0})) == 8
    assert enough_topics(pd.Series({2: 10.0, 4: 12.0})) == 2


def test_divergences_match_scipy(atlas):
    for by, rows in {"taxa": atlas.topics.phi, "words": atlas.topics.psi}.items():
        with np.errstate(invalid="ignore"):  # SciPy gives NaN for rows that are nearly the same.
            expected = cdist(rows, rows, lambda p, q: jensenshannon(p, q, base=2) ** 2)
        np.testing.assert_allclose(atlas.divergence(by), np.nan_to_num(expected), atol=1e-4)


def test_words_lead_to_their_topics_and_samples(atlas):
    words, topics, samples = atlas.associated("the topsoils of Mars")
    assert words == ("topsoil",)
    assert (topics > 0.05).all()
    assert set(samples.index) == set(atlas.samples.query("environment == 'soil'").index)


def test_each_label_of_the_built_in_atlas_needs_all_its_words():
    built_in = mt.Atlas.load()
    named = environment_topics(built_in).loc["human gut", "topics"].split()
    environments = built_in.legend().loc[named, "environment"]
    assert environments.str.endswith("gut").mean() > 0.8


def test_a_topic_has_one_set_of_words_which_are_those_of_its_samples(run):
    words = np.where(run.metadata["source"] == "soil", "earth ground", "water")
    about = run.metadata.assign(words=words)
    atlas = mt.Atlas.fit(replace(run, metadata=about), text="words", n_topics=7)
    trained = run.reads >= 1000
    shares, in_soil = atlas.shares[trained], words[trained] != "water"
    expected = shares[in_soil].sum(axis=0) / shares.sum(axis=0) / 2
    earth = atlas.topics.psi[:, atlas.topics.words.index("earth")]
    np.testing.assert_allclose(earth, expected, atol=0.02)
    assert atlas.topics.shown_words is atlas.topics.psi
    assert atlas.topics.names[earth.argmax()].startswith("earth, ground")


def test_an_atlas_of_the_first_format_still_gives_its_answers(run):
    saved = mt.load(Path(__file__).parents[1] / "models" / "atlas-v1.h5")
    placed = saved.place(run.take(run.index.isin(saved.samples.index)))
    assert placed.samples["environment"].tolist() == saved.samples["environment"].tolist()
    np.testing.assert_allclose(placed.topics, saved.shares, atol=1e-3)
    np.testing.assert_allclose(placed.samples[["x", "y"]], saved.samples[["x", "y"]], atol=0.1)
    odd = pd.DataFrame({"Bacteroides": [600], "Blautia": 200, "Prevotella": 900})
    found = saved.place(odd.assign(Streptococcus=300)).samples.iloc[0]
    assert (found["environment"], found["confidence"]) == ("mouth", pytest.approx(0.79465, 1e-4))


def test_an_atlas_of_the_second_format_still_gives_its_answers():
    saved = mt.load(Path(__file__).parents[1] / "models" / "atlas-v2.h5")
    odd = pd.DataFrame({"Bacteroides": [600], "Blautia": 200, "Prevotella": 900})
    found = saved.place(odd.assign(Streptococcus=300)).samples.iloc[0]
    assert found["environment"] == "human gut"
    assert found[["confidence", "novelty"]].tolist() == pytest.approx([0.911, 0.739], abs=1e-3)


def test_models_of_the_third_format_still_give_their_answers():
    folder = Path(__file__).parents[1] / "models"
    odd = pd.DataFrame({"Bacteroides": [600], "Blautia": 200, "Prevotella": 900})
    stool = {"Bacteroides": [3000], "Faecalibacterium": 2000, "Blautia": 800, "Alistipes": 300}
    stool |= {"Parabacteroides": 600, "Roseburia": 600}
    saliva = {"Streptococcus": 1500, "Veillonella": 700, "Neisseria": 500}
    placed = mt.load(folder / "atlas-v3.h5").place(pd.DataFrame(stool | saliva))
    found, expected = placed.samples.iloc[0], json.loads((folder / "answers-v3.json").read_text())
    assert found[list(expected["sample"])].to_dict() == pytest.approx(expected["sample"], abs=1e-3)
    np.testing.assert_allclose(placed.topics.iloc[0], expected["atlas"], atol=1e-3)
    assert placed.neighbours()["atlas_sample"].tolist() == expected["neighbours"]
    shares = mt.load(folder / "topics-v3.h5").transform(odd)
    np.testing.assert_allclose(np.ravel(shares), expected["topics"], atol=1e-3)


def test_a_learned_tracker_without_a_vote_still_gives_its_answers():
    folder = Path(__file__).parents[1] / "models"
    expected = json.loads((folder / "answers-v3-learned.json").read_text())
    placed = mt.load(folder / "atlas-v3-learned.h5").place(pd.DataFrame(expected["table"]))
    np.testing.assert_allclose(placed.sources, expected["sources"], atol=1e-4)
    np.testing.assert_allclose(placed.environments, expected["environments"], atol=1e-4)
    assert placed.mixtures["source"].to_dict() == expected["verdicts"]


@pytest.mark.filterwarnings("ignore:No results for 3")
def test_explaining_a_few_samples_at_a_time_gives_the_same_atlas(run, monkeypatch):
    counts = run.counts.tolil()
    counts[:3] = 0
    table = replace(run, counts=counts.tocsr())
    whole = mt.Atlas.fit(table, label="source")
    monkeypatch.setattr("microtopics.atlas.build._SLAB", 3)
    monkeypatch.setattr("microtopics.atlas.embedding._BLOCK", 5)
    in_slabs = mt.Atlas.fit(table, label="source")
    np.testing.assert_array_equal(in_slabs.shares, whole.shares)
    np.testing.assert_array_equal(in_slabs.packed_points, whole.packed_points)


def test_the_command_compares_a_range_of_k(command, example, tmp_path):
    inputs = example / "samples.tsv", "--metadata", example / "samples_metadata.tsv"
    result = command("atlas", *inputs, "--text", "description", "-k", "3:6", "-o", tmp_path)
    assert result.status == 0, result.err
    curve = pd.read_csv(tmp_path / "perplexity.tsv", sep="\t", index_col=0)
    assert curve.index.tolist() == [3, 4, 5, 6]
    assert curve["perplexity"].is_monotonic_decreasing
    n_topics = json.loads((tmp_path / "run.json").read_text())["n_topics"]
    assert len(mt.load(tmp_path / "model.h5").topics) == n_topics
    assert (tmp_path / "report.html").exists()


def test_a_misspelt_column_is_named(command, example, tmp_path):
    inputs = example / "samples.tsv", "--metadata", example / "samples_metadata.tsv"
    result = command("atlas", *inputs, "--label", "sauce", "-o", tmp_path)
    assert result.status == 2
    assert "no column 'sauce'" in result.err
