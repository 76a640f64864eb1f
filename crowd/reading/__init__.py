"""The one way in: files, exports and tables become a ``Dataset``.

``formats`` opens anything as a ``Table`` of coded ``Column``s, ``layouts`` finds the judgments and the rest in it, and
``merging`` unites ids and spellings. ``assemble`` leads through the three.
"""

from .answer_key import read_gold
from .assemble import read, read_batch
from .assemble_answers import read_answers
from .kinds import kind_in
from .notes import describe
from .options import ReadOptions
from .questions import chosen_among, for_question, open_all, questions_in

__all__ = [
    "ReadOptions",
    "describe",
    "kind_in",
    "open_all",
    "chosen_among",
    "for_question",
    "questions_in",
    "read",
    "read_answers",
    "read_batch",
    "read_gold",
]
