"""Turns a follow-up into a question that stands alone. Rewriting it by an LLM would cost a call, and need one."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rag_runtime.answering.markers import MARKER
from rag_runtime.answering.question.mentions import Mention, mentions_in
from rag_runtime.answering.question.wording import subject_terms
from rag_runtime.english.lexicon import FUNCTION_WORDS
from rag_runtime.errors import RagError
from rag_runtime.retrieval.analysis import ENGLISH, terms
from rag_runtime.retrieval.rewriting.framing import unframed
from rag_runtime.retrieval.search import LONGEST_QUESTION

Turn = tuple[str, str]  # a question, and the text of its answer
# Gives the position, among some phrases, of the one that means the same kind of thing as another, if any does.
Closest = Callable[[str, Sequence[str]], int | None]

TURNS_KEPT = 6
LONGEST_TURN = 2000
LONGEST_FRAGMENT = 7  # words
MOST_WORDS_CARRIED = 12
_FRAGMENT = re.compile(
    r"\W*(?:(?:ok|okay|thanks|so|and|but)\W+)*(?:(?:what|how) about|same for|and|now|i meant?|(?=(?:in|for|at) ))"
    r"\s*\b(?P<words>[^?!]+?)(?: instead| then| too)?[\s?.!]*",
    re.IGNORECASE,
)
_IS_A_CLAUSE = re.compile(
    r"\b(who|what|when|where|which|why|how|is|are|was|were|do|does|did|can|it|they)\b", re.IGNORECASE
)
_REFERS_BACK = re.compile(
    r"^\W*(and|but|also|what about|how about|what else)\b"
    r"|\b(it|its|they|them|their|he|him|his|she|her|this|these|those|the same|that one|instead)\b"
    r"|\b(that|there|then)\W*$",
    re.IGNORECASE,
)
_AGGREGATE = re.compile(r"\b(?:the )?(?:total|sum|average|mean|highest|lowest|maximum|minimum)\b", re.IGNORECASE)
_A_PERSON = re.compile(r"\b(he|him|his|she|her)\b", re.IGNORECASE)
_ASKS_FOR_MORE = re.compile(r"\b(more|elaborate|details?|go on|continue|same|instead)\b", re.IGNORECASE)
_PREPOSITION = re.compile(
    r"(?:in|for|at|on|with|without|from|to|during|after|before|if|by|under|over)\b", re.IGNORECASE
)


class FollowUp(NamedTuple):
    question: str  # with what it takes from the earlier turns
    own_words: str  # what this turn added
    is_fragment: bool  # it cannot be a question of its own
    refers_back: bool = True  # by a pronoun or the like


def recent_turns(history: Sequence[Turn] | None) -> list[Turn]:
    """Returns the last turns without their markers, which point at passages that this turn does not have."""
    turns = list(history or ())[-TURNS_KEPT:]
    if not all(isinstance(turn, tuple | list) and [type(part) for part in turn] == [str, str] for turn in turns):
        raise RagError("`history` must be a list of (question, answer text) pairs, oldest first.")
    return [(_text(question), _text(MARKER.sub("", answer))) for question, answer in turns]


def follow_up(question: str, turns: Sequence[Turn], closest: Closest) -> FollowUp:
    """Returns the question as it reads if it follows up on the turns, of which there must be one."""
    own = _ASKS_FOR_MORE.sub(" ", question)
    *before, (earlier, answer) = turns
    earlier = unframed(earlier)
    has_a_subject = subject_terms(_ASKS_FOR_MORE.sub(" ", earlier), ENGLISH)
    if before and (_REFERS_BACK.search(earlier) or _fragment(earlier) or not has_a_subject):
        earlier = follow_up(earlier, before, closest).question
    if fragment := _fragment(question):
        if (other := _AGGREGATE.fullmatch(fragment)) and _AGGREGATE.search(earlier):  # "and the average?"
            return FollowUp(_AGGREGATE.sub(other[0], earlier, count=1), "", True)
        return FollowUp(_with_fragment(earlier, fragment, closest)[-LONGEST_QUESTION:], fragment, True)
    if not subject_terms(own, ENGLISH):
        return FollowUp(f"{earlier} {question}"[-LONGEST_QUESTION:], "", True)
    kinds = {mention.kind for mention in mentions_in(question)}
    for mention in reversed([one for one in mentions_in(earlier) if one.kind in kinds]):
        earlier = earlier[: mention.start] + earlier[mention.end :]
    people = [one.text for one in mentions_in(f"{earlier} {answer}") if one.kind == "name" and " " in one.text]
    carried = people[:1] if _A_PERSON.search(question) else []
    carried = carried or [word for word in re.findall(r"\w[\w.-]*\w|\w", earlier) if word.lower() not in FUNCTION_WORDS]
    return FollowUp(
        f"{question} (on {' '.join(carried[-MOST_WORDS_CARRIED:])})"[-LONGEST_QUESTION:],
        own,
        False,
        bool(_REFERS_BACK.search(question)),
    )


def shares_a_subject(question: str, turns: Sequence[Turn]) -> bool:
    """Returns whether the question has a term of its subject in common with the last turn."""
    return bool(turns) and not set(subject_terms(question, ENGLISH)).isdisjoint(terms(" ".join(turns[-1])))


def _text(part: str) -> str:
    return part[:LONGEST_TURN].encode(errors="replace").decode()


def _fragment(question: str) -> str:
    """Returns "Brixmart" of "and Brixmart?", or "" if the question is more than a phrase."""
    found = _FRAGMENT.fullmatch(question) if len(question.split()) <= LONGEST_FRAGMENT + 4 else None
    words = found["words"] if found else ""
    if not found and (named := mentions_in(f"of {question}")) and named[0].text == question.strip("?!. "):
        return named[0].text if named[0].kind != "name" else ""
    return "" if len(words.split()) > LONGEST_FRAGMENT or _IS_A_CLAUSE.search(words) else words


def _with_fragment(earlier: str, fragment: str, closest: Closest) -> str:
    """Puts each name, year or identifier in place of the earlier one of its kind, and other words by their like."""
    rest, places = fragment, mentions_in(earlier)
    replacements: dict[Mention, str] = {}
    for new in mentions_in(f"of {fragment}"):
        olds = [old for old in places if old.kind == new.kind and old not in replacements]
        if olds:
            old = olds[(closest(new.text, [one.text for one in olds]) or 0) if len(olds) > 1 else 0]
            replacements[old] = new.text
            rest = re.sub(rf"\w*{re.escape(new.text)}(?:['’]s)?", " ", rest, count=1)
    for old in sorted(replacements, key=lambda one: -one.start):
        earlier = earlier[: old.start] + replacements[old] + earlier[old.end :]
    if not subject_terms(rest, ENGLISH):
        return earlier
    rest = " ".join(rest.split())
    spans = _phrases(earlier, [(one.start, one.end) for one in mentions_in(earlier)])
    bare = re.sub(rf"^(?:{_PREPOSITION.pattern} ?)?(?:(?:the|a|an) )?", "", rest, flags=re.IGNORECASE)
    if preposition := _PREPOSITION.match(rest):  # "in winter" can only take the place of another "in …"
        spans = [
            span for span in spans if re.search(rf"\b{preposition[0]} (the |an? )?$", earlier[: span[0]], re.IGNORECASE)
        ]
    at = closest(bare, [earlier[start:end] for start, end in spans]) if spans else None
    if at is None:
        return f"{earlier.rstrip('?. ')} {rest}?"
    return earlier[: spans[at][0]] + bare + earlier[spans[at][1] :]


def _phrases(question: str, named: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Returns the spans of up to three neighbouring words of the subject. A name stands only for itself."""
    words = [
        word.span()
        for word in re.finditer(r"\w[\w-]*", question[:LONGEST_TURN])
        if word[0].lower() not in FUNCTION_WORDS and not any(start <= word.start() < end for start, end in named)
    ][:MOST_WORDS_CARRIED]
    return named[:MOST_WORDS_CARRIED] + [
        (first[0], last[1])
        for at, first in enumerate(words)
        for count, last in enumerate(words[at : at + 3], 1)
        if len(question[first[0] : last[1]].split()) == count
    ]
