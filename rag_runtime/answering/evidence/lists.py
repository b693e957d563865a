"""Finds the list that an entry belongs to, the sentence that leads into it, and the parts of one item."""

from itertools import takewhile

from rag_runtime.answering.evidence.outline import ITEMS, Entry, announces, whole_sentences
from rag_runtime.retrieval.analysis import terms
from rag_runtime.sentences import Span

LONGEST_PLAIN_LEAD_IN = 150


def list_around(entries: list[Entry], at: int) -> range | None:
    """Returns the entries of the list that this one is an item of, or is part of an item of."""

    def belongs(number: int) -> bool:
        entry = entries[number]
        if entry.kind in ITEMS or (entry.kind == "paragraph" and entry.indent > 1):
            return True
        # Code under an item, or a remark between two steps, does not end the list.
        around = [entries[other].kind if 0 <= other < len(entries) else None for other in (number - 1, number + 1)]
        return (entry.kind == "code" and around[0] in ITEMS) or (entry.kind == "paragraph" and around == ["step"] * 2)

    if not belongs(at):
        return None
    before = takewhile(belongs, range(at, -1, -1))
    first = min((number for number in before if entries[number].kind in ITEMS), default=None)
    return None if first is None else range(first, max(takewhile(belongs, range(at, len(entries)))) + 1)


def lead_in(text: str, entries: list[Entry], at: int, *, or_any: bool = False) -> list[Span]:
    """Returns the sentence that announces the entry or, with `or_any`, any short one that stands just above it."""
    above = entries[at - 1] if at else None
    if above is None or above.kind not in ("paragraph", "clause", *ITEMS):
        return []
    span = whole_sentences(text, above)[-1]
    sentence = text[slice(*span)]
    is_about_it = announces(sentence) or above.kind == "clause" or explains(text, span, entries[at])
    return [span] if is_about_it or (or_any and len(sentence) <= LONGEST_PLAIN_LEAD_IN) else []


def explains(text: str, sentence: Span, entry: Entry) -> bool:
    """Returns whether the entry is code that has a word of the sentence, and so is likely to be its example."""
    code = text[entry.start : min(entry.end, entry.start + 2000)]
    return entry.kind == "code" and not set(terms(text[slice(*sentence)])).isdisjoint(terms(code))


def terms_above(entries: list[Entry], at: int) -> list[Entry]:
    """Returns the terms that the entry defines, such as the names of an option."""
    return list(takewhile(lambda entry: entry.kind == "term", reversed(entries[:at])))[::-1]


def item_at(entries: list[Entry], items: range, at: int) -> tuple[list[Span], Span]:
    """Returns what the item that holds the entry stands under, and the item with what stands under it."""
    first = max(number for number in items if number <= at and entries[number].kind in ITEMS)
    item, defined = entries[first], terms_above(entries, first)
    parents = [
        entry[:2] for entry in entries[items.start : first] if entry.kind in ITEMS and entry.indent < item.indent
    ]
    under = takewhile(lambda one: one.kind not in ITEMS or one.indent > item.indent, entries[first + 1 : items.stop])
    above = [(defined[0].start, defined[-1].end)] if defined else parents[-1:]
    return above, (item.start, max([item.end, *(entry.end for entry in under)]))
