"""The English in which people ask for a computation, and a question whose words are ticked off as they are used."""

import re
from collections.abc import Iterator

from rag_runtime.answering.computed.plan import Operation, Test
from rag_runtime.english.lexicon import FUNCTION_WORDS
from rag_runtime.retrieval.analysis import terms, unaccented
from rag_runtime.sentences import Span

# In the order in which they are looked for.
OPERATIONS: dict[Operation, str] = {
    "mean": r"average|mean(?= \w)|avg",
    "count": r"how many|(?:total )?number of|count(?: of)?",
    "sum": r"totals?|sum|altogether|combined|overall|add(?:s|ed)? up|how much",
    "highest": r"highest|largest|biggest|greatest|max(?:imum)?|top"
    r"|most(?: recent(?:ly)?)?|latest|newest|youngest|longest|best",
    "lowest": r"lowest|smallest|min(?:imum)?|least|fewest|cheapest|earliest|oldest|shortest|bottom",
    "rows": r"^(?:which|who|list|show|name|what(?= (?!is |was |does |has )\w+s\b))",
}
ASKS = re.compile(rf"\b(?:{'|'.join(OPERATIONS.values())}|median)\b", re.IGNORECASE)
STATED_RESULT = re.compile(r"\b(?:total|average|max(?:imum)?|min(?:imum)?|highest|lowest)\b", re.IGNORECASE)
OF_TIME = re.compile(r"recent|latest|newest|youngest|earliest|oldest")
NUMBER = r"[$£€]?-?[0-9][0-9,]*(?:\.[0-9]+)?(?:[km]\b| thousand| million)?%?"
COMPARISONS: dict[Test, str] = {
    "at_least": rf"(?:at least|no less than|no fewer than|>=) ?({NUMBER})|({NUMBER}) or (?:more|over|above)",
    "at_most": rf"(?:at most|no more than|up to|<=) ?({NUMBER})|({NUMBER}) or (?:less|fewer|under|below)",
    "above": rf"(?:over|above|(?:more|greater|higher|larger|bigger) than|exceed\w*|>) ?({NUMBER})",
    "below": rf"(?:under|below|(?:less|fewer|lower|smaller) than|<) ?({NUMBER})",
}
NEGATION = re.compile(
    r"(?:\b(?:not|but|except|excluding|outside|other than|non|never)|n['’]t"
    r"|\b(?:are|is|have|has)nt)\b(?: \w+){0,2}?[ -]$"
)
# Words for what a column of that name holds.
MEASURES = {
    "salary pay wage wages": "salary pay paid earn earns earner earning make makes wage payroll",
    "amount total value cost price spend spent": "spend spent spending cost costs worth value amount expensive money "
    "sales revenue",
    "quantity qty stock units count": "stock quantity units",
    "age": "old older younger aged",
    "start hire hired join joined": "start started join joined hired",
}
SPENDING = re.compile(r"\b(?:spen[dt]|spending|worth)\b")
QUANTITIES = "quantity qty stock units count"
ROWS = "rows row records entries items lines ones"
PEOPLE = "people persons staff employees workers colleagues"
COLUMNS_OF_PEOPLE = "name employee person staff surname"
_WEIGHTY = "arent but cannot cant didnt doesnt dont else isnt may might must need should than us vs wasnt will wont"
# They join a question's parts and add no condition of their own.
_LIGHT_WORDS = FUNCTION_WORDS - set(_WEIGHTY.split()) | set(
    """across all among based belong belongs came come comes currently data date dated different distinct during
    employed every file hold holds listed located made marked now place placed recorded sell sold buy bought sheet
    single spreadsheet table unique value work working works""".split()  # noqa: SIM905
)
_WORD = re.compile(r"[\w+#]+(?:['’](?:s|t)\b)?")


class Words:
    """A question in lower case. What is left of it when a plan is made is what the plan does not account for."""

    def __init__(self, question: str) -> None:
        self.typed = " ".join(unaccented(question).split()).rstrip("?.! ")
        self.text = "".join(letter.lower()[0] for letter in self.typed)
        self._is_used = [False] * len(self.text)

    def use(self, span: Span) -> None:
        self._is_used[slice(*span)] = [True] * (span[1] - span[0])

    def is_free(self, span: Span) -> bool:
        return not any(self._is_used[slice(*span)])

    def find(self, pattern: str) -> Iterator[re.Match[str]]:
        """Yields the pattern's matches that are whole words and are not yet used."""
        return (found for found in re.finditer(rf"(?<!\w)(?:{pattern})(?!\w)", self.text) if self.is_free(found.span()))

    def take(self, pattern: str) -> list[re.Match[str]]:
        """Returns those matches, and marks them as used."""
        matches = list(self.find(pattern))
        for found in matches:
            self.use(found.span())
        return matches

    def free(self) -> list[tuple[str, Span]]:
        """Returns each unused word, without a possessive ending, and where it stands."""
        words = (word for word in _WORD.finditer(self.text) if self.is_free(word.span()))
        return [(re.sub(r"['’]s$", "", word[0]), word.span()) for word in words]

    def with_stems(self, wanted: set[str]) -> list[Span]:
        return [span for word, span in self.free() if wanted.intersection(terms(word)[:1])]

    def unexplained(self) -> list[Span]:
        """Returns the unused words that may carry meaning. In capitals, "IT" and "US" do."""
        return [span for word, span in self.free() if word not in _LIGHT_WORDS or self.is_acronym(span)]

    def is_light(self, span: Span) -> bool:
        return set(_WORD.findall(self.text[slice(*span)])) <= _LIGHT_WORDS & FUNCTION_WORDS and not self.is_acronym(
            span
        )

    def is_acronym(self, span: Span) -> bool:
        word = self.typed[slice(*span)]
        return word.isupper() and word != "I" and span[0] + len(word) > 1 and not self.typed.isupper()


def number_of(written: str) -> str:
    """Returns "£1.5k" as "1500"."""
    factor = 1e6 if re.search(r"m", written) else 1e3 if re.search(r"k|thousand", written) else 1
    return f"{float(re.sub(r'[^0-9.-]', '', written)) * factor:.15g}"


def stems_of(words: str) -> set[str]:
    return set(terms(words.replace("_", " ")))
