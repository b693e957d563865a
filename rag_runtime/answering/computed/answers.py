"""Chooses the table that a question is about, and gives what is computed over it as an answer."""

from dataclasses import dataclass, replace

from rag_runtime.answering.computed.execution import execute
from rag_runtime.answering.computed.phrasing import ASKS
from rag_runtime.answering.computed.plan import Plan, PlanError
from rag_runtime.answering.computed.planning import Proposal, propose
from rag_runtime.answering.computed.reporting import report
from rag_runtime.answering.computed.sheets import Table, is_sheet, tables_of
from rag_runtime.answering.decision.verdict import listed
from rag_runtime.answering.evidence.candidates import Candidate
from rag_runtime.answering.replies import with_doubt
from rag_runtime.results import Answer, Passage
from rag_runtime.retrieval.merging import Hit
from rag_runtime.retrieval.search import Found, Query, passage_of
from rag_runtime.store.schemas import HEADING_SEPARATOR

LONGEST_QUESTION = 300
SHEETS_TRIED = 20


@dataclass(frozen=True)
class Computation:
    """A table in memory, so that a plan can be carried out after its release has been let go."""

    question: str
    table: Table
    whole: Passage
    plan: Plan | None  # None if the question's own words gave none
    doubt: str  # about the plan
    rival: str = ""  # a doubt about which table is meant, which no plan can settle

    def answer(self, plan: Plan, draft: Answer, doubt: str = "") -> Answer:
        """Returns the draft with the plan's result as its text. Raises `PlanError` if the plan does not fit."""
        result = execute(plan, self.table)
        text, passages, citations = report(plan, self.table, result, self.whole)
        answer = replace(draft, text=text, passages=passages, citations=citations, mode="computed", confidence=None)
        return with_doubt(
            replace(answer, refused=False, status="answered", reason=""), self.rival or doubt or result.doubt
        )


def computation(found: Found, query: Query, lead: Candidate | None, *, is_refused: bool) -> Computation | None:
    """Returns None if the question asks for no computation over a sheet.

    `lead` is the best evidence for quoting, and `is_refused` says whether that was too poor to show.
    """
    question, snapshot = found.ranker.question, found.ranker.snapshot
    if len(question) > LONGEST_QUESTION or not ASKS.search(question):
        return None
    proposals = [one for table in _tables(found, query) if (one := propose(question, table)) and one.anchors]
    proposals.sort(key=lambda one: (not _is_whole(one), -one.anchors, bool(one.doubt), not _holds(one.table, lead)))
    if not proposals:
        return None
    best, *others = proposals
    if not _is_whole(best) or best.doubt:
        # A guess must not displace an answer that stands in prose, or in one row.
        best = next((one for one in proposals if _holds(one.table, lead)), best)
        is_by_chance = is_refused and best.anchors < len(best.unexplained)
        is_elsewhere = not _holds(best.table, lead) and not (is_refused and _is_whole(best))
        if is_by_chance or is_elsewhere or (best.is_lookup and not _is_whole(best)):
            return None
    plan, doubt = (best.plan, best.doubt) if _is_whole(best) else (None, _unmapped(best))
    try:
        matched = execute(plan, best.table).matched if plan else None
    except PlanError as error:
        plan, doubt, matched = None, str(error), None
    if plan and matched == 1 and best.is_lookup and plan.operation in ("sum", "mean"):
        return None
    rivals = [one.table.title for one in others if one is not best and _is_whole(one) and one.anchors == best.anchors]
    rival = f"The question fits {listed(rivals[:3])} too. Name the file or the sheet." if plan and rivals else ""
    table = best.table
    place = HEADING_SEPARATOR.join(filter(None, [snapshot.documents[table.document].title, table.sheet]))
    whole = passage_of(
        snapshot, Hit(table.document, table.header[0], table.body[1], 1, ()), f"{place}\n{' | '.join(table.names)}"
    )
    return Computation(question, table, whole, plan, doubt, rival)


def _tables(found: Found, query: Query) -> list[Table]:
    """Returns the tables of the sheets that the search found, and then of others: one long sheet can fill a ranking."""
    snapshot = found.ranker.snapshot
    ranked = [number for number in dict.fromkeys(hit.document for hit in found.ranked) if is_sheet(snapshot, number)]
    if not ranked:
        return []
    scores = snapshot.names.scores(found.ranker.question) + snapshot.names.scores(
        snapshot.documents[ranked[0]].document
    )
    others = [number for number in snapshot.chosen(query.where).nonzero()[0].tolist() if is_sheet(snapshot, number)]
    numbers = dict.fromkeys(ranked + sorted(others, key=lambda number: -scores[number]))
    distinct = {
        snapshot.documents[number].sha256: number for number in reversed(numbers) if number not in found.preferred
    }
    originals = set(distinct.values())
    kept = [number for number in numbers if number in originals][:SHEETS_TRIED]
    return [table for number in kept for table in tables_of(snapshot, number)]


def _is_whole(proposal: Proposal) -> bool:
    return proposal.plan is not None and not proposal.unexplained


def _holds(table: Table, lead: Candidate | None) -> bool:
    return lead is not None and lead.document == table.document and table.header[0] <= lead.start < table.body[1]


def _unmapped(proposal: Proposal) -> str:
    cause = (
        f"no column or value matches {listed(proposal.unexplained[:4], 'or')}"
        if proposal.unexplained
        else "it is not clear what to compute"
    )
    columns = ", ".join(proposal.table.names[:20])
    return f"Nothing was computed over {proposal.table.title}, since {cause}. Its columns are {columns}."
