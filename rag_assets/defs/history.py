"""Erases from Dagster's history the runs that name documents which a store no longer holds."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import dagster as dg

from rag_assets.defs.instance import make_private, open_instance, storage_faults
from rag_assets.indexing.fingerprints import fingerprint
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


def forget_removed_documents(store: Store, documents: set[str]) -> int:
    """Deletes the store's runs that list any file but those, and returns how many.

    Its failed runs go too, because an error may name any file.
    """
    tag, shown = fingerprint(str(store)), set(map(printable, documents))
    with open_instance(store, with_logs=True) as instance, storage_faults():
        failed = dg.RunsFilter(tags={STORE_TAG: tag}, statuses=[dg.DagsterRunStatus.FAILURE])
        doomed = {run.run_id for run in instance.get_runs(failed)}
        for run_id in {run_id for run_id, names in _listings(instance) if not names <= shown}:
            run = instance.get_run_by_id(run_id)
            if run is None or run.tags.get(STORE_TAG, tag) == tag:  # one with no tag may be any store's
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


def _listings(instance: dg.DagsterInstance) -> Iterator[tuple[str, set[str]]]:
    """Yields each table of files in the assets' metadata, as the id of its run and the files' names."""
    for asset in _ASSETS_THAT_LIST_FILES:
        cursor, has_more = None, True
        while has_more:
            records, cursor, has_more = instance.fetch_materializations(asset, _EVENTS_AT_ONCE, cursor)
            for record in records:
                for value in record.asset_materialization.metadata.values() if record.asset_materialization else ():
                    if isinstance(value, dg.TableMetadataValue):
                        yield (
                            record.run_id,
                            {str(row.data["document"]) for row in value.records if "document" in row.data},
                        )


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
