"""Erases from Dagster's history the runs that name documents which a store no longer holds."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import dagster as dg

from rag_assets.defs.instance import make_private, open_instance, storage_faults
from rag_assets.fingerprints import fingerprint
from rag_runtime.errors import RagError
from rag_runtime.file_names import printable
from rag_runtime.store.reader import Store

STORE_TAG = "rag/store"
_ASSETS_THAT_LIST_FILES = (dg.AssetKey("parsed_documents"), dg.AssetKey("chunks"))
_EVENTS_AT_ONCE = 1000


def claim_run(instance: dg.DagsterInstance, run_id: str, store: Store) -> None:
    """Marks the run as that store's, since several may share a history, and keeps it from other users."""
    instance.add_run_tags(run_id, {STORE_TAG: fingerprint(str(store))})
    if not instance.is_ephemeral:
        make_private(Path(instance.root_directory))


def forget_removed_documents(store: Store, documents: set[str], tables: set[str]) -> int:
    """Deletes the store's runs that list any file but those, and returns how many.

    Its failed runs go too, because an error may name any file. A run from before runs were tagged is the
    store's if it wrote one of its `tables`, or if the history is the store's own.
    """
    tag, shown = fingerprint(str(store)), set(map(printable, documents))
    with open_instance(store, with_logs=True) as instance, storage_faults():
        failed = dg.RunsFilter(tags={STORE_TAG: tag}, statuses=[dg.DagsterRunStatus.FAILURE])
        doomed = {run.run_id for run in instance.get_runs(failed)}
        for run_id, table, names in _listings(instance):
            if not names <= shown and (run := instance.get_run_by_id(run_id)):
                is_own = table in tables or (table and not os.environ.get("DAGSTER_HOME"))
                if run.tags.get(STORE_TAG, tag if is_own else None) == tag:
                    doomed.add(run_id)
        for asset in _ASSETS_THAT_LIST_FILES:
            latest = instance.get_latest_materialization_event(asset)
            if latest and latest.run_id in doomed:  # Dagster keeps a second copy of this one
                instance.wipe_assets([asset])
        for run_id in doomed:
            instance.compute_log_manager.delete_logs(prefix=[run_id])
            instance.delete_run(run_id)
        _overwrite_deleted_rows(Path(instance.root_directory) / "history", doomed)
    return len(doomed)


def _listings(instance: dg.DagsterInstance) -> Iterator[tuple[str, object, set[str]]]:
    """Yields, for each event that may list files, its run's id, the table that it wrote and the files' names."""
    for asset in _ASSETS_THAT_LIST_FILES:
        cursor, has_more = None, True
        while has_more:
            records, cursor, has_more = instance.fetch_materializations(asset, _EVENTS_AT_ONCE, cursor)
            for record in records:
                shown = record.asset_materialization.metadata if record.asset_materialization else {}
                rows = [row for one in shown.values() if isinstance(one, dg.TableMetadataValue) for row in one.records]
                names = {str(row.data["document"]) for row in rows if "document" in row.data}
                yield record.run_id, getattr(shown.get("dagster/table_name"), "value", None), names


def _overwrite_deleted_rows(folder: Path, run_ids: set[str]) -> None:
    """SQLite leaves deleted rows in its files until they are rewritten."""
    for path in (folder / "runs.db", *(folder / "runs" / f"{name}.db" for name in ("index", *run_ids))):
        if path.exists():
            try:
                with closing(sqlite3.connect(path, timeout=30)) as database:
                    database.execute("VACUUM")
                    database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            except sqlite3.Error as error:
                raise RagError(f"Dagster's history in {folder} cannot be rewritten ({error}). Prune again.") from error
