"""The terminal. Documents' text and names are always printed as plain text."""

import json
import re
from collections.abc import Sequence
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn
from rich.text import Text

from rag_assets.progress import Listener
from rag_runtime.file_names import DIRECTION_CONTROLS, printable
from rag_runtime.store.status import Note

NOTES_SHOWN = 20
_CONTROL = re.compile(rf"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff{DIRECTION_CONTROLS}]")


def plain(text: str, style: str = "") -> Text:
    """Without the characters that a terminal would obey."""
    return Text(_CONTROL.sub(" ", text), style)


def show(*parts: Any) -> None:
    Console(markup=False, highlight=False, emoji=False).print(
        *(plain(part) if isinstance(part, str) else part for part in parts)
    )


def show_lines(lines: Sequence[Text]) -> None:
    """Prints them unwrapped, so that each stays one line for grep."""
    Console(soft_wrap=True).print(Text("\n").join(lines))


def tell(message: str, style: str = "dim") -> None:
    """On standard error, so that it never mixes with --json."""
    Console(stderr=True, soft_wrap=True).print(plain(message, style))


def show_json(value: Any, *, on_one_line: bool = False) -> None:
    print(json.dumps(value, indent=None if on_one_line else 2, default=str), flush=True)


def show_notes(heading: str, notes: Sequence[Note]) -> None:
    if notes:
        show(plain(f"\n{heading} ({len(notes):,})", "bold yellow"))
    for note in notes[:NOTES_SHOWN]:
        show(plain(f"  {printable(note.document)}:", "bold"), printable(note.reason))
    if len(notes) > NOTES_SHOWN:
        show(f"  and {len(notes) - NOTES_SHOWN:,} more, which `rag documents` lists.")


class ProgressBars(Listener):
    def __init__(self) -> None:
        console = Console(stderr=True)
        columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
        self.bars = Progress(*columns, console=console, redirect_stdout=False, disable=not console.is_terminal)
        self._tasks: dict[str, TaskID] = {}

    def progress(self, task: str, done: int, total: int) -> None:
        if task not in self._tasks:
            self._tasks[task] = self.bars.add_task(task)
        self.bars.update(self._tasks[task], completed=done, total=total)

    def note(self, message: str) -> None:
        self.bars.console.print(plain(message, "dim"), soft_wrap=True)
