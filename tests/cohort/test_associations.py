import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import special, stats

import microtopics as mt
from microtopics.cohort.statistics import benjamini_hochberg, ranks

pytestmark = pytest.mark.usefixtures("said")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def shares_from(logits):
    return pd.DataFrame(special.softmax(logits, axis=1)).add_prefix("t")


def rate(shares, columns, known=None, subject="none", **options):
    """The share of p-values under 0.05, over many drawn columns."""
    drawn = pd.DataFrame(np.transpose(columns)).add_prefix("x")
    tests = mt.associations(
        shares, drawn.assign(**known or {}), columns=list(drawn), subject=subject, **options
    ).tests
    return (tests["p"] < 0.05).mean()


@given(arrays(float, (12, 2), elements=st.sampled_from([0.0, 1e-9, 0.03, 0.5, 1.0])))
def test_ranks_and_q_values_agree_with_scipy(values):
    np.testing.assert_allclose(ranks(values) * 12 + 0.5, stats.rankdata(values, axis=0))
    q = benjamini_hochberg(np.append(values[:, 0], np.nan))
    np.testing.assert_allclose(q, [*stats.false_discovery_control(values[:, 0]), np.nan])


def test_plain_designs_give_kruskal_wallis_and_spearman(rng):
    shares = shares_from(rng.normal(size=(45, 3))).round(1)
    metadata = pd.DataFrame({"site": [*"abc"] * 15, "age": rng.integers(20, 40, 45)})
    tests = mt.associations(shares, metadata).tests.set_index("topic", append=True)
    for topic, values in shares.items():
        expected = stats.kruskal(*(group for _, group in values.groupby(metadata["site"])))
        assert tests.loc[("site", topic), "p"] == pytest.approx(expected.pvalue)
        rho = stats.spearmanr(values, metadata["age"]).statistic
        assert tests.loc[("age", topic), "effect"] == pytest.approx(rho)
    np.testing.assert_allclose(tests["q"], stats.false_discovery_control(tests["p"]))


def test_two_groups_have_a_signed_effect_and_their_difference(rng):
    ill = np.tile([0, 1], 30)
    shares = shares_from(rng.normal(size=(60, 2)) + 2 * np.outer(ill, [1, 0]))
    tests = mt.associations(shares, pd.DataFrame({"ill": ill})).tests.set_index("topic")
    gap = shares["t0"][ill == 1].mean() - shares["t0"][ill == 0].mean()
    assert tests.loc["t0", ["groups", "direction"]].tolist() == ["1 vs 0", "1 > 0"]
    assert tests["difference"].to_dict() == pytest.approx({"t0": gap, "t1": -gap})
    assert tests.loc["t0", "effect"] > 0.4 > -0.4 > tests.loc["t1", "effect"]


def test_shuffles_between_subjects_hold_the_rate(rng):
    people = np.repeat(np.arange(24), rng.integers(1, 12, 24))
    shares = shares_from(2 * rng.normal(size=(24, 5))[people] + rng.normal(size=(len(people), 5)))
    columns = [rng.permutation([*"ab"] * 12)[people] for _ in range(100)]
    assert 0.02 < rate(shares, columns, subject=people) < 0.075
    assert rate(shares, columns[:30]) > 0.25


def test_time_series_hold_the_rate(rng):
    people = np.repeat(np.arange(20), 30)

    def walks(count):
        steps = rng.normal(size=(20, 30, count)).cumsum(axis=1)
        return (steps - steps.mean(axis=1, keepdims=True)).reshape(600, count)

    assert 0.02 < rate(shares_from(walks(5) / 3), walks(80).T.round(1), subject=people) < 0.07


@pytest.mark.parametrize("batches", [False, True])
def test_adjusting_removes_a_curved_or_numbered_confounder(rng, batches):
    cause = rng.integers(1, 7, 300) if batches else rng.uniform(0, 7, 300)
    effect = rng.normal(size=7)[cause] if batches else np.cos(cause)
    shares = shares_from(rng.normal(size=(300, 4)) + 2 * np.outer(effect, [1, 0, 0, -1]))
    columns = [effect + rng.normal(size=300) > 0 for _ in range(150)]
    assert 0.025 < rate(shares, columns, {"cause": cause}, adjust="cause") < 0.075
    assert rate(shares, columns[:10]) > 0.45


def test_a_label_that_varies_in_one_site_only_holds_the_rate(rng):
    site = np.repeat(np.arange(6), [150, 30, 30, 30, 30, 30])
    shares = shares_from(rng.normal(size=(300, 2)) + 8 * np.outer(site, [1, 0]))
    columns = [(site == 0) & (rng.random(300) < 0.5) for _ in range(300)]
    assert 0.02 < rate(shares, columns, {"site": site}, adjust="site") < 0.08


def test_a_paired_change_is_found_under_large_differences_between_people(rng):
    people, after = np.repeat(np.arange(15), 2), np.tile([0, 1], 15)
    logits = 2 * rng.normal(size=(15, 2))[people] + np.outer(after, [0.7, 0])
    metadata = pd.DataFrame({"visit": np.where(after, "after", "before"), "subject": people})
    paired = mt.associations(shares_from(logits), metadata).tests
    assert set(paired["compared"]) == {"within subjects"}
    assert paired["p"].max() < 0.01
    assert mt.associations(shares_from(logits), metadata[["visit"]]).tests["p"].min() > 0.2


def test_every_column_and_lost_sample_is_accounted_for(rng, said):
    metadata = pd.DataFrame(
        {
            "constant": "gut",
            "empty": "NA",
            "barcode": [f"B{number}" for number in range(30)],
            "age": [">89", None, *range(28)],
            "diet": ["vegan", *["Meat"] * 14, "meat ", *["fish"] * 14],
            "batch": [*"ab"] * 15,
            "plate": [*"xy"] * 15,
            "few": [*range(5), *[None] * 25],
        }
    )
    found = mt.associations(shares_from(rng.normal(size=(31, 2))), metadata, adjust="batch")
    assert found.columns["status"].to_dict() == {
        "constant": "has one value only",
        "empty": "is empty",
        "barcode": "has too many different values to be groups",
        "age": "tested",
        "diet": "tested",
        "batch": "tested",
        "plate": "varies in too few subjects once the adjusting columns are known",
        "few": "has values for fewer than 7 subjects",
    }
    counts = found.columns[["tested", "missing", "in_small_groups"]]
    assert counts.loc[["age", "diet"]].to_numpy().tolist() == [[28, 3, 0], [29, 1, 1]]
    for words in ("'constant'", "'empty'", "'>89'", "not in the metadata: '30'", "'diet' (1)"):
        assert any(words in text for text in said), words


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"adjust": "site"}, "cannot be adjusted for: it has one value only"),
        ({"columns": "site"}, "cannot be analysed"),
        ({"adjust": "weight"}, "no column 'weight'"),
        ({"subject": [1, 2]}, "10 samples but 2 subjects"),
    ],
)
def test_named_columns_must_be_usable(rng, options, message):
    metadata = pd.DataFrame({"site": "gut", "age": range(10)})
    with pytest.raises(mt.InputError, match=message):
        mt.associations(shares_from(rng.normal(size=(10, 2))), metadata, **options)


def test_rows_are_matched_by_id_and_arrays_by_position(planted, rng):
    shares = planted[1].set_axis(["topic_1", "topic_2", "topic_3"], axis=1)
    metadata = pd.DataFrame({"age": shares["topic_1"] + rng.normal(size=60)})
    expected = mt.associations(shares, metadata).tests
    pd.testing.assert_frame_equal(mt.associations(shares, metadata[::-1]).tests, expected)
    pd.testing.assert_frame_equal(mt.associations(shares.to_numpy(), metadata).tests, expected)
    with pytest.raises(mt.InputError, match="No sample id is in the metadata"):
        mt.associations(shares, metadata.rename(index=lambda name: f"other {name}"))


def test_a_few_numbers_are_groups_in_their_order(rng):
    site = np.tile([5, 10, 20], 20)
    shares = shares_from(rng.normal(size=(60, 2)) + 3 * np.outer(site == 10, [1, 0]))
    assert mt.associations(shares, pd.DataFrame({"site": site})).tests["q"].max() < 1e-4
    assert list(mt.group_summary(shares, site).index.unique("group")) == ["5", "10", "20"]
