"""The words around an answer that is unsure, and those of a refusal."""

from collections.abc import Sequence
from dataclasses import replace

from rag_runtime.answering.markers import disarmed
from rag_runtime.results import REFUSAL, Answer
from rag_runtime.retrieval.search import Query
from rag_runtime.retrieval.snapshot import Snapshot

UNSURE = "Not sure."
WHAT_TO_TRY = "Try the words that the documents would use, or name the document."


def with_doubt(answer: Answer, reason: str) -> Answer:
    """Returns the answer as unsure if there is a reason. Its text says so, for callers that show nothing else."""
    return (
        replace(answer, text=f"{doubt_line(reason)}\n\n{answer.text}", status="unsure", reason=reason)
        if reason
        else answer
    )


def doubt_line(reason: str) -> str:
    return f"{UNSURE} {disarmed(reason)}"


def without_notes(text: str, reason: str, warnings: Sequence[str]) -> str:
    """Returns an answer's text without the lines that say how sure it is, for a caller that shows those apart."""
    for note in (doubt_line(reason), *warnings):
        text = text.replace(note, "")
    return text.strip()


def refusal(answer: Answer, cause: str, snapshot: Snapshot, query: Query) -> Answer:
    """Returns the answer as a refusal, with what to try and with whatever kept documents from being searched."""
    allowed, failed = int(snapshot.chosen(query.where).sum()), snapshot.contents.failed
    if not snapshot.documents:
        reason = "No document is indexed. Add some to the folder and run `rag index`."
    elif not allowed:
        reason = "The filter matches no document. Change it, or ask without it."
    else:
        reason = f"{cause} {WHAT_TO_TRY}"
        if allowed < len(snapshot.documents):
            reason += f" The filter allows only {allowed:,} of the {len(snapshot.documents):,} documents."
    if failed:
        reason += (
            f" {failed:,} {'file' if failed == 1 else 'files'} could not be indexed: `rag status` says which, and why."
        )
    return refused(answer, reason)


def refused(answer: Answer, reason: str) -> Answer:
    return replace(answer, text=REFUSAL, refused=True, status="refused", reason=reason, citations=[])
