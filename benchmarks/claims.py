"""Measures `Index.verify` on the short, model-labelled claims in claims.jsonl, and on RAGTruth if it is given.

    python benchmarks/claims.py STORE [RAGTRUTH.jsonl]

The store needs a verifier. A RAGTruth line has `passages`, a `response` and its `unsupported` spans. The weights in
verdicts.py are a logistic regression on the sentences of the even lines, with a sentence labelled by whether it
overlaps such a span. The odd lines of both files were not tuned on.
"""

import json
import re
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import Any

from rag_runtime import Index

VERDICTS = ("supported", "unsupported", "contradicted")
_CITATION = re.compile(r"\(?\bpassages? \d(,? (and|&) \d|, \d)*\)?", re.IGNORECASE)


def halves(path: Path) -> dict[str, list[Any]]:
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    return {"tuned": rows[0::2], "untuned": rows[1::2]}


def short_claims(index: Index, rows: list[Any]) -> dict[str, Counter[str]]:
    """Returns the verdicts that the claims of each label got."""
    return {
        label: Counter(index.verify(claim, [row["passage"]])[0].verdict for row in rows for claim in row[label])
        for label in VERDICTS
    }


def responses(index: Index, rows: list[Any]) -> dict[str, float]:
    started = time.perf_counter()
    checked = [index.verify(_CITATION.sub("", row["response"]), row["passages"]) for row in rows]
    ms = 1000 * (time.perf_counter() - started) / sum(map(len, checked))
    flagged = [any(claim.verdict != "supported" for claim in claims) for claims in checked]
    caught, false_alarms = (
        fmean(flag for flag, row in zip(flagged, rows, strict=True) if bool(row["unsupported"]) is is_bad)
        for is_bad in (True, False)
    )
    figures = {"caught": caught, "false_alarms": false_alarms, "balanced": (caught + 1 - false_alarms) / 2}
    return {name: round(value, 3) for name, value in figures.items()} | {"ms_a_claim": round(ms)}


def main() -> None:
    index = Index.open(sys.argv[1])
    index.load_models()
    for half, rows in halves(Path(__file__).with_suffix(".jsonl")).items():
        print(half, json.dumps(short_claims(index, rows)))
    for half, rows in halves(Path(sys.argv[2])).items() if sys.argv[2:] else ():
        print(half, json.dumps(responses(index, rows)))


if __name__ == "__main__":
    main()
