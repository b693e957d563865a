"""Chooses what to quote: the likeliest unit, and then others while they still might be the answer."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from rag_runtime.answering.decision.model import Weights
from rag_runtime.answering.evidence.aboutness import lacking
from rag_runtime.answering.evidence.scoring import Scored
from rag_runtime.answering.evidence.units import Unit, unit_of
from rag_runtime.answering.question.mentions import Mention
from rag_runtime.inference.session import Floats
from rag_runtime.retrieval.analysis import terms

ANSWER_CHARACTERS = 750
MOST_QUOTES = 4
ENOUGH = 0.8  # the chance that the answer is among the quotes, at which no more are added
LEAST_CHANCE = 0.08  # of a further quote, as a share of the first one's
LEAST_CHANCE_IF_WEAK = 0.02
SAME_PARAGRAPH = 0.3  # what a quote is worth when another already points to its paragraph or table
SAME_PASSAGE_IF_WEAK = 0.05
# In log odds. Looking up a number or a code is exact, whatever a model makes of the words around it.
IDENTIFIER_WEIGHT = 4.0
# The values in an example are made up, so a statement that is not far behind is the better source for a fact.
STATEMENT_MARGIN = 5.0
SAME_WORDS_WEIGHT = 5.0  # for a piece that has all the words of the one in another version


@dataclass(frozen=True)
class Evidence:
    scored: Scored
    units: list[Unit]  # best first
    lead: int  # the candidate that the first grew from, or the one in another version that led to it
    chance: float  # that the answer is among the likely units, if it is among the candidates
    missing: list[Mention]  # what the question names and the evidence lacks
    conflict: Unit | None  # what another version of the document says instead

    @property
    def is_outdated(self) -> bool:
        """Whether the evidence is only in a version that is not the one in force, or the one asked about."""
        return self.units[0].candidate.document in self.scored.found.preferred


def select(scored: Scored, weights: Weights, room: int = ANSWER_CHARACTERS) -> Evidence:
    """Returns the evidence, in about `room` characters unless its first unit alone is longer."""
    odds = np.asarray(weights.of(scored.features)) + IDENTIFIER_WEIGHT * np.array(scored.is_labelled) / 2
    odds -= IDENTIFIER_WEIGHT * np.array([_lacks_identifier(scored, at) for at in range(len(odds))])
    _put_a_statement_first(scored, odds)
    replaced = _pass_to_preferred_versions(scored, odds)
    chances, lead, scores = np.exp(odds - odds.max()), int(odds.argmax()), scored.features["piece_score"]

    first = [unit_of(scored.candidates[lead], scored.need)]
    units = _with_more(scored, chances, first, room, LEAST_CHANCE, ENOUGH)
    chance = _chance_quoted(scored, chances, units)
    if scored.is_weak and not scored.is_labelled[lead]:
        units = _with_more(scored, chances, first, room, LEAST_CHANCE_IF_WEAK, 1)

    old = unit_of(scored.candidates[replaced[lead]], scored.need) if lead in replaced else None
    judged = max(lead, replaced.get(lead, lead), key=lambda at: scores[at])
    conflict = old if old and old.words not in units[0].words else None
    return Evidence(scored, units, judged, chance, _missing(scored, units), conflict)


def _with_more(
    scored: Scored, chances: Floats, units: list[Unit], room: int, least: float, enough: float
) -> list[Unit]:
    lead, *others = _spread_out(scored, chances)
    # The rows of other parts or invoices are no help with the one that was asked about.
    for at in () if _lacks_identifier(scored, lead) else others:
        if len(units) == MOST_QUOTES + scored.is_weak or _chance_quoted(scored, chances, units) >= enough:
            break
        if chances[at] < least:
            continue
        piece = scored.candidates[at]
        is_about_it = (
            set(scored.lacks[at]) <= set(scored.lacks[lead]) and scored.is_labelled[at] >= scored.is_labelled[lead]
        )
        if is_about_it and piece.document not in scored.found.preferred and not _is_quoted(scored, at, units):
            unit = unit_of(piece, scored.need)
            if _length([*units, unit]) <= room and all(unit.words != other.words for other in units):
                units = [*units, unit]
    return units


def _spread_out(scored: Scored, chances: Floats) -> list[int]:
    """Orders the candidates, with a paragraph's further pieces held back, or a passage's if all are weak."""
    taken: Counter[tuple[int, int]] = Counter()
    worth = {}
    for at in np.argsort(-chances, kind="stable").tolist():
        piece = scored.candidates[at]
        paragraph = (piece.document, piece.entry.start)
        if scored.is_weak:
            paragraph = next(hit[:2] for hit in scored.found.hits if piece.row in hit.rows)
        worth[at] = chances[at] * (SAME_PASSAGE_IF_WEAK if scored.is_weak else SAME_PARAGRAPH) ** taken[paragraph]
        taken[paragraph] += 1
    return sorted(worth, key=lambda at: -worth[at])


def _missing(scored: Scored, units: list[Unit]) -> list[Mention]:
    """Looks in the first unit's document alone, since one's name and another's year do not add up to evidence."""
    number, mentions = units[0].candidate.document, scored.need.mentions
    document = scored.found.ranker.snapshot.documents[number]
    lacks = [
        lacking(mentions, unit.candidate, document, unit.words) for unit in units if unit.candidate.document == number
    ]
    return [one for one in mentions if all(one in lack for lack in lacks)]


def _put_a_statement_first(scored: Scored, odds: Floats) -> None:
    if scored.need.kind in ("number", "date", "name", "list") and scored.candidates[int(odds.argmax())].is_example:
        statements = [
            at
            for at, piece in enumerate(scored.candidates)
            if not piece.is_example and (scored.need.kind == "list" or scored.features["kind_of_answer"][at] > 0)
        ]
        if statements and odds[best := max(statements, key=lambda at: odds[at])] > odds.max() - STATEMENT_MARGIN:
            odds[best] = odds.max() + 0.1


def _pass_to_preferred_versions(scored: Scored, odds: Floats) -> dict[int, int]:
    """Gives the odds of a piece of an outdated version to its counterpart, and returns which piece each replaces."""
    candidates, found, replaced = scored.candidates, scored.found, {}
    own = odds.copy()
    for old in np.argsort(own, kind="stable").tolist():
        row = found.counterparts.get(candidates[old].row)
        new = [
            at
            for at, piece in enumerate(candidates)
            if piece.row == row and set(scored.lacks[at]) <= set(scored.lacks[old])
        ]
        if new:
            held = set(terms(candidates[old].text))
            best = max(
                new,
                key=lambda at: (
                    own[at] + SAME_WORDS_WEIGHT * len(held.intersection(terms(candidates[at].text))) / max(1, len(held))
                ),
            )
            odds[best], odds[old], replaced[best] = max(odds[best], own[old]), -np.inf, old
    return replaced


def _lacks_identifier(scored: Scored, at: int) -> bool:
    return any(one.kind == "identifier" for one in scored.lacks[at])


def _chance_quoted(scored: Scored, chances: Floats, units: list[Unit]) -> float:
    return float(sum(chance for at, chance in enumerate(chances) if _is_quoted(scored, at, units)) / chances.sum())


def _is_quoted(scored: Scored, at: int, units: list[Unit]) -> bool:
    piece = scored.candidates[at]
    spans = (span for unit in units if unit.candidate.document == piece.document for span in unit.spans)
    return any(start <= piece.start and piece.end <= end for start, end in spans)


def _length(units: list[Unit]) -> int:
    return len({(unit.candidate.document, at) for unit in units for span in unit.spans for at in range(*span)})
