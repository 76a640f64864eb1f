import numpy as np
import pyarrow as pa
import pytest

from factorgraph.crowd.text.similarity import COMPARED_CHARACTERS, similarity, slip_probability


def likeness(first, second):
    return similarity(pa.array([first, second]), np.array([0]), np.array([1]))[0]


def test_a_reordering_is_nearer_than_a_part_and_a_part_than_a_stranger():
    assert likeness("Karl Marx", "MARX, Karl") == 1
    assert likeness("Karl Marx", "Marx") == pytest.approx((1 + 8 / 13) / 2)
    assert likeness("Karl Marx", "Lenin") < 0.2


def test_pairs_keep_their_order_and_are_symmetric():
    labels = ["Marx", "Karl Marx", "Lenin", "Lennin", "東京"]
    first, second = np.indices((5, 5)).reshape(2, -1)
    table = similarity(pa.array(labels), first, second).reshape(5, 5)
    np.testing.assert_allclose(table, [[likeness(a, b) for a in labels] for b in labels])
    np.testing.assert_allclose(np.diag(table), 1)


def test_no_pairs():
    none = np.array([], dtype=np.int32)
    assert slip_probability(pa.array(["a"]), none, none).shape == (0,)


def test_only_the_start_of_a_long_text_is_compared():
    start = "word " * COMPARED_CHARACTERS
    assert likeness(start + "a" * 100_000, start + "b" * 100_000) == 1


def test_a_slip_is_likelier_than_a_guess_only_where_likeness_is_unusual():
    rng = np.random.default_rng(0)
    strangers = ["".join(rng.choice(list("abcdefghijklmnopqrstuvwxyz"), 11)) for _ in range(498)]
    pair = ["category 101", "category 102"]
    given, meant = np.array([0, 0, 2]), np.array([1, 0, 1])
    near, same, far = 500 * slip_probability(pa.array(pair + strangers), given, meant)
    assert near > 50
    assert same == 0
    assert far < 1
    lookalikes = pa.array([f"category {number}" for number in range(101, 601)])
    assert 500 * slip_probability(lookalikes, given, meant)[0] < 3


def test_slips_for_a_label_sum_to_about_one():
    labels = pa.array([f"class {number}" for number in range(200)])
    given, meant = np.indices((200, 200)).reshape(2, -1)
    assert np.bincount(meant, slip_probability(labels, given, meant)).mean() == pytest.approx(1, abs=0.1)
