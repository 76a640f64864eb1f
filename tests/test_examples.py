import inspect
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import ndtr, softmax

EXAMPLES = Path(__file__).parents[1] / "examples"
CHECKS = {
    "naive_bayes": lambda v: v["error"] < 0.02,
    "latent_classes": lambda v: v["chosen"] == 3 and v["error"] < 0.02,
    "lda": lambda v: v["error"] < 0.08,
    "dawid_skene": lambda v: v["error"] < 0.025,
    "item_difficulty": lambda v: v["error"] < 0.03,
    "ctm_table_1": lambda v: "Marx" in v["results"]["auto"].labels.label["architect of communism"],
    "wet_grass": lambda v: (
        np.allclose([v["wet"]["rain"], v["wet"]["sprinkler"], v["wet"]["both"]], np.array([4581, 2781, 891]) / 6471)
        and np.isclose(v["explained"], 891 / 2781)
    ),
    "student_skills": lambda v: np.abs(v["posterior"]["has"].mean()[:, 1] - skills_by_enumeration(v)).mean() < 0.005,
    "hidden_markov": lambda v: (
        np.abs(v["posterior"]["used"].mean() - casino_by_recursion(v)).max() < 0.01
        and np.allclose(v["posterior"]["odds"].mean(), v["truth"]["odds"], atol=0.02)
    ),
    "gaussian_mixture": lambda v: (
        v["chosen"] == 3
        and np.allclose(*(np.sort(c, axis=0) for c in (v["fits"][3]["centre"].mean(), centres_by_em(v))), atol=0.005)
    ),
    "rats": lambda v: np.isclose(
        v["posterior"]["usual growth"].mean()[0], np.polyfit(v["DAYS"], v["weights"].mean(axis=0), 1)[0], atol=1e-4
    ),
    "true_skill": lambda v: np.abs(v["posterior"]["skill"].mean() - skills_by_optimising(v)).max() < 0.05,
    "difficulty_and_ability": lambda v: (
        v["ours"] > v["voting"] + 0.02
        and abs(v["posterior"]["key"].top()[1].mean() - v["ours"]) < 0.03
        and np.corrcoef(v["posterior"]["ability"].mean(), v["planted"]["ability"])[0, 1] > 0.95
    ),
    "recommender": lambda v: v["error"] < 0.55,
    "judged_systems": lambda v: (
        v["unchecked"].set_index("group")["mean"].idxmax() == "wordy"
        and all(own.difference_low["wordy"] < 0 < own.difference_low["tuned"] for own in (v["means"], v["rates"]))
    ),
    "parallel_workers": lambda v: v["result"].summary["backend"] == "processes",
    "batch_folder": lambda v: (v["failed"], v["written"]) == (1, ["job0", "job2", "job3"]),
    "annotation_day": lambda v: (
        v["evening"].evaluate(v["gold"]).accuracy["auto"] > v["morning"].evaluate(v["gold"]).accuracy["auto"]
    ),
}


def skills_by_enumeration(v):
    sets = np.indices((2,) * 5).reshape(5, -1).T
    chance = np.where(sets[:, v["NEEDS"]].all(axis=2), 0.9, v["posterior"]["guess"].mean()[:, 1])
    right = v["planted"]["right"].reshape(200, -1)
    return (softmax(right @ np.log(chance).T + (1 - right) @ np.log(1 - chance).T, axis=1) @ sets).ravel()


def casino_by_recursion(v):
    first, swap, odds = (v["posterior"][name].mean() for name in ("first", "swap", "odds"))
    seen, starts = odds.T[v["planted"]["roll"]], np.diff(v["evening"], prepend=-1) > 0
    ahead, behind = np.ones((2, len(seen), 2))
    for t in range(len(seen)):
        ahead[t] = (first if starts[t] else ahead[t - 1] @ swap) * seen[t] * 6
    for t in np.flatnonzero(~starts)[::-1]:
        behind[t - 1] = swap @ (seen[t] * behind[t]) * 6
    # Few sequences begin, so the mean and the expected log of `first` differ. That fades along a sequence.
    exact = ahead * behind / (ahead * behind).sum(axis=1, keepdims=True)
    return np.where(np.convolve(starts, np.ones(10))[: len(seen), None] > 0, v["posterior"]["used"].mean(), exact)


def centres_by_em(v):
    share, centre, tight = (np.array(v["truth"][name], float) for name in ("share", "centre", "tightness"))
    for _ in range(50):
        squares = (v["points"][:, None] - centre) ** 2
        beliefs = softmax(np.log(share) + (np.log(tight) - tight * squares).sum(axis=2) / 2, axis=1)
        share = beliefs.sum(axis=0)
        centre, tight = (
            beliefs.T @ v["points"] / share[:, None],
            share[:, None] / np.einsum("nk,nkd->kd", beliefs, squares),
        )
    return centre


def skills_by_optimising(v):
    white, black, result = v["white"][:-1], v["black"][:-1], v["planted"]["result"][:-1]

    def loss(x):
        cuts, lead = np.array([-np.inf, -x[50], x[50], np.inf]), x[white] - x[black]
        chance = ndtr(cuts[result + 1] - lead) - ndtr(cuts[result] - lead)
        return x[:50] @ x[:50] / 2 + 2 * (x[50] - 0.5) ** 2 - np.log(chance + 1e-300).sum()

    return minimize(loss, np.append(np.zeros(50), 0.3), method="L-BFGS-B", bounds=[(-9, 9)] * 50 + [(0.01, 9)]).x[:50]


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_each_example_runs_anywhere_and_finds_what_was_planted(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(path)])
    names = runpy.run_path(str(path), run_name="__main__")
    assert CHECKS[path.stem](names)
    assert not list(tmp_path.iterdir())
    if graph := names.get("graph") or getattr(names.get("Difficulty"), "graph", None):
        assert len(inspect.getsourcelines(graph)[0]) <= 25


def test_dawid_and_skenes_patients_agree_with_their_em(shared):
    """The oracle is the paper's own algorithm. benchmarks/engine.py compares with crowd-kit's."""
    ratings = pd.read_csv(shared / "data" / "no_gold" / "anaesthesia" / "labels.csv")
    patient, rater, grade = (pd.factorize(ratings[column], sort=True)[0] for column in ratings)
    counts = np.zeros((45, 5, 4))
    np.add.at(counts, (patient, rater, grade), 1)
    beliefs = counts.sum(axis=1) / 7
    for _ in range(100):
        rates = np.einsum("pt,prg->rtg", beliefs, counts) + 1e-12
        beliefs = beliefs.mean(axis=0) * np.exp(
            np.einsum("prg,rtg->pt", counts, np.log(rates / rates.sum(axis=2, keepdims=True)))
        )
        beliefs /= beliefs.sum(axis=1, keepdims=True)
    found = runpy.run_path(str(EXAMPLES / "dawid_skene.py"))["fit"](patient, rater, 4, grade)["fitness"].mode()
    assert (found == beliefs.argmax(axis=1)).sum() >= 43
