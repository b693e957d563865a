"""What the Dagster UI and daemon load. Loading needs no key, model or document."""

import os

import dagster as dg

from rag_assets.defs.assets import INDEXING_ASSETS
from rag_assets.defs.automation import folder_sensor, reindex, reindex_schedule
from rag_assets.defs.evaluation_assets import EVALUATION_ASSETS, Evaluating
from rag_assets.defs.evaluation_sequence import EVALUATION_JOBS, evaluate
from rag_assets.defs.resources import Indexing
from rag_assets.defs.sequence import ASSET_JOBS
from rag_assets.settings import RunSettings

FOLDER = "RAG_UI_FOLDER"  # where `rag ui` was started, which relative paths and .env refer to
if folder := os.environ.get(FOLDER):
    os.chdir(folder)
_settings = RunSettings.load()

defs = dg.Definitions(
    assets=[*INDEXING_ASSETS, *EVALUATION_ASSETS],
    jobs=[reindex, evaluate, *ASSET_JOBS, *EVALUATION_JOBS],
    schedules=[reindex_schedule(_settings)],
    sensors=[folder_sensor(_settings)],
    resources={"indexing": Indexing.configure_at_launch(), "evaluating": Evaluating.configure_at_launch()},
    # Steps take turns at the store's lock and use every core, so a process for each would only add start-up time.
    executor=dg.in_process_executor,
)
