"""Which words of an item's text a model sees."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

# Negations are left in, since they often decide a label.
ENGLISH = frozenset(
    """
    a about after again all also am an and any are as at be because been before being between both but by can could
    did do does doing during each for from had has have having he he's her here hers herself him himself his how i i'd
    i'll i'm i've if in into is it it's its itself just me my myself of on onto or other our ours ourselves own same
    shall she she's should so some such than that that's the their theirs them themselves then there there's these they
    they're this those through to until upon us was we we're were what when where which while who whom whose why will
    with would you you're your yours yourself
    """.split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Vocabulary:
    """The ``size`` most frequent words that are no ``stop_words``, by default common English ones.

    A ``tokenizer`` turns a text into its words. The default one serves any script.
    """

    size: int = 300
    stop_words: Collection[str] | None = None
    tokenizer: Callable[[str], Iterable[str]] | None = None

    def __post_init__(self) -> None:
        if self.size < 1 or isinstance(self.stop_words, str):
            raise ValueError("a vocabulary needs a size of 1 or more, and its stop words as a list of words")
