"""Decides whether passages support a claim, contradict it, or do neither."""

import re
from collections.abc import Collection, Sequence
from math import log

from rag_runtime.answering.question.mentions import mentions_in
from rag_runtime.answering.question.wording import subject_terms
from rag_runtime.answering.verification.claims import Statement, statements
from rag_runtime.answering.verification.figures import (
    from_another_column,
    in_one_notation,
    misplaced_figure,
    missing_figure,
    reversed_sign,
)
from rag_runtime.answering.verification.premises import Premises, Sentence, encodable
from rag_runtime.english.lexicon import CONNECTIVES, is_english, is_ordinary
from rag_runtime.errors import QueryError
from rag_runtime.inference.session import on_all_cores
from rag_runtime.inference.verifier import Chances, Verifier
from rag_runtime.results import Claim, Passage, Verdict
from rag_runtime.retrieval.analysis import ENGLISH, terms, unaccented

LONGEST_TEXT = 100_000
LONGEST_PASSAGES = 500_000
MOST_CLAIMS = 1000

# A logistic regression on people's labels of single claims. benchmarks/claims.py has the method.
_BY_ENTAILMENT, _BY_CONTRADICTION, _BY_NEW_WORDS, _MOST_DOUBT = -0.16, 0.16, 3.77, 0.88
_MOST_NEW_WORDS, _MOST_NEW_WORDS_IF_NOT_ENGLISH = 0.33, 0.5  # as a share, where no model reads the claim
_CERTAIN, _RULED_OUT = 0.9, 0.01
_SHORT_CLAIM = 5  # terms. The model can be trusted alone on such a sentence, even one made of the passage's words
_CONNECTIVE_TERMS = frozenset(terms(" ".join(CONNECTIVES)))
_NEGATION = re.compile(
    r"\b(?:not|no|never|cannot|neither|nor|none|nicht|kein\w*|nie|pas|jamais|non|nunca|não|niet|geen|не|нет)\b"
    r"|n['’]t\b|[不没未無]|禁止|ない|ません",
    re.IGNORECASE,
)

NO_MODEL = "Only words and numbers were compared, since the store has no verifier. Set RAG_VERIFIER and index again."
NOT_ENGLISH = "Only words and numbers were compared, since the store's verifier reads only English."
_NOT_STATED = "The passages do not say this"


def require_within_limits(text: str, passages: Sequence[Passage | str]) -> None:
    if (
        isinstance(passages, str)
        or not isinstance(passages, Sequence)
        or not all(isinstance(one, Passage | str) for one in passages)
    ):
        raise QueryError("Give the passages as a list of Passage objects or strings.")
    size = sum(len(one) if isinstance(one, str) else len(one.text) + len(one.context) for one in passages)
    if len(text) > LONGEST_TEXT or size > LONGEST_PASSAGES or len(statements(text)) > MOST_CLAIMS:
        raise QueryError(
            f"At most {MOST_CLAIMS:,} claims in {LONGEST_TEXT:,} characters can be checked at once, against "
            f"{LONGEST_PASSAGES:,} characters of passages. Check them in parts."
        )


class Checker:
    """Checks one text against its passages."""

    def __init__(self, text: str, passages: Sequence[Passage | str], verifier: Verifier | None) -> None:
        self.statements = statements(encodable(text))
        self.premises = Premises(passages)
        self._verifier = verifier

    def claims(self) -> list[Claim]:
        return on_all_cores(self._claim, self.statements)

    def _claim(self, statement: Statement) -> Claim:
        """The passages that it cites are asked first. A claim that only another supports is still true to them."""
        everything = range(len(self.premises.texts))
        cited = [marker - 1 for marker in statement.markers if marker - 1 in everything]
        claim = self._against(statement, cited or everything)
        if claim.verdict != "supported" and 0 < len(cited) < len(everything):
            wider = self._against(statement, everything)
            return wider if wider.verdict == "supported" or claim.verdict == "unsupported" else claim
        return claim

    def _against(self, statement: Statement, passages: Collection[int]) -> Claim:
        claim = in_one_notation(statement.asserted)
        wanted = set(map(unaccented, subject_terms(claim, ENGLISH)))
        chosen = self.premises.covering(wanted, passages)
        in_english = is_english(claim) and all(is_english(sentence.text) for sentence in chosen[:1])
        verifier = self._verifier if self._verifier and (in_english or not self._verifier.is_english_only) else None
        unchecked = "" if verifier else NOT_ENGLISH if self._verifier else NO_MODEL
        verdict, reason = self._judged(claim, wanted, chosen, passages, verifier, in_english)
        has_source = chosen and (verdict != "unsupported" or chosen[0].terms & wanted)
        quote, passage = (chosen[0].text, chosen[0].passage + 1) if has_source else ("", None)
        return Claim(statement.text, verdict, quote, passage, statement.start, statement.end, reason, unchecked)

    def _judged(
        self,
        claim: str,
        wanted: set[str],
        chosen: list[Sentence],
        passages: Collection[int],
        verifier: Verifier | None,
        in_english: bool,
    ) -> tuple[Verdict, str]:
        if not chosen:
            return "unsupported", _NOT_STATED
        if any(claim.split() == sentence.text.split() for sentence in chosen):
            return "supported", ""
        if verifier and not verifier.can_read(claim):
            return "unsupported", "This is too long to be checked as one claim"
        known = set().union(*(self.premises.terms[number] for number in passages))
        new = wanted - known - _CONNECTIVE_TERMS
        if not in_english:  # whose endings the English stemmer leaves on
            new = {term for term in new if len(term) < 5 or not any(other.startswith(term[:5]) for other in known)}
        new_share = len(new) / (len(wanted) + 1)
        chances = self._chances(verifier, claim, chosen) if verifier else None
        # The model also calls it a contradiction when a claim is about something else.
        is_about_it = 2 * len(wanted & self.premises.terms[chosen[0].passage]) >= len(wanted)
        if chances and chances.contradicted > _CERTAIN and is_about_it:
            return "contradicted", "The passages say otherwise"
        if reason := self._wrong_detail(claim, chosen, passages):
            return "unsupported", reason
        if chances:
            doubt = _BY_ENTAILMENT * _logit(chances.entailed) + _BY_CONTRADICTION * _logit(chances.contradicted)
            is_plainly_absent = len(wanted) <= _SHORT_CLAIM and claim.endswith(".") and chances.entailed < _RULED_OUT
            is_supported = doubt + _BY_NEW_WORDS * new_share < _MOST_DOUBT and not is_plainly_absent
        else:
            most_new = _MOST_NEW_WORDS if in_english else _MOST_NEW_WORDS_IF_NOT_ENGLISH
            is_supported = new_share < most_new and not _is_reversed(claim, wanted, chosen[0])
        return ("supported", "") if is_supported else ("unsupported", _NOT_STATED)

    def _chances(self, verifier: Verifier, claim: str, chosen: list[Sentence]) -> Chances:
        """A small model reads a few sentences best. In doubt it also gets their surroundings, which "it" may need."""
        first = verifier.judge(self.premises.joined(chosen), claim)
        if first.entailed > _CERTAIN:
            return first
        second = verifier.judge(self.premises.around(chosen[0]), claim)
        return Chances(max(first.entailed, second.entailed), min(first.contradicted, second.contradicted))

    def _wrong_detail(self, claim: str, chosen: list[Sentence], passages: Collection[int]) -> str:
        source = "\n".join(self.premises.with_context(number) for number in passages)
        texts = [in_one_notation(sentence.text) for sentence in chosen]
        if number := missing_figure(claim, in_one_notation(source)):
            return f"The number {number} is in no passage"
        if number := reversed_sign(claim, texts[0]):
            return f"The passages give the number {number} with another sign"
        row = next(filter(None, map(self.premises.cells, chosen)), [])
        if number := misplaced_figure(claim, texts) or from_another_column(claim, row):
            return f"The passages give the number {number} for something else"
        for mention in mentions_in(claim) if is_english(claim) else ():
            if mention.kind == "name" and _is_a_new_name(mention.text) and not any(mention.words_in(source)):
                return f"{mention.text} is in no passage"
        return ""


def _is_a_new_name(name: str) -> bool:
    """Ordinary words get capitals in a heading or a label too."""
    return name[0].isupper() and not all(map(is_ordinary, name.split()))


def _is_reversed(claim: str, wanted: set[str], sentence: Sentence) -> bool:
    """Returns whether the two have much the same words, and only one of them a negation."""
    shared = len(wanted & sentence.terms)
    is_alike = 3 * shared >= 2 * max(len(wanted), len(subject_terms(sentence.text, ENGLISH)))
    return is_alike and bool(_NEGATION.search(claim)) != bool(_NEGATION.search(sentence.text))


def _logit(chance: float) -> float:
    return log((chance + 1e-4) / (1 - chance + 1e-4))
