"""From LLM judges' scores and 100 checked items to a table of systems with intervals.

Three made-up judges score four systems' answers to 300 prompts from 1 to 5. All are lenient, and all favour the wordy
system. Their consensus cannot show that, but a random sample that a person checks can.
"""

import numpy as np
import pandas as pd

from factorgraph.crowd import aggregate

rng = np.random.default_rng(0)
quality = pd.Series({"baseline": 2.8, "tuned": 3.5, "wordy": 2.8, "small": 2.3})
answers = pd.DataFrame(
    [(f"{name}/{n}", name) for name in quality.index for n in range(300)], columns=["item", "system"]
)
system = answers.set_index("item")["system"]
true_score = (system.map(quality) + rng.normal(0, 1, len(system))).round().clip(1, 5)
flattered = true_score + 0.3 + 0.8 * (system == "wordy")
scores = pd.concat(
    answers.assign(worker=judge, label=(flattered + rng.normal(0, noise, len(system))).round().clip(1, 5).to_numpy())
    for judge, noise in {"judge a": 0.4, "judge b": 0.6, "judge c": 0.9}.items()
)

rated = aggregate(scores, kind="rating")
unchecked = rated.shares(by=system)
print("By the judges alone:", unchecked[["group", "mean"]].round(2), *unchecked.attrs["notes"], sep="\n")

# A person would fill in the sample's blank labels. Here the true scores stand in.
checked = true_score[rated.sample(100).index]
means = rated.shares(by=system, gold=checked, against="baseline").set_index("group")
print("\nMean score:", means.assign(truly=true_score.groupby(system).mean()).round(2).to_string(), sep="\n")

# A pass rate is the share of a label.
verdicts = aggregate(scores.assign(label=np.where(scores["label"] >= 4, "pass", "fail")))
rates = verdicts.shares(by=system, gold=(checked >= 4).map({True: "pass", False: "fail"}), against="baseline")
rates = rates[rates["label"] == "pass"].set_index("group")
print("\nPass rate:", rates.assign(truly=(true_score >= 4).groupby(system).mean()).round(2).to_string(), sep="\n")
