"""Splits a comparison, or two questions in one, into a question for each side."""

import re
from itertools import combinations, pairwise
from typing import NamedTuple

from rag_runtime.answering.question.mentions import Mention, mentions_in
from rag_runtime.answering.question.wording import focus, subject_terms
from rag_runtime.retrieval.analysis import ENGLISH

MOST_SIDES = 4
LONGEST_SPLIT = 400  # characters of a question
_JOINT = re.compile(
    r"(?:['’]s)?(?:,|,? (?:and|or|vs\.?|versus|compared? (?:to|with)|against))(?: in| at| for| the)? ", re.IGNORECASE
)
_THAN = re.compile(r" (?:than|compared? (?:to|with))(?: in| at| for| the| that of)? $", re.IGNORECASE)
_PHRASES = [
    re.compile(form, re.IGNORECASE)
    for form in (
        r"\bdiff(?:erences?)? between (?P<one>.+?) and (?P<other>.+)",
        r"^\W*(?:please |can you )?compare (?P<one>.+?) (?:with|to|and|against|vs\.?) (?P<other>.+)",
        r"\bhow (?:does|do|did) (?P<one>.+?) (?:compare (?:with|to)|differ from) (?P<other>.+)",
        r"\bhow (?:do|did) (?P<one>.+?) and (?P<other>.+?) (?:compare|differ)\b",
        r"\b(?:which|who) is (?:more \w+|\w+er)\W+(?P<one>.+?) or (?P<other>.+)",
        r"^(?P<one>.+?) (?:vs\.?|versus) (?P<other>.+)",
    )
]
_SECOND_QUESTION = re.compile(r"(?:,? and|\?) +(?=(?:who|what|when|where|which|how)\b)", re.IGNORECASE)
_LEANS_ON_THE_FIRST = re.compile(
    r"\b(it|its|they|them|their|he|she|his|her|this|that|these|those|there)\b", re.IGNORECASE
)


class Side(NamedTuple):
    subject: str  # the words that set it apart
    question: str


def sides_of(question: str) -> list[Side]:
    """Returns a question for each side, or none if the question has only one."""
    question = focus(question)
    if len(question) > LONGEST_SPLIT:
        return []
    sides = _named_sides(question) or _phrased_sides(question) or _joined_questions(question)
    return sides if len({side.subject.casefold() for side in sides}) > 1 else []


def _named_sides(question: str) -> list[Side]:
    group: list[Mention] = []
    mentions = [one._replace(start=one.start - 3, end=one.end - 3) for one in mentions_in(f"of {question}")]
    for one, other in pairwise(mentions):
        if one.kind == other.kind and _JOINT.fullmatch(question, one.end, other.start):
            group = [*(group or [one]), other]
        elif group and question[group[-2].end : group[-1].start] != ", ":
            break
        else:
            group = []
    if group and len(group) <= MOST_SIDES and question[group[-2].end : group[-1].start] != ", ":
        before, after = question[: group[0].start], question[group[-1].end :]
        before = re.sub(r"\bbetween $", "in " if group[0].kind == "year" else "", before)
        return [Side(one.text, before + one.text + after) for one in group]
    for one, other in reversed(list(combinations(mentions, 2))):  # "Does A employ more people than B?"
        than = _THAN.search(question, one.end, other.start)
        if than and one.kind == other.kind:
            rest = question[one.end : than.start()] + re.sub(r"^['’]s\b", "", question[other.end :])
            return [Side(side.text, question[: one.start] + side.text + rest) for side in (one, other)]
    return []


def _phrased_sides(question: str) -> list[Side]:
    found = next(filter(None, (form.search(question.rstrip("?. ")) for form in _PHRASES)), None)
    if not found or not all(subject_terms(side, ENGLISH) for side in found.groups()):
        return []
    one, other = found["one"], found["other"]
    # In "hotel and meal limits", the last words belong to both sides.
    shared = (
        other.split()[1:]
        if len(subject_terms(one, ENGLISH)) == 1 and not other.lower().startswith(("the ", "a ", "an "))
        else []
    )
    return [Side(one, " ".join([one, *shared])), Side(other, other)]


def _joined_questions(question: str) -> list[Side]:
    parts = _SECOND_QUESTION.split(question)
    stand_alone = all(len(subject_terms(part, ENGLISH)) > 1 for part in parts)
    if not stand_alone or len(parts) > MOST_SIDES or any(map(_LEANS_ON_THE_FIRST.search, parts[1:])):
        return []
    return [Side(part.rstrip("?"), f"{part.rstrip('?')}?") for part in parts]
