"""Leaves out what people say about their asking, as in "I need it for a meeting", which only leads a search astray.

"My husband died" or "I own a cafe" may decide the answer, and must stay. No list of words can tell the two kinds apart,
so a remark is left out only if it is close in meaning to typical small talk, and far from the passages that are found.
"""

import re
from collections.abc import Callable
from weakref import WeakKeyDictionary

import numpy as np

from rag_runtime.english.lexicon import QUESTION_WORD
from rag_runtime.inference.roles import Embedder
from rag_runtime.inference.session import Floats
from rag_runtime.retrieval.ranking import Ranking
from rag_runtime.sentences import sentences

MOST_REMARKS = 4
HITS_COMPARED = 8
# Both are on the embedder's scale.
LEAST_LIKENESS = 0.65
LEAST_BEARING = 0.35
_SMALL_TALK = (
    "I am new to all this, and I am confused.",
    "I need this information for my work, and it is urgent.",
    "Somebody asked me this question, and I do not know the answer.",
    "I have searched everywhere and could not find the answer.",
    "Tell me the answer briefly, in simple words or as a list.",
    "I have a question, and I hope that you can help me.",
    "I used to know this, but I cannot remember.",
    "I am asking on behalf of a friend or colleague.",
    "I just want to make sure that I have understood.",
    "I need to know this for an essay, a report or a meeting.",
)
_OPENER = rf"(?:{QUESTION_WORD}|(?:is|are|does|did|can|will|should) |do (?:i|we|you) )"
_ASKS = re.compile(rf"\?\W*$|^{_OPENER}", re.IGNORECASE)
_LEAD_IN = re.compile(rf"([^:,?]+[:,]) +({_OPENER}.*)", re.IGNORECASE | re.DOTALL)
_FULL_STOP = re.compile(r"(?<=[a-z]{4}[.!])\s+|(?<=\?)\s+")  # shorter words may be cut short, as "etc." is
_PERSONAL = re.compile(r"\b(?:i|im|ive|me|my|we|our|you)\b", re.IGNORECASE)
_NAMES_SOMETHING = re.compile(r"[\d_`\"“]|[\w,] (?!I\b)[A-Z]")
_LEANS_ON_THEM = re.compile(r"\b(?:it|its|they|them|their|he|him|his|she|her|these|those)\b", re.IGNORECASE)
_small_talk_vectors = WeakKeyDictionary[Embedder, Floats]()


def without_asides(question: str, embedder: Embedder, rank: Callable[[str], Ranking]) -> Ranking:
    """Ranks for the question without its asides."""
    parts = _parts(question)
    remarks = list(filter(_is_a_remark, parts))
    if len(remarks) > MOST_REMARKS or not any(map(_ASKS.search, parts)):
        return rank(question)
    asides = {one: vector for one in remarks if _is_small_talk(vector := embedder.query(one), embedder)}
    rest = " ".join(part for part in parts if part not in asides)
    if not asides or _LEANS_ON_THEM.search(rest):
        return rank(question)
    ranker, hits = rank(rest)
    found = ranker.chunks.vectors(np.array([hit.rows[0] for hit in hits[:HITS_COMPARED]], np.intp))
    has_a_bearing = (embedder.scale(found @ np.transpose([*asides.values()])) >= LEAST_BEARING).any()
    return rank(question) if has_a_bearing else (ranker, hits)


def asking_part(question: str) -> str:
    """Returns the sentences that ask, if they can stand without the others, and otherwise the whole question."""
    parts = _sentences(question)
    asking = list(filter(_ASKS.search, parts))
    return (
        " ".join(asking) if 0 < len(asking) < len(parts) and not any(map(_LEANS_ON_THEM.search, asking)) else question
    )


def _parts(question: str) -> list[str]:
    """Returns the sentences, with a clause that leads in to a question apart from it."""
    parts: list[str] = []
    for sentence in _sentences(question):
        found = _LEAD_IN.fullmatch(sentence)
        parts += found.groups() if found else [sentence]
    return parts


def _sentences(question: str) -> list[str]:
    """Returns the sentences, which in a typed question need not start with a capital."""
    return [part for start, end in sentences(question) for part in _FULL_STOP.split(question[start:end])]


def _is_a_remark(part: str) -> bool:
    return bool(_PERSONAL.search(part)) and not (_ASKS.search(part) or _NAMES_SOMETHING.search(part))


def _is_small_talk(vector: Floats, embedder: Embedder) -> bool:
    if embedder not in _small_talk_vectors:
        _small_talk_vectors[embedder] = embedder.documents(_SMALL_TALK)
    return bool(embedder.scale(_small_talk_vectors[embedder] @ vector).max() >= LEAST_LIKENESS)
