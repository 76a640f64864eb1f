"""Merging answers that differ only in case, accents, punctuation or spacing.

A wrong merge cannot be undone later, while a missed one still earns credit as a near spelling. So every rule names
what it removes, and any other symbol stays.
"""

import re
import unicodedata

import numpy as np
import pyarrow as pa

from ..data.arrow import strings

# Not NFKC, which would also turn 10² into 102.
_PLAIN_FORMS = {
    **{full_width: full_width - 0xFEE0 for full_width in range(0xFF01, 0xFF5F)},
    **str.maketrans("‐‑‒–—−‘’ʼ“”„«»。、øłđ", '------\'\'\'""""".,old', "\u00ad\u200b\ufeff"),
}
# In other scripts a mark makes another letter: й and и, が and か.
_LATIN_ACCENTS = re.compile(r"(?<=[a-z])[\u0300-\u036f]+")
_FULL_STOP = re.compile(r"(?<=[\w+#)%-])\.$")
_LETTER = r"[^\W\d_]"
_WORD = re.compile(_LETTER)
_OPERATOR = re.compile(r"[=<>+*^|\\{}]")
_SILENT = re.compile(
    rf"""
      (?<=\b[a-z]) \.\s* (?=[a-z](?:\.|$))      # u.s.a, j. k. rowling
    | (?<={_LETTER}) ' (?={_LETTER})            # o'leary
    """,
    re.VERBOSE,
)
_SEPARATOR = re.compile(
    rf"""
      (?<!\d) [,;:] | [,;:] (?!\d)              # not 1,5 or 7:10
    | (?<=[^\s\d]) \. | \. (?!\w) | (?<=\d) \. (?!\d)   # not 1.5, .5 or .net
    | (?<!\d) [!"] | [?¿¡…_]                    # not 5! or 5"
    | (?<!\d) (?<!\b[a-z]) '                    # not 5' or f'
    | (?<={_LETTER}{{2}}) (?:-+|\s-+\s) (?={_LETTER}) | (?<={_LETTER}) - (?={_LETTER}{{2}})   # not a-, -1 or x-y
    """,
    re.VERBOSE,
)
_ENCLOSED_WORDS = re.compile(rf"(?<!\S)(?:\(({_LETTER}[^()]*)\)|\"([^\"]+)\")")
_SIGNED_LETTER = re.compile(r"(?<=\w) (?=[+#-]+$)")


def normalised(answer: str) -> str:
    """The form that an answer shares with its other spellings: ``" Émile  Zola."`` gives ``"emile zola"``."""
    text = unicodedata.normalize("NFD", answer).casefold().translate(_PLAIN_FORMS)
    text = unicodedata.normalize("NFC", _LATIN_ACCENTS.sub("", text))
    text = _FULL_STOP.sub("", " ".join(text.split()))
    # In numbers, emoticons and formulas, punctuation is the content.
    if _WORD.search(text) and not _OPERATOR.search(text) and not _is_emoticon(text):
        text = _ENCLOSED_WORDS.sub(r"\1\2", text)
        text = " ".join(_SEPARATOR.sub(" ", _SILENT.sub("", text)).split())
    return _SIGNED_LETTER.sub("", text)


def answer_key(answer: str) -> str:
    """``normalised``, except that a lone letter keeps its case and accent, which may be all that tells it apart."""
    form, letter = normalised(answer), _WORD.search(unicodedata.normalize("NFC", answer))
    return letter[0] if len(form) == 1 and letter else form


def _is_emoticon(text: str) -> bool:
    return len(text) <= 3 and text[0] in ":;"


def merge_answers(labels: pa.Array, uses: np.ndarray) -> tuple[np.ndarray, pa.Array]:
    """Give the spellings of one answer one code.

    Args:
        labels: ``(labels,)`` distinct answers as typed.
        uses: ``(labels,)`` how often each was given.

    Returns:
        ``(labels,)`` int32 new codes, and the sorted names that they index. A name is the commonest spelling of its
        answer, and among equally common ones the shortest, then the first in sorted order.
    """
    spellings = labels.to_pylist()
    forms = [answer_key(spelling) for spelling in spellings]
    name_of_form: dict[str, str] = {}
    for _, _, spelling, form in sorted(
        zip((-uses.astype(float)).tolist(), map(len, spellings), spellings, forms, strict=True)
    ):
        name_of_form.setdefault(form, spelling)
    names = sorted(name_of_form.values())
    code_of_name = {name: code for code, name in enumerate(names)}
    codes = np.array([code_of_name[name_of_form[form]] for form in forms], dtype=np.int32)
    return codes, strings(names)
