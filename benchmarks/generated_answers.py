"""Asks a question set with the LLM in RAG_LLM, and prints each reply for reading, with its status and verdicts.

python benchmarks/generated_answers.py STORE data/questions.jsonl
"""

import json
import sys
from pathlib import Path

from rag_runtime import Index


def main() -> None:
    index = Index.open(sys.argv[1])
    for row in map(json.loads, Path(sys.argv[2]).read_text().splitlines()):
        answer = index.ask(row["question"])
        verdicts = [claim.verdict for claim in answer.claims]
        reply = {"status": answer.status, "mode": answer.mode, "verdicts": verdicts, "text": answer.text}
        print(json.dumps({"question": row["question"], "expected": row.get("answer"), **reply}), flush=True)


if __name__ == "__main__":
    main()
