"""Reads a question set: JSON Lines, CSV, or a BEIR folder."""

import csv
import json
import re
from collections.abc import Iterator
from io import StringIO
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic import ValidationError

from rag_assets.evaluation.questions.question import Question
from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.decoding import decode
from rag_assets.parsing.sheets.delimited import delimiter_of
from rag_runtime.errors import RagError

Numbered = Iterator[tuple[int, dict[str, Any]]]

_EVIDENCE_COLUMNS = ("document", "quote", "page", "grade")
_TRUTH_WORDS = {"wahr": True, "falsch": False, "vrai": True, "faux": False, "verdadero": True, "falso": False}


def read_questions(path: Path, *, may_be_empty: bool = False) -> list[Question]:
    if path.is_dir():
        rows = _beir_rows(path)
    else:
        rows = _csv_rows(path) if path.suffix.lower() in (".csv", ".tsv") else _json_rows(path)
    questions: dict[str, Question] = {}
    for line, row in rows:
        try:
            question = Question.model_validate({**row, "line": line})
        except ValidationError as error:
            problem = error.errors()[0]
            raise RagError(f"{path}, line {line}: {'.'.join(map(str, problem['loc']))}: {problem['msg']}.") from None
        name = question.id or f"line-{line}"
        if name in questions:
            raise RagError(f"{path}, line {line}: the id {name!r} is also on line {questions[name].line}. Change one.")
        questions[name] = question.model_copy(update={"id": name})
    if not (questions or may_be_empty):
        raise RagError(f"{path} holds no questions.")
    return list(questions.values())


def unpack_corpus(beir: Path, folder: Path) -> None:
    """Makes the folder hold a BEIR corpus, as a text file for each document."""
    folder.mkdir(parents=True, exist_ok=True)
    stale = set(folder.glob("*.txt"))
    for _, row in _json_rows(beir / "corpus.jsonl"):
        path = folder / f"{_file_stem(row.get('_id'))}.txt"
        path.write_text(f"{row.get('title') or ''}\n\n{row.get('text') or ''}", "utf-8", errors="replace")
        stale.discard(path)
    for path in stale:
        path.unlink()


def _file_stem(corpus_id: Any) -> str:
    return re.sub(r"^[.~]", lambda first: f"%{ord(first[0]):X}", quote(str(corpus_id), safe=" "))


def _text(path: Path) -> str:
    try:
        return decode(path.read_bytes(), ParseOptions())
    except OSError as error:
        raise RagError(f"The question set {path} cannot be read: {error.strerror}. Check the path.") from None
    except UnreadableFileError:
        raise RagError(f"The question set {path} is not text. Save it as JSON Lines or CSV, in UTF-8.") from None


def _json_rows(path: Path) -> Numbered:
    for line, source in enumerate(_text(path).split("\n"), 1):
        if source.strip():
            try:
                row = json.loads(source)
            except (ValueError, RecursionError):
                row = None
            if not isinstance(row, dict):
                raise RagError(f"{path}, line {line}: this is not a JSON object. Write one whole object on each line.")
            yield line, row


def _csv_rows(path: Path) -> Numbered:
    """Rows with the same id and question add to one question's evidence."""
    header: list[str] = []
    questions: dict[object, tuple[int, dict[str, Any]]] = {}
    for line, cells in _records(path):
        cells = [cell.strip() for cell in cells]
        if not header:
            header = names if "question" in (names := [cell.lower() for cell in cells]) else []
        elif any(cells):
            if any(cells[len(header) :]):
                raise RagError(
                    f"{path}, line {line}: this row has more cells than the header. Quote cells with commas."
                )
            row: dict[str, Any] = dict(zip(header, cells, strict=False))
            evidence = {name: row[name] for name in _EVIDENCE_COLUMNS if row.get(name)}
            row["keywords"] = [word for word in re.split(r"\s*[;|\n]\s*|,\s+", row.get("keywords", "")) if word]
            for name in ("wrong", "reader"):  # in a spreadsheet, columns of these names are the user's own
                row.pop(name, None)
            row["answerable"] = _TRUTH_WORDS.get(row.get("answerable", "").lower(), row.get("answerable"))
            key = (row["id"], row.get("question")) if row.get("id") else line
            questions.setdefault(key, (line, row | {"evidence": []}))[1]["evidence"] += [evidence] if evidence else []
    if not header:
        raise RagError(f'{path} has no column named "question". Add a header row.')
    yield from questions.values()


def _records(path: Path) -> Iterator[tuple[int, list[str]]]:
    whole = _text(path)
    delimiter, text = delimiter_of(whole)
    reader = csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    first = line = 1 + (text != whole)
    try:
        for cells in reader:
            yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        raise RagError(f"{path}, line {line}: {error}. Check its quotation marks, or export it again.") from None


def _beir_rows(folder: Path) -> Numbered:
    splits = [path for name in ("test", "dev", "train") if (path := folder / "qrels" / f"{name}.tsv").is_file()]
    if not splits:
        raise RagError(f"{folder} is a folder without qrels/test.tsv. Name a JSON Lines or CSV file, or a BEIR folder.")
    evidence: dict[str, list[dict[str, Any]]] = {}
    for line, cells in enumerate(csv.reader(_text(splits[0]).split("\n"), delimiter="\t"), 1):
        try:
            if cells and cells[0] != "query-id" and int(cells[2]) > 0:
                evidence.setdefault(cells[0], []).append({"document": _file_stem(cells[1]), "grade": cells[2]})
        except (IndexError, ValueError):
            raise RagError(f"{splits[0]}, line {line}: expected a query id, a corpus id and a score.") from None
    for line, row in _json_rows(folder / "queries.jsonl"):
        if (name := str(row.get("_id"))) in evidence:
            yield line, {"id": name, "question": row.get("text"), "evidence": evidence[name]}
