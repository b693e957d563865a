"""Leaves nothing in a store but what the served release needs."""

from rag_assets.evaluation.erasing import erase_for_prune
from rag_assets.evaluation.report_copy import erase_report_copy
from rag_assets.indexing.cleanup import clean_up
from rag_assets.indexing.lock import confirm_held
from rag_assets.indexing.release import move_pointer, write_candidate
from rag_assets.indexing.scan import HASHES
from rag_assets.indexing.search_indexes import index_terms, index_vectors
from rag_assets.indexing.state import WorkState
from rag_assets.indexing.writer import Writer
from rag_assets.parsing.result_cache import CACHE
from rag_runtime.store.manifest import ChunkerTables, Release, TableRef
from rag_runtime.store.reader import REPORTS

COPIED_AT_ONCE = {"parsed": 64}
ROWS_AT_ONCE = 32_768


def prune(writer: Writer) -> Release:
    """Copies the live rows to new tables, because a deleted row stays in its file until that is rewritten."""
    store = writer.store
    pointer = store.published()
    contents = store.release(pointer.current).contents
    kept_results = erase_for_prune(writer)
    old = writer.state
    in_step = old.finished("documents") == contents.documents
    writer.state = WorkState(
        tables={role: old.tables[role] for role in kept_results if role in old.tables},
        models={role: card for role in ("embedder", "reranker", "splade") if (card := getattr(contents, role))},
        last_run=old.last_run,
        questions=old.questions,
        rejected=old.rejected,
    )
    copies = {role: _copy(writer, role, ref) for role, ref in contents.tables().items() if "vocabulary" not in role}
    for name in (name for name, tables in contents.chunkers.items() if tables.vocabulary):
        copies[f"dense_{name}"] = index_vectors(writer, name, is_large=True)
        copies[f"sparse_{name}"] = index_terms(writer, name, is_large=True)  # counts the terms again, of live rows only
        copies[f"vocabulary_{name}"] = writer.reopen(f"vocabulary_{name}").now(copies[f"sparse_{name}"].fingerprint)
    if in_step and (distances := old.finished("sentence_distances")) and distances.fingerprint == contents.snapshot:
        _copy(writer, "sentence_distances", distances)
    for role in kept_results:
        if results := old.finished(role):
            _copy(writer, role, results)
    chunkers = {
        name: ChunkerTables.model_validate({stage: copies[f"{stage}_{name}"] for stage, ref in tables if ref})
        for name, tables in contents.chunkers.items()
    }
    tables = {"documents": copies["documents"], "parsed": copies["parsed"], "chunkers": chunkers}
    release = write_candidate(store, contents.model_copy(update=tables))
    move_pointer(store, pointer.model_copy(update={"current": release.id, "history": [release.id], "replaced": {}}))
    writer.state.listing = old.listing if in_step else None
    writer.save()
    for cache in (HASHES, CACHE, REPORTS):
        confirm_held(store)
        store.files.remove(cache)
    erase_report_copy(store)
    clean_up(writer)
    return release


def _copy(writer: Writer, role: str, ref: TableRef) -> TableRef:
    return writer.copy(role, ref, COPIED_AT_ONCE.get(role, ROWS_AT_ONCE))
