"""The kind of answer that an English question wants, and whether a text has one to give."""

import re
from typing import Literal

from rag_runtime.english.lexicon import FUNCTION_WORDS, MONTHS

Kind = Literal["steps", "number", "date", "name", "reason", "list", "yes_no", "definition", "other"]

_KINDS: dict[Kind, str] = {
    "steps": r"\bhow (do|can|should|would|shall) (i|we|you|one)\b|\bhow to\b|\b(steps|procedure|instructions)\b"
    r"|\bwhat (do|should|must) (i|we) do\b",
    "number": r"\bhow (many|much|long|old|big|large|far|high|tall|often|fast|thick|wide|deep|heavy|loud|noisy|hot)\b"
    r"|\bwhat (percent(age)?|proportion|share|size|amount|age|level)\b"
    r"|\bwhat('?s| is| was| are| were)\b.*\b(price|cost|rate|limit|size|amount|number|total|maximum|minimum|default)\b",
    "date": r"^\W*(\w+ )?when\b|\b(what|which) (year|date|day|month|time|century|decade)\b",
    "name": r"^\W*(\w+ )?(who|whom|whose|where)\b",
    "reason": r"\bwhy\b|\bwhat (caused|drove)\b",
    "definition": r"^\W*(what|who)('?s| is| are| was) (an? )?(?!the )[\w\"'-]+( [\w\"'-]+){0,3}\W*$|^\W*define\b"
    r"|\bwhat (does|do) .*\b(mean|stand for|denote)\b",
    "list": r"^\W*(list|name)\b|^\W*(what|which) (are|were)\b|^\W*(what|which) (?!is|was|does|has)(\w+ )?\w+s\b",
    "yes_no": r"^\W*(is|are|was|were|do|does|did|can|could|may|must|should|has|have|will)\b(?! you\b)",
}
_SIGNS: dict[Kind, re.Pattern[str]] = {
    "number": re.compile(
        r"(?<![\w.])(?!(?:1[5-9]|20)\d\d\b)\d|\b(?i:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
        r"|\w+teen|twenty|thirty|forty|fifty|half|twice|hundred|thousand|million|daily|weekly|monthly|\w+erly|yearly)\b"
    ),
    "date": re.compile(rf"\b\d{{3,4}}s?\b|\b(?:{'|'.join(MONTHS)}|century|ago|[A-Z]\w+day)\b|\d:\d\d|\d ?[ap]\.?m\b"),
    "name": re.compile(r"(?<=[\w,|] )[A-Z][a-z]+"),
    "reason": re.compile(r"\b(?i:because|since|due to|so that|in order to|reasons?|caused?|result|driven)\b"),
    "list": re.compile(r",[^,]{1,60},? (?:and|or) |:\s*\S|:$|\b(?:such as|including|namely) |^\W?(?:[-*•]|\d+[.)]) "),
}
_LENGTH = r"[kcm]?m|\w*met(?:re|er)s?|miles?|f(?:ee|oo)?t|inch(?:es)?|yards?"
_TIME = r"m?s|(?:milli)?sec(?:ond)?s?|min(?:ute)?s?|h(?:ou)?rs?|(?:day|week|month|year|decade)s?|centur\w+"
# For each way of asking for a measure, the units and words in which one is given.
_MEASURES = {
    r"how heavy|weighs?": r"[km]?g|\w*grams?|ton(?:ne)?s?|lbs?|pounds?|ounces?|oz|weigh\w*|mass",
    r"how (?:tall|thick|wide|deep)": rf"{_LENGTH}|height|width|depth|thickness|stor(?:ey|ie)s|px|pixels|layers",
    r"how long": rf"{_LENGTH}|{_TIME}|length|duration|until|characters|words|pages|bytes|forever|indefinitely",
    r"how old": r"years?|months?|aged?|born|old|since|(?:1\d|20)\d\d",
    r"how (?:loud|noisy)": r"dba?|decibels?|noise|loud\w*",
    r"how hot": r"degrees?|°[cf]?|temperature|celsius|fahrenheit",
}
_WORDS = r"((?:[\w-]+ ){0,2}?[\w-]+)"
_THEN = r"(?= (?:of|for|at|on|in|from|to|is|are|was|were|do|does|did|has|have|had|can|will|would|should|\w+ed)\b|\W*$)"
_ASKED_FOR = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"\b(?:what|which|who)(?:'?s| is| was| are| were) (?:the [\w -]+'s|the|our|my|their|[\w -]+'s)"
        rf" {_WORDS}{_THEN}",
        rf"\b(?:what|which|how many) (?:(?:kinds?|types?|sorts?) of )?{_WORDS}{_THEN}",
        r"^\W*who (\w+(?:s|ed))\b",
    )
]
# They ask for whatever is there, so evidence need not repeat them.
_EMPTY_NOUNS = frozenset(
    """amount balance date day definition figure level meaning month name number percent percentage point points
    purpose reason result sum term thing time times total value way word year years""".split()  # noqa: SIM905
)


def kind_wanted(question: str) -> Kind:
    return next((kind for kind, form in _KINDS.items() if re.search(form, question, re.IGNORECASE)), "other")


def offers(kind: Kind, text: str, question: str) -> int:
    """Returns 1 if the text holds something new of that kind, -1 if it does not, and 0 if that cannot be told."""
    if kind == "definition":
        words = [word for word in re.findall(r"\w+", question) if word.lower() not in FUNCTION_WORDS] or ["?"]
        term = rf"\b{re.escape(words[-1].removesuffix('s'))}\w*"
        stated = rf"{term}\W*(?:\([^)]*\)\W*)?(?:is|are|was|means?|refers?|denotes?|stands)\b"
        stated += rf"|{term} ?[:–—(]|\b(?:called|known as|define)\b.{{0,40}}{term}"
        return 1 if re.search(stated, text, re.IGNORECASE) else 0
    if kind not in _SIGNS:
        return 0
    asked = set(re.findall(r"\w+", question.casefold()))
    found = (re.match(r"\w*", text[sign.start() :]) for sign in _SIGNS[kind].finditer(text))
    return 1 if any(word and word[0].casefold() not in asked for word in found) else -1


def lacks_measure(question: str, text: str) -> bool:
    """Returns whether the question asks for a weight, a length or the like, and the text has no unit of one."""
    wanted = (units for form, units in _MEASURES.items() if re.search(rf"\b(?:{form})\b", question, re.IGNORECASE))
    return any(not re.search(rf"(?<![a-z'’])(?:{units})(?![a-z])", text, re.IGNORECASE) for units in wanted)


def asked_for(question: str) -> str:
    """Returns the word for what is wanted: "breed" of "What breed are the sheep?". Many questions have none."""
    for form in _ASKED_FOR:
        if (found := form.search(question.replace("’", "'"))) and not FUNCTION_WORDS.intersection(
            found[1].lower().split()
        ):
            word = found[1].split()[-1]
            return "" if word.lower() in _EMPTY_NOUNS else word
    return ""
