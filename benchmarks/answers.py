"""How often `ask` refuses, and how often its quoted answer holds the reference answer.

With --withhold, a seeded quarter of the documents and a third of the others' paragraphs are left out of the index.
Their questions are then off topic, or near misses, and ought to be refused.
"""

import argparse
import json
import random
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from running import data_set, rag

from rag_assets.evaluation.locating import Locator
from rag_runtime import Index


def withhold(docs: Path, target: Path) -> Path:
    chance, paths = random.Random(0), sorted(docs.iterdir())
    target.mkdir()
    for path in chance.sample(paths, 3 * len(paths) // 4):
        title, *paragraphs = path.read_text().split("\n\n")
        (target / path.name).write_text("\n\n".join([title, *(one for one in paragraphs if chance.random() > 1 / 3)]))
    return target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--store", type=Path, help="a store of these documents that is already built")
    parser.add_argument("--withhold", action="store_true")
    parser.add_argument("--every", type=int, default=1, help="ask only every nth question")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        docs, questions = data_set(arguments.data, Path(name))
        store = arguments.store or Path(name, "store")
        if not arguments.store:
            rag("index", withhold(docs, Path(name, "kept")) if arguments.withhold else docs, store=store)
        index = Index.open(store)
        locator, groups = Locator(index), defaultdict(list)
        for question in questions[:: arguments.every]:
            group = "answerable" if question.answerable else "unanswerable"
            if arguments.withhold and not (evidence := locator.locate(question)[0][0]).places:
                group = "near miss" if evidence.documents else "off topic"
            groups[group].append((question, index.ask(question.question)))
    for group, asked in sorted(groups.items()):
        figures = {"refused": fmean(answer.refused for _, answer in asked)}
        if group == "answerable":
            figures["holds_reference"] = fmean(bool(one.answer) and one.answer in answer.text for one, answer in asked)
            figures["characters"] = fmean([len(answer.text) for _, answer in asked if not answer.refused] or [0])
        print(
            json.dumps(
                {"group": group, "questions": len(asked)} | {key: round(value, 3) for key, value in figures.items()}
            )
        )


if __name__ == "__main__":
    main()
