"""From items' texts to tokens of a vocabulary."""

import unicodedata
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex
from scipy.sparse import coo_array

from factorgraph.indexing import expand
from factorgraph.models.crowd import Words
from factorgraph.models.vocabulary import ENGLISH, Vocabulary
from factorgraph.partitions import gathered, total

from ..data.arrow import positions, scalar, strings, take, to_numpy

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー"
_LETTERS = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}\ufe0f]]+"
_TOKEN = regex.compile(rf"(?V1){_LETTERS}(?:'{_LETTERS})*|\p{{Extended_Pictographic}}|([{_UNSPACED}]+)")
_CHARACTER = regex.compile(r"\X")


def tokenize(text: str) -> list[str]:
    """Case-folded words and emoji. A script written without spaces gives its characters and their pairs."""
    if text.isascii() and text.isalnum():
        return [text.lower()]
    tokens = []
    for match in _TOKEN.finditer(unicodedata.normalize("NFKC", text).casefold().replace("’", "'")):
        characters = _CHARACTER.findall(match[0]) if match[1] else [match[0]]
        tokens += [*characters, *map(str.__add__, characters, characters[1:])]
    return tokens


def words_of(
    texts: pa.Array, vocabulary: Vocabulary, fixed: pa.Array | None = None, counted: np.ndarray | None = None
) -> tuple[Words, pa.Array]:
    """The tokens of ``(items,)`` texts, and the words that they index.

    Those are ``fixed``, or else the most frequent first, in all the items or in the mask ``counted``.
    """
    texts = texts.fill_null(scalar(""))
    if vocabulary.tokenizer is None:
        # Pieces between spaces recur, so that Python sees each of them only once.
        split = pc.utf8_split_whitespace(texts)
        item, pieces = to_numpy(pc.list_parent_indices(split)), split.flatten().dictionary_encode()
    else:
        item, pieces = np.arange(len(texts)), texts.dictionary_encode()
    piece = to_numpy(pieces.indices)
    found = [list((vocabulary.tokenizer or tokenize)(text)) for text in pieces.dictionary.to_pylist()]
    lengths, tokens = np.fromiter(map(len, found), np.int32, len(found)), strings(list(chain.from_iterable(found)))
    if fixed is None:
        uses = np.repeat(np.bincount(piece, None if counted is None else counted[item], len(found)), lengths)
        fixed = _most_frequent(tokens, uses, vocabulary)
    word = positions(tokens, fixed)
    kept = np.bincount(np.repeat(np.arange(len(found)), lengths)[word >= 0], minlength=len(found)).astype(np.int32)
    source, place = expand((np.cumsum(kept, dtype=np.int32) - kept)[piece], kept[piece])
    return Words(item[source].astype(np.int32), word[word >= 0][place], max(len(fixed), 1)), fixed


def bags(words: Words, items: int) -> coo_array:
    """``(items, words)`` with an entry of one for each token."""
    return coo_array((np.ones(len(words.item)), (words.item, words.word)), shape=(items, words.size))


def _most_frequent(tokens: pa.Array, uses: np.ndarray, vocabulary: Vocabulary) -> pa.Array:
    words = pc.unique(pa.concat_arrays(gathered(pc.unique(tokens)))).sort()
    stop = ENGLISH if vocabulary.stop_words is None else vocabulary.stop_words
    stop_words = strings([*stop, *(word.casefold() for word in stop if vocabulary.tokenizer is None)])
    frequency = total(np.bincount(positions(tokens, words), uses, len(words)).astype(float))
    allowed = np.flatnonzero((positions(words, stop_words) < 0) & (frequency > 0))
    return take(words, allowed[np.argsort(-frequency[allowed], kind="stable")[: vocabulary.size]])
