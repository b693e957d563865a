"""`rag status`, `rag rollback` and `rag prune`."""

import sys
from contextlib import suppress
from dataclasses import asdict
from typing import Annotated, Any

import typer
from rich.filesize import decimal
from rich.table import Table

from rag_assets import progress
from rag_assets.cli.options import JsonOption, StoreOption
from rag_assets.cli.output import NOTES_SHOWN, ProgressBars, plain, show, show_json, show_notes, tell
from rag_runtime import RagError, Settings
from rag_runtime.errors import StoreReadError
from rag_runtime.extras import require_extra
from rag_runtime.file_names import printable
from rag_runtime.store.manifest import Release
from rag_runtime.store.reader import MODELS, REPAIR, Store
from rag_runtime.store.status import notes


def status(
    store: StoreOption = None,
    check: Annotated[bool, typer.Option("--check", help="Read every file of the store against its checksum.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show the releases, the files that are not indexed, and the disk use."""
    opened = Store(Settings.load(store=store).store)
    pointer = opened.published()
    if check:
        return _check(opened, as_json)
    contents = opened.release(pointer.current).contents
    releases = []
    for release_id in pointer.history:
        with suppress(StoreReadError):  # a writer has just removed it
            releases.append(_described(opened.release(release_id), pointer.current))
    failures, warnings = notes(opened, contents)
    size, models_size = opened.files.size(), opened.files.size(MODELS)
    searches = {name: "approximate" if tables.vocabulary else "exact" for name, tables in contents.chunkers.items()}
    if as_json:
        return show_json(
            {
                "store": str(opened),
                "folder": contents.folder,
                "sources": contents.sources,
                "sources_with_rules": sorted(contents.access.rules),
                "release": pointer.current,
                "releases": releases,
                "settings": contents.settings,
                "search": searches,
                "failures": list(map(asdict, failures)),
                "warnings": list(map(asdict, warnings)),
                "disk_bytes": size,
            }
        )
    facts = Table.grid(padding=(0, 2))
    facts.add_column(style="bold")
    facts.add_column(overflow="fold")
    for name, value in {
        "Store": f"{opened} ({decimal(size)}, of which models {decimal(models_size)})",
        "Sources" if contents.sources else "Folder": "\n".join(
            printable(f"{name}={location}".removeprefix("=")) + " (with .ragaccess)" * (name in contents.access.rules)
            for name, location in (contents.sources or {"": contents.folder}).items()
        ),
        "Default": f"{contents.chunker} with {contents.retriever}",
        "Search": ", ".join(f"{name} {kind}" for name, kind in searches.items()),
        "Models": ", ".join(
            f"{card.name} ({'API' if card.api else card.precision})" for card in contents.models().values()
        ),
    }.items():
        facts.add_row(name, plain(value))
    table = Table("", "Release (UTC)", "Documents", "Failed", "Chunks", box=None, pad_edge=False)
    for one in releases:
        counts = ", ".join(f"{name} {count:,}" for name, count in one["chunks"].items())
        table.add_row("serving" * one["served"], one["id"], f"{one['documents']:,}", f"{one['failed']:,}", counts)
    show(facts)
    show()
    show(table)
    show_notes("Not indexed", failures)
    show_notes("Warnings", warnings)


def rollback(
    release: Annotated[str | None, typer.Argument(help="Default: the release before the served one.")] = None,
    store: StoreOption = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before removed documents come back.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Serve an earlier release again, with its settings."""
    require_extra("pipeline")
    from rag_assets.evaluation.report.staleness import restate_staleness
    from rag_assets.releases.rollback import returning_documents, roll_back, rollback_target
    from rag_assets.settings import RunSettings
    from rag_assets.writing.writer import writing

    settings = RunSettings.load(store=store)
    opened = Store(settings.store)
    target = rollback_target(opened, release)
    returning = returning_documents(opened, target)
    if returning and not yes:
        tell(f"Release {target.id} holds documents that have since been removed ({len(returning):,}):", "yellow")
        tell("\n".join(f"  {printable(name)}" for name in returning[:NOTES_SHOWN]), "")
        print("Bring them back? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise RagError("Nothing was rolled back. Pass --yes to bring those documents back.")
    with progress.watched_by(ProgressBars()), writing(opened, settings.lock_timeout) as writer:
        if not yes and not set(returning_documents(opened, target)) <= set(returning):
            raise RagError("More documents were removed while this command waited. Run it again.")
        target = roll_back(writer, target)
        restate_staleness(opened)
    if as_json:
        return show_json({"release": target.id, "returned": returning})
    show(f"Serving release {target.id}. It stands until the folder or a setting changes, or you run `rag index`.")


def prune(store: StoreOption = None, as_json: JsonOption = False) -> None:
    """Erase every release but the served one, and with them all text of removed documents."""
    require_extra("pipeline")
    from rag_assets.defs.history import forget_removed_documents
    from rag_assets.evaluation.erasing import erase_for_prune
    from rag_assets.evaluation.report.files import erase_reports
    from rag_assets.releases.prune import prune as prune_store
    from rag_assets.settings import RunSettings
    from rag_assets.writing.writer import writing

    settings = RunSettings.load(store=store)
    opened = Store(settings.store)
    opened.published()
    with progress.watched_by(ProgressBars()), writing(opened, settings.lock_timeout) as writer:
        before = opened.files.size()
        tables = {table.name for table in writer.state.tables.values()}
        release = prune_store(writer, erase_reports, erase_for_prune)
        held = opened.read(release.contents.documents, ["document"])["document"].to_pylist()
        if runs := forget_removed_documents(opened, set(held), tables):
            tell(f"Deleted from Dagster's history the runs that failed or named removed files ({runs:,}).")
    after = opened.files.size()
    outdated = _warn_of_outdated_text(opened, release)
    if as_json:
        freed = max(0, before - after)
        return show_json({"release": release.id, "disk_bytes": after, "freed_bytes": freed, "not_erased": outdated})
    show(f"The store went from {decimal(before)} to {decimal(after)}. Its one release is now {release.id}.")


def _check(store: Store, as_json: bool) -> None:
    from rag_assets.writing.checksums import Checksums
    from rag_assets.writing.damage import find_damage
    from rag_assets.writing.state import read_state

    checksums, display = Checksums(store), ProgressBars()
    with progress.watched_by(display), display.bars:
        damage = list(find_damage(store, checksums, read_state(store), read_all=True).values())
    checked, unknown = len(checksums.known), len(checksums.stamps().keys() - checksums.known.keys())
    if as_json:
        show_json({"checked": checked, "without_checksum": unknown, "damage": damage})
    else:
        show(f"Read {checked:,} files against their checksums, and every table through.")
        if unknown:
            show(f"{unknown:,} files have no checksum yet. `rag index` takes them.")
        show(plain("\n".join(damage), "red") if damage else plain("Nothing is damaged.", "bold green"))
    if damage:
        raise RagError(f"The store is damaged. {REPAIR}")


def _warn_of_outdated_text(store: Store, release: Release) -> list[str] | None:
    """Returns the files whose deleted or edited text is still served, or None if the folder cannot be read."""
    from rag_assets.releases.changes import outdated_documents

    try:
        outdated = outdated_documents(store, release.contents)
    except RagError as error:
        tell(f"The text of files that were deleted since the last `rag index` is not erased. {error}", "yellow")
        return None
    if outdated:
        tell(
            f"Not erased: the text of files deleted or edited since the last `rag index` ({len(outdated):,}), "
            "which is still served. Run `rag index`, and then `rag prune` again.",
            "bold yellow",
        )
        tell("\n".join(f"  {printable(name)}" for name in outdated[:NOTES_SHOWN]), "")
    return outdated


def _described(release: Release, served: str) -> dict[str, Any]:
    return {
        "id": release.id,
        "created": release.created.isoformat(),
        "served": release.id == served,
        "documents": release.contents.indexed,
        "failed": release.contents.failed,
        "chunks": {name: tables.chunks.rows for name, tables in release.contents.chunkers.items()},
    }
