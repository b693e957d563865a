"""`rag index` and `rag ui`."""

import os
import signal
import sys
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rag_assets import progress
from rag_assets.chunking.chunkers import CHUNKERS, known_chunker
from rag_assets.cli.options import (
    HostOption,
    JsonOption,
    PortOption,
    ProxyOption,
    StoreOption,
    require_free_port,
    require_loopback_or_proxy,
)
from rag_assets.cli.output import ProgressBars, plain, show, show_json, show_notes, tell
from rag_runtime import RagError
from rag_runtime.extras import require_extra
from rag_runtime.store.location import require_utf8

if TYPE_CHECKING:
    from rag_assets.releases.plan import Request


def index(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            help="Folders or s3:// URLs, each perhaps as NAME=LOCATION. Default: the store's own, or data/raw."
        ),
    ] = None,
    store: StoreOption = None,
    chunker: Annotated[
        list[str] | None, typer.Option(help=f"Serve this chunker ({', '.join(CHUNKERS)}) or all. Repeat it for more.")
    ] = None,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Redo everything, which also repairs damage.")] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Accept another folder, or the loss of most documents.")
    ] = False,
    remove: Annotated[list[str] | None, typer.Option(help="Take this source out of the store.")] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Publish settings that the question set shows to be worse.")
    ] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 if any file is not indexed.")] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Go on following the folder, until Ctrl+C.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Bring the store in step with its sources, and publish a release."""
    require_extra("pipeline")
    from rag_assets.releases import watching
    from rag_assets.releases.plan import Request

    for source in sources or ():
        require_utf8(source, "documents folder")
    settings: dict[str, Any] = {"sources": sources} if sources else {}
    if chunker:
        named = [known_chunker(name) for name in chunker if name != "all"]
        settings["chunkers"] = list(CHUNKERS) if "all" in chunker else named
    request = Request(store, settings, rebuild=rebuild, replace=replace, force=force, remove=remove or None)
    update = partial(_update, strict=strict, as_json=as_json, is_watching=watch)
    update(request)
    if watch:
        tell("Watching the folder. Stop with Ctrl+C.")
        for stop in (signal.SIGINT, signal.SIGTERM):  # a background job ignores SIGINT, and Dagster copies that
            signal.signal(stop, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            watching.watch(request, update, lambda fault: tell(f"Error: {fault}", "red"))


def _update(request: "Request", *, strict: bool, as_json: bool, is_watching: bool) -> None:
    from rag_assets.releases.changes import nothing_to_do
    from rag_assets.releases.plan import plan
    from rag_assets.releases.summary import summarise

    build = plan(request)
    display = ProgressBars()
    with progress.watched_by(display), display.bars:
        if nothing_to_do(build):
            summary = summarise(build.store, build.served, 0, 0, build.overrides)
        else:
            from rag_assets.defs.instance import open_instance
            from rag_assets.defs.launching import reindex
            from rag_assets.releases.plan import check_before_writing

            check_before_writing(build)
            with open_instance(build.store) as instance:
                summary = reindex(build.request, instance)
    for override in summary.overrides:
        tell(override)
    if as_json:
        fields = {name: value for name, value in asdict(summary).items() if name not in ("overrides", "rejection")}
        show_json(fields, on_one_line=is_watching)
    else:
        verdict = "Published release" if summary.published else "Nothing has changed. Still serving release"
        show(plain(f"{verdict} {summary.release}.", "bold green"))
        show(f"Documents: {', '.join(f'{count:,} {kind}' for kind, count in summary.documents.items())}.")
        show(f"Work: {summary.parsed:,} files parsed, {summary.embedded:,} texts embedded.")
        show_notes("Not indexed", summary.failures)
        show_notes("Warnings", summary.warnings)
    if summary.rejection:
        raise RagError(summary.rejection)
    if strict and summary.failures:
        raise RagError(f"--strict is set, and {len(summary.failures):,} of the files are not indexed.")


def ui(
    store: StoreOption = None,
    host: HostOption = "127.0.0.1",
    port: PortOption = 3000,
    behind_proxy: ProxyOption = False,
) -> None:
    """Run the Dagster UI, and the daemon that the schedule and the sensor need."""
    require_extra("pipeline")
    require_loopback_or_proxy(host, behind_proxy)
    from rag_assets.defs.instance import dagster_home
    from rag_assets.releases.plan import Request, plan
    from rag_assets.sources.permissions import private_folder

    build = plan(Request(store))
    import rag_assets.defs.definitions as definitions  # a bad schedule fails here, with one line

    require_free_port(host, port)
    home = dagster_home(build.store)
    os.environ.update({"RAG_STORE": str(build.store), "DAGSTER_HOME": str(home), definitions.FOLDER: str(Path.cwd())})
    # Dagster would let the working folder's .env beat flags and the environment, so it starts in one that has none.
    os.chdir(private_folder(home / "storage"))
    command = ["dagster", "dev", "--module-name", definitions.__name__, "--host", host, "--port", str(port)]
    # A script's background job ignores SIGINT, and Dagster would then ignore SIGTERM too.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.execv(sys.executable, [sys.executable, "-m", *command])
