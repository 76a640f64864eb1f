"""The names that people give columns. Each role lists tiers: a name in an earlier tier wins."""

import re
import unicodedata
from collections.abc import Iterable

Tiers = tuple[frozenset[str], ...]


def key(name: str) -> str:
    """A column's name without its case, spaces and punctuation: ``Worker ID`` and ``worker_id`` are one."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def split_prefix(name: str) -> tuple[str, str]:
    """The keys of a column's prefix, which may be empty, and of the rest of its name."""
    for mark in ":. ":
        prefix, found, rest = name.partition(mark)
        if found and key(prefix) in ("input", "answer", "output", "golden", "data", "result"):
            return key(prefix), key(rest)
    return "", key(name)


def _tiers(*tiers: str, endings: tuple[str, ...] = ("",)) -> Tiers:
    return tuple(frozenset(word + ending for word in tier.split() for ending in endings) for tier in tiers)


ITEM = (
    *_tiers("item", "task", "hit unit inputhash", endings=("", "id")),
    *_tiers("question example instance object sample document doc image tweet sentence input", endings=("id",)),
    *_tiers("question example instance object sample document doc image subject patient", endings=("", "id")),
    *_tiers("file filename", "id"),
)
WORKER = _tiers(
    "worker",
    "annotator rater coder judge labeler labeller performer contributor assignmentworker",
    "user reviewer observer voter participant respondent grader",
    "source",
    endings=("", "id", "name"),
)
LABEL = _tiers("label", "answer response annotation judgment judgement rating vote choice", "class category value")
GOLD = _tiers("gold goldlabel golden truth truelabel groundtruth correct correctanswer correctlabel")
TEXT = _tiers("text", "sentence tweet content body review passage")
TOPIC = _tiers("topic", "domain")
ATTRIBUTE = _tiers("attribute", "group")
PREDICTION = _tiers("prediction predicted predictedlabel pred")
PROBABILITY = _tiers("probability", "prob proba p", "confidence score")
LEFT = _tiers("left modela itema", endings=("", "id"))
RIGHT = _tiers("right modelb itemb", endings=("", "id"))
WINNER = _tiers("winner")
START = _tiers("start startoffset startchar begin")
END = _tiers("end endoffset endchar")
SCORE = _tiers("score")
REMARK = _tiers("note remark comment feedback", endings=("", "s"))


def is_a(role: Tiers, name: str) -> bool:
    return any(key(name) in tier for tier in role)


def is_header(cells: Iterable[str]) -> bool:
    """Whether a row names columns of at least two roles."""
    keys = set(map(key, cells))
    roles = (ITEM, WORKER, LABEL + GOLD + PREDICTION + WINNER, TEXT + TOPIC + ATTRIBUTE, LEFT)
    return sum(any(keys & tier for tier in role) for role in roles) >= 2


def listing(names: Iterable[str], most: int = 12) -> str:
    """Names for a one-line message."""
    shown = [repr(name if len(name) <= 40 else name[:39] + "…") for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")
