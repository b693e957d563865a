"""Options and checks that several commands share."""

import socket
from typing import Annotated

import typer

from rag_runtime import Index, RagError
from rag_runtime.server.hosts import is_loopback

StoreOption = Annotated[str | None, typer.Option(help="A folder or an s3:// URL. Default: RAG_STORE, or data/store.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
HostOption = Annotated[str, typer.Option(help="The address to listen on.")]
PortOption = Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")]

ReaderOption = Annotated[
    list[str] | None,
    typer.Option(
        "--as", help="Use only what this name may read. Repeat it for the reader's groups. Default: everything."
    ),
]
ProxyOption = Annotated[
    bool,
    typer.Option("--behind-proxy", help="Only a proxy that signs people in can reach --host, so allow any address."),
]


def open_index(store: str | None, reader: list[str] | None) -> Index:
    index = Index.open(store)
    return index.for_reader(name.strip() for names in reader for name in names.split(",")) if reader else index


def require_loopback_or_proxy(host: str, behind_proxy: bool) -> None:
    """Refuses to offer other machines a page that has no login."""
    if not (is_loopback(host) or behind_proxy):
        raise RagError(
            f"This page has no login, so other machines could read the documents through {host!r}. Listen on "
            "127.0.0.1, or pass --behind-proxy if only a proxy that signs people in can reach that address."
        )


def require_free_port(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise RagError(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port or --host.") from None
