"""`rag dashboard`."""

import os

from rag_assets.cli.options import (
    HostOption,
    PortOption,
    ProxyOption,
    StoreOption,
    require_free_port,
)
from rag_assets.cli.output import tell
from rag_runtime import RagError, Settings
from rag_runtime.extras import require_extra
from rag_runtime.server.hosts import is_loopback
from rag_runtime.server.identity.sign_in import SignIn
from rag_runtime.server.settings import ServerSettings
from rag_runtime.store.reader import Store


def dashboard(
    store: StoreOption = None,
    host: HostOption = "127.0.0.1",
    port: PortOption = 8501,
    behind_proxy: ProxyOption = False,
) -> None:
    """Hold a conversation, browse the documents and read the evaluation in a browser."""
    require_extra("dashboard")
    opened = Store(Settings.load(store=store).store)
    # RAG_SERVER_TOKEN alone does not open the page to the network, since it has never guarded it.
    sign_in = SignIn(
        opened,
        ServerSettings.load().model_copy(update={"server_token": None}),
        admits_anonymous=is_loopback(host) or behind_proxy,
    )
    if not (sign_in.admits_anonymous or sign_in.is_possible):
        raise RagError(
            f"This page has no login yet, so other machines could read the documents through {host!r}. Make a token "
            "with `rag tokens create`, set RAG_OIDC_ISSUER, listen on 127.0.0.1, or see --behind-proxy."
        )
    from rag_assets.dashboard.launching import launch

    os.environ |= {"RAG_STORE": str(opened), "RAG_SERVER_ANONYMOUS": str(sign_in.admits_anonymous)}
    require_free_port(host, port)
    tell(f"The dashboard is at http://{f'[{host}]' if ':' in host else host}:{port}. Stop it with Ctrl+C.", "")
    launch(host, port)
