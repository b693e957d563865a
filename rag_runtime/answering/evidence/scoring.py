"""Describes each piece of the passages by the features from which its chance of answering is worked out."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rag_runtime.answering.evidence.aboutness import has_rival, is_labelled_by, lacking
from rag_runtime.answering.evidence.candidates import Candidate, candidates_in
from rag_runtime.answering.evidence.tables import cells
from rag_runtime.answering.question.answer_kinds import offers
from rag_runtime.answering.question.mentions import Mention
from rag_runtime.answering.question.need import Need
from rag_runtime.answering.question.wording import held_terms, subject_terms
from rag_runtime.inference.session import Floats
from rag_runtime.retrieval.analysis import unaccented
from rag_runtime.retrieval.search import Found

Judge = Literal["reranker", "embedder", "keywords"]  # the best means that the store has for the question's language

PIECES_JUDGED = 14
PIECES_A_LONG_CHUNK = 12
PIECES_EMBEDDED = 120
RANK_WEIGHT = 0.12
WEAK_SCORE = 0.55
_CODE_FENCE = re.compile(r"^```.*")


@dataclass(frozen=True)
class Scored:
    found: Found
    need: Need
    judge: Judge
    candidates: list[Candidate]
    features: dict[str, Floats]  # each has a value for every candidate
    lacks: list[list[Mention]]
    is_labelled: list[bool]  # whether it is the clause, row or entry with an identifier of the question
    is_weak: bool  # no piece scores well, so their order says little


def scored(found: Found, need: Need) -> Scored:
    """Has the store's best model read the likeliest pieces of the passages. There must be a passage."""
    ranker = found.ranker
    judge: Judge = "reranker" if ranker.can_rerank else "embedder" if ranker.can_embed else "keywords"
    pieces = candidates_in(found)
    # What a document's name says holds for all of it, so a piece gains nothing by repeating that.
    named = {number: need.held(_name(found, number)) for number in {piece.document for piece in pieces}}
    own = [need.held(_CODE_FENCE.sub("", piece.text)) | named[piece.document] for piece in pieces]
    # A term that most of the pieces hold is their common subject, and does not tell which of them answers.
    telling = {
        term: weight / sum(term in held for held in own) ** 0.5
        for term, weight in need.weights.items()
        if any(term in held for held in own)
    }
    standing_out = np.array([sum(telling.get(term, 0) for term in sorted(held)) for held in own])
    standing_out = standing_out / (standing_out.max() or 1)
    kept = _shortlist(found, need, pieces, standing_out + np.array([need.own_coverage(held) for held in own]))
    pieces, own = [pieces[at] for at in kept], [own[at] for at in kept]
    lacks = [lacking(need.mentions, piece, ranker.snapshot.documents[piece.document]) for piece in pieces]
    around = [
        held | need.held(f"{piece.place}\n{piece.label}\n{piece.antecedent}")
        for piece, held in zip(pieces, own, strict=True)
    ]
    scores = _piece_scores(found, need, judge, pieces)
    is_weak = judge != "keywords" and float(scores.max()) < WEAK_SCORE
    features = {
        "piece_score": scores,
        # A small reranker goes mostly by shared words, so where it finds nothing the embedder is asked too.
        "piece_cosine": _piece_scores(found, need, "embedder", pieces)
        if is_weak and judge == "reranker"
        else 0 * scores,
        "chunk_score": chunk_scores(found, judge, [piece.row for piece in pieces]),
        "chunk_cosine": chunk_scores(found, "embedder", [piece.row for piece in pieces])
        if judge == "reranker"
        else [0] * len(pieces),
        "chunk_rank": np.log1p([piece.rank for piece in pieces]),
        "terms_in_piece": [need.own_coverage(held) for held in own],
        "terms_with_context": [need.coverage(held) for held in around],
        "telling_terms": standing_out[kept],
        "terms_in_heading": [need.coverage(need.held(ranker.chunks.heading(piece.row))) for piece in pieces],
        "kind_of_answer": [offers(need.kind, piece.text, ranker.question) for piece in pieces],
        "mentions_lacking": [len(lack) / max(1, len(need.mentions)) for lack in lacks],
        "other_year_or_number": [
            any(has_rival(one, f"{piece.label}\n{piece.text}") for one in need.mentions) for piece in pieces
        ],
        "is_row": [piece.table is not None and need.kind not in ("reason", "yes_no", "steps") for piece in pieces],
        "row_label_asked": [_label_asked(need, piece) for piece in pieces],
        "opens_paragraph": [piece.start == piece.entry.start for piece in pieces],
        "length": [0 if piece.table else np.log(min(len(piece.text), 300) / 150) for piece in pieces],
    }
    arrays = {name: np.asarray(values, np.float32) for name, values in features.items()}
    is_labelled = [any(is_labelled_by(one, piece) for one in need.mentions) for piece in pieces]
    return Scored(found, need, judge, pieces, arrays, lacks, is_labelled, is_weak)


def chunk_scores(found: Found, judge: Judge, rows: list[int]) -> Floats:
    """Returns how well each chunk answers, from about 0 to about 1."""
    ranker, distinct = found.ranker, list(dict.fromkeys(rows))
    if judge == "reranker":
        scores = ranker.snapshot.reranker.scale(ranker.relevance(distinct))
    elif judge == "embedder":
        scores = ranker.snapshot.embedder.scale(ranker.cosines[distinct])
    else:
        scores = np.array([ranker.coverage(ranker.text(row)) for row in distinct], np.float32)
    return scores[[distinct.index(row) for row in rows]]


def _name(found: Found, number: int) -> str:
    document = found.ranker.snapshot.documents[number]
    return f"{document.document.rpartition('.')[0]} {document.title}"


def _shortlist(found: Found, need: Need, pieces: list[Candidate], matches: Floats) -> list[int]:
    priors = matches - RANK_WEIGHT * np.array([piece.rank for piece in pieces])
    for mention in need.mentions:
        if mention.kind == "identifier":
            priors += [mention.is_in(f"{piece.place}\n{piece.text}") for piece in pieces]
    order = np.argsort(-priors, kind="stable").tolist()
    prose = [at for at in order if not pieces[at].table][:PIECES_EMBEDDED]
    if found.ranker.can_embed and len(prose) > PIECES_A_LONG_CHUNK * len({piece.row for piece in pieces}):
        # In chunks this long, shared words alone would pass over a fact that is put in other words.
        embedder = found.ranker.snapshot.embedder
        cosines = embedder.documents([pieces[at].text for at in prose]) @ embedder.query(need.question)
        order = list(dict.fromkeys([*(prose[at] for at in np.argsort(-cosines)[: PIECES_JUDGED // 2]), *order]))
    kept: list[int] = order[:PIECES_JUDGED]
    return kept


def _piece_scores(found: Found, need: Need, judge: Judge, pieces: list[Candidate]) -> Floats:
    snapshot, texts = found.ranker.snapshot, [piece.for_models for piece in pieces]
    if judge == "reranker":
        return snapshot.reranker.scale(snapshot.reranker.scores(need.question, texts))
    if judge == "embedder":
        return snapshot.embedder.scale(snapshot.embedder.documents(texts) @ snapshot.embedder.query(need.question))
    return np.zeros(len(pieces), np.float32)


def _label_asked(need: Need, piece: Candidate) -> float:
    """Returns the share of a row's label that the question holds, so that "Sales" beats "Cost of sales"."""
    if not piece.table:
        return 0
    label = [unaccented(term) for term in subject_terms(cells(piece.text)[0], need.language)]
    return len(held_terms(need.question, need.language).intersection(label)) / max(1, len(label))
