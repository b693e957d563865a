"""Question sets with their stores, and whether a quote is one that their labels call right."""

import json
import random
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from running import rag

from rag_runtime import Index

READ = 700  # only this many quoted characters count, so that quoting more wins nothing
FEWEST_LETTERS = 12


class Quote(NamedTuple):
    document: str
    text: str
    pages: Sequence[int]


@dataclass(frozen=True)
class Labelled:
    question: str
    group: str  # "answerable", "unanswerable" though the subject is there, or "off topic"
    half: str  # "tune" or "report"
    where: dict[str, Any] | None = None
    history: tuple[tuple[str, str], ...] = ()
    evidence: Sequence[dict[str, Any]] = ()
    answer: str = ""

    def is_met_by(self, quote: Quote) -> bool:
        """Returns whether the quote is on a labelled page or shares half of a labelled quote's letters, or its own."""
        ours = _letters(quote.text)
        if not self.evidence:
            return self.group == "answerable" and _letters(self.answer) in ours
        for label in (label for label in self.evidence if label["document"] == quote.document):
            if label.get("page") or "quote" not in label:
                if not label.get("page") or label["page"] in quote.pages:
                    return True
                continue
            theirs = _letters(label["quote"])
            shared = SequenceMatcher(None, ours, theirs, autojunk=False).find_longest_match().size
            if shared >= max(FEWEST_LETTERS, min(len(ours), len(theirs)) / 2):
                return True
        return False

    def is_right(self, quotes: Iterable[Quote]) -> bool:
        left = READ
        for quote in quotes:
            if left > 0 and self.is_met_by(quote._replace(text=quote.text[:left])):
                return True
            left -= len(quote.text)
        return False


class Outcome(NamedTuple):
    group: str
    status: str
    is_right: bool


def open_set(folder: Path, work: Path) -> tuple[Index, list[Labelled]]:
    """Builds the set's store under `work`, or brings it up to date.

    A set whose questions are all answerable, from plain text, loses a seeded quarter of its documents and a third of
    the others' paragraphs. The questions on those become off topic and unanswerable.
    """
    rows = [json.loads(line) for line in (folder / "questions.jsonl").read_text("utf-8").splitlines()]
    questions = [
        Labelled(
            row["question"],
            "answerable" if row["answerable"] else "unanswerable",
            ("tune", "report")[number % 2],
            row.get("where"),
            tuple(map(tuple, row.get("history", ()))),
            row["evidence"],
            row.get("answer", ""),
        )
        for number, row in enumerate(rows)
    ]
    docs, store = folder / "documents", work / folder.name / "store"
    store.parent.mkdir(parents=True, exist_ok=True)
    if all(one.evidence and not one.evidence[0].get("page") for one in questions):
        kept = _withhold(docs, docs := store.with_name("documents"))
        questions = [_regrouped(one, kept) for one in questions]
    rag("index", docs, store=store)
    return Index.open(store), questions


def shares(outcomes: Sequence[Outcome]) -> dict[str, float]:
    """Returns the figures that docs/benchmarks.md gives."""
    can = [one for one in outcomes if one.group == "answerable"]
    figures = {
        "right": fmean(one.is_right and one.status != "refused" for one in can),
        "sure_right": fmean(one.is_right and one.status == "answered" for one in can),
        "sure_wrong": fmean(not one.is_right and one.status == "answered" for one in outcomes),
    }
    for group in sorted({one.group for one in outcomes}):
        for status in ("answered", "refused"):
            figures[f"{group}: {status}"] = fmean(one.status == status for one in outcomes if one.group == group)
    return {name: round(value, 3) for name, value in figures.items()}


def _withhold(docs: Path, target: Path) -> dict[str, str]:
    chance, paths, kept = random.Random(0), sorted(docs.iterdir()), {}
    target.mkdir(exist_ok=True)
    for path in chance.sample(paths, 3 * len(paths) // 4):
        title, *paragraphs = path.read_text("utf-8").split("\n\n")
        kept[path.name] = "\n\n".join([title, *(one for one in paragraphs if chance.random() > 1 / 3)])
        (target / path.name).write_text(kept[path.name], "utf-8")
    return kept


def _regrouped(question: Labelled, kept: dict[str, str]) -> Labelled:
    label = question.evidence[0]
    if label["quote"] in kept.get(label["document"], ""):
        return question
    return replace(question, group="unanswerable" if label["document"] in kept else "off topic", evidence=())


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))
