"""Answers without an LLM, by quoting the sentences that fit the question best."""

from typing import NamedTuple

import numpy as np

from rag_runtime.answering.markers import disarmed
from rag_runtime.document import overlapping
from rag_runtime.inference.session import Floats
from rag_runtime.results import Citation
from rag_runtime.retrieval.search import Found
from rag_runtime.sentences import sentences
from rag_runtime.store.schemas import indexed_text

PASSAGES_READ = 3
MOST_QUOTES = 3
ANSWER_CHARACTERS = 450
LOGIT_MARGIN = 3.0
COSINE_MARGIN = 0.1


class _Sentence(NamedTuple):
    marker: int
    start: int
    text: str


def quote_answer(found: Found, said: str = "") -> tuple[str, list[Citation]]:
    """`said` is the earlier answers that a follow-up leans on, which it should not merely repeat."""
    candidates = _sentences(found)
    candidates = [one for one in candidates if " ".join(one.text.split()) not in said] or candidates
    scores, margin = _scores(found, candidates)
    chosen: list[_Sentence] = []
    for position in np.argsort(-scores, kind="stable"):
        sentence = candidates[position]
        if len(chosen) == MOST_QUOTES or scores[position] < scores.max() - margin:
            break
        fits = sum(len(other.text) for other in chosen) + len(sentence.text) <= ANSWER_CHARACTERS
        if not chosen or (fits and all(sentence.text != other.text for other in chosen)):
            chosen.append(sentence)
    chosen = sorted(chosen, key=lambda sentence: (sentence.marker != chosen[0].marker, sentence))
    citations = [Citation(one.marker, found.passages[one.marker - 1], one.text) for one in chosen]
    return " ".join(f"{disarmed(' '.join(cited.quote.split()))} [{cited.marker}]" for cited in citations), citations


def _sentences(found: Found) -> list[_Sentence]:
    """Headings repeat a question's words without answering it, so they are quoted only for want of anything else."""
    body: list[_Sentence] = []
    headings: list[_Sentence] = []
    for marker, hit in enumerate(found.hits[:PASSAGES_READ], 1):
        parsed = found.ranker.snapshot.parsed(hit.document)
        for start, end in sentences(parsed.text, hit.start, hit.end):
            kinds = {block.kind for block in overlapping(parsed.blocks, start, end)}
            is_heading = kinds <= {"heading", "sheet", "table_header"}
            (headings if is_heading else body).append(_Sentence(marker, start, parsed.text[start:end]))
    return body or headings


def _scores(found: Found, candidates: list[_Sentence]) -> tuple[Floats, float]:
    snapshot, question = found.ranker.snapshot, found.ranker.question
    texts = [indexed_text(found.passages[one.marker - 1].context, one.text) for one in candidates]
    if snapshot.contents.reranker:
        return snapshot.reranker.scores(question, texts), LOGIT_MARGIN
    return snapshot.embedder.documents(texts) @ snapshot.embedder.query(question), COSINE_MARGIN
