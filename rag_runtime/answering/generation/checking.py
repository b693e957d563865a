"""Gives a generated reply its citations, and says in the reply itself which claims its passages do not bear out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rag_runtime.answering.markers import disarmed, markers_in
from rag_runtime.answering.question.wording import subject_terms
from rag_runtime.answering.verification.verdicts import Checker
from rag_runtime.inference.verifier import Verifier
from rag_runtime.results import REFUSAL, Citation, Claim, Passage
from rag_runtime.retrieval.analysis import ENGLISH

_DECLINES = re.compile(
    r"\bI (do not|don['’]t) know\b|\bI (cannot|can['’]t|am unable to) (answer|find)"
    r"|\b(passages?|documents?|context)( provided)? (do|does)( not|n['’]t) "
    r"(contain|mention|say|provide|include|answer)",
    re.IGNORECASE,
)
_BARE_ANSWER = re.compile(r"[\W\d]*(?:yes|no)[*\s\[\]\d]*(?:[.!\n]|$)", re.IGNORECASE)


@dataclass(frozen=True)
class Checked:
    claims: list[Claim]
    citations: list[Citation]
    has_bare_answer: bool  # a yes or a no, which only a claim that spells it out can bear out
    miscited: list[str]  # a warning for each supported claim that does not cite its support

    @property
    def objections(self) -> list[str]:
        """A line for each claim that is not supported."""
        return [
            f'{claim.reason}{f" [{claim.passage}]" * (claim.verdict == "contradicted")}: "{_on_one_line(claim.text)}"'
            for claim in self.claims
            if claim.verdict != "supported"
        ]

    def doubt(self, question: str, evidence: Sequence[Citation]) -> str:
        """Says why the reply cannot count as an answer, if so. `evidence` is what would be quoted without an LLM.

        Its main claims are its first, and those that have most of the question's terms, since some models quote first.
        """
        if any(claim.verdict == "contradicted" for claim in self.claims):
            return "The documents contradict the LLM's reply."
        asked = set(subject_terms(question, ENGLISH))
        shared = [len(asked.intersection(subject_terms(claim.text, ENGLISH))) for claim in self.claims]
        if not self.claims or (self.has_bare_answer and 2 * max(shared) < len(asked)):
            return "The LLM's answer makes no claim that can be checked."
        main = [
            self.claims[0],
            *(claim for claim, count in zip(self.claims, shared, strict=True) if 0 < count == max(shared)),
        ]
        if not all(claim.verdict == "supported" for claim in main):
            return "The documents do not support the LLM's main claim."
        cited = " ".join(one.quote for one in self.citations)
        is_on_subject = max(shared) or asked.intersection(subject_terms(cited, ENGLISH))
        is_evidence = any(
            " ".join(one.quote.split()) in " ".join(other.quote.split()) for one in self.citations for other in evidence
        )
        return "" if is_on_subject or is_evidence else "The LLM's reply is about something other than what was asked."


def is_refusal(text: str) -> bool:
    """The fixed sentence however dressed, or a short reply in the usual words. One that cites a claim is an answer."""
    letters, wanted = (re.sub(r"[\W\d_]+", "", one.casefold()) for one in (text, REFUSAL))
    if letters == wanted:
        return True
    return not markers_in(text) and (wanted in letters or (len(text) < 250 and bool(_DECLINES.search(text))))


def check(text: str, passages: Sequence[Passage], verifier: Verifier | None) -> Checked:
    """Cites each passage that the text names, and each that supports or contradicts a claim without being named."""
    checker = Checker(text, passages, verifier)
    claims, citations, miscited = checker.claims(), dict[tuple[int, int], Citation](), []

    def cite(marker: int, claim: str) -> None:
        passage = passages[marker - 1]
        for sentence in checker.premises.covering(set(subject_terms(claim, ENGLISH)), [marker - 1])[:1]:
            citations[marker, sentence.start] = Citation(marker, passage, sentence.text, passage.start + sentence.start)

    for statement, claim in zip(checker.statements, claims, strict=True):
        found = [claim.passage] if claim.passage and claim.verdict != "unsupported" else []
        for marker in [*(marker for marker in statement.markers if 0 < marker <= len(passages)), *found]:
            cite(marker, statement.asserted)
        if claim.verdict == "supported" and claim.passage not in statement.markers:
            fault = "cites the wrong passage" if statement.markers else "has no citation"
            miscited.append(f'This claim {fault}: "{_on_one_line(claim.text)}" Passage {claim.passage} supports it.')
    for marker in {int(found[1]) for found in markers_in(text)} - {marker for marker, _ in citations}:
        cite(marker, text)  # it stands by a bare "Yes", or by a heading
    return Checked(claims, list(citations.values()), bool(_BARE_ANSWER.match(text)), miscited)


def _on_one_line(claim: str) -> str:
    return disarmed(" ".join(claim.split()))
