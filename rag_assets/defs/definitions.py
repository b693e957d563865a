"""Gathers what the Dagster UI and daemon load. Loading needs no key, model or document."""

import os
from contextlib import suppress

import dagster as dg

from rag_assets.defs.assets import indexing_definitions
from rag_assets.defs.automation import documents_observer, folder_sensor, reindex_schedule
from rag_assets.defs.evaluation_assets import evaluation_definitions
from rag_assets.releases.plan import Request, plan
from rag_assets.settings import BuildSettings, RunSettings
from rag_runtime.errors import RagError

FOLDER = "RAG_UI_FOLDER"  # where `rag ui` was started, which relative paths and .env refer to
if folder := os.environ.get(FOLDER):
    os.chdir(folder)
_settings, _build = RunSettings.load(), BuildSettings.model_construct()
with suppress(RagError):  # a run reports a bad setting or store
    _build = plan(Request()).settings

defs = dg.Definitions.merge(
    indexing_definitions(_build.chunker),
    evaluation_definitions(_build),
    dg.Definitions(
        schedules=[reindex_schedule(_settings)], sensors=[folder_sensor(_settings), documents_observer(_settings)]
    ),
)
