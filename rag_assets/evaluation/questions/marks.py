"""Records people's marks on replies as a question set, in a plain file that they can edit."""

import json
import stat
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from platformdirs import user_data_path

from rag_assets.evaluation.questions.question import MARK, Evidence, Question
from rag_assets.fingerprints import fingerprint
from rag_assets.sources.permissions import mode_of_extracts
from rag_runtime import Answer, RagError
from rag_runtime.answering.question.conversation import TURNS_KEPT
from rag_runtime.retrieval.filters import Where
from rag_runtime.settings import EnvironmentSettings
from rag_runtime.store.local_files import replace_file
from rag_runtime.store.reader import Store

Mark = Literal["right", "wrong", "not_in_documents"]
LOCK_SECONDS = 30


class MarkSettings(EnvironmentSettings):
    marks: str | None = None


@dataclass
class Exchange:
    """Holds one turn of a conversation: all that it takes to ask the question again, and the reply."""

    question: str
    answer: Answer
    where: Where | None = None
    earlier: Sequence["Exchange"] = ()
    reader: list[str] | None = None  # the asker's names, if they may not read everything
    mark: Mark | None = None
    pointed_at: list[Evidence] = field(default_factory=list)  # the right passages, which a person chose
    id: str = field(default_factory=lambda: f"mark-{uuid.uuid4().hex[:12]}")


def history_of(exchanges: Sequence[Exchange]) -> list[tuple[str, str]]:
    return [(one.question, one.answer.text) for one in exchanges[-TURNS_KEPT:]]


class Marks:
    """Changes the file under a lock and in one step, so that neither a crash nor a second user loses a line."""

    def __init__(self, store: Store) -> None:
        self._store = store
        default = store.folder or user_data_path("rag-assets") / "marks" / fingerprint(str(store))
        self.path = Path(MarkSettings.load().marks or default / "marks.jsonl").expanduser().resolve()

    def record(self, exchange: Exchange, mark: Mark | None, pointed_at: Sequence[Evidence] | None = None) -> None:
        """Puts the mark in the place of any earlier one on that very reply. None takes it back.

        What was pointed at is remembered, so that a stray click on another mark does not lose it.
        """
        pointed_at = exchange.pointed_at if pointed_at is None else pointed_at
        line = [_line(exchange, mark, pointed_at if mark == "wrong" else ())] if mark else []
        self._change(lambda lines: [one for one in lines if _fields(one).get("id") != exchange.id] + line)
        exchange.mark, exchange.pointed_at = mark, list(pointed_at)

    def erase_removed_text(self, reduced: Callable[[Question], Question | None]) -> int:
        """Drops each mark, or its history, where `reduced` does. Returns how many marks are gone.

        Lines that a person wrote or broke are left as they are.
        """

        def kept(line: str) -> list[str]:
            fields = _fields(line)
            try:
                question = Question.model_validate(fields)
            except ValueError:
                return [line]
            if question.labelled_by != MARK or (left := reduced(question)) == question:
                return [line]
            return [_json(fields | left.model_dump(include={"history", "history_from"}))] if left else []

        return -self._change(lambda lines: [new for old in lines for new in kept(old)]) if self.path.exists() else 0

    def _change(self, changed: Callable[[list[str]], list[str]]) -> int:
        """Returns how many lines the file has gained."""
        path, draft = self.path, self.path.with_name(f".{self.path.name}.draft")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_name(f".{path.name}.lock"), LOCK_SECONDS):
                text, mode = "", 0o666 if path.parent == self._store.folder else mode_of_extracts(self._store)
                if path.exists():
                    text, mode = path.read_text("utf-8-sig"), stat.S_IMODE(path.stat().st_mode)
                before = text.removesuffix("\n").split("\n") if text else []
                if (after := changed(before)) != before:
                    draft.unlink(missing_ok=True)  # a crash's, which may have another mode
                    replace_file(path, "".join(f"{line}\n" for line in after).encode(errors="replace"), draft, mode)
        except Timeout:
            raise RagError(f"The marks were not changed: another program holds {path}. Try again.") from None
        except UnicodeDecodeError:
            raise RagError(f"The marks were not changed: {path} is not UTF-8. Save it again as UTF-8.") from None
        except OSError as error:
            raise RagError(
                f"The marks were not changed: {path} cannot be written ({error.strerror}). "
                "Name another file in RAG_MARKS."
            ) from None
        return len(after) - len(before)


def merged(marks: Sequence[Question]) -> list[Question]:
    """Joins the marks on one question into one. Where two disagree, the later one holds."""
    latest: dict[str, Question] = {}
    for mark in marks:
        key = fingerprint(" ".join(mark.question.casefold().split()), mark.history, mark.where, mark.reader)
        if (earlier := latest.get(key)) and mark.answerable:
            evidence = [one for one in earlier.evidence if one not in mark.wrong] + mark.evidence
            wrong = [one for one in earlier.wrong if one not in mark.evidence] + mark.wrong
            mark = mark.model_copy(update={"evidence": [*dict.fromkeys(evidence)], "wrong": [*dict.fromkeys(wrong)]})
        latest[key] = mark
    return list(latest.values())


def _fields(line: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(fields := json.loads(line), dict):
            return fields
    return {}


def _line(exchange: Exchange, mark: Mark, pointed_at: Sequence[Evidence]) -> str:
    """Writes no page number, since any reply from that page would then count as right."""
    answer = exchange.answer
    earlier = exchange.earlier[-TURNS_KEPT:] if answer.is_follow_up else ()
    quoted = [Evidence(document=one.passage.document, quote=one.quote) for one in answer.citations]
    question = Question(
        id=exchange.id,
        question=exchange.question,
        answerable=mark == "wrong" or (mark == "right" and not answer.refused),
        evidence=list(pointed_at) or (quoted if mark == "right" else []),
        wrong=quoted if mark == "wrong" else [],
        history=history_of(earlier),
        history_from=sorted({cited.passage.document for one in earlier for cited in one.answer.citations}),
        where=dict(exchange.where) if exchange.where else None,
        reader=exchange.reader,
        labelled_by=MARK,
    )
    when = datetime.now(UTC).isoformat(timespec="seconds")
    return _json(question.model_dump(exclude_defaults=True) | {"mark": mark, "marked": when})


def _json(fields: dict[str, Any]) -> str:
    return json.dumps(fields, ensure_ascii=False)
