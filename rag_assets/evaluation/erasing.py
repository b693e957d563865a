"""Keeps evaluation rows from outliving the documents that they quote."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rag_assets import progress
from rag_assets.evaluation.questions.locating import Locator
from rag_assets.evaluation.questions.marks import Marks
from rag_assets.evaluation.questions.table import store_questions, stored_questions
from rag_assets.evaluation.scoring.rows import RESULT_TABLES, ROWS
from rag_assets.writing.writer import Writer
from rag_runtime import Index, Settings


def drop_outdated_rows(writer: Writer, snapshots: set[str]) -> None:
    """Deletes the rows that were measured on other documents than those of the snapshots."""
    for stage in RESULT_TABLES:
        if stage in writer.state.tables:
            table = writer.edit(stage, ROWS)
            rows = writer.store.read(table.now(), ["id", "snapshot"])
            current = pc.is_in(rows["snapshot"], pa.array(snapshots, pa.string())).to_numpy()
            table.delete(rows["id"].to_numpy()[np.logical_not(current)])
            table.finish("")


def erase_for_prune(writer: Writer) -> None:
    """Leaves only what comes from the served documents."""
    served = writer.store.release(writer.store.published().current)
    drop_outdated_rows(writer, {served.contents.snapshot})
    questions, marks = stored_questions(writer), Marks(writer.store)
    if questions or marks.path.exists():
        locator = Locator(Index.open(str(writer.store), release=served.id, settings=Settings.load()))
        # A question holds its evidence's text, and its answer often does too.
        if questions:
            store_questions(writer, list(filter(None, map(locator.without_removed_text, questions))), fresh=False)
        if erased := marks.erase_removed_text(locator.without_removed_text):
            progress.note(f"Erased from {marks.path} the marks that quote removed text ({erased:,}).")
