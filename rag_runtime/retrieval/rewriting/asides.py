"""Leaves out what people say about themselves around a question, unless it bears on the passages.

"I need it for a meeting" only leads the search astray, while "I rent my house to tourists" may choose the tariff. No
list of words can tell the two apart, so each remark is compared with the passages that the question finds alone.
"""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rag_runtime.english.lexicon import FUNCTION_WORDS
from rag_runtime.retrieval.ranking import Ranking
from rag_runtime.retrieval.rewriting.rewrite import Rewrite
from rag_runtime.sentences import sentences

MOST_REMARKS = 4
FEWEST_WORDS = 3  # of the subject, for a question to stand without its remarks
HITS_COMPARED = 8
LEAST_BEARING = 0.3  # on the embedder's scale
_WH = r"(?:who|what|when|where|which|why|how)\b"
_ASKS = re.compile(rf"\?\W*$|^{_WH}", re.IGNORECASE)
_LEAD_IN = re.compile(rf"([^:,?]+[:,]) +((?:{_WH}|(?:is|are|do|does|did|can) ).*)", re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(
    r"(?:if|when|once|as|after|before|since|while|with|for|in|on|at|given|suppos\w+|assuming)\b", re.IGNORECASE
)
_PERSONAL = re.compile(r"\b(?:i|im|ive|me|my|we|our|you)\b", re.IGNORECASE)
_NAMES_SOMETHING = re.compile(r"[\d_`\"“]|[\w,] (?!I\b)[A-Z]")
_LEANS_ON_THEM = re.compile(
    r"\b(?:it|its|they|them|their|he|him|his|she|her|this|these|those)\b|\b(?:that|one|there)\W*$", re.IGNORECASE
)


def without_asides(question: str, spelled: Callable[[str], Rewrite], rank: Callable[[Rewrite], Ranking]) -> Ranking:
    """Ranks for the question with only those of its personal remarks that are close in meaning to its best hits."""
    parts = _parts(question)
    remarks = list(filter(_is_a_remark, parts))

    def ranked_without(asides: list[str]) -> Ranking:
        kept = " ".join(part for part in parts if part not in asides) if asides else question
        return rank(replace(spelled(kept), left_out=tuple(asides)))

    if not 0 < len(remarks) <= MOST_REMARKS or not _stands_alone([part for part in parts if part not in remarks]):
        return ranked_without([])
    ranker, hits = ranked_without(remarks)
    if not hits:
        return ranked_without([])
    embedder = ranker.snapshot.embedder
    vectors = ranker.chunks.vectors(np.array([hit.rows[0] for hit in hits[:HITS_COMPARED]]))
    asides = [one for one in remarks if embedder.scale(vectors @ embedder.query(one)).max() < LEAST_BEARING]
    return (ranker, hits) if asides == remarks else ranked_without(asides)


def _parts(question: str) -> list[str]:
    """Returns the sentences, with a clause that only leads in to a question apart from it."""
    parts: list[str] = []
    for start, end in sentences(question):
        sentence = question[start:end]
        found = _LEAD_IN.fullmatch(sentence)
        parts += found.groups() if found and not _CONDITION.match(sentence) else [sentence]
    return parts


def _is_a_remark(part: str) -> bool:
    return bool(_PERSONAL.search(part)) and not (_ASKS.search(part) or _NAMES_SOMETHING.search(part))


def _stands_alone(parts: list[str]) -> bool:
    rest = " ".join(parts)
    subject = set(re.findall(r"\w+", rest.lower())) - FUNCTION_WORDS
    return any(map(_ASKS.search, parts)) and len(subject) >= FEWEST_WORDS and not _LEANS_ON_THEM.search(rest)
