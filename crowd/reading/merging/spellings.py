"""Which spellings are one class, and what the class is called."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa

from ...data.arrow import strings

WHOLE_NUMBER = re.compile(r"([+-]?\d+)\.0+")
# NFKC throughout would also make x² of x2, so it is kept to ligatures and the half- and full-width forms.
WIDTH_FORMS = re.compile("[\ufb00-\ufb06\uff00-\uffef]+")
INVISIBLE = dict.fromkeys([0xAD, 0x200B, 0x2060, 0xFEFF])


def class_key(label: str) -> str:
    """What the spellings of one class share. A single letter keeps its case: ``a`` and ``A`` may be two grades."""
    if not label.isascii():
        label = WIDTH_FORMS.sub(lambda forms: unicodedata.normalize("NFKC", forms[0]), label.translate(INVISIBLE))
        label = unicodedata.normalize("NFC", label)
    label = " ".join(label.split())
    if whole := WHOLE_NUMBER.fullmatch(label):
        return whole[1]
    return label if len(label) == 1 else label.casefold()


class Classes:
    """The classes of some spellings, in sorted order, each named by the spelling that workers used most."""

    def __init__(self, uses: Mapping[str, int]) -> None:
        groups: dict[str, list[str]] = {}
        for spelling in uses:
            groups.setdefault(class_key(spelling), []).append(spelling)
        named = {max(group, key=lambda s: (uses[s], -len(s), s)): group for group in groups.values()}
        self.listed = sorted(named)
        self.names = strings(self.listed)
        self.merged = {
            name: {spelling: uses[spelling] for spelling in sorted(named[name])}
            for name in self.listed
            if len(named[name]) > 1
        }
        self._code = {spelling: code for code, name in enumerate(self.listed) for spelling in named[name]}

    def codes(self, spellings: pa.Array) -> np.ndarray:
        return np.array([self._code[spelling] if spelling else -1 for spelling in spellings.to_pylist()], np.int32)


def lookalikes(classes: Iterable[str]) -> list[list[str]]:
    """Groups of classes that differ only in the case of their one letter, or in a full stop at the end."""
    groups: dict[str, list[str]] = {}
    for name in classes:
        groups.setdefault(name.casefold().removesuffix("."), []).append(name)
    return [group for group in groups.values() if len(group) > 1]
