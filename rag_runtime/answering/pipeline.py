"""The steps from a question to its answer: resolve, retrieve, select evidence, decide, and quote or compute.

Whatever an LLM does comes after these, so that a slow one never holds a release open.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from time import perf_counter

from rag_runtime.answering.computed.answers import Computation, computation
from rag_runtime.answering.computed.listing import documents_mentioning
from rag_runtime.answering.computed.phrasing import STATED_RESULT
from rag_runtime.answering.decision.model import Model, fitted_models
from rag_runtime.answering.decision.threshold import answer_threshold, passing, relevance, threshold
from rag_runtime.answering.decision.verdict import NOTHING_BEARS, Verdict, decide, listed, together
from rag_runtime.answering.evidence.scoring import scored
from rag_runtime.answering.evidence.selection import ANSWER_CHARACTERS, Evidence, select
from rag_runtime.answering.question.conversation import Turn
from rag_runtime.answering.question.resolving import Resolved, drifts, resolve
from rag_runtime.answering.question.sides import Side, sides_of
from rag_runtime.answering.question.wording import subject_terms
from rag_runtime.answering.quoting import quote
from rag_runtime.answering.replies import refusal, with_doubt
from rag_runtime.answering.summaries import overview, overview_units
from rag_runtime.results import Answer
from rag_runtime.retrieval.ranking import ALL_TERMS
from rag_runtime.retrieval.rewriting.asides import asking_part
from rag_runtime.retrieval.rewriting.framing import unframed
from rag_runtime.retrieval.search import Found, Query
from rag_runtime.retrieval.snapshot import Snapshot
from rag_runtime.settings import Settings

WITHOUT_REMARKS = "This was found for your question alone, and may not fit the rest of what you wrote."


@dataclass(frozen=True)
class Draft:
    answer: Answer  # whole, if no LLM is set
    turns: list[Turn] = field(default_factory=list)  # those that the question may lean on
    is_firm: bool = False  # no LLM can lift its doubt
    computation: Computation | None = None  # that an LLM may plan, since the question's own words left doubt
    is_listing: bool = False  # of the documents that have the words as they were typed
    other_forms: Mapping[str, str] = field(default_factory=dict)  # the passages' forms of its abbreviations

    @property
    def needs_llm(self) -> bool:
        """A refusal costs no call, and nor does what has been computed without doubt."""
        return bool(self.computation) or (not self.answer.refused and self.answer.mode != "computed")


@dataclass(frozen=True)
class Finding:
    """What was found for a question, or for one side of it."""

    found: Found
    relevance: float
    evidence: Evidence | None  # None if there is no passage
    verdict: Verdict


def draft_answer(snapshot: Snapshot, settings: Settings, query: Query, turns: list[Turn]) -> Draft:
    """Returns a refusal, or a quoted or computed answer."""
    started = perf_counter()
    if summary := overview(snapshot, settings, query):
        text, passages, citations = quote(overview_units(summary), [summary], query)
        draft = Draft(
            Answer(text, False, "extractive", snapshot.release.id, passages, passing(summary.ranker, 0.6), citations),
            turns,
        )
        searched = decided = perf_counter()
    else:
        resolved = resolve(snapshot, settings, replace(query, question=unframed(query.question)), turns)
        searched = perf_counter()
        findings = findings_for(resolved, query, fitted_models())
        decided = perf_counter()
        draft = _reply(resolved, query, findings)
        if draft.answer.status != "answered" and not resolved.turns:
            resolved, draft = _without_remarks(resolved, query, draft)
        rewrite, answer = resolved.found.ranker.rewrite, replace(draft.answer, is_follow_up=bool(resolved.turns))
        draft = replace(draft, answer=answer, other_forms=rewrite.other_forms)
        draft.answer.warnings.extend((replace(rewrite, other_forms={}) if draft.is_listing else rewrite).notes)
    draft.answer.timings.update(search=searched - started, guard=decided - searched, answer=perf_counter() - decided)
    return draft


def _without_remarks(whole: Resolved, query: Query, draft: Draft) -> tuple[Resolved, Draft]:
    """Asks again with only the sentences that ask, if the others led to a refusal or to a worse passage.

    Those others may have mattered, so the reply is never sure.
    """
    ranker = whole.found.ranker
    if (asking := asking_part(ranker.rewrite.question)) == ranker.rewrite.question or draft.computation:
        return whole, draft
    bare = resolve(ranker.snapshot, ranker.settings, replace(query, question=asking), [])
    has_names = len(bare.need.mentions) < len(whole.need.mentions)
    if not draft.answer.refused and (has_names or not drifts(bare, whole)):
        return whole, draft
    other = _reply(bare, query, findings_for(bare, query, fitted_models()))
    if other.answer.refused or other.answer.mode == "computed":
        return whole, draft
    answer = with_doubt(other.answer, WITHOUT_REMARKS * (other.answer.status == "answered"))
    return bare, replace(other, answer=answer, is_firm=other.is_firm or has_names)


def findings_for(resolved: Resolved, query: Query, models: Mapping[str, Model]) -> list[Finding]:
    """Returns one finding, or one for each side of a comparison that the first one does not cover."""
    ranker = resolved.found.ranker
    whole, sides = _finding(resolved, models, ANSWER_CHARACTERS), sides_of(ranker.question)
    if not sides or not whole.evidence or _covers(whole.evidence, sides):
        return [whole]
    k, budget = (limit and limit // len(sides) for limit in (query.k, query.max_chars))
    if 0 in (k, budget):
        return [whole]
    findings = []
    for side in sides:
        own = resolve(
            ranker.snapshot, ranker.settings, replace(query, question=side.question, k=k, max_chars=budget), []
        )
        finding = _finding(own, models, ANSWER_CHARACTERS // len(sides))
        if finding.verdict.status == "refused":
            finding = replace(
                finding, verdict=Verdict("refused", f"Nothing was found on {listed([side.subject])}.", is_firm=True)
            )
        findings.append(finding)
    return findings if any(one.verdict.status != "refused" for one in findings) else [whole]


def _finding(resolved: Resolved, models: Mapping[str, Model], room: int) -> Finding:
    found, best = resolved.found, relevance(resolved.found)
    if not found.hits:
        return Finding(found, best, None, Verdict("refused", NOTHING_BEARS))
    settings, contents = found.ranker.settings, found.ranker.snapshot.contents
    pieces, least = scored(found, resolved.need), threshold(settings, contents)
    model, passes = models[pieces.judge], None if least is None else best >= least
    evidence = select(pieces, model.evidence, room)
    return Finding(found, best, evidence, decide(evidence, model, passes, answer_threshold(settings, contents)))


def _covers(evidence: Evidence, sides: list[Side]) -> bool:
    """Returns whether the first unit has what sets each side apart, as a row with both years does."""
    need = evidence.scored.need
    identifiers = {one.text for one in need.mentions if one.kind == "identifier"}
    if identifiers >= {side.subject for side in sides} and not evidence.units[0].candidate.table:
        return False  # each has its own clause or entry, which says more than a sentence that names both
    held = need.held(evidence.units[0].in_context)
    subjects = [set(subject_terms(side.subject, need.language)) for side in sides]
    apart = [subject - set.intersection(*subjects) for subject in subjects]
    return all(2 * len(terms & held) > len(terms) for terms in apart if terms)


def _quoted(resolved: Resolved, query: Query, findings: list[Finding], doubt: str = "") -> Draft:
    found, verdict = resolved.found, together([one.verdict for one in findings])
    snapshot, best = found.ranker.snapshot, max(one.relevance for one in findings)
    answer = Answer("", False, "extractive", snapshot.release.id, found.passages, best, confidence=verdict.confidence)
    if verdict.status == "refused" and not doubt:
        return Draft(refusal(answer, verdict.reason, snapshot, query))
    sides = [one.evidence for one in findings if one.evidence and (doubt or one.verdict.status != "refused")]
    # A side whose subject was not found has only the other side's evidence to show.
    sides = [side for side in sides if not side.missing] or sides[:1]
    units, conflicts = (
        [unit for side in sides for unit in side.units[: 1 if doubt else None]],
        [side.conflict for side in sides if side.conflict],
    )
    text, passages, citations = quote(units, [one.found for one in findings], query, conflicts, resolved.need.mentions)
    answer = replace(answer, text=text, passages=passages, citations=citations)
    return Draft(with_doubt(answer, doubt or verdict.reason), resolved.turns, verdict.is_firm)


def _states_the_result(evidence: Evidence) -> bool:
    """Returns whether a sentence itself gives the maximum or the total that is asked for, as a rule or a report may."""
    need, unit = evidence.scored.need, evidence.units[0]
    has_every_term = need.coverage(need.held(unit.in_context)) > ALL_TERMS
    return has_every_term and not unit.candidate.table and bool(STATED_RESULT.search(need.question))


def _reply(resolved: Resolved, query: Query, findings: list[Finding]) -> Draft:
    """Returns a computed answer where the question asks for one, and otherwise the quoted evidence."""
    found, first = resolved.found, findings[0]
    if listing := documents_mentioning(found, query, first.relevance):
        return Draft(listing, is_listing=True)
    quoted = _quoted(resolved, query, findings)
    lead = first.evidence.units[0].candidate if first.evidence else None
    is_stated = quoted.answer.status == "answered" and first.evidence and _states_the_result(first.evidence)
    work = None if is_stated else computation(found, query, lead, is_refused=quoted.answer.refused)
    if work is None or (
        quoted.answer.refused and threshold(found.ranker.settings, found.ranker.snapshot.contents) is not None
    ):
        return quoted
    if work.plan is None:
        return replace(_quoted(resolved, query, findings, work.doubt), computation=work)
    return Draft(work.answer(work.plan, quoted.answer, work.doubt), computation=work if work.doubt else None)
