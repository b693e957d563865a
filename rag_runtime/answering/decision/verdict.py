"""Decides between answered, unsure and refused, and says why."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rag_runtime.answering.decision.features import features
from rag_runtime.answering.decision.model import Model
from rag_runtime.answering.decision.threshold import is_keyword_match
from rag_runtime.answering.evidence.selection import Evidence
from rag_runtime.answering.question.answer_kinds import asked_for, lacks_measure
from rag_runtime.answering.question.mentions import LABELS
from rag_runtime.file_names import printable
from rag_runtime.results import Status
from rag_runtime.retrieval.ranking import ALL_TERMS

NOTHING_BEARS = "Nothing in the documents bears on this question."
# In log odds. The labelled sets have too few such questions to fit it: most of their near misses are of another kind.
UNKNOWN_WORD_WEIGHT = 1.0
_WANTED = {"number": "a figure", "date": "a date or a time"}


@dataclass(frozen=True)
class Verdict:
    status: Status
    reason: str = ""
    confidence: float = 0  # the model's chance that the evidence answers
    is_firm: bool = False  # no LLM can lift this doubt, since the evidence is about something else


def decide(
    evidence: Evidence, model: Model, passes_threshold: bool | None = None, least_confidence: float | None = None
) -> Verdict:
    """Returns the verdict. The last two arguments come from the user's thresholds, and take the model's place."""
    values, scored = features(evidence), evidence.scored
    unknown = _unknown_word(evidence)
    odds = model.right.of(values) - UNKNOWN_WORD_WEIGHT * bool(unknown)
    confidence = float(1 / (1 + np.exp(-odds)))
    missing = [one.text for one in evidence.missing]
    # A model makes little of "What does clause 4.2 say?", or of a bare name, and yet the match is exact.
    is_lookup = scored.is_labelled[evidence.lead] and not missing
    is_exact = is_lookup or is_keyword_match(scored.found)
    is_covered = is_exact or model.covered.of(values) >= model.refuse_under
    if not (is_covered if passes_threshold is None else passes_threshold):
        return Verdict("refused", NOTHING_BEARS, confidence)
    if missing:
        return Verdict("unsure", f"The closest evidence does not mention {listed(missing, 'or')}.", 0, is_firm=True)
    if doubt := _firm_doubt(evidence):
        return Verdict("unsure", doubt, confidence, is_firm=True)
    if gap := _gap(evidence):
        return Verdict("unsure", gap, min(confidence, 0.5))
    is_likely = odds >= model.answer_from if least_confidence is None else confidence >= least_confidence
    if is_likely or (is_lookup and _asks_only_for_a_label(evidence)):
        return Verdict("answered", "", confidence)
    if unknown:
        return Verdict(
            "unsure", f'The documents cover the subject, but the word "{unknown}" was not found.', confidence
        )
    if values["kind_of_answer"] < 0 and scored.need.kind in _WANTED:
        return Verdict("unsure", f"The question asks for {_WANTED[scored.need.kind]}, and none was found.", confidence)
    return Verdict("unsure", "The documents cover the subject, but may not answer this question.", confidence)


def together(verdicts: Sequence[Verdict]) -> Verdict:
    """Returns the verdict on a question of several sides, which is answered only if each of them is."""
    doubts = [one for one in verdicts if one.status != "answered"]
    if not doubts or all(one.status == "refused" for one in verdicts):
        return min(verdicts, key=lambda one: one.confidence)
    reason = " ".join(dict.fromkeys(one.reason for one in doubts))
    return Verdict("unsure", reason, min(one.confidence for one in verdicts), any(one.is_firm for one in doubts))


def listed(words: Sequence[str], conjunction: str = "and") -> str:
    """Returns the words in quotation marks, as a list in a sentence."""
    *others, last = [f'"{word}"' for word in words]
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def _asks_only_for_a_label(evidence: Evidence) -> bool:
    need = evidence.scored.need
    return need.coverage(need.held(" ".join([LABELS, *(one.text for one in need.mentions)]))) > ALL_TERMS


def _gap(evidence: Evidence) -> str:
    """Returns why evidence on the right subject does not give what was asked of it. Scores alone miss this."""
    need, first = evidence.scored.need, evidence.units[0]
    if lacks_measure(need.question, first.in_context):
        return "The closest evidence gives no measure of the kind that was asked for."
    word = asked_for(need.question)
    wanted = need.held(word)
    if first.candidate.table and not wanted <= need.held(first.in_context):
        return f'The closest evidence is a table, with no row or column for "{word}".'
    return ""


def _unknown_word(evidence: Evidence) -> str:
    """Returns the word for what is asked, such as "colour", if no document has it."""
    need, bm25 = evidence.scored.need, evidence.scored.found.ranker.chunks.bm25
    word = asked_for(need.question)
    lacking = need.held(word) - need.held("\n".join(unit.in_context for unit in evidence.units))
    return word if any(not len(bm25.holders(term)) for term in lacking) else ""


def _firm_doubt(evidence: Evidence) -> str:
    found = evidence.scored.found
    if evidence.is_outdated:
        old = evidence.units[0].candidate.document
        documents = found.ranker.snapshot.documents
        here, there = (printable(documents[number].document) for number in (old, found.preferred[old]))
        return f"This was found in {here}, but not in its other version, {there}."
    if source := found.ranker.rewrite.borrowed_from:
        return f"The abbreviation was read as it is defined in {printable(source)}, which is another document."
    for typed, meant in found.ranker.rewrite.corrections.items():
        # Smyth may well be someone other than Smith.
        if typed in evidence.scored.need.doubtful_names:
            return f'The documents have "{meant}", and not "{typed}".'
    return ""
