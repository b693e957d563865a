"""The `release` stage: names one consistent set of tables, and then moves the pointer to it."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from rag_assets.fingerprints import ANALYSIS_VERSION, CHUNKING_VERSION, LISTING_VERSION, fingerprint
from rag_assets.parsing.formats import FORMATS
from rag_assets.releases.cleanup import clean_up, sound_releases
from rag_assets.releases.plan import Request, RunPlan
from rag_assets.settings import BuildSettings
from rag_assets.sources.naming import as_settings
from rag_assets.stages.checks import STAGE_ASSETS, failure_message, faults
from rag_assets.stages.models import current_models, recipe_key
from rag_assets.stages.upstream import upstream
from rag_assets.workers.cluster.staging import erase_leftovers
from rag_assets.writing.full_disk import keep_reserve
from rag_assets.writing.locks.holding import require_held
from rag_assets.writing.own_files import manifest_name, table_folder
from rag_assets.writing.recovery import move_pointer
from rag_assets.writing.state import LastRun
from rag_assets.writing.writer import Writer
from rag_runtime.errors import RagError
from rag_runtime.store.manifest import Access, ChunkerTables, Contents, Pointer, Release, TableRef
from rag_runtime.store.reader import Store


@dataclass(frozen=True)
class Outcome:
    release: Release
    published: bool
    reason: str
    rejected: bool = False


Gate = Callable[[Writer, Release], str | None]


def update_release(build: RunPlan, writer: Writer, gate: Gate) -> Outcome:
    """Publishes what has been built, unless it is served already or the gate keeps it back."""
    contents = _with_thresholds(assemble(writer, build.settings, build.settings.served_chunkers), build.request)
    served = build.served
    if served and writer.is_sound(served) and is_served(build, contents):
        outcome = Outcome(served, False, "Nothing has changed.")
    elif served and build.request.unattended and _would_undo_rollback(build.store, contents):
        if not writer.is_sound(served):
            raise RagError("The release that was rolled back to is damaged. `rag index` publishes the folder as it is.")
        outcome = Outcome(served, False, "Nothing has changed since the rollback, so it stands.")
    else:
        release = write_candidate(writer, contents)
        is_gated = not (build.request.force or (build.request.rebuild and not writer.is_sound(served or release)))
        if served and is_gated and (regression := gate(writer, release)):
            writer.state.rejected = recipe_key(build.settings)
            writer.save()
            clean_up(writer)  # so that its manifest can never pass for that of a published release
            return Outcome(served, False, regression, rejected=True)
        publish(build.store, release.id, build.run.keep_releases)
        outcome = Outcome(release, True, "Published.")
    _retire_damaged(writer)
    clean_up(writer)
    keep_reserve(build.store)
    if build.run.broker:
        erase_leftovers(build.store)
    _record_run(build, writer)
    return outcome


def code_signature(folder_signature: str) -> str:
    """Returns a signature that also changes with an upgrade that would build something else from the folder."""
    parsers = {suffix: kind.version for suffix, kind in FORMATS.items()}
    return fingerprint(folder_signature, LISTING_VERSION, CHUNKING_VERSION, ANALYSIS_VERSION, parsers)


def _record_run(build: RunPlan, writer: Writer) -> None:
    assert writer.state.listing is not None
    signature = code_signature(writer.state.listing.signature)
    waiting = [name for name in writer.state.requested if name not in build.settings.served_chunkers]
    writer.state.requested = [] if "chunkers" in build.given else waiting
    writer.state.last_run = LastRun(
        signature=signature, settings=build.settings.model_dump(mode="json"), given=build.given
    )
    writer.save()


def assemble(writer: Writer, settings: BuildSettings, chunkers: Sequence[str]) -> Contents:
    """Raises unless every table of those chunkers matches the current documents and passes its checks."""
    sources = {chunker: upstream(writer, settings, chunker) for chunker in chunkers}
    refs = {
        (stage, chunker): writer.current(f"{stage}_{chunker}", wanted)
        for chunker, source in sources.items()
        for stage, wanted in source.expected.by_stage().items()
    }
    if lagging := [f"{STAGE_ASSETS[stage]}[{chunker}]" for (stage, chunker), ref in refs.items() if ref is None]:
        raise RagError(
            f"These partitions lag behind the documents or the settings: {', '.join(dict.fromkeys(lagging))}. "
            "Materialise them with the same settings, or run `reindex`."
        )
    for stage, chunker in refs:
        if found := faults(writer, settings, stage, chunker):
            raise RagError(failure_message(stage, chunker, found))
    source, listing, cards = sources[chunkers[0]], writer.state.listing, current_models(writer, settings)
    assert listing is not None
    reranker = cards.get("reranker")
    served = writer.served.contents if writer.served else None
    # A fitted threshold is on its own model's scale.
    rerank_threshold = served.rerank_threshold if served and served.reranker == reranker else None
    cosine_threshold = served.cosine_threshold if served and served.embedder == source.embedder else None
    has_same_models = served and (served.reranker, served.embedder) == (reranker, source.embedder)
    return Contents(
        folder=listing.folder,
        sources=listing.sources,
        access=writer.state.access or Access(),
        documents=source.documents,
        parsed=source.parsed,
        chunkers={
            chunker: ChunkerTables.model_validate(
                {stage: ref for (stage, owner), ref in refs.items() if owner == chunker}
            )
            for chunker in chunkers
        },
        embedder=source.embedder,
        reranker=reranker,
        splade=source.splade,
        verifier=cards.get("verifier"),
        chunker=settings.chunker if settings.chunker in chunkers else chunkers[0],
        retriever=settings.retriever,
        rerank_threshold=rerank_threshold,
        cosine_threshold=cosine_threshold,
        answer_threshold=served.answer_threshold if served and has_same_models else None,
        settings=settings.model_dump(mode="json") | as_settings(listing.sources or {"": listing.folder}),
        indexed=listing.indexed,
        failed=listing.failed,
        warned=listing.warned,
    )


def _with_thresholds(contents: Contents, request: Request) -> Contents:
    given = {
        "rerank_threshold" if contents.reranker else "cosine_threshold": request.threshold,
        "answer_threshold": request.answer_threshold,
    }
    return contents.model_copy(update={name: value for name, value in given.items() if value is not None})


def write_candidate(writer: Writer, contents: Contents, created: datetime | None = None) -> Release:
    """Writes a release that can be opened by its id, and that nobody is served until it is published."""
    store, now = writer.store, created or datetime.now(UTC)
    release = Release(
        format=contents.format, id=f"{now:%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:6]}", created=now, contents=contents
    )
    for ref in contents.tables().values():
        _tag(store, ref, release.id)
        # LanceDB leaves flushing to the system, which a power cut would not wait for.
        store.files.flush(table_folder(ref.name))
    require_held(store)
    store.files.write(manifest_name(release.id), release.model_dump_json(indent=1).encode())
    writer.record_checksums()
    return release


def _tag(store: Store, ref: TableRef, release_id: str) -> None:
    tags = store.database.open_table(ref.name).tags
    require_held(store)
    try:
        tags.create(release_id, ref.version)
    except RuntimeError as error:
        # The id is new, so only this very request, sent again after its reply was lost, can have made the tag.
        if "already exists" not in str(error):
            raise


def publish(store: Store, release_id: str, keep: int) -> None:
    pointer = store.pointer()
    # Readers may be in mid-query on the release that was current, however old it is.
    older = [pointer.current, *pointer.history] if pointer else []
    history = sorted(list(dict.fromkeys([release_id, *older]))[:keep], key=[release_id, *older[1:]].index)
    replaced = pointer.replaced | {release_id: pointer.current} if pointer else {}
    move_pointer(
        store,
        Pointer(
            format=pointer.format if pointer else 1, current=release_id, history=history, replaced=replaced
        ).keeping(history),
    )


def _retire_damaged(writer: Writer) -> None:
    """Stops keeping the earlier releases that a rollback could not serve as they were."""
    if writer.damaged:
        pointer = writer.store.published()
        sound = [release.id for release in sound_releases(writer, pointer.history)]
        move_pointer(writer.store, pointer.keeping([pointer.current, *sound]))


def is_served(build: RunPlan, contents: Contents) -> bool:
    return build.served is not None and identity(contents) == identity(build.served.contents)


def identity(contents: Contents) -> tuple[object, ...]:
    """Returns what tells releases apart, without the versions that compacting a table changes."""
    tables = {role: (ref.name, ref.fingerprint) for role, ref in contents.tables().items()}
    return tables, contents.model_dump(exclude={"documents", "parsed", "chunkers"})


def _would_undo_rollback(store: Store, contents: Contents) -> bool:
    pointer = store.published()
    if pointer.rolled_back_from is None:
        return False
    left, served = pointer.rolled_back_from, store.release(pointer.current).contents
    return (contents.snapshot, contents.access) == (left.snapshot, left.access) and all(
        value in (served.settings.get(name), left.settings.get(name)) for name, value in contents.settings.items()
    )
