"""`rag dashboard`."""

import os

from rag_assets.cli.options import (
    HostOption,
    PortOption,
    ProxyOption,
    StoreOption,
    require_extra,
    require_free_port,
    require_loopback_or_proxy,
)
from rag_assets.cli.output import tell
from rag_runtime import Settings
from rag_runtime.store.reader import Store


def dashboard(
    store: StoreOption = None,
    host: HostOption = "127.0.0.1",
    port: PortOption = 8501,
    behind_proxy: ProxyOption = False,
) -> None:
    """Ask questions, compare chunkers and read the evaluation in a browser."""
    require_extra("dashboard")
    require_loopback_or_proxy(host, behind_proxy)
    from rag_assets.dashboard.launching import launch

    os.environ["RAG_STORE"] = str(Store(Settings.load(store=store).store))
    require_free_port(host, port)
    tell(f"The dashboard is at http://{f'[{host}]' if ':' in host else host}:{port}. Stop it with Ctrl+C.", "")
    launch(host, port)
