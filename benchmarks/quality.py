"""Scores the default retriever on a data set and, with --ablate, what each of its parts contributes."""

import argparse
import json
import tempfile
from dataclasses import asdict
from functools import partial
from pathlib import Path
from unittest.mock import patch

from running import data_set, rag

from rag_assets.evaluation.questions.locating import Locator
from rag_assets.evaluation.questions.question import Question
from rag_assets.evaluation.scoring import retrieval_metrics as metrics
from rag_assets.evaluation.statistics.estimates import estimate
from rag_runtime import Index
from rag_runtime.retrieval.signals import WEIGHTS


def score(index: Index, locator: Locator, question: Question, retriever: str | None) -> float | None:
    """Returns page recall, evidence recall or nDCG@10, as the labels allow, or the hit rate within a named document."""
    find = partial(index.search, question.question, retriever=retriever, where=question.where)
    if question.where or not any(evidence.quote or evidence.page for evidence in question.evidence):
        search = metrics.Search(question, [], locator, find)
        if question.where:
            return any(metrics.holds(passage, item, locator) for passage in find() for item in search.located)
        return metrics.rank_scores(search).get("ndcg@10")
    search = metrics.Search(question, find(max_chars=2560), locator, find)
    return next(iter((metrics.page_scores(search) or metrics.evidence_scores(search)).values()), None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--store", type=Path, help="a store of these documents that is already built")
    parser.add_argument("--ablate", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        docs, questions = data_set(arguments.data, Path(name))
        store = arguments.store or Path(name, "store")
        if not arguments.store:
            rag("index", docs, store=store)
        index = Index.open(store)
        locator = Locator(index)

        def report(label: str, retriever: str | None = "hybrid_weighted") -> None:
            scores = [score(index, locator, one, retriever) for one in questions if one.answerable and one.evidence]
            result = asdict(estimate([value for value in scores if value is not None], 0, 1))
            print(json.dumps({"what": label} | {key: round(value, 3) for key, value in result.items()}), flush=True)

        report("default", None)
        if arguments.ablate:
            for retriever in ("hybrid_weighted", "hybrid_rrf", "dense", "bm25"):
                report(retriever, retriever)
            for signal in [name for name in WEIGHTS if name != "learned_terms"]:
                with patch.dict(WEIGHTS, {signal: 0}):
                    report(f"hybrid_weighted without {signal}")
            with patch("rag_runtime.retrieval.search.pack", lambda *_: []):
                report("hybrid_weighted with whole chunks")


if __name__ == "__main__":
    main()
