"""Defines the commands that take requests until they are stopped: `rag serve`, `rag mcp` and `rag worker`."""

import logging

import typer

from rag_assets.cli.options import (
    HostOption,
    PortOption,
    ReaderOption,
    StoreOption,
    open_index,
    require_free_port,
)
from rag_runtime import Index, RagError, Settings
from rag_runtime.extras import require_extra
from rag_runtime.store.reader import Store

SHUTDOWN_SECONDS = 10


def serve(store: StoreOption = None, host: HostOption = "127.0.0.1", port: PortOption = 8000) -> None:
    """Answer and search over HTTP. On any address but loopback, callers need a token."""
    require_extra("serve")
    import uvicorn

    from rag_runtime.server.connections import ImpatientProtocol
    from rag_runtime.server.http_app import create_app
    from rag_runtime.server.service import Service
    from rag_runtime.server.settings import ServerSettings

    settings = ServerSettings.load()
    service, opened = Service(Index.open(store)), Store(Settings.load(store=store).store, for_queries=True)
    app = create_app(service, opened, settings, host)  # first, since it may refuse the address that is bound next
    require_free_port(host, port)
    service.warm_up()
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(levelname)s:    %(message)s"))
    logging.getLogger("rag_runtime").addHandler(handler)
    uvicorn.run(
        app,
        host=host,
        port=port,
        http=ImpatientProtocol,
        ws="none",
        server_header=False,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )


def mcp(store: StoreOption = None, reader: ReaderOption = None) -> None:
    """Give an agent tools to search, ask and read, by MCP over standard input and output."""
    require_extra("serve")
    from rag_runtime.server.mcp_tools import create_server
    from rag_runtime.server.service import Service

    create_server(Service(open_index(store, reader))).run("stdio")


def worker() -> None:
    """Parse and embed batches for the runs that share RAG_BROKER, until stopped."""
    require_extra("pipeline")
    require_extra("cluster")
    from rag_assets.settings import RunSettings

    settings = RunSettings.load()
    if not settings.broker:
        raise RagError("A worker needs RAG_BROKER, such as redis://:PASSWORD@HOST:6379/0. See docs/deployment.md.")
    from rag_assets.workers.cluster.process import work

    raise typer.Exit(work(settings))
