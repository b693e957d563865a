"""The launchpad's settings. Keys and passwords have no place here, because Dagster stores each run's config."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress

import dagster as dg
from pydantic import Field

from rag_assets import progress
from rag_assets.defs.history import claim_run
from rag_assets.defs.instance import require_cluster
from rag_assets.indexing.build import Build, Request, plan
from rag_assets.indexing.writer import Writer, writing
from rag_assets.settings import RunSettings
from rag_runtime.errors import RagError
from rag_runtime.store.reader import Store

_SWITCHES = ("store", "rebuild", "replace", "unattended", "force", "as_served", "threshold")


class Indexing(dg.ConfigurableResource):  # type: ignore[type-arg]
    """What is left unset comes from the RAG_* variable of the same name, or else from the store's last release."""

    store: str | None = None
    docs: str | None = None
    chunker: str | None = Field(default=None, description="The chunker that answers by default.")
    chunkers: list[str] | None = Field(default=None, description="The chunkers that a release serves.")
    chunk_size: int | None = None
    chunk_overlap: int | None = None
    semantic_percentile: float | None = None
    embedder: str | None = None
    query_prefix: str | None = None
    document_prefix: str | None = None
    reranker: str | None = None
    splade: str | None = None
    verifier: str | None = None
    precision: str | None = None
    retriever: str | None = None
    exact_up_to: int | None = None
    encodings: list[str] | None = None
    pdf_parser: str | None = None
    ocr: bool | None = None
    ocr_languages: str | None = None
    vision_llm: str | None = None
    follow_links: bool | None = None
    share_with: str | None = None
    rebuild: bool = Field(default=False, description="Redo the chosen assets, whatever their fingerprints say.")
    replace: bool = Field(default=False, description="Accept another folder, or the loss of most documents.")
    unattended: bool = Field(default=False, description="Leave a rollback in place unless something has changed since.")
    force: bool = Field(default=False, description="Publish even if the question set shows it to be worse.")
    as_served: bool = Field(default=False, description="Build with the served release's settings, whatever is set.")
    threshold: float | None = Field(default=None, description="A refusal threshold to publish with the release.")

    def setup_for_execution(self, context: dg.InitResourceContext) -> None:
        assert context.instance and context.run
        with suppress(RagError):  # the step reports a bad setting
            claim_run(context.instance, context.run.run_id, Store(RunSettings.load(store=self.store).store))

    @classmethod
    def asking(cls, request: Request) -> "Indexing":
        return cls(**request.settings, **{name: getattr(request, name) for name in _SWITCHES})

    def request(self) -> Request:
        values = {name: getattr(self, name) for name in type(self).model_fields}
        switches = {name: values.pop(name) for name in _SWITCHES}
        return Request(settings={name: value for name, value in values.items() if value is not None}, **switches)

    @contextmanager
    def writing(self, log: dg.DagsterLogManager) -> Iterator[tuple[Build, Writer]]:
        with reported_to(log):
            build = plan(self.request())
            with writing(build.store, build.run.lock_timeout) as writer, self._workers(build):
                yield plan(self.request()), writer  # the writer before us may have published other settings

    def _workers(self, build: Build) -> AbstractContextManager[None]:
        if not build.run.broker:
            return nullcontext()
        context = self.get_resource_context()
        assert context.instance and context.run
        require_cluster(context.instance)
        from rag_assets.defs.waves import on_workers

        return on_workers(build, context.instance, context.run.run_id)


class _LogListener(progress.Listener):
    def __init__(self, log: dg.DagsterLogManager) -> None:
        self._log = log
        self._tenths: dict[str, int] = {}

    def progress(self, task: str, done: int, total: int) -> None:
        if self._tenths.get(task) != (tenths := 10 * done // total):
            self._tenths[task] = tenths
            self._log.info(f"{task}: {done:,} of {total:,}")

    def note(self, message: str) -> None:
        self._log.info(message)


@contextmanager
def reported_to(log: dg.DagsterLogManager) -> Iterator[None]:
    """Sends progress to the run's log, and shows an expected failure by its message."""
    with ExitStack() as stack:
        if not progress.is_watched():
            stack.enter_context(progress.watched_by(_LogListener(log)))
        try:
            yield
        except RagError as error:
            raise dg.Failure(str(error), allow_retries=False) from None
