"""Finds the documents' words for those that a question misspells, or types without their accents."""

import re
from itertools import groupby
from string import ascii_lowercase

from rag_runtime.english.lexicon import FUNCTION_WORDS, is_ordinary, is_proper
from rag_runtime.retrieval.analysis import ENGLISH, stems, terms, unaccented
from rag_runtime.retrieval.rewriting.rewrite import Rewrite
from rag_runtime.retrieval.vocabulary import Vocabulary

# Short words are too often one letter from another word. These are lengths of the word as it was typed.
SHORTEST_SLIP = 3
SHORTEST_WITH_A_LETTER_MISSING = 5
SHORTEST_WITH_A_WRONG_LETTER = 6
LONGEST_WORD = 24
LONGEST_ENDING = 2
MOST_CORRECTIONS = 8
# Not a part of an identifier, a path or code, where every letter is meant.
_WORD = re.compile(r"(?<![\w`/\\@.])[^\W\d_]{3,}(?![\w`/\\@(]|[.-]\d|\.\w|['’]t)")
_CAMEL_CASE = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def check_spelling(question: str, vocabulary: Vocabulary) -> Rewrite:
    """Corrects only words that are neither in the documents nor in the dictionary."""
    corrections: dict[str, str] = {}
    accented: list[str] = []
    tried = 0
    for word in dict.fromkeys(_WORD.findall(question)):
        if not unaccented(word).isascii() or word.lower() in FUNCTION_WORDS:
            continue
        own = terms(word, *vocabulary.languages)
        others = [term for term in vocabulary.accented(word) if term not in own]
        if any(map(vocabulary.share, own)) or tried == MOST_CORRECTIONS:
            accented += others
            continue
        tried += 1
        meant = _with_accents(word, others[0]) if others else _meant(word, vocabulary)
        if meant and not any(map(vocabulary.has, own)):
            corrections[word] = meant[0].upper() + meant[1:] if word[0].isupper() else meant
        accented += others[word in corrections :]
    return Rewrite(_WORD.sub(lambda found: corrections.get(found[0], found[0]), question), corrections, (*accented,))


def is_slip(typed: str, meant: str) -> bool:
    """Returns whether the two differ only by accents, doubled letters or order, so that the typo is beyond doubt."""
    plain = unaccented(typed).lower()
    return unaccented(meant).lower() in {plain, *_slips(plain)}


def _with_accents(word: str, stem: str) -> str:
    return stem + unaccented(word).lower()[len(unaccented(stem)) :]


def _meant(word: str, vocabulary: Vocabulary) -> str | None:
    def share(candidate: str) -> float:
        return max(vocabulary.share(stems([candidate], language)[0]) for language in vocabulary.languages or (ENGLISH,))

    typed = word.lower()
    if not typed.isascii() and share(plain := unaccented(typed)):
        return plain
    # "mTLS" may be found by its "TLS".
    parts = [part for part in _CAMEL_CASE.findall(word) if len(part) > 2]
    if not word[1:].islower() and not word.isupper() and parts and all(share(part.lower()) for part in parts):
        return " ".join(parts)
    # The dictionary is English, so in other languages an unknown word is likelier to be a word than a typo.
    is_english = ENGLISH in vocabulary.languages and typed.isascii()
    if not word[1:].islower() or len(word) > LONGEST_WORD or is_ordinary(word) or is_proper(word):
        return None
    slips = _slips(typed)
    # "Sharding" is made from a word, and is no typo of "sharing". "Simuling" has a known stem, and is no word.
    edits = _edits(typed) if is_english and not is_ordinary(stems([typed], ENGLISH)[0]) else set()
    edits = {one for one in edits if is_ordinary(one) or len(one) - len(stems([one], ENGLISH)[0]) <= LONGEST_ENDING}
    known = {one: weight for one in slips | edits if (weight := share(one))}
    if is_english:
        known = {one: 0 for one in slips if one in FUNCTION_WORDS or (len(one) > 4 and is_ordinary(one))} | known
    return max(
        sorted(known),
        key=lambda one: (one in slips, is_ordinary(one) or is_proper(one), known[one], -len(one)),
        default=None,
    )


def _slips(word: str) -> set[str]:
    """Returns the word with two neighbouring letters swapped, or with a letter doubled or no longer doubled."""
    swapped = {word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(len(word) - 1)}
    if len(word) < SHORTEST_WITH_A_LETTER_MISSING:
        return {one for one in swapped if len(word) > SHORTEST_SLIP or one in FUNCTION_WORDS}
    runs = ["".join(run) for _, run in groupby(word)]
    changed = ([*runs[:at], run[1:] or 2 * run, *runs[at + 1 :]] for at, run in enumerate(runs))
    return swapped | set(map("".join, changed))


def _edits(word: str) -> set[str]:
    """Returns the word with one letter added, removed or replaced. People seldom get the first one wrong."""
    cuts = [(word[:at], word[at:]) for at in range(1, len(word) + 1)]
    edits: set[str] = set()
    if len(word) >= SHORTEST_WITH_A_LETTER_MISSING:
        edits |= {head + letter + tail for head, tail in cuts for letter in ascii_lowercase}
    if len(word) >= SHORTEST_WITH_A_WRONG_LETTER:
        edits |= {head + letter + tail[1:] for head, tail in cuts for letter in ("", *ascii_lowercase)}
    return edits
