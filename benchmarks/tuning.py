"""How far ``auto``'s figures rest on its tuning: constants chosen with each family of sets left out, and an ablation.

Sets whose names share a prefix are one family. The ablation also runs the shared trials, where they are present.
"""

import importlib.util
import sys
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
from joblib import Parallel, delayed
from open_scoring import AnswerKey
from real_sets import DATA, folders, table
from timing import print_table

from factorgraph.crowd import aggregate
from factorgraph.crowd.inspection.scores import Marks
from factorgraph.models import tuning

KINDS = ("closed", "varied")
SETS = [folder for kind in KINDS for folder in folders(kind)]
FACTORS = (2 / 3, 1, 1.5)
"""Each constant is tried at these multiples of its value."""

FOR_OPEN_ANSWERS = ("STAGES", "REVERSE", "HERDING", "UNSEEN")
FOR_OTHER_KINDS = tuple(list(vars(tuning))[list(vars(tuning)).index("SCALE_PRECISION") :])
METHODS = "factorgraph.crowd.methods"

ABLATIONS = {
    "nothing": {},
    "stray labels": {"STRAY_COUNT": 0},
    "copiers": {"COPY_SHARE": 0},
    "one-sided sources": {"ONE_SIDED_CHANCE": 0},
    "separate crowds": {"CASELOAD_ITEMS": 1e9},
    "the floor of the priors": {f"{METHODS}.auto.closed_sets.FLOOR": 0},
    "the anchor of the class shares": {"factorgraph.models.ebcc.anchored_shares": lambda *_: 1},
    "discounting constant workers": {"VARIETY": 1e9},
    "the first fit": {"LEAD": 0},
    "subtypes": {"SUBTYPES": 1},
    "the temperature": {"DISCOUNT": 0},
    "a lower temperature where workers seldom agree": {"AGREEMENT_POWER": 0},
    "tempering the class prior": {"PRIOR_POWER": 0},
    "tempering unchosen classes as one": {f"{METHODS}.calibration.temperature._lumped": lambda *_: 0},
    "measuring dependence": {"BLINDNESS": 1e9},
    "less confidence on sets of few items": {"BLINDNESS": 0},
    "mixing in the vote shares": {f"{METHODS}.calibration.temperature._departure": lambda *_: 0},
    "a small doubt of every label": {"DOUBT": 0},
    "detecting picked gold": {"GOLD_SURPRISE": np.inf},
    "detecting predictions that repeat a vote": {f"{METHODS}.auto.side_evidence._echo": lambda *_: 0},
}
OPEN_ABLATIONS = {
    "nothing": {},
    "copiers": {"IDENTICAL": 0},
    "estimating popular answers a second time": {"STAGES": 1},
    "counting a mistake in both directions": {"REVERSE": 0},
    "allowing for wrong answers that herd": {"HERDING": 0},
    "a chance for an answer that no one gave": {"UNSEEN": 0},
    "a small doubt of every label": {"DOUBT": 0},
}


def changed(changes, job, *arguments):
    """The job's result with some constants, or functions named in full, replaced."""
    with ExitStack() as stack:
        for name, value in changes.items():
            stack.enter_context(patch(name if "." in name else f"{tuning.__name__}.{name}", value))
        return job(*arguments)


def scores(sets):
    """``(sets, 4)`` accuracy and log-loss, then voting's."""
    tables = [aggregate(table(folder, "labels"), n_jobs=1).evaluate(table(folder, "gold")) for folder in sets]
    return np.array([own[["accuracy", "log_loss"]].to_numpy().ravel() for own in tables])


def cells(own):
    """The means of each kind, and the worst set beside voting among those with 200 gold items."""
    means = [own[[folder.parent.name == kind for folder in SETS], :2].mean(axis=0) for kind in KINDS]
    large = [len(table(folder, "gold")) >= 200 for folder in SETS]
    worst = f"{100 * (own[:, 0] - own[:, 2])[large].min():+.1f}", f"{(own[:, 1] / own[:, 3]).max():.2f}"
    return [*(f"{accuracy:.3f}, {loss:.3f}" for accuracy, loss in means), *worst]


HEADER = [*(f"{kind}: accuracy, log-loss" for kind in KINDS), "worst gap, points", "worst log-loss ratio"]


def each(jobs):
    return Parallel(-1)(delayed(changed)(*job) for job in jobs)


def left_out():
    """Each constant takes the value with the least error rate plus log-loss on the other families, others held."""
    values = {
        name: value
        for name, value in vars(tuning).items()
        if name.isupper() and name not in FOR_OPEN_ANSWERS + FOR_OTHER_KINDS
    }
    tried = [
        (name, type(value)(round(value * f) if isinstance(value, int) else value * f))
        for name, value in values.items()
        for f in FACTORS
        if f != 1
    ]
    base, *others = each([({}, scores, SETS), *(({name: value}, scores, SETS) for name, value in tried)])
    gains = [(base[:, 1] - base[:, 0]) - (own[:, 1] - own[:, 0]) for own in others]
    families = np.array([folder.name.split("_")[0] for folder in SETS])

    def chosen(among):
        ranked = sorted(zip((gain[among].mean() for gain in gains), tried, strict=True))
        return {name: value for gain, (name, value) in ranked if gain > 1e-3}

    masks = [families == family for family in dict.fromkeys(families)]
    held_out = np.empty_like(base)
    jobs = [(chosen(~mask), scores, [SETS[n] for n in np.flatnonzero(mask)]) for mask in masks]
    for mask, own in zip(masks, each(jobs), strict=True):
        held_out[mask] = own
    rows = [["the defaults", *cells(base)], [f"chosen with each of {len(masks)} families left out", *cells(held_out)]]
    print_table(["constants", *HEADER], rows)
    print("On all the sets it would choose", chosen(slice(None)) or "no change")


def failing_trials():
    """The kinds of trial that fail at seed 0."""
    if not (path := DATA.parent / "trials.py").exists():
        return "not run"
    trials = importlib.util.module_from_spec(spec := importlib.util.spec_from_file_location("trials", path))
    spec.loader.exec_module(trials)
    simulated = [
        "rare_class",
        "second_crowd",
        "one_reviewer",
        "one_sided_rules",
        "colluders",
        "echoing_predictions",
        "batch_size",
    ]
    cases = {name: [()] for name in simulated}
    cases |= dict.fromkeys(["strays", "picked_gold", "clones"], [trials.real(folder) for folder in trials.SETS])
    holds = {
        name: all(getattr(trials, name)(np.random.default_rng(0), *data)[0] for data in own)
        for name, own in cases.items()
    }
    table, truth = trials.crowd(np.random.default_rng(0), 2000, [0.5, 0.5], np.linspace(0.8, 0.95, 20), 3)
    table.loc[(table.worker.astype(int) < 9) & (table.index % 10 > 0), "label"] = "0"
    holds["constant workers"] = trials.accuracy(aggregate(table), truth) > 0.85
    many = trials.crowd(np.random.default_rng(0), 4000, np.full(50, 0.02), np.linspace(0.4, 0.9, 30), 3)
    result = aggregate(many[0])
    holds["confidence among 50 classes"] = trials.confidence(result, many[1]) > trials.accuracy(result, many[1]) - 0.2
    return ", ".join(name.replace("_", " ") for name in holds if not holds[name])


def closed_row():
    return [*cells(scores(SETS)), failing_trials()]


def open_row():
    """Mean accuracy, and how well the confidence predicts whether the label is right."""
    rows = []
    for folder in folders("open"):
        chosen = aggregate(table(folder, "labels"), table(folder, "items"), n_jobs=1).labels.dropna(subset="label")
        right = AnswerKey(folder).marks(chosen.index, chosen.label)
        right, sure = right[~np.isnan(right)], chosen.confidence.to_numpy()[~np.isnan(right)]
        own = Marks(right, sure, np.where(right > 0, sure, 1 - sure), right).scores()
        rows.append([own[name] for name in ("accuracy", "log_loss", "calibration_error")])
    return [f"{value:.3f}" for value in np.mean(rows, axis=0)]


def ablation():
    for header, ablations, row in (
        ([*HEADER, "trials that fail"], ABLATIONS, closed_row),
        (["open: accuracy", "log-loss of being right", "ECE"], OPEN_ABLATIONS, open_row),
    ):
        rows = each([(changes, row) for changes in ablations.values()])
        print_table(["without", *header], [[name, *own] for name, own in zip(ablations, rows, strict=True)])


if __name__ == "__main__":
    for section in sys.argv[1:] or ["left_out", "ablation"]:
        {"left_out": left_out, "ablation": ablation}[section]()
