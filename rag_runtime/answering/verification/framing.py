"""Tells what a sentence asserts from the words with which an assistant frames it."""

import re

from rag_runtime.results import REFUSAL

_SOURCE = r"(?:passages?|documents?|context|sources?|texts?)"
_GIVEN = r"(?:(?:given|provided|above|available) )?"
_SOURCES = rf"(?:(?:the|these|those) )?{_GIVEN}{_SOURCE}\b(?: \d+(?:(?:,| and) \d+)*)?(?: (?:provided|given|above))?"
_INFORMATION = rf"(?:the )?{_GIVEN}(?:information|details)(?: (?:provided|given))?(?: (?:in|from))?"
_ATTRIBUTION = re.compile(
    rf",? ?\b(?:based on|according to|as (?:\w+ed|shown|per)(?: in| by)?) (?:{_INFORMATION} ?)?(?:{_SOURCES})? ?"
    rf"(?:,|(?=[.:)])|$)|^{_SOURCES} (?:also )?(?:states?|says?|mentions?|notes?|explains?|indicates?) that ",
    re.IGNORECASE,
)
_OPENING = re.compile(
    r"^(?:(?:sure|certainly|of course|okay|unfortunately|however|therefore|note|(?:please )?note that)[,:!]? "
    r"|I(?:['’]m| am) (?:sorry|afraid),? (?:but )?|I apologi[sz]e,? (?:but )?"
    r"|I(?:['’]m| am) (?:happy|glad) to \w+ that )+",
    re.IGNORECASE,
)
_COURTESY = re.compile(
    r"\W*(?:(?:yes|no|sure|certainly|of course|okay|thanks?(?: you)?|good luck|(?:great|good) question)\W*$"
    r"|(?:I )?hope (?:this|that) (?:\w+ )?helps|(?:please )?(?:let me know|feel free to (?:ask|let me|reach out))"
    r"|I(?: can|['’]d be (?:happy|glad) to| would be (?:happy|glad) to) (?:help|assist))",
    re.IGNORECASE,
)
_TELLING = r"(?:contain|mention|say|provid|includ|answer|specif|stat|give|offer|address|explain|discuss)"
_ABOUT_THE_SOURCES = re.compile(
    rf"(?:^|, |\b(?:as|since|because|but|that) ){_SOURCES} (?:do(?:es)?(?: not|n['’]t)|did not) (?:\w+ly )?{_TELLING}"
    rf"|^(?:none|neither) of {_SOURCES} "
    rf"|\b(?:no|not enough|insufficient) (?:\w+ )?(?:information|mention)\b.*\b{_SOURCE}\b"
    rf"|\b(?:is|are) not (?:\w+ly )?(?:mentioned|specified|stated|provided|given) in {_SOURCES}"
    r"|(?:^\W*|\b(?:I|we)(?: am| are|['’]m)? )(?:unable to|cannot|can['’]t) (?:answer|determine|provide|find)\b"
    r"|\bI (?:do not|don['’]t) know\b",
    re.IGNORECASE,
)
_ANNOUNCES = re.compile(
    r"\b(?:here(?:['’]s| is| are)|steps?|follow(?:s|ing)?|answer|includ(?:e|es|ing)|are|is)\b", re.I
)
_SAYS_WHAT_ITEMS_ARE = re.compile(r"(.*\b(?:may|can|cannot|must|should|not|allowed|prohibited|banned)\b.*):", re.I)
LONGEST_LABEL = 4  # words


def asserted_part(sentence: str) -> str:
    """Returns the sentence without a polite opening, and without words that only say where it comes from."""
    plain = _OPENING.sub("", " ".join(sentence.split()))
    return _OPENING.sub("", _ATTRIBUTION.sub(" ", plain).strip()).replace(" .", ".")


def is_framing(asserted: str, *, is_heading: bool, is_cited: bool) -> bool:
    """Returns whether nothing is left to check. A bare yes or no cannot be checked without its question."""
    if not any(map(str.isalnum, asserted)) or asserted == REFUSAL or _COURTESY.match(asserted):
        return True
    if is_cited or any(map(str.isdigit, asserted)):
        return False
    is_label = len(asserted.split()) <= LONGEST_LABEL or _ANNOUNCES.search(asserted)
    if is_heading or asserted.endswith(("?", "？")) or (asserted.endswith((":", "：")) and is_label):
        return True
    return bool(_ABOUT_THE_SOURCES.search(asserted))


def opens_a_list(asserted: str) -> str:
    """Returns the words of a lead-in that permits, demands or denies its items, to put before each. Else ""."""
    found = _SAYS_WHAT_ITEMS_ARE.fullmatch(asserted)
    return re.sub(r"(?i) (?:the following|these)(?: \w+)?$", "", found[1]) if found else ""
