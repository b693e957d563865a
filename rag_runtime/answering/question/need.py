"""What evidence must be like to answer one question."""

from dataclasses import dataclass
from functools import cache

from rag_runtime.answering.question.answer_kinds import Kind, kind_wanted
from rag_runtime.answering.question.mentions import Mention, mentions_in
from rag_runtime.answering.question.wording import (
    focus,
    held_terms,
    subject_terms,
    without_instructions,
)
from rag_runtime.retrieval.analysis import unaccented
from rag_runtime.retrieval.rewriting.rewrite import reworded
from rag_runtime.retrieval.rewriting.spelling import is_slip
from rag_runtime.retrieval.search import Found

CHUNKS_FOR_USAGE = 10


@dataclass(frozen=True)
class Need:
    question: str  # the part that asks
    language: str
    kind: Kind
    weights: dict[str, float]  # for each term of the subject, its share of them all, rare ones counting most
    own_weights: dict[str, float]  # the same, of a follow-up's own words
    mentions: list[Mention]
    doubtful_names: list[str]  # as they were typed, before a guess at their spelling
    is_continued: bool = False  # it keeps to the subject of a conversation

    @classmethod
    def of(cls, found: Found, own_words: str = "") -> "Need":
        """Reads the question that was searched for. Of a follow-up, `own_words` is what this turn added."""
        ranker = found.ranker
        question, language = focus(ranker.question), ranker.language
        own_words = reworded(own_words, ranker.rewrite.other_forms)

        def weighed(text: str) -> dict[str, float]:
            rarities = {unaccented(term): ranker.chunks.bm25.rarity(term) for term in subject_terms(text, language)}
            return {term: rarity / sum(rarities.values()) for term, rarity in rarities.items()}

        usage = cache(lambda: "\n".join(ranker.text(hit.rows[0]) for hit in found.ranked[:CHUNKS_FOR_USAGE]))
        mentions = mentions_in(without_instructions(ranker.question), language, usage)
        # A word that was corrected by a guess may have been a name, so the evidence must bear the guess out.
        guesses = {typed: meant for typed, meant in ranker.rewrite.corrections.items() if not is_slip(typed, meant)}
        named = " ".join(one.text for one in mentions).split()
        doubtful = [typed for typed, meant in guesses.items() if set(meant.split()) & set(named)]
        mentions += [Mention(meant, "name", 0, 0) for meant in guesses.values()]
        distinct = list({one.text.casefold(): one for one in mentions}.values())
        weights = weighed(question)
        return cls(
            question,
            language,
            kind_wanted(own_words or question),
            weights,
            weighed(own_words) or weights,
            distinct,
            doubtful,
        )

    def held(self, text: str) -> set[str]:
        """Returns the question's terms that the text holds."""
        return (self.weights.keys() | self.own_weights.keys()) & held_terms(text, self.language)

    def coverage(self, held: set[str]) -> float:
        return sum(weight for term, weight in self.weights.items() if term in held)

    def own_coverage(self, held: set[str]) -> float:
        return sum(weight for term, weight in self.own_weights.items() if term in held)
