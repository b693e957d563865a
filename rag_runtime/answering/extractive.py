"""Answers without an LLM, by quoting the sentences that fit the question best."""

from typing import NamedTuple

import numpy as np

from rag_runtime.answering.guard import LOGITS_A_UNIT
from rag_runtime.answering.markers import disarmed
from rag_runtime.document import CELL_SEPARATOR, overlapping
from rag_runtime.inference.session import Floats
from rag_runtime.results import Citation
from rag_runtime.retrieval.search import Found
from rag_runtime.sentences import sentences
from rag_runtime.store.schemas import indexed_text

CHUNKS_READ = 3
SENTENCES_SCORED = 6
MOST_QUOTES = 3
ANSWER_CHARACTERS = 420
SUMMARY_SENTENCE = 40
# In logits: how far behind the best a sentence may be, and what a chunk's rank and the question's terms add.
MARGIN = 4.0
RANK_PENALTY = 1.0
COVERAGE_BONUS = 2.0
FOLLOW_UP_BONUS = 10.0


class _Sentence(NamedTuple):
    marker: int
    start: int
    text: str
    row: int  # of its chunk


def quote_answer(found: Found, follow_up: str = "") -> tuple[str, list[Citation]]:
    """A follow-up is searched with the question before it, but its own terms decide what is quoted."""
    rows = found.best_rows(CHUNKS_READ)
    candidates = _sentences(found, rows)
    priors = np.array(
        [COVERAGE_BONUS * found.ranker.coverage(one.text) - RANK_PENALTY * rows.index(one.row) for one in candidates]
    )
    priors += [FOLLOW_UP_BONUS * found.ranker.coverage(one.text, follow_up) if follow_up else 0 for one in candidates]
    likeliest = np.argsort(-priors, kind="stable")[:SENTENCES_SCORED]
    candidates = [candidates[at] for at in likeliest]
    scores = priors[likeliest] + _model_scores(found, candidates)
    chosen: list[_Sentence] = []
    for position in np.argsort(-scores, kind="stable"):
        sentence = candidates[position]
        if len(chosen) == MOST_QUOTES or scores[position] < scores.max() - MARGIN:
            break
        fits = sum(len(other.text) for other in chosen) + len(sentence.text) <= ANSWER_CHARACTERS
        if not chosen or (fits and all(sentence.text != other.text for other in chosen)):
            chosen.append(sentence)
    return _cited(found, sorted(chosen, key=lambda sentence: (sentence.marker != chosen[0].marker, sentence)))


def quote_overview(found: Found) -> tuple[str, list[Citation]]:
    """The first full sentence of each chunk."""
    groups = [_sentences(found, [row]) for row in found.best_rows(len(found.ranked))]
    leads = [next((one for one in group if len(one.text) >= SUMMARY_SENTENCE), group[0]) for group in groups if group]
    return _cited(found, list({one.start: one for one in leads}.values()))


def _cited(found: Found, chosen: list[_Sentence]) -> tuple[str, list[Citation]]:
    citations = [Citation(one.marker, found.passages[one.marker - 1], one.text, one.start) for one in chosen]
    return " ".join(f"{_shown(cited)} [{cited.marker}]" for cited in citations), citations


def _shown(citation: Citation) -> str:
    """A row of a table means little without its column names."""
    text, header = " ".join(citation.quote.split()), citation.passage.context.partition("\n")[2]
    is_row = CELL_SEPARATOR in text and header and len(header) <= ANSWER_CHARACTERS // 2 and header not in text
    return disarmed(f"({header}) {text.strip('| ')}" if is_row else text)


def _sentences(found: Found, rows: list[int]) -> list[_Sentence]:
    """Headings repeat a question's words without answering it, so they are quoted only for want of anything else."""
    body: dict[tuple[int, int], _Sentence] = {}
    headings: dict[tuple[int, int], _Sentence] = {}
    chunks = found.ranker.chunks
    for row in rows:
        for marker, hit in enumerate(found.hits, 1):
            if row in hit.rows:
                parsed = found.ranker.snapshot.parsed(hit.document)
                for start, end in sentences(parsed.text, hit.start, hit.end):
                    if start < chunks.ends[row] and chunks.starts[row] < end:
                        kinds = {block.kind for block in overlapping(parsed.blocks, start, end)}
                        group = headings if kinds <= {"heading", "sheet", "table_header"} else body
                        group.setdefault((marker, start), _Sentence(marker, start, parsed.text[start:end], row))
    return list((body or headings).values())


def _model_scores(found: Found, candidates: list[_Sentence]) -> Floats:
    ranker, snapshot = found.ranker, found.ranker.snapshot
    texts = [indexed_text(ranker.chunks.context(one.row), one.text) for one in candidates]
    if ranker.can_rerank:
        return snapshot.reranker.scores(ranker.question, texts)
    if not ranker.can_embed:
        return np.zeros(len(texts), np.float32)
    scores: Floats = LOGITS_A_UNIT * snapshot.embedder.documents(texts) @ snapshot.embedder.query(ranker.question)
    return scores
