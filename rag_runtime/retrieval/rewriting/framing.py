"""Takes off a question the words that only frame it: courtesies, the request, and pointers to the documents at large.

"Hi, could you check my files and tell me who signs invoices? Thanks!" asks "who signs invoices?". Small models take
every word for a part of the subject, and would look for passages on files and thanks.
"""

import re

from rag_runtime.english.lexicon import FUNCTION_WORDS, QUESTION_WORD

LONGEST_FRAME = 200  # characters at the question's end that are looked at
MOST_FRAMES = 8

_GIVEN = r"(?:provided|attached|uploaded|given|shared|indexed|available|supplied|above)"
_BY_WHOM = rf"(?:that )?(?:i|we|you)(?:['’]ve| have| were)?(?: just)? (?:{_GIVEN}|sent|gave|added|have)(?: you)?"
_THE = r"(?:all (?:of )?)?(?:the|my|our|your|these|those|this)"
# "The file" or "the context" may well be the subject, unless it is said to have been given.
_DOCUMENTS = (
    rf"{_THE} (?:(?:{_GIVEN} (?:file|context)|(?:file|context)(?= {_BY_WHOM}| {_GIVEN}))|(?:{_GIVEN} |source )?"
    r"(?:documents?|docs?|documentation|files|pdfs?|texts?|sources|passages?|materials?|information"
    rf"|knowledge base|papers?|articles?|stud(?:y|ies)|research))(?: {_BY_WHOM}| {_GIVEN})?"
)
_BY = r"(?:according to|based (?:only |solely )?(?:up)?on|going by|as per|per|using only|judging (?:by|from))"
_STATED = r"(?:mentioned|described|stated|discussed|outlined|presented|explained)"
_WH = rf"(?:{QUESTION_WORD}|whether\b|if\b)"
_PLEASE = r"(?:(?:please|pls|kindly|just) )*"
_YOU = rf"(?:{_PLEASE}(?:can|could|would|will) (?:you|u|someone|anyone|somebody|anybody) )?{_PLEASE}"
_I_WANT = r"(?:i|we)(?:['’]d| would)? (?:just |really )?(?:like|love|want|need|wanted) to |i wanna "
_ABOUT = r"(?:about|on|regarding|concerning)"
_BREAK = r"\s*(?:[,:;.!?…]+|[-–—] )\s*"
_WHAT_FOLLOWS = rf"(?: (?:more |something |everything )?about |{_BREAK}| (?={_WH}|(?:the|an?) ))"
# With the function words, these make up a clause that is a courtesy, or that only says how to reply.
_COURTESY = frozenset(
    """advance afternoon again all answer answers appreciate appreciated apologies ask asking be bother brief briefly
    checking cheers cite concise curious dear evening everyone folks good grateful great greetings guys help helpful
    in keep lot morning plain question quick quickly regards reply sentence sentences short silly simple sources
    stupid team two urgent well wondering""".split()  # noqa: SIM905
)
_THANKS = r"(?:please|pls|(?:many )?thanks|thank you|thx|cheers|(?:kind |best )?regards)\b"
_SIGNS_OF_COURTESY = re.compile(
    rf"\b(?:{_THANKS}|hi|hello|hey|dear|good \w+|greetings|sorry|apologies|appreciated?|grateful|question|briefly"
    r"|wondering|curious|just checking|you help)\b|^(?:(?:answer|reply) in|keep it|be|cite)\b",
    re.IGNORECASE,
)
# One of these, among plain words only, makes a request for the question that follows, however it is put.
_REQUEST_WORDS = frozenset(
    """advise chance clarify confirm curious explain explaining happen idea know letting like love mind possible
    possibly recall remember remind tell telling trying understand wanted wonder wondered wondering""".split()  # noqa: SIM905
)
_BEFORE_THE_QUESTION = re.compile(
    rf"(?!{QUESTION_WORD}|(?:can|could|do|must|should|may|will|would) (?:i|we) )"
    rf"(?P<words>[\w'’ ]{{1,100}}?) (?={QUESTION_WORD}|whether |if (?!you ))",
    re.IGNORECASE,
)
_QUOTED = re.compile(r'["“]([^"“”]*\w\?)["”]')
_FIRST_CLAUSE = re.compile(rf"(?P<clause>[^\W\d_][\w'’ ]{{0,60}}?){_BREAK}")
_LAST_CLAUSE = re.compile(
    rf"(?:(?<=[.!?]) +|, +(?=(?i:{_THANKS})))(?P<clause>[^\W\d_][\w'’ ]{{0,60}})[.!?]*$"
    rf"|(?<=[.!?])\s+(?P<signed>(?i:{_THANKS})),?\s+[A-Z]\w+(?: [A-Z]\w+)?\W*$"
)
_OPENINGS = re.compile(
    "|".join(
        [
            r"(?-i:Q): +",
            r"(?:hi|hello|hey|dear) (?-i:[A-Z])\w+[,!] +",
            rf"(?:hi|hello|hey)(?: there)? (?={_WH}|can|could|do|is|i )",
            rf"{_BY} {_DOCUMENTS}(?:{_BREAK}| (?={_WH}))",
            rf"(?:in|from|using|looking at|given) {_DOCUMENTS}(?:{_BREAK}| (?={_WH}))",
            rf"{_YOU}(?:search|check|consult|(?:look|go|read|search) (?:in|at|through)) {_DOCUMENTS}"
            rf"(?:{_BREAK}| and (?=tell|let|find)| (?:for|to see) (?={_WH}))",
            rf"{_YOU}(?:search|(?:look|search) (?:in|through)) {_DOCUMENTS} for ",
            rf"{_YOU}(?:tell (?:me|us)|let (?:me|us) know|remind me|help me (?:understand|find out)|find out|look up)"
            rf"{_WHAT_FOLLOWS}",
            rf"(?:{_I_WANT}|(?:i['’]m|i am) (?:trying|curious) to )(?:know|understand|find out|figure out|learn)"
            rf"{_WHAT_FOLLOWS}",
            rf"what (?:(?:do|does|did) {_DOCUMENTS} (?:have to )?(?:say|tell (?:me|us)|mention)|is (?:said|written)"
            rf"|do you (?:know|have)|can you tell me) {_ABOUT} ",
            rf"(?:(?:is there|do you have|have you got|(?:do|does) {_DOCUMENTS} (?:say|have|mention)) )?"
            rf"(?:anything|any (?:info|information|details))(?: in {_DOCUMENTS})? {_ABOUT} ",
        ]
    ),
    re.IGNORECASE,
)
_CLOSINGS = re.compile(
    rf"(?:(?:, {_BY}|,? according to|,? as {_STATED} (?:in|by)| (?P<verb>{_STATED}) in) {_DOCUMENTS}"
    rf"| based on {_THE} (?:{_GIVEN} )?(?:documents?|docs|documentation)"
    r"|(?<! to)(?<! for)(?<! of)(?<! say)(?<! word)(?<!,) (?:please|pls))(?=[\s?.!]*$)",
    re.IGNORECASE,
)
# In "Where is the fee stated", the verb is the question's own.
_NEEDS_ITS_VERB = re.compile(r"^(?:where|why|how|is|are|was|were)\b|\b(?:is|are|was|were|not)$", re.IGNORECASE)


def unframed(question: str) -> str:
    """Returns what the question asks. One that is all frame stays as it is."""
    bare = question.strip()
    bare = quoted[1] if (quoted := _QUOTED.fullmatch(bare)) else bare
    for _ in range(MOST_FRAMES):
        shorter = _without_closing(_without_opening(bare))
        if shorter == bare or _is_plain(shorter):
            break
        bare = shorter
    return bare


def _without_opening(question: str) -> str:
    if found := _OPENINGS.match(question):
        return question[found.end() :]
    if found := _BEFORE_THE_QUESTION.match(question):
        words = set(re.findall(r"\w+", found["words"].lower()))
        if words & _REQUEST_WORDS and _is_plain(" ".join(words - _REQUEST_WORDS)):
            return question[found.end() :]
    if not (found := _FIRST_CLAUSE.match(question)) or not _is_courtesy(found["clause"]):
        return question
    rest = question[found.end() :]
    # One word and a comma may start a phrase, as in "Hello, world".
    starts_a_phrase = re.fullmatch(r"\w+, ?", found[0]) and not _is_plain(rest.partition(" ")[0])
    return question if starts_a_phrase and not _OPENINGS.match(rest) else rest


def _without_closing(question: str) -> str:
    near_the_end = max(0, len(question) - LONGEST_FRAME)
    if (found := _LAST_CLAUSE.search(question, near_the_end)) and (found["signed"] or _is_courtesy(found["clause"])):
        return question[: found.start()] + "?" * (found[0][0] == "," and "?" in found[0])
    if found := _CLOSINGS.search(question, near_the_end):
        needs_verb = found["verb"] and _NEEDS_ITS_VERB.search(question[: found.start()])
        return question[: found.end("verb") if needs_verb else found.start()] + question[found.end() :]
    return question


def _is_courtesy(clause: str) -> bool:
    return _is_plain(clause) and bool(_SIGNS_OF_COURTESY.search(clause)) and not re.match(_WH, clause, re.IGNORECASE)


def _is_plain(text: str) -> bool:
    """Returns whether the text has no word that could be a subject."""
    return all(word in FUNCTION_WORDS or word in _COURTESY for word in re.findall(r"\w+", text.lower()))
