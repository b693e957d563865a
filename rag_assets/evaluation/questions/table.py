"""The `questions` stage: keeps the store's question set, which also guards later releases."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from rag_assets.evaluation.questions.files import read_questions
from rag_assets.evaluation.questions.marks import Marks, merged
from rag_assets.evaluation.questions.question import Question
from rag_assets.fingerprints import fingerprint, row_id
from rag_assets.settings import EvaluationSettings
from rag_assets.stages.upstream import Work
from rag_assets.writing.recovery import recovered_state
from rag_assets.writing.writer import Writer
from rag_runtime.errors import RagError
from rag_runtime.store.reader import Store

DEFAULT_QUESTIONS = "data/questions.jsonl"
ROLE = "questions"
_SCHEMA = pa.schema([("id", pa.int64()), ("line", pa.int32()), ("question", pa.string())])


def question_path(store: Store, given: str | None) -> Path:
    """Returns the path that is given, else RAG_QUESTIONS, else the one last used, else the marks' or the sample's."""
    state = recovered_state(store)
    name = EvaluationSettings.load(questions=given).questions or state.questions
    if not name and state.finished(ROLE):  # the default must not take the place of the user's set
        raise RagError("The store has lost its note of the question set's file. Name it: `rag evaluate QUESTIONS`.")
    marks = Marks(store).path
    return Path(name or (marks if _has_lines(marks) else DEFAULT_QUESTIONS)).expanduser().resolve()


def question_set(store: Store, path: Path) -> list[Question]:
    """Returns the file's questions and the store's marks. A mark that only repeats a question is left out."""
    file = Marks(store).path
    questions = [] if path == file else read_questions(path)
    marks = read_questions(file, may_be_empty=bool(questions)) if path == file or file.exists() else []
    names, known = {one.id for one in questions}, {fingerprint(one.labels()) for one in questions}
    return questions + [
        mark.model_copy(update={"id": f"marks-{mark.id}"}) if mark.id in names else mark
        for mark in merged(marks)
        if fingerprint(mark.labels()) not in known
    ]


def _has_lines(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def has_no_questions(writer: Writer, given: str | None) -> bool:
    """Returns whether no question set is stored, named or at a default path."""
    is_named = EvaluationSettings.load(questions=given).questions or writer.state.questions
    return not (is_named or ROLE in writer.state.tables or question_path(writer.store, given).exists())


def update_questions(writer: Writer, given: str | None, *, rebuild: bool = False) -> Work:
    path = question_path(writer.store, given)
    work = store_questions(writer, question_set(writer.store, path), fresh=rebuild)
    writer.state.questions = str(path)
    writer.save()
    return work


def store_questions(writer: Writer, questions: Sequence[Question], *, fresh: bool) -> Work:
    sources = [question.model_dump_json() for question in questions]
    wanted = fingerprint(sources)
    if not fresh and (ref := writer.current(ROLE, wanted)):
        return Work(ref)
    table = writer.edit(ROLE, _SCHEMA, fresh=True)
    table.append([{"id": row_id(text), "line": line, "question": text} for line, text in enumerate(sources, 1)])
    return Work(table.finish(wanted), len(questions))


def stored_questions(writer: Writer) -> list[Question]:
    ref = writer.current(ROLE)
    rows = writer.store.read(ref, ["line", "question"]).sort_by("line")["question"].to_pylist() if ref else []
    return [Question.model_validate_json(row) for row in rows]


def required_questions(writer: Writer) -> list[Question]:
    if not (questions := stored_questions(writer)):
        raise RagError("The store has no question set. Materialise `questions` first, or run `rag evaluate`.")
    return questions
