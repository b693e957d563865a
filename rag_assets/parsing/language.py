"""Finds a document's language, which decides how its words are stemmed and whether an English model can read it."""

from rag_runtime.retrieval.analysis import ENGLISH

SAMPLES = 5
SAMPLE_CHARACTERS = 600
# Figures, code and lists of names look like any language, so another than English must clearly be prose.
FEWEST_WORDS = 6
_ENGLISH_WORDS = frozenset(["the", "and", "of", "with", "that", "this", "are", "from", "which", "by"])


def language_of(text: str) -> str:
    """Returns an ISO 639 code."""
    step = max(SAMPLE_CHARACTERS, len(text) // SAMPLES)
    sample = " ".join(text[start : start + SAMPLE_CHARACTERS] for start in range(0, len(text), step))
    words = [word for word in sample.split() if word.islower() and word.strip(".,").isalpha()]
    letters = [character for character in sample if character.isalpha()]
    is_latin = 2 * sum(letter < "\u0250" for letter in letters) >= len(letters)
    is_prose = len(words) >= FEWEST_WORDS and 4 * len(words) >= len(sample.split()) - sample.count("|")
    if is_latin and (not is_prose or 12 * sum(word in _ENGLISH_WORDS for word in words) >= len(words)):
        return ENGLISH
    import py3langid  # loading its model takes longer than all the above does for a thousand documents

    return str(py3langid.classify(sample)[0])
