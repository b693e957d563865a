"""Follow-up questions."""

import re
from collections.abc import Sequence

from rag_runtime.answering.markers import MARKER
from rag_runtime.errors import RagError
from rag_runtime.retrieval.analysis import terms
from rag_runtime.retrieval.search import LONGEST_QUESTION

Turn = tuple[str, str]  # a question, and the text of its answer

TURNS_KEPT = 6
LONGEST_TURN = 2000
_REFERS_BACK = re.compile(
    r"^\W*(and|but|also|what about|how about|what else)\b"
    r"|\b(it|its|they|them|their|he|him|his|she|her|this|these|those|the same|that one|instead)\b"
    r"|\b(that|there|then)\W*$",
    re.IGNORECASE,
)
_ASKS_FOR_MORE = re.compile(
    r"\b(tell me|more|else|please|explain|elaborate|so|about|much|many|can|you)\b", re.IGNORECASE
)


def recent_turns(history: Sequence[Turn] | None) -> list[Turn]:
    """Without their markers, which point at passages that this turn does not have."""
    turns = list(history or ())[-TURNS_KEPT:]
    if not all(isinstance(turn, tuple | list) and [type(part) for part in turn] == [str, str] for turn in turns):
        raise RagError("`history` must be a list of (question, answer text) pairs, oldest first.")
    return [(question[:LONGEST_TURN], MARKER.sub("", answer)[:LONGEST_TURN]) for question, answer in turns]


def standalone(question: str, turns: Sequence[Turn]) -> str:
    """What to search for: the question, after those that it leans on. Rewriting it by the LLM would cost a call."""
    chain = [question]
    for earlier, _ in reversed(turns):
        if not _REFERS_BACK.search(chain[0]) and len(terms(chain[0])) > 1:
            break
        chain.insert(0, earlier)
    return " ".join(chain)[-LONGEST_QUESTION:]


def own_words(question: str) -> str:
    """Without the words that only refer back, or ask for more."""
    return _ASKS_FOR_MORE.sub(" ", _REFERS_BACK.sub(" ", question))
