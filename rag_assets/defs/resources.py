"""Gives the assets the store and the launchpad's settings. No key is among them, since Dagster stores these."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import fields
from typing import Any

import dagster as dg
from pydantic import Field, create_model

from rag_assets import progress
from rag_assets.defs.documents import new_observation
from rag_assets.defs.history import claim_run
from rag_assets.releases.plan import Request, RunPlan, plan
from rag_assets.settings import BuildSettings, RunSettings
from rag_assets.workers.contract import Workers, workers_for
from rag_assets.writing.writer import Writer, writing
from rag_runtime.errors import RagError
from rag_runtime.store.manifest import Release
from rag_runtime.store.reader import Store

_SWITCHES = [one for one in fields(Request) if one.metadata]


class StoreAccess:
    """Holds the store from a run's first step to its end, so that no other run comes between its steps."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.measured: Release | None = None  # what the run's cells stay on, whatever is published meanwhile
        self._hold = ExitStack()
        self._writer: Writer | None = None

    @contextmanager
    def step(self, context: dg.AssetExecutionContext) -> Iterator[tuple[RunPlan, Writer, Workers]]:
        with reported_to(context.log):
            build = plan(self.request)
            if self._writer is None:
                self._writer = self._hold.enter_context(writing(build.store, build.run.lock_timeout))
                build = plan(self.request)  # the writer before us may have published other settings
            with writing(build.store, 0, self._writer), workers_for(self._writer.store, build.run) as workers:
                yield build, self._writer, workers

    def let_go(self) -> None:
        self._writer = None
        self._hold.close()


def _launchpad_fields() -> dict[str, Any]:
    """Returns a field for each build setting, in the plain type that the launchpad can show, and for each switch."""
    kinds: dict[str, Any] = {"array": list[str], "boolean": bool, "integer": int, "number": float}
    found: dict[str, Any] = {}
    for name, schema in BuildSettings.model_json_schema()["properties"].items():
        found[name] = kinds.get(schema.get("type"), str) | None, Field(None, description=schema["description"])
    return found | {one.name: (one.type, Field(one.default, **one.metadata)) for one in _SWITCHES}


class Indexing(create_model("Settings", __base__=dg.ConfigurableResource, **_launchpad_fields())):  # type: ignore[misc]
    """What is left unset comes from the RAG_* variable of the same name, or else from the store's last release."""

    @classmethod
    def asking(cls, request: Request) -> "Indexing":
        return cls(**request.settings, **{one.name: getattr(request, one.name) for one in _SWITCHES})

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[StoreAccess]:
        assert context.instance and context.run
        settings = {name: value for name in BuildSettings.model_fields if (value := getattr(self, name)) is not None}
        request = Request(settings=settings, **{one.name: getattr(self, one.name) for one in _SWITCHES})
        with suppress(RagError):  # a step reports a bad setting or folder
            claim_run(context.instance, context.run.run_id, Store(RunSettings.load(store=request.store).store))
            # Before any step, so that what this run builds is known to be from the folder as it is now.
            if observation := new_observation(context.instance, plan(request)):
                context.instance.report_runless_asset_event(observation)
        access = StoreAccess(request)
        try:
            yield access
        finally:
            access.let_go()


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
