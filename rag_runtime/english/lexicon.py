"""Tells ordinary English words from names and from typos, which matters most when a question has no capitals."""

import gzip
import re
from functools import cache
from importlib.resources import files

# Words that shape a question and say nothing of its subject, with the forms that people type in a hurry.
FUNCTION_WORDS = frozenset(
    """a about also am an and any anybody anyone anything are arent as at be been being but by can cannot cant could d
    describe did didnt do does doesnt doing dont else etc exactly explain for from get gets give got had has have he
    hello her here hers hey hi him his hmm how hows i if im in into is isnt it its ive just kind know let lets list ll
    m many may me mean meant might mine much must my need of oh ok okay on one oops or our ours please pls plz re
    really s said say says shall she should show so some someone something sorry such t tell than thank thanks that
    thats the their theirs them then there theres these they think this those thx to u ur us ve very vs wanna want was
    wasnt we were what whats when whens where wheres which who whom whos whose why will with wont would yes you your
    yours""".split()  # noqa: SIM905
)
# Words with which a writer joins and frames what a source says, and which add no fact to it.
CONNECTIVES = frozenset(
    """according addition additionally after again all already alternatively although among another answer around based
    because before between both certain each either especially even example finally first following furthermore
    generally given hence however include information instance like main mention moreover namely next no not note once
    other overall particularly passage provide question second several similarly since specifically state step still
    summary therefore third though through thus typically until use usually various way whereas whether while
    yet""".split()  # noqa: SIM905
)
_FOREIGN_WORDS = frozenset(
    "der die das und ist nicht mit le la les des est pas et el los las que una de il di che non het een niet".split()  # noqa: SIM905
)
QUESTION_WORD = r"(?:who|whom|whose|what|when|where|which|why|how)\b"  # a pattern
MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905


def is_ordinary(word: str) -> bool:
    """Returns whether the word is an English one that is written in lower case."""
    return word.lower() in FUNCTION_WORDS or word.lower() in _words()


def is_proper(word: str) -> bool:
    """Returns whether the word is a well-known name. Some, such as Apple, are ordinary words too."""
    return word.capitalize() in _words() or word.upper() in _words()


def is_english(text: str) -> bool:
    """Returns False for a text with few English words and some sign of another language, which jargon does not have."""
    words = [word for word in re.findall(r"[^\W\d_]{2,}", text) if word == word.lower()]
    known = sum(len(word) for word in words if is_ordinary(word) and word not in _FOREIGN_WORDS)
    is_foreign = any(word in _FOREIGN_WORDS or not word.isascii() for word in words)
    has_grammar = len(words) < 7 or not FUNCTION_WORDS.isdisjoint(words)
    return 3 * known >= 2 * sum(map(len, words)) or (has_grammar and not is_foreign)


@cache
def _words() -> frozenset[str]:
    return frozenset(gzip.decompress(files(__package__).joinpath("words.txt.gz").read_bytes()).decode().split())
