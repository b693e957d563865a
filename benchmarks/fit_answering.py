"""Fits the weights that choose the evidence and decide between answered, unsure and refused.

It fits on every other question of the sets. It prints each set's figures on its other questions, and on all of its
questions with a model that was fitted on the other sets alone. With --write it replaces the product's weights.
"""

import argparse
import json
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from answer_sets import Labelled, Outcome, Quote, open_set, shares
from scipy.optimize import minimize
from scipy.special import expit, logsumexp

from rag_runtime.answering.decision import model as product
from rag_runtime.answering.decision.features import features
from rag_runtime.answering.decision.model import Model, Weights
from rag_runtime.answering.decision.verdict import decide
from rag_runtime.answering.evidence.scoring import Scored, scored
from rag_runtime.answering.evidence.selection import Evidence, select
from rag_runtime.answering.question.conversation import recent_turns
from rag_runtime.answering.question.resolving import resolve
from rag_runtime.retrieval.search import Query
from rag_runtime.retrieval.snapshot import Snapshot
from rag_runtime.store.reader import Store

# The features of each decision. One with a minus sign may only count against, and any other only in favour, so that
# a quirk of one set cannot turn a weight's meaning round.
COVERED = [
    "best_score", "cosine", "topic_cosine", "terms_in_chunk", "asks_yes_or_no", "one_document", "same_subject",
    "-asks_for_a_fact", "-mention_missing", "-chunks_searched",
]  # fmt: skip
RIGHT = [
    "best_score", "piece_score", "cosine_margin", "chance_quoted", "terms_in_quotes", "terms_found", "rest_score",
    "kind_of_answer", "mentions_found", "question_length", "is_row",
    "same_subject",
    "-terms_not_in_row", "-asks_for_a_fact", "-one_document",
]  # fmt: skip
# The one set of conversations takes any quote from a labelled document for right, which flatters them.
CAPS = {"same_subject": 0.75}
BORROWED = 120  # questions of other sets that each set is asked, as off-topic ones
PENALTY = 0.002
# The two boundaries, as chances of being covered and of being right. They were chosen by reading the tuning halves.
REFUSE_UNDER = {"reranker": 0.25, "embedder": 0.25, "keywords": 0.15}
ANSWER_FROM = {"reranker": 0.56, "embedder": 0.6, "keywords": 0.55}


@dataclass(frozen=True)
class Example:
    set: str
    labelled: Labelled
    scored: Scored
    meets: list[bool]  # for each candidate, whether the labels call it right
    is_borrowed: bool = False


def examples_of(folders: Sequence[Path], work: Path) -> Iterator[Example]:
    """Asks each set's store as it is, and again as if it had no reranker."""
    sets = {folder.name: open_set(folder, work) for folder in folders}
    for name, (index, questions) in sets.items():
        full = Snapshot(Store(work / name / "store"), index.manifest)
        contents = full.contents.model_copy(update={"reranker": None, "retriever": "hybrid_weighted"})
        plain = Snapshot(full.store, index.manifest.model_copy(update={"contents": contents}), previous=full)
        is_english = max(full.languages, key=full.languages.count) == "en"
        # Translations of one set would lend each other their own questions.
        others = [
            one for other, (_, asked) in sets.items() if other.split("-")[0] != name.split("-")[0] for one in asked
        ]
        others = [one for one in others if not one.where and not one.history and one.question.isascii()]
        chance = random.Random(0)
        borrowed = [
            replace(
                one, group="off topic", evidence=(), where=(own := chance.choice(questions)).where, history=own.history
            )
            for one in chance.sample(others, min(BORROWED * is_english, len(others)))
        ]
        for snapshot in (full, plain)[: 1 + is_english]:
            for number, one in enumerate([*questions, *borrowed]):
                query = Query(one.question, where=one.where)
                found, need, _ = resolve(snapshot, index.settings, query, recent_turns(one.history))
                if found.hits:
                    pieces = scored(found, need)
                    meets = [
                        one.is_met_by(_quote(pieces, piece.document, piece.start, piece.end))
                        for piece in pieces.candidates
                    ]
                    yield Example(name, one, pieces, meets, number >= len(questions))


def fit(examples: Sequence[Example], judge: str) -> Model:
    evidence = _fit_choice([one for one in examples if any(one.meets) and not all(one.meets)])
    chosen = [select(one.scored, evidence) for one in examples]
    values = [features(one) for one in chosen]
    groups = [one.labelled.group for one in examples]

    apart = [at for at, group in enumerate(groups) if group != "unanswerable"]
    covered = _fit_logistic(
        [values[at] for at in apart],
        [groups[at] == "answerable" for at in apart],
        [(examples[at].set, groups[at]) for at in apart],
        COVERED,
    )

    judged = [at for at, one in enumerate(examples) if not one.is_borrowed and not chosen[at].missing]
    right = _fit_logistic(
        [values[at] for at in judged],
        [_is_right(examples[at], chosen[at]) for at in judged],
        [examples[at].set for at in judged],
        RIGHT,
    )
    return Model(
        evidence=evidence,
        covered=covered,
        right=right,
        refuse_under=_log_odds(REFUSE_UNDER[judge]),
        answer_from=_log_odds(ANSWER_FROM[judge]),
    )


def figures(examples: Sequence[Example], model: Model) -> dict[str, float]:
    own = [(one, select(one.scored, model.evidence)) for one in examples if not one.is_borrowed]
    return shares(
        [Outcome(one.labelled.group, decide(chosen, model).status, _is_right(one, chosen)) for one, chosen in own]
    )


def _quote(pieces: Scored, document: int, start: int, end: int) -> Quote:
    snapshot = pieces.found.ranker.snapshot
    parsed = snapshot.parsed(document)
    return Quote(snapshot.documents[document].document, parsed.text[start:end], parsed.pages_of(start, end))


def _is_right(example: Example, evidence: Evidence) -> bool:
    spans = ((unit.candidate.document, *span) for unit in evidence.units for span in unit.spans)
    return example.labelled.is_right(_quote(example.scored, *span) for span in spans)


def _evened(groups: Sequence[object]) -> np.ndarray:
    """Returns weights that sum to 1, by which a set counts as the square root of its size."""
    sizes = {group: groups.count(group) for group in set(groups)}
    weights = np.array([sizes[group] ** -0.5 for group in groups])
    return weights / weights.sum()


def _fit_choice(examples: Sequence[Example]) -> Weights:
    """Maximises the chance, by a softmax over each question's candidates, that one of the right ones is chosen."""
    names = list(examples[0].scored.features)
    shape = (len(examples), max(len(one.meets) for one in examples))
    values, exists, meets = np.zeros((*shape, len(names))), np.zeros(shape), np.zeros(shape)
    for at, one in enumerate(examples):
        count = len(one.meets)
        values[at, :count], exists[at, :count], meets[at, :count] = (
            np.array(list(one.scored.features.values())).T,
            1,
            one.meets,
        )
    shares = _evened([one.set for one in examples])

    def loss(weights: np.ndarray) -> float:
        odds = values @ weights
        return shares @ (logsumexp(odds, 1, exists) - logsumexp(odds, 1, meets)) + PENALTY * weights @ weights

    return _rounded(names, minimize(loss, np.zeros(len(names)), method="L-BFGS-B").x)


def _fit_logistic(
    rows: Sequence[dict[str, float]], labels: Sequence[bool], groups: Sequence[object], signed: list[str]
) -> Weights:
    names = [name.removeprefix("-") for name in signed]
    bounds = [(None, None), *((None, 0) if name.startswith("-") else (0, CAPS.get(name)) for name in signed)]
    values, truth, shares = (
        np.array([[1, *(row[name] for name in names)] for row in rows]),
        np.array(labels),
        _evened(groups),
    )

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, penalised = values @ weights, np.append(0, weights[1:]) * PENALTY / 4
        cost = shares @ (np.logaddexp(0, odds) - truth * odds) + penalised @ weights
        return cost, (shares * (expit(odds) - truth)) @ values + 2 * penalised

    return _rounded(
        ["bias", *names], minimize(loss, np.zeros(len(names) + 1), jac=True, method="L-BFGS-B", bounds=bounds).x
    )


def _log_odds(chance: float) -> float:
    return round(float(np.log(chance / (1 - chance))), 2)


def _rounded(names: Sequence[str], weights: np.ndarray) -> Weights:
    return Weights(
        {name: round(weight, 2) for name, weight in zip(names, weights.tolist(), strict=True) if round(weight, 2)}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder in which the stores are kept")
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    everything, models = list(examples_of(arguments.data, arguments.work)), {}
    for judge in ("reranker", "embedder", "keywords"):
        examples = [one for one in everything if one.scored.judge == judge]
        tuning = [one for one in examples if one.labelled.half == "tune"]
        models[judge] = fit(tuning, judge)
        for name in dict.fromkeys(one.set for one in examples if one.labelled.group == "answerable"):
            own = [one for one in examples if one.set == name]
            unseen = figures([one for one in own if one.labelled.half == "report"], models[judge])
            print(json.dumps({"judge": judge, "set": name, "fitted on": "its other half too", **unseen}))
            alone = figures(own, fit([one for one in tuning if one.set != name], judge))
            print(json.dumps({"judge": judge, "set": name, "fitted on": "the other sets", **alone}), flush=True)
    if arguments.write:
        text = json.dumps({judge: model.model_dump() for judge, model in models.items()}, indent=2)
        Path(product.__file__).with_name(product.WEIGHTS_FILE).write_text(text + "\n")


if __name__ == "__main__":
    main()
