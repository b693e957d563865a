"""How often `ask` is right with no LLM, how often it is confidently wrong, and how often it refuses."""

import argparse
import json
from pathlib import Path
from statistics import median

from answer_sets import Outcome, Quote, open_set, shares

from rag_assets.evaluation.statistics.estimates import estimate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder in which the stores are kept")
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--frame", default="{}", help="words to put around each question, with {} in its place")
    arguments = parser.parse_args()
    for folder in arguments.data:
        index, questions = open_set(folder, arguments.work)
        outcomes, seconds = [], []
        for one in questions:
            answer = index.ask(arguments.frame.format(one.question), where=one.where, history=one.history)
            quotes = [Quote(cited.passage.document, cited.quote, cited.passage.pages) for cited in answer.citations]
            outcomes.append(Outcome(one.group, answer.status, one.is_right(quotes)))
            seconds.append(answer.timings["total"])
        right = estimate([float(one.is_right) for one in outcomes if one.group == "answerable"], 0, 1)
        wrong = estimate([float(one.status == "answered" and not one.is_right) for one in outcomes], 0, 1)
        intervals = {
            "right": [round(right.low, 3), round(right.high, 3)],
            "sure_wrong": [round(wrong.low, 3), round(wrong.high, 3)],
        }
        print(
            json.dumps(
                {"set": folder.name, **shares(outcomes), "intervals": intervals, "ms": round(1000 * median(seconds))}
            )
        )
        for half in ("tune", "report"):
            own = [outcome for outcome, one in zip(outcomes, questions, strict=True) if one.half == half]
            print(json.dumps({"set": folder.name, "half": half, **shares(own)}), flush=True)


if __name__ == "__main__":
    main()
