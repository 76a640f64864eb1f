"""Majority voting."""

from dataclasses import replace

import numpy as np

from factorgraph.logs import normalise, normalise_groups
from factorgraph.models import BCC, CTM, Crowd, Model
from factorgraph.models.learned_priors import USUAL_SKILL
from factorgraph.partitions import anywhere
from factorgraph.posterior import Categorical

from .fit import Fit
from .many_classes import truth_of
from .method import Method
from .runner import Runner, Settings

SMOOTHING = 0.25
"""The votes added to each class where vote shares are used as probabilities."""


MOST_ANSWERS = 100
"""Workers are judged against the vote shares of an item that has more."""


class Voting(Method):
    def infer(self, runner: Runner) -> Fit:
        is_open = runner.data.coding.open
        shares, softened = (vote(runner.crowd, is_open, extra) for extra in (0, SMOOTHING))
        return runner.result(shares, softened=softened.probabilities, reference=reference(runner))

    def beliefs(self, fit: Fit, classes: int) -> Categorical:
        """Vote shares are too unsure to be tempered. Equal, independent workers give the same labels."""
        crowd, own = fit.data.crowd, fit.truth.candidates
        step = np.log1p(classes * USUAL_SKILL / (1 - USUAL_SKILL))
        if own is None:
            return replace(fit.truth, probabilities=normalise(step * crowd.tally))
        return replace(fit.truth, probabilities=normalise_groups(step * crowd.support, own.instance))


def reference(runner: Runner) -> np.ndarray:
    """A model's truth, to judge workers by. In vote shares, a worker's own vote would be the proof of itself."""
    crowd, is_open = runner.data.crowd, runner.data.coding.open
    apart = Runner(Settings(n_jobs="auto" if runner.settings.n_jobs != 1 else 1), runner.data)

    def fitted(model: Model, own: Crowd) -> np.ndarray:
        posterior = apart.run("reference", model.graph(own), lambda: model.start(own), passes=10)
        return truth_of(model, own, posterior).probabilities

    if not is_open:
        return fitted(BCC(strength=crowd.n_labels**2), crowd)
    # The cost grows with the square of an item's answers, and among so many, a worker's own vote hardly shows.
    few, shares = np.diff(crowd.candidates.starts) <= MOST_ANSWERS, vote(crowd, True, 0).probabilities
    if anywhere((own := few[crowd.candidates.instance]).any()):
        gold = None if crowd.gold is None else crowd.gold[few]
        shares[own] = fitted(CTM(), replace(crowd.only(few), gold=gold))
    return shares


def vote(crowd: Crowd, open_answers: bool, extra: float) -> Categorical:
    """Each label's share of an item's votes, with ``extra`` votes added to each, except where gold is known."""
    gold = np.full(crowd.n_items, -1) if crowd.gold is None else crowd.gold
    if open_answers:
        own = crowd.candidates
        support, votes, known = crowd.support, crowd.votes[own.instance], gold[own.instance]
        labels, options = own.values, np.diff(own.starts)[own.instance] + 1
    else:
        support, votes, known = crowd.tally, crowd.votes[:, None], gold[:, None]
        labels, options = np.arange(crowd.n_labels), np.asarray(crowd.n_labels)
    extra = max(extra, 1e-300)
    shares = np.where(known >= 0, known == labels, (support + extra) / (votes + extra * options))
    return Categorical(np.where(shares < 1e-200, 0, shares), crowd.n_labels, crowd.candidates if open_answers else None)
