"""Fits the weights of `hybrid_weighted`'s signals, and prints them.

It also prints each set's score, by the default retriever, with weights that were fitted on the other sets alone.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import numpy as np
from quality import score
from running import data_set, rag
from scipy.optimize import minimize
from scipy.special import softmax

from rag_assets.evaluation.questions.locating import Locator
from rag_assets.evaluation.questions.question import Question
from rag_assets.evaluation.scoring.retrieval_metrics import holds
from rag_runtime import Index
from rag_runtime.retrieval.ranking import SHORTLIST
from rag_runtime.retrieval.search import Query, passage_of, search
from rag_runtime.retrieval.signals import WEIGHTS
from rag_runtime.retrieval.snapshot import Snapshot
from rag_runtime.store.reader import Store

# The labelled sets have too few look-ups of an identifier to fit its weight.
NAMES = [name for name in WEIGHTS if name not in ("learned_terms", "identifier")]
PENALTY = 3e-4
LOG_ODDS_A_POINT = 16  # puts the scores on the scale that the reranker's weight and margin assume
PADDING = -1e4

Shortlist = tuple[np.ndarray, np.ndarray]  # each chunk's signals, and whether it holds evidence


def shortlists(index: Index, store: Path, questions: Sequence[Question]) -> Iterator[Shortlist]:
    snapshot, locator = Snapshot(Store(store), index.manifest), Locator(index)
    for question in questions:
        query = Query(question.question, 1, retriever="dense", where=question.where)
        ranker, located = search(snapshot, index.settings, query).ranker, locator.locate(question)[0]
        rows, signals = ranker.signals(SHORTLIST)
        passages = (passage_of(snapshot, hit, "") for hit in ranker.as_hits(rows, np.zeros(len(rows))))
        labels = np.array([any(holds(passage, item, locator) for item in located) for passage in passages])
        if labels.any():
            yield np.array([signals.get(name, np.zeros(len(rows))) for name in NAMES]).T, labels


def fit(sets: Sequence[Sequence[Shortlist]]) -> dict[str, float]:
    """Maximises the chance, by a softmax over each shortlist, of a chunk with evidence.

    A set counts as the square root of its size.
    """
    lists = [(*one, len(own) ** -0.5) for own in sets for one in own]
    values, absent = np.zeros((len(lists), SHORTLIST, len(NAMES))), np.full((len(lists), SHORTLIST), PADDING)
    wrong, shares = absent.copy(), np.array([share for *_, share in lists])
    shares /= shares.sum()
    for at, (signals, labels, _) in enumerate(lists):
        values[at, : len(labels)], absent[at, : len(labels)], wrong[at, np.flatnonzero(labels)] = signals, 0, 0

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = values @ weights
        chances, among_right = softmax(odds + absent, 1), softmax(odds + wrong, 1)
        cost = -shares @ np.log((chances * (wrong == 0)).sum(axis=1)) + PENALTY * weights @ weights
        return cost, np.tensordot(shares[:, None] * (chances - among_right), values) + 2 * PENALTY * weights

    best = minimize(loss, np.zeros(len(NAMES)), jac=True, bounds=[(0, None)] * len(NAMES)).x / LOG_ODDS_A_POINT
    return {name: round(weight, 2) for name, weight in zip(NAMES, best.tolist(), strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder in which the stores are kept")
    parser.add_argument("data", type=Path, nargs="+")
    arguments = parser.parse_args()
    asked, examples = {}, {}
    for folder in arguments.data:
        (work := arguments.work / folder.name).mkdir(parents=True, exist_ok=True)
        docs, questions = data_set(folder, work)
        rag("index", docs, store=work / "whole")
        index, questions = Index.open(work / "whole"), [one for one in questions if one.answerable and one.evidence]
        asked[folder.name], examples[folder.name] = (
            (index, questions),
            list(shortlists(index, work / "whole", questions)),
        )
    print(json.dumps(fit(list(examples.values()))), flush=True)
    for name, (index, questions) in asked.items():
        locator = Locator(index)
        with patch.dict(WEIGHTS, fit([own for other, own in examples.items() if other != name])):
            scores = [value for one in questions if (value := score(index, locator, one, None)) is not None]
        print(json.dumps({"set": name, "fitted on the others": round(fmean(scores), 3)}), flush=True)


if __name__ == "__main__":
    main()
