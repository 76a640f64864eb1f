"""Chains, TrueSkill and mixtures against hmmlearn, trueskill and scikit-learn. It needs the extra `bench`."""

import logging
import warnings
from functools import partial

import numpy as np
import trueskill
from hmmlearn.hmm import CategoricalHMM
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits
from timing import best_of, per_pass, print_table, seconds

from factorgraph import Diagonal, Graph
from factorgraph.schedulers import Serial

STATES, WORDS, COMPONENTS, DIMENSIONS = 9, 1000, 10, 10


def hmm(lengths, text=None):
    g = Graph()
    states, words, sentences = g.plate("state", STATES), g.plate("word", WORDS), g.plate("sentence", len(lengths))
    tokens = g.plate("token", links={sentences: np.repeat(np.arange(len(lengths)), lengths)})
    first, moves = g.dirichlet("first", over=states), g.dirichlet("moves", over=states, per=states, prior=Diagonal(5))
    tag = g.chain("tag", first, moves, per=tokens, within=sentences)
    g.categorical("text", g.dirichlet("usage", over=words, per=states, prior=0.1)[tag], per=tokens, observed=text)
    return g


def games(players, winners, losers):
    g = Graph()
    everyone = g.plate("player", players)
    played = g.plate("game", links={"winner": (everyone, winners), "loser": (everyone, losers)})
    skill = g.gaussian("skill", mean=25, precision=(25 / 3) ** -2, per=everyone)
    lead = g.gaussian("lead", mean=skill.at("winner") - skill.at("loser"), precision=(25 / 6) ** -2 / 2, per=played)
    g.threshold("won", lead, cuts=[0], per=played, observed=np.ones(len(winners), int))
    return g


def mixture(points):
    g = Graph()
    rows, kinds, axes = g.plate("point", len(points)), g.plate("kind", COMPONENTS), g.plate("axis", DIMENSIONS)
    centre, precision = g.gaussian("centre", 0, 0.01, per=(kinds, axes)), g.gamma("precision", 1, 1, per=(kinds, axes))
    kind = g.categorical("of", g.dirichlet("share", over=kinds), per=rows)
    g.gaussian("x", centre[kind, axes], precision[kind, axes], per=(rows, axes), observed=points)
    return g


def peer_pass(fit, passes=4):
    """The seconds that each further pass adds to ``fit(passes)``."""
    fit(1)
    return (
        min(seconds(partial(fit, 1 + passes)) for _ in range(2)) - min(seconds(partial(fit, 1)) for _ in range(2))
    ) / passes


def chain_times(tokens, length):
    lengths = [tokens] if length is None else np.full(tokens // length, length)
    text = hmm(lengths).sample(0)["text"]

    def fit(passes):
        CategoricalHMM(STATES, n_iter=passes, tol=-np.inf, implementation="scaling", random_state=0).fit(
            text[:, None], lengths
        )

    return partial(per_pass, partial(Serial().run, hmm(lengths, text)), 6), partial(peer_pass, fit)


def game_times(count, games_each):
    rng, players = np.random.default_rng(0), 2 * count // games_each
    skill, first = rng.normal(25, 25 / 3, players), rng.integers(players, size=count)
    pairs = np.array([first, (first + rng.integers(1, players, size=count)) % players])
    winners, losers = np.where(
        skill[pairs[0]] - skill[pairs[1]] > rng.normal(0, 25 / 6 * 2**0.5, count), pairs, pairs[::-1]
    )

    def converge():
        assert Serial().run(games(players, winners, losers)).converged

    def one_pass():
        rules = trueskill.TrueSkill(draw_probability=0, tau=0)
        ratings = [rules.create_rating() for _ in range(players)]
        for won, lost in zip(winners.tolist(), losers.tolist(), strict=True):
            ratings[won], ratings[lost] = trueskill.rate_1vs1(ratings[won], ratings[lost], env=rules)

    return partial(seconds, converge), partial(seconds, one_pass)


def mixture_times(count):
    rng = np.random.default_rng(0)
    points = 2 * rng.normal(size=(COMPONENTS, DIMENSIONS))[rng.integers(COMPONENTS, size=count)]
    points += rng.normal(size=points.shape)

    def fit(passes):
        GaussianMixture(COMPONENTS, covariance_type="diag", max_iter=passes, tol=0, init_params="random_from_data").fit(
            points
        )

    return partial(per_pass, partial(Serial().run, mixture(points)), 6), partial(peer_pass, fit)


CASES = {
    "HMM, a pass over 1,000,000 tokens in sentences of 20": (partial(chain_times, length=20), 10**6),
    "in sequences of 1,000": (partial(chain_times, length=1000), 10**6),
    "in one sequence": (partial(chain_times, length=None), 10**6),
    "TrueSkill, 100,000 games, 200 a player": (partial(game_times, games_each=200), 10**5),
    "10 a player": (partial(game_times, games_each=10), 10**5),
    "Mixture, a pass over 200,000 × 10": (mixture_times, 200_000),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    threadpool_limits(1)
    rows = []
    for name, (case, size) in CASES.items():
        (ours, peer), (small, _), (large, _) = case(size), case(size // 10), case(size * 10)
        best = best_of({"ours": ours, "small": small, "large": large}) | {"peer": peer()}
        ratios = best["peer"] / best["ours"], best["ours"] / best["small"], best["large"] / best["ours"]
        rows.append([name, f"{best['ours'] * 1e3:.0f}", f"{best['peer'] * 1e3:,.0f}", *(f"{r:.1f}×" for r in ratios)])
    print_table(["job", "ours, ms", "peer, ms", "speed-up", "time from a tenth", "time to ten times"], rows)
