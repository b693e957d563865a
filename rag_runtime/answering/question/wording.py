"""Reads a question's wording: which of its sentences ask, and which of its words say what about."""

import re
from functools import lru_cache

from rag_runtime.english.lexicon import FUNCTION_WORDS
from rag_runtime.retrieval.analysis import terms, unaccented
from rag_runtime.sentences import sentences

LONG_QUESTION = 30  # words
REMEMBERED_TEXTS = 256  # an answer looks at each of its passages several times
_INSTRUCTION = re.compile(
    r"\W*(please |kindly )?(answer|respond|reply|round|assume|define|give (a|your) (response|answer)|be brief|cite"
    r"|use only|base your)\b|if .*, then (please )?(state|say|explain)\b",
    re.IGNORECASE,
)
_FUNCTION_TERMS = re.compile(rf"\b(?:{'|'.join(sorted(FUNCTION_WORDS))}|more|most)\b", re.IGNORECASE)


def without_instructions(question: str) -> str:
    """Returns the question without the sentences that only say how to reply."""
    parts = [question[start:end] for start, end in sentences(question)]
    return " ".join(part for part in parts if not _INSTRUCTION.match(part)) or question


def focus(question: str) -> str:
    """Returns the sentences of a long question that ask. Small models lose their way in a preamble."""
    question = without_instructions(question)
    if len(question.split()) < LONG_QUESTION:
        return question
    parts = [question[start:end] for start, end in sentences(question)]
    return " ".join(part for part in parts if part.endswith(("?", "？"))) or question


def subject_terms(question: str, language: str) -> list[str]:
    """Returns the terms that say what a question is about, each once."""
    kept = _FUNCTION_TERMS.sub(lambda word: word[0] if word[0].isupper() and len(word[0]) > 1 else " ", question)
    return list(dict.fromkeys(terms(kept, language)))


@lru_cache(REMEMBERED_TEXTS)
def held_terms(text: str, language: str) -> frozenset[str]:
    """Returns a text's terms without their accents, to compare with a question's."""
    plain = unaccented(text)
    return frozenset(terms(plain, language)) | (set() if plain == text else set(map(unaccented, terms(text, language))))
