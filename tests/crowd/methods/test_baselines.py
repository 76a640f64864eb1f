from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from scipy.special import expit

from factorgraph.crowd.data.dataset import Dataset
from factorgraph.crowd.errors import InputError
from factorgraph.crowd.methods.baselines import Facts, discriminative, three_estimates, truthfinder

every_baseline = pytest.mark.parametrize("baseline", [truthfinder, three_estimates, discriminative])


def dataset(triples, sizes, **fields):
    names = [pa.array([f"{code:04}" for code in range(size)]) for size in sizes]
    return Dataset(*names, *np.array(triples, dtype=np.int32).T, **fields)


@pytest.fixture(scope="module")
def crowd():
    """Two experts and three guessers answer 400 questions, the first 50 of which have gold."""
    rng = np.random.default_rng(0)
    truth = rng.integers(30, size=400)
    right = rng.random((400, 5)) < [0.9, 0.9, 0.3, 0.3, 0.3]
    answers = np.where(right, truth[:, None], rng.integers(30, size=right.shape))
    triples = [(*where, answer) for where, answer in np.ndenumerate(answers)]
    return dataset(triples, (400, 5, 30), gold=np.where(np.arange(400) < 50, truth, -1)), truth


def accuracy(item, label, belief, truth):
    best = belief == np.array([belief[item == i].max() for i in range(len(truth))])[item]
    return np.mean(np.bincount(item, best & (label == truth[item])) / np.bincount(item, best))


@every_baseline
def test_experts_are_trusted_and_voting_is_matched(baseline, crowd):
    data, truth = crowd
    facts, result = Facts(data), baseline(data)
    voting = accuracy(facts.item, facts.label, facts.with_gold(facts.votes), truth)
    assert accuracy(result.item, result.label, result.probability, truth) >= voting > 0.85
    assert result.learned.trust[:2].min() > result.learned.trust[2:].max()
    np.testing.assert_allclose(np.bincount(result.item, result.probability), 1)
    assert 0 <= result.score.min() <= result.score.max() <= 1


@every_baseline
def test_gold_stands_even_if_no_one_gave_it(baseline):
    triples = [(0, 0, 0), (0, 1, 0), (3, 0, 1)]
    result = baseline(dataset(triples, (4, 3, 3), gold=np.array([2, 1, -1, -1])))
    assert list(zip(result.item, result.label, result.probability, strict=True)) == [
        (0, 0, 0),
        (0, 2, 1),
        (1, 1, 1),
        (3, 1, 1),
    ]
    assert np.isnan(result.learned.trust).tolist() == [False, False, True]


@pytest.mark.parametrize("baseline", [truthfinder, three_estimates])
def test_gold_settles_a_dispute_elsewhere(baseline):
    triples = [(item, source, source) for item in range(4) for source in range(2)]
    data = dataset(triples, (4, 2, 2))
    np.testing.assert_allclose(baseline(data).probability, 0.5)
    assert baseline(replace(data, gold=np.array([1, 1, 1, -1]))).probability[-1] > 0.55


@every_baseline
def test_weights_count_as_votes(baseline):
    triples = [(0, 0, 0), (0, 1, 0), (1, 0, 0), (1, 1, 1)]
    result = baseline(dataset(triples, (2, 2, 2), weight=np.array([1, 1, 1, 3.0]), gold=np.array([0, -1])))
    assert result.probability[2] > result.probability[1]


def test_a_truthfinder_step_by_hand():
    result = truthfinder(dataset([(0, 0, 0), (0, 1, 0), (0, 2, 1)], (1, 3, 2)), max_iterations=1)
    scores = expit(0.3 * np.log(10) * np.array([2 - 0.5 * 1, 1 - 0.5 * 2]))
    np.testing.assert_allclose(result.score, scores)
    np.testing.assert_allclose(result.learned.trust, scores[[0, 0, 1]])


def test_a_three_estimates_step_by_hand():
    result = three_estimates(dataset([(0, 0, 0), (0, 1, 0), (0, 2, 1)], (1, 3, 2)), max_iterations=1)
    np.testing.assert_allclose(result.score, [(0.9 + 0.9 + 0.1) / 3, (0.1 + 0.1 + 0.9) / 3])


def test_the_discriminative_model_learns_that_the_minority_is_right():
    triples = [(item, source, source // 2) for item in range(60) for source in range(3)]
    result = discriminative(dataset(triples, (60, 3, 2), gold=np.array([1] * 59 + [-1])))
    assert result.probability[-1] > 0.9


@pytest.mark.parametrize("gold", [None, np.array([-1, -1]), np.array([-1, 0])])
def test_the_discriminative_model_needs_gold_on_a_judged_item(gold):
    with pytest.raises(InputError, match="--gold"):
        discriminative(dataset([(0, 0, 0)], (2, 1, 1), gold=gold))
