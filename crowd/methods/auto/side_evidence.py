"""Texts, topics, features and predictions, each with the weight at which it best predicts the consensus.

A source that cannot predict what the judgments say thus gets no weight. An item never informs its own evidence.
"""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import coo_array, csr_array

from factorgraph.factors import times
from factorgraph.logs import normalise
from factorgraph.models import tuning
from factorgraph.models.mixture import mixture
from factorgraph.models.vocabulary import ENGLISH, Vocabulary
from factorgraph.partitions import stacked, total
from factorgraph.schedulers import Serial

from ...data.arrow import positions, scalar, strings, take, to_numpy
from ..calibration.closed_sets import Calibrator
from ..calibration.regression import fit_weights, spaced
from ..runner import Runner
from .features import feature_evidence

VOCABULARY = Vocabulary(size=30_000, stop_words=())
SHOWN_WORDS = 2000
GRAM, LONGEST_WORD = 4, 16
CELLS_AT_ONCE = 2**17
USEFUL = 0.01
"""The nats an item by which a source must improve the prediction to be called helpful."""

KINDS = {"words": "text", "grams": "text", "topics": "topics", "predictions": "predictions", "features": "features"}


@dataclass(frozen=True, eq=False)
class SideWeights:
    """Each source's ``weight``, the ``(items, classes)`` consensus that teaches them, and the predictions' mean."""

    weight: dict[str, float]
    consensus: np.ndarray
    usual_prediction: np.ndarray | None


@dataclass
class SideEvidence:
    """``(items, classes)`` log evidence by its kind, and what else goes into the fit."""

    evidence: dict[str, np.ndarray] = field(default_factory=dict)
    weights: SideWeights | None = None
    words: list[str] | None = None
    word_counts: np.ndarray | None = None
    remarks: list[str] = field(default_factory=list)


def side_evidence(runner: Runner, calibrator: Calibrator, held: SideWeights | None) -> SideEvidence:
    """What the texts, topics, features and predictions add. With ``held`` weights, new items teach nothing."""
    data, side, sources = runner.data.kept, SideEvidence(), {}
    if all(own is None for own in (data.text, data.topic, data.predictions, data.features)) or (
        runner.held and not held
    ):
        return side
    if held:
        consensus, usual = runner.moved("item", held.consensus), held.usual_prediction
    else:
        consensus = normalise(calibrator.log_odds) * (calibrator.judged.voters > 0)[:, None]
        usual = None if data.predictions is None else total(np.nansum(data.predictions, axis=0)) + 1e-9
        if data.gold is not None:
            consensus[data.gold >= 0] = np.eye(len(data.labels))[data.gold[data.gold >= 0]]
    if data.text is not None:
        from ...text.tokens import bags, words_of

        tokens, words = words_of(data.text, VOCABULARY, counted=consensus.sum(axis=1) > 0)
        has_word = csr_array(bags(tokens, len(consensus)))
        sources["words"] = _left_out(has_word, consensus)
        sources["grams"] = _left_out(has_word @ _grams(words, tokens.size), consensus)
        shown = np.flatnonzero(positions(words, strings(sorted(ENGLISH))) < 0)[:SHOWN_WORDS]
        side.words, side.word_counts = take(words, shown).to_pylist(), total((has_word.T @ consensus)[shown].T) + 1
    if data.topic is not None:
        has_topic = csr_array(
            (np.ones(len(consensus)), (np.arange(len(consensus)), data.topic)),
            shape=(len(consensus), runner.crowd.n_topics),
        )
        sources["topics"] = _left_out(has_topic, consensus)
    if data.predictions is not None and usual is not None:
        sources["predictions"] = np.nan_to_num(np.log(data.predictions.clip(1e-3) / (usual / usual.sum()).clip(1e-3)))
    if data.features is not None:
        sources["features"] = feature_evidence(data.features, consensus)

    if held:
        side.weights = held
    else:
        weight, side.remarks = _weights(sources, consensus)
        if data.features is not None:
            weight["features"] *= tuning.FEATURE_GAIN
        if data.predictions is not None:
            own = 1 - _echo(calibrator, data.predictions)
            weight["predictions"] *= own
            side.remarks += ["The predictions mostly repeat a vote, so they count for little."] * (own < 0.5)
        side.weights = SideWeights(weight, consensus, usual)
    # Where many workers err together, what predicts their consensus is partly their shared error.
    discount = (tuning.SIDE_TEMPERATURE / calibrator.temperature).clip(max=1)
    for name in (name for name in sources if name in side.weights.weight):
        logs = side.weights.weight[name] * sources[name] * discount ** (1 if name == "predictions" else 2)
        side.evidence[KINDS[name]] = side.evidence.get(KINDS[name], 0) + logs
    return side


def _weights(sources: dict[str, np.ndarray], consensus: np.ndarray) -> tuple[dict[str, float], list[str]]:
    """The weights at which the sources best predict the consensus, and a line on each kind of source."""
    rows = spaced(np.flatnonzero(consensus.any(axis=1)), consensus.shape[1])
    sizes, sources = total(consensus.sum(axis=0)) + 1, {name: stacked(logs[rows]) for name, logs in sources.items()}
    base, targets = np.log(sizes / sizes.sum()), stacked(consensus[rows])
    fitted, _ = fit_weights(base, list(sources.values()), targets, [1.0] * len(sources))
    weight, remarks = dict(zip(sources, fitted.tolist(), strict=True)), []
    for kind in dict.fromkeys(KINDS[name] for name in sources):
        logs = np.sum([weight[name] * sources[name] for name in sources if KINDS[name] == kind], axis=0)
        helps = np.vdot(targets, np.log(normalise(base + logs) + 1e-12) - base) > USEFUL * len(targets)
        verdict = "helped to predict" if helps else "hardly predicted"
        remarks.append(
            f"Evidence from the {kind} {verdict} the consensus, and so has {'a' if helps else 'next to no'} say."
        )
    return weight, remarks


def _echo(calibrator: Calibrator, predictions: np.ndarray) -> float:
    """The share of the predictions that repeat one of their item's votes, rather than judge its truth afresh.

    An echo never contradicts a unanimous item, yet sides with the minority as often as a vote does.
    """
    rows = spaced(np.flatnonzero((calibrator.judged.voters > 0) & ~np.isnan(predictions[:, 0])), predictions.shape[1])
    label = predictions[rows].argmax(axis=1)
    vote, right = calibrator.judged.shares[rows, label], calibrator.beliefs[rows, label]
    label, vote, right = (stacked(own) for own in (label, vote, right))
    chance = (np.bincount(label) / max(len(label), 1))[label]
    likelihoods = np.column_stack([vote, right, chance])
    echoes, fresh, _ = Serial().run(mixture(likelihoods, [1, 2, 2]), max_iterations=200)["mix"].mean()
    return float(echoes / (echoes + fresh))


def _left_out(has: csr_array, beliefs: np.ndarray) -> np.ndarray:
    """``(items, classes)`` naive Bayes on which features each item has, trained on all the other items."""
    has = csr_array((np.ones(has.nnz), has.indices, has.indptr), shape=has.shape)
    totals, classes = total(beliefs.sum(axis=0)) + 1e-9, beliefs.shape[1]
    counts, evidence = total(has.T @ beliefs) + tuning.TEXT_SMOOTHING * totals / totals.sum(), np.zeros_like(beliefs)
    # A feature says nothing of an item unless another item teaches it.
    teaches = beliefs.any(axis=1)
    has.data *= total(has.T @ teaches)[has.indices] > np.repeat(teaches, np.diff(has.indptr))
    step = max(1, CELLS_AT_ONCE * len(beliefs) // max(has.nnz * classes, 1))
    for first in range(0, len(beliefs), step):
        own, starts = beliefs[first : first + step], has.indptr[first : first + step + 1]
        entries, item = slice(starts[0], starts[-1]), np.repeat(np.arange(len(own)), np.diff(starts))
        logs = counts.take(has.indices[entries], axis=0)
        logs -= own.take(item, axis=0)
        np.log(np.maximum(logs, 1e-12, out=logs), out=logs)
        summing = coo_array((has.data[entries], (item, np.arange(len(item)))), shape=(len(own), len(item)))
        evidence[first : first + step] = times(summing, logs)
    features = has.sum(axis=1)[:, None]
    evidence -= features * np.log(np.maximum(totals - beliefs, 1e-9))
    # Features overlap, so their sum grows only as its root.
    return (evidence - evidence.mean(axis=1, keepdims=True)) / np.sqrt(np.maximum(features, 1))


def _grams(words: pa.Array, size: int) -> csr_array:
    """``(words, grams)`` the runs of four characters in each word, which join its inflections and misspellings."""
    padded = pc.binary_join_element_wise(scalar(" "), words, scalar(" "), scalar(""))
    grams = pa.concat_arrays([pc.utf8_slice_codeunits(padded, at, at + GRAM) for at in range(LONGEST_WORD)])
    word = np.tile(np.arange(len(words)), LONGEST_WORD)
    whole = np.flatnonzero((to_numpy(pc.utf8_length(grams)) == GRAM) | (np.arange(len(word)) < len(words)))
    gram = to_numpy(take(grams, whole).dictionary_encode().indices)
    return csr_array((np.ones(len(whole)), (word[whole], gram)), shape=(size, int(gram.max(initial=0)) + 1))
