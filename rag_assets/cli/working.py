"""`rag worker`."""

import typer

from rag_assets.cli.options import require_extra
from rag_runtime import RagError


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
