"""Options and checks that several commands share."""

import socket
from importlib.util import find_spec
from typing import Annotated

import typer

from rag_runtime.errors import RagError

StoreOption = Annotated[str | None, typer.Option(help="A folder or an s3:// URL. Default: RAG_STORE, or data/store.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
HostOption = Annotated[str, typer.Option(help="The address to listen on.")]
PortOption = Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")]

_SIGN_OF_EXTRA = {"pipeline": "dagster", "serve": "fastapi", "dashboard": "streamlit", "cluster": "dagster_celery"}


def require_extra(extra: str) -> None:
    if find_spec(_SIGN_OF_EXTRA[extra]) is None:
        raise RagError(
            f'This command needs the "{extra}" extra. In a clone of the project, run: pip install ".[{extra}]"'
        )


def require_free_port(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise RagError(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port or --host.") from None
