"""Answers "Which documents mention X?" from every document, where a search would give only the best few."""

import re
from string import ascii_lowercase

import numpy as np
from numpy.typing import NDArray

from rag_runtime.answering.citing import Place, Sources
from rag_runtime.answering.markers import disarmed
from rag_runtime.file_names import printable
from rag_runtime.results import Answer
from rag_runtime.retrieval.analysis import terms, unaccented
from rag_runtime.retrieval.search import Found, Query, chunker_for
from rag_runtime.retrieval.snapshot import Snapshot
from rag_runtime.retrieval.vocabulary import Vocabulary
from rag_runtime.sentences import Span, sentences

DOCUMENTS_CITED = 100
READ_AT_ONCE = 500
AROUND = 400
LONGEST_SUBJECT = 8  # words
_ACCENTED = "À-ÖØ-öø-ɏḀ-ỿ"
_LETTER = rf"[a-z\d{_ACCENTED}\u0300-\u0dff]"  # of the scripts that put spaces between words
_DOCUMENTS = r"(?:documents?|docs?|files?|notes|reports|pdfs|contracts|policies|papers|pages)"
_REQUEST = re.compile(
    rf"\W*(?:(?:(?:in )?which|what|how many|list|show(?: me)?|find)(?: all| every)?(?: of)?(?: the| my| our)?"
    rf" {_DOCUMENTS}(?: that| which)? "
    r"(?:(?:mention|contain|name|reference)(?:s|ing)?|refers? to|talks? about|discuss(?:es)?"
    r"|(?:is|are|does|do)(?= .+ (?:mentioned|appear|named)))|where (?:is|are)(?= .+ mentioned))"
    r" (?:the (?:word|term|name|phrase) |the )?(?P<subject>.+?)(?: (?:mentioned|appear|named)(?: in)?)?[\s?.!]*",
    re.IGNORECASE,
)


def documents_mentioning(found: Found, query: Query, relevance: float) -> Answer | None:
    """Returns None for any other question, and if no document has those words in that order."""
    ranker, snapshot = found.ranker, found.ranker.snapshot
    request = _REQUEST.fullmatch(" ".join(ranker.rewrite.question.split()))
    subject = request["subject"].strip("\"'“”‘’") if request else ""
    if not subject or len(subject.split()) > LONGEST_SUBJECT:
        return None
    chosen, vocabulary = (
        snapshot.chosen(query.where),
        snapshot.vocabulary(chunker_for(snapshot, ranker.settings, query)),
    )

    def holders(phrases: list[str]) -> list[dict[int, Span]]:
        return [_mentions(snapshot, vocabulary, chosen, phrase) for phrase in phrases]

    (spans,) = holders([subject])
    if not spans and " or " in subject:
        spans = {
            number: span for own in reversed(holders(re.split(r",? or |, ", subject))) for number, span in own.items()
        }
    elif not spans and " and " in subject:
        first, *others = holders(re.split(r",? and |, ", subject))
        spans = {number: span for number, span in first.items() if all(number in own for own in others)}
    places = [Place(number, *span) for number, span in sorted(spans.items())]
    if not places:
        return None
    cited = places[:DOCUMENTS_CITED]
    passages, citations = Sources(snapshot, cited).citations(cited)
    names = [f"- {disarmed(printable(snapshot.documents[place.document].document))}" for place in places]
    listing = [name + f" [{number}]" * (number <= len(cited)) for number, name in enumerate(names, 1)]
    lead = disarmed(f'{len(places):,} of the {chosen.sum():,} documents mention{"s" * (len(places) == 1)} "{subject}":')
    return Answer("\n".join([lead, *listing]), False, "computed", snapshot.release.id, passages, relevance, citations)


def _mentions(snapshot: Snapshot, vocabulary: Vocabulary, chosen: NDArray[np.bool_], phrase: str) -> dict[int, Span]:
    """Returns, for each chosen document that has the phrase, the first sentence with it."""
    words = re.findall(r"[^\W_]+(?:[.,]\d+)*[+#]*", phrase)
    telling = list(filter(terms, words))
    possible = set(chosen.nonzero()[0].tolist() if telling else ())
    for word in telling:
        forms = {*(terms(word, language)[0] for language in vocabulary.languages), *vocabulary.accented(word)}
        possible &= {number for form in forms for number in vocabulary.documents_with(form).tolist()}
    numbers, spans = sorted(possible), {}
    for at, number in enumerate(numbers):
        if at % READ_AT_ONCE == 0:
            snapshot.prefetch(numbers[at : at + READ_AT_ONCE])
        if span := _first_mention(snapshot.parsed(number).text, words, snapshot.languages[number]):
            spans[number] = span
    return spans


def _first_mention(text: str, words: list[str], language: str) -> Span | None:
    """Returns the first sentence with the words in order, in any inflection and with or without their accents."""

    def stems(part: str) -> list[str]:
        return terms(unaccented(part).lower(), language)

    def pattern(word: str) -> str:
        root, stem = unaccented(word).lower(), [*stems(word), word][0]
        if word.isalpha() and re.match(_LETTER, root):  # a stem may end otherwise than its word, as "polici" does
            root = next(root[:end] for end in range(len(root), -1, -1) if stem.lower().startswith(root[:end]))
        letters = (f"[{letter}{_ACCENTED}]" if letter in ascii_lowercase else re.escape(letter) for letter in root)
        return "".join(letters) + f"{_LETTER}*"

    wanted, is_spaced = stems(" ".join(words)), bool(re.match(_LETTER, words[0], re.IGNORECASE))
    phrase = f"(?<!{_LETTER})" * is_spaced + r"[\W_]{1,4}".join(map(pattern, words))
    for found in re.finditer(phrase, text, re.IGNORECASE):
        is_same_case = all(word in found[0] for word in words if word.isupper() and not stems(word))
        if is_same_case and (stems(found[0]) == wanted or not is_spaced):
            spans = sentences(text, max(0, found.start() - AROUND), found.end() + AROUND)
            own = [span for span in spans if span[0] < found.end() and found.start() < span[1]]
            return own[0][0], own[-1][1]
    return None
